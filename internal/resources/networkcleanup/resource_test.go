package networkcleanup_test

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

const (
	typeName  = "inorder_gcp_network_cleanup"
	enforced  = "green-67aznbnen6kucbjdw2ouwzbk"
	globLines = `
  delete_firewalls       = ["k8s-*", "green-????????????????????????"]
  delete_routes          = ["*"]
  delete_endpoint_groups = ["k8s1-*"]
`
	body = `network_id = "projects/demo/global/networks/green"` + globLines
)

func TestMain(m *testing.M) { acctest.Main(m) }

// leftovers are the names that seedCloud leaves on green and that globLines match.
var leftovers = []string{enforced, "gke-pods", "k8s-fw-web", "k8s1-web"}

// seedCloud makes an idle network with leftovers, beside a live one whose name begins alike.
func seedCloud(sim *cloudsim.Sim) {
	cloud := sim.Google
	cloud.AddNetwork("green")
	cloud.AddFirewall("green", enforced)
	cloud.AddFirewall("green", "k8s-fw-web")
	cloud.AddRoute("green", "gke-pods")
	cloud.AddEndpointGroup("green", "k8s1-web")
	cloud.AddFirewall("green", "not-k8s-fw")

	cloud.AddNetwork("green-2")
	cloud.AddFirewall("green-2", "k8s-fw-live")
	cloud.AddRoute("green-2", "live-pods")
	cloud.AddEndpointGroup("green-2", "k8s1-live")
	cloud.AddVM("green-2", "live")
}

// removed returns, sorted, the name of each thing that inorder has removed from the cloud.
func removed(sim *cloudsim.Sim) []string {
	var names []string
	for _, commit := range sim.Google.History("") {
		if commit.Actor == core.Inorder && commit.Doc == nil {
			names = append(names, path.Base(commit.ID))
		}
	}
	slices.Sort(names)
	return names
}

// removedOnly checks that inorder has removed exactly the named things.
func removedOnly(names ...string) func(*cloudsim.Sim) error {
	return func(sim *cloudsim.Sim) error {
		if got, want := removed(sim), slices.Sorted(slices.Values(names)); !slices.Equal(got, want) {
			return fmt.Errorf("inorder removed %v, want %v", got, want)
		}
		return nil
	}
}

func block(body string) string {
	return fmt.Sprintf("resource %q \"it\" {\n%s\n}\n", typeName, body)
}

func applied(t *testing.T) *acctest.Terraform {
	t.Helper()
	tf := acctest.New(t)
	seedCloud(tf.Sim)
	tf.Config(block(body)).Apply()
	return tf
}

func TestNetworkCleanupPromises(t *testing.T) {
	acctest.Promises(t, acctest.Subject{
		Type: typeName, Cloud: cloudsim.Google, Seed: seedCloud, Label: "demo/green",
		Before: body, Writes: len(leftovers), Audit: audit,
		Kept:    removedOnly(),
		Changed: removedOnly(leftovers...),
		Unknown: `
  network_id       = "projects/demo/global/networks/green${local.later}"
  delete_firewalls = ["k8s-*${local.later}"]
  delete_routes    = local.later == "" ? ["*"] : []
`,
		Keys: []string{"leftovers"}, UnknownParent: unknownBody,
		Respelled: `network_id = " https://www.googleapis.com/compute/beta/projects/demo/global/networks/Green"` +
			strings.ReplaceAll(globLines, "k8s", " K8S"),
		Invalid: `
  network_id             = "green"
  delete_firewalls       = ["k8s-*", "^k8s-.*$"]
  delete_routes          = [null]
  delete_endpoint_groups = ["k8s1-[a-"]
`,
		Refusals: []string{
			"is not a network's id", "looks like a regular expression", "The pattern is empty", "has a broken class",
		},
		Rival: func(sim *cloudsim.Sim) { sim.Google.AddFirewall("green", "theirs") },
		RivalKept: func(sim *cloudsim.Sim) error {
			if sim.Google.Get("projects/demo/global/firewalls/theirs") == nil {
				return errors.New("the rival's rule is gone")
			}
			return nil
		},
		Unsafe: func(sim *cloudsim.Sim) { sim.Google.AddVM("green", "newcomer") },
		Stop:   "Network demo/green is still in use",
		Vanish: func(sim *cloudsim.Sim) { sim.Google.Vanish(google.NetworkID("green")) },
	})
}

func TestLeavesALiveNetworkAndCanBeForgotten(t *testing.T) {
	t.Parallel()
	tf := applied(t)
	tf.Sim.Google.AddVM("green", "web")

	tf.Config("").ApplyFails().Shows("Network demo/green is still in use", "VM web (us-central1-a)", "terraform state rm",
		"lifecycle { destroy = false }")
	if tf.State(typeName+".it") == nil {
		t.Fatal("a refused destroy dropped the resource from state")
	}
	tf.Config("removed {\n  from = " + typeName + ".it\n  lifecycle { destroy = false }\n}\n").Apply()
	if tf.State(typeName+".it") != nil {
		t.Fatal("the block that the error suggests did not forget the resource")
	}
	tf.Check(removedOnly())
}

func TestDestroyPlanListsMatchesAndLaterOnesGoToo(t *testing.T) {
	t.Parallel()
	tf := applied(t)
	tf.Config("").Plan("-out=saved").Shows(
		"Leftovers will be deleted from network demo/green",
		"- endpoint group k8s1-web (us-central1-a) - firewall rule "+enforced+" - firewall rule k8s-fw-web - route "+
			"gke-pods These must go",
	).Omits("live", "default-route")
	tf.Sim.Google.AddFirewall("green", "k8s-after-the-plan")
	tf.Sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.After(func() {
		tf.Sim.Google.AddFirewall("green", "k8s-during-the-pass")
	}))

	tf.Apply("saved").Shows("What the clean-up left on network demo/green",
		"- firewall rule not-k8s-fw - subnet green-nodes (us-central1)")
	tf.Check(removedOnly(append([]string{"k8s-after-the-plan", "k8s-during-the-pass"}, leftovers...)...))
}

func TestImport(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{
		"id":       `id = "https://www.googleapis.com/compute/v1/projects/demo/global/networks/green"`,
		"identity": `identity = { network_id = "projects/demo/global/networks/green" }`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "identity" && !acctest.HasIdentity(t) {
				t.Skip("this CLI cannot import by identity")
			}
			tf := acctest.New(t)
			seedCloud(tf.Sim)
			tf.Config(block(body) + "import {\n  to = " + typeName + ".it\n  " + source + "\n}\n")
			tf.Apply().Shows("1 imported, 0 added, 1 changed, 0 destroyed")
			tf.PlanEmpty()
			tf.WantWrites(0)
		})
	}
}

// deleteNetwork deletes a network and its subnet as a rival, and returns what stopped that.
func deleteNetwork(sim *cloudsim.Sim, name string) error {
	for _, id := range []string{google.SubnetID(name), google.NetworkID(name)} {
		if reply := sim.Google.Do(http.MethodDelete, google.ComputePath+id, nil); reply.Body.Has("error") {
			return errors.New(reply.Body.Obj("error").JSON())
		}
	}
	return nil
}
