package protocol_test

import (
	"net/http"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func ruleSet(name string, priority int) protocol.Config {
	return protocol.Config{"network_security_group_id": azure.NSGID("nsg"), "rules": protocol.Config{name: protocol.Config{
		"direction": "Inbound", "access": "Allow", "protocol": "Tcp", "priority": priority,
		"source_address_prefix": "*", "source_port_range": "*",
		"destination_address_prefix": "*", "destination_port_range": "22",
	}}}
}

func TestWorkspaceKeepsStateAsTerraformDoes(t *testing.T) {
	sim := acctest.Sim(t)
	nsg := sim.Azure.AddNSG("nsg")
	w := protocol.NewWorkspace(sim, "inorder_azure_nsg_rule_set", 1)
	apply := func(module protocol.Module, want string) {
		t.Helper()
		if err := w.Converge(t.Context(), module); err != nil {
			t.Fatal(err)
		}
		if got := azure.Priorities(sim.Azure.Get(nsg)); got != want {
			t.Fatalf("the NSG holds %q, want %q", got, want)
		}
	}
	type blocks = map[string]protocol.Config
	apply(protocol.Module{Resources: blocks{"one": ruleSet("a", 100), "two": ruleSet("b", 200)}}, "a=100 b=200")

	before := *w
	apply(protocol.Module{
		Resources: blocks{"new": ruleSet("a", 100)}, Moved: map[string]string{"one": "new"}, Removed: []string{"two"},
	}, "a=100 b=200")
	if w.State("one") != nil || w.State("two") != nil || w.State("new") == nil || before.State("two") == nil {
		t.Fatal("moved and removed must change the state, and not its copy")
	}

	// The create succeeds, and the old object's Delete fails.
	w.Taint("new")
	module := protocol.Module{Resources: blocks{"new": ruleSet("c", 300)}, CreateBeforeDestroy: []string{"new"}}
	allow := sim.Intercept(cloudsim.Ours(cloudsim.Write).Skip(1), 1, cloudsim.Refuse(http.StatusForbidden, "Forbidden"))
	if err := w.Converge(t.Context(), module); err == nil || !w.HasDeposed() || w.Tainted("new") {
		t.Fatalf("got %v, want an error that leaves a new object and a deposed one", err)
	}
	allow()
	apply(module, "b=200 c=300")

	module.Destroy = true
	apply(module, "b=200")
}
