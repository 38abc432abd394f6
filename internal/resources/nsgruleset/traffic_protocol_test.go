package nsgruleset_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

type trafficObject = map[string]any

func trafficResource(t *testing.T) (*cloudsim.Sim, *protocol.Resource) {
	t.Helper()
	sim := acctest.Sim(t)
	sim.Azure.AddNSG("master")
	return sim, protocol.NewResource(sim, "inorder_azure_nsg_rule_set")
}

func trafficBody(priority int, access, source, port string) trafficObject {
	return trafficObject{"priority": priority, "direction": "Inbound", "access": access, "protocol": "Tcp",
		"source_address_prefix": source, "source_port_range": "*",
		"destination_address_prefix": "*", "destination_port_range": port}
}

// trafficConfig allows SSH from one source.
func trafficConfig(source string, extra trafficObject) protocol.Config {
	config := protocol.Config{"network_security_group_id": trafficNSG,
		"rules": trafficObject{"ssh": trafficBody(200, "Allow", source, "22")}}
	maps.Copy(config, extra)
	return config
}

// trafficExpectation says that no public SSH gets in, but for the changes.
func trafficExpectation(changes trafficObject) trafficObject {
	e := trafficObject{"access": "Deny", "direction": "Inbound", "protocol": "Tcp",
		"source": "Internet", "destination": "*", "destination_port": "22"}
	maps.Copy(e, changes)
	return e
}

func trafficExpect(changes trafficObject) trafficObject {
	return trafficObject{"expect": trafficObject{"e": trafficExpectation(changes)}}
}

func trafficWantSaid(t *testing.T, r *protocol.Resource, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.Diagnostics.String(), phrase) {
			t.Errorf("the diagnostics lack %q:\n%s", phrase, r.Diagnostics)
		}
	}
}

func TestTrafficInput(t *testing.T) {
	t.Parallel()
	group := azure.ID("Microsoft.Network/applicationSecurityGroups/Web")
	for _, test := range []struct {
		name  string
		extra trafficObject
		// refusals is empty if the plan must succeed.
		refusals []string
	}{
		{name: "as people type it", extra: trafficExpect(trafficObject{"access": "deny ", "direction": "INBOUND",
			"protocol": "any",
			"source":   "internet, 192.0.2.7/32", "destination": "Any", "destination_port": "22, 3389,8000-8080"})},
		{name: "nothing", extra: trafficObject{"expect": trafficObject{"off": nil}, "virtual_network_prefixes": []any{}}},
		{
			name:  "blank prefixes are skipped",
			extra: trafficObject{"virtual_network_prefixes": []any{"", nil, "10.0.0.0/8, fd00::/8"}},
		},
		{name: "every fault at once",
			extra: trafficObject{
				"expect": trafficObject{
					"bad": trafficObject{"access": "Block", "direction": "In", "protocol": "Gre", "source": "10.0.0.1/8",
						"destination": "/subscriptions/x", "destination_port": "ssh"},
					"blank": trafficExpectation(trafficObject{"source": " , ", "destination_port": nil}),
				},
				"virtual_network_prefixes": []any{"10.0.0.0/33", "Internet", "*"},
			},
			refusals: []string{`In access, "Block"`, `In direction, "In"`, `In protocol, "Gre"`, "has host bits set",
				"not the ID of an application",
				`In destination_port, "ssh"`, "no source and no destination_port", "In element 0, entry 1 is not",
				`"Internet" is not an IP`,
				`"*" is not an IP`}},
		{name: "a port for Icmp", extra: trafficExpect(trafficObject{"protocol": "icmp", "destination_port": "0"}),
			refusals: []string{`Icmp has no ports, but destination_port is 0. Write "*"`}},
		{name: "no port for Icmp", extra: trafficExpect(trafficObject{"protocol": "icmp", "destination_port": "0-65535"})},
		{name: "two families", extra: trafficExpect(trafficObject{"source": "192.0.2.0/24", "destination": "fd00::/8"}),
			refusals: []string{"describes no traffic"}},
		{
			name: "a group", extra: trafficExpect(trafficObject{"source": group}),
			refusals: []string{"cannot be proved", "members of group web"},
		},
		{
			name: "a misspelt tag proves nothing", extra: trafficExpect(trafficObject{"source": "Intenet"}),
			refusals: []string{"members of Intenet"},
		},
		{name: "a private range may be in the network", extra: trafficExpect(trafficObject{"source": "172.16.0.0/12"}),
			refusals: []string{"members of VirtualNetwork", "virtual_network_prefixes can say"}},
		{name: "unless its prefixes say not", extra: trafficObject{"virtual_network_prefixes": []any{"10.0.0.0/16"},
			"expect": trafficObject{"e": trafficExpectation(trafficObject{"source": "172.16.0.0/12"})}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, r := trafficResource(t)
			if _, err := r.Plan(t.Context(), trafficConfig("10.0.0.0/8", test.extra)); (err != nil) != (len(test.refusals) > 0) {
				t.Fatalf("the plan ended with %v:\n%s", err, r.Diagnostics)
			}
			trafficWantSaid(t, r, test.refusals...)
		})
	}
}

// Each expectation here fails once it is known, so skipping an unknown one would let a write through.
func TestTrafficUnknownExpectationsAreCheckedBeforeTheWrite(t *testing.T) {
	t.Parallel()
	private := trafficExpectation(trafficObject{"source": "10.1.0.0/16"})
	public := trafficObject{"e": trafficExpectation(nil)}
	for name, extra := range map[string]trafficObject{
		"a field":  trafficExpect(trafficObject{"source": protocol.Later{Value: "10.1.0.0/16"}}),
		"an entry": {"expect": trafficObject{"e": protocol.Later{Value: private}}},
		"the map":  {"expect": protocol.Later{Value: trafficObject{"e": private}}},
		"a prefix": {"expect": public, "virtual_network_prefixes": []any{protocol.Later{Value: "0.0.0.0/0"}}},
		"the list": {"expect": public, "virtual_network_prefixes": protocol.Later{Value: []any{"0.0.0.0/0"}}},
	} {
		t.Run(name, func(t *testing.T) {
			sim, r := trafficResource(t)
			plan, err := r.Plan(t.Context(), trafficConfig("10.0.0.0/8", extra))
			if err != nil {
				t.Fatal(err)
			}
			trafficWantSaid(t, r, "not known until apply")
			if err := r.Apply(t.Context(), plan); err == nil || len(sim.Writes()) > 0 {
				t.Errorf("the apply ended with %v, after writes %v", err, sim.Writes())
			}
			trafficWantSaid(t, r, `Expectation "e" fails`)
		})
	}
}

func TestTrafficCreateChecksAgainAfterAConflict(t *testing.T) {
	t.Parallel()
	sim, r := trafficResource(t)
	sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.Before(func() {
		sim.Azure.PutRule(trafficNSG, azure.Rule("debug", "Inbound", "Allow", 100, "22")).Must()
	}))
	if err := r.Converge(t.Context(), trafficConfig("10.0.0.0/8", trafficExpect(nil))); err == nil || r.State() != nil {
		t.Errorf("the create ended with %v and state %v", err, r.State())
	}
	trafficWantSaid(t, r, `Expectation "e" fails`, "plan again")
	trafficWantRules(t, sim, "debug=100")
}

func TestTrafficExpectationsAloneMakeNoWrite(t *testing.T) {
	t.Parallel()
	sim, r := trafficResource(t)
	if err := r.Converge(t.Context(), trafficConfig("10.0.0.0/8", nil)); err != nil {
		t.Fatal(err)
	}
	sim.ForgetRequests()
	if _, err := r.Plan(t.Context(), trafficConfig("10.0.0.0/8",
		trafficExpect(trafficObject{"access": "Allow"}))); err == nil {
		t.Errorf("a new expectation that fails was accepted:\n%s", r.Diagnostics)
	}
	if err := r.Converge(t.Context(), trafficConfig("10.0.0.0/8",
		trafficExpect(nil))); err != nil || len(sim.Writes()) > 0 || len(r.Diagnostics) > 0 {
		t.Errorf("adding an expectation ended with %v, writes %v and:\n%s", err, sim.Writes(), r.Diagnostics)
	}
}

func TestTrafficOfDriftAndOfDeletedRulesOfOthers(t *testing.T) {
	t.Parallel()
	sim, r := trafficResource(t)
	config := trafficConfig("192.0.2.7", trafficObject{"unmanaged_rules": "delete"})
	if err := r.Converge(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	sim.Azure.DeleteRule(trafficNSG, "ssh").Must()
	sim.Azure.PutRule(trafficNSG, azure.Rule("noMail", "Outbound", "Deny", 100, "25")).Must()
	plan, err := r.Plan(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, plan.Planned(), "now allowed: Inbound Tcp from a public /32 to * port 22 (ssh; was DenyAllInBound)",
		"now allowed: Outbound Tcp from VirtualNetwork to VirtualNetwork port 25 (AllowVnetOutBound; was noMail)",
		"now allowed: Outbound Tcp from * to Internet port 25 (AllowInternetOutBound; was noMail)",
		"add: ssh at 200 (Inbound Allow Tcp from a public /32 to * port 22)", "remove: noMail")
}

func TestTrafficOfBothNSGsWhenASetMoves(t *testing.T) {
	t.Parallel()
	sim, r := trafficResource(t)
	if err := r.Converge(t.Context(), trafficConfig("192.0.2.7", nil)); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Plan(t.Context(), trafficConfig("192.0.2.7",
		trafficObject{"network_security_group_id": sim.Azure.AddNSG("agents")})); err != nil {
		t.Fatal(err)
	}
	trafficWantSaid(t, r, "Traffic changes in rg/master", "(DenyAllInBound; was ssh)", "Traffic changes in rg/agents",
		"(ssh; was DenyAllInBound)")
}

func TestTrafficLongListsAreCut(t *testing.T) {
	t.Parallel()
	_, r := trafficResource(t)
	rules := trafficObject{}
	for i := range 55 {
		rules[fmt.Sprint("open", i)] = trafficBody(100+i, "Allow", "Internet", fmt.Sprint(1000+i))
		rules[fmt.Sprint("dead", i)] = trafficBody(200+i, "Deny", "Internet", fmt.Sprint(1000+i))
	}
	if _, err := r.Plan(t.Context(), trafficConfig("", trafficObject{"rules": rules})); err != nil {
		t.Fatal(err)
	}
	trafficWantSaid(t, r, "(open19; was DenyAllInBound)\n  now allowed: 35 more, not listed",
		"open49 (priority 149)\n  and 5 more")
}
