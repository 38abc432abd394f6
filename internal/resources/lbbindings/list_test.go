package lbbindings_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// addScaleSetMember makes the first pool of a load balancer show a NIC of a uniform scale set.
func addScaleSetMember(sim *cloudsim.Sim, name string) {
	member := azure.ID("Microsoft.Compute/virtualMachineScaleSets/fleet/virtualMachines/0/networkInterfaces/nic" +
		"/ipConfigurations/main")
	sim.Intercept(ourRead.To("/loadBalancers/"+name+"$"), cloudsim.Always,
		func(_ cloudsim.Request, serve func() core.Reply) core.Reply {
			reply := serve()
			pool := reply.Body.List("properties.backendAddressPools")[0]
			members := append(pool.List("properties.backendIPConfigurations"), core.Doc{"id": member})
			pool.Set("properties.backendIPConfigurations", members)
			return reply
		})
}

func TestQueryWritesAnEstateThatImportsWithoutAWrite(t *testing.T) {
	t.Parallel()
	if !acctest.HasQuery(t) {
		t.Skip("this CLI has no query command")
	}
	tf := acctest.New(t)
	seed(tf.Sim)
	bind(tf.Sim, "vm1: web r1; vm1/second: r2; vm2: web")
	addScaleSetMember(tf.Sim, "lb")
	tf.Sim.Azure.AddLB("idle", "web")
	tf.Sim.Azure.AddLB("scaled", "web")
	addScaleSetMember(tf.Sim, "scaled")
	tf.Sim.Azure.AddLB("gone", "web")
	tf.Sim.Intercept(ourRead.To("/gone$"), cloudsim.Always, cloudsim.Refuse(http.StatusNotFound, "ResourceNotFound"))
	last := tf.Sim.Azure.AddLB("Zone-2", "web")
	tf.Sim.Azure.BindNIC(azure.NICID("vm3"), "", azure.LBPoolID(last, "web")).Must()
	tf.Sim.Azure.SetPageSize(1)

	example, err := os.ReadFile(acctest.RepoPath(t, "examples/list-resources", typeName, "list-resource.tfquery.hcl"))
	if err != nil {
		t.Fatal(err)
	}
	tf.File("estate.tfquery.hcl", strings.NewReplacer(
		"00000000-0000-0000-0000-000000000000", azure.Subscription, `"web"`, fmt.Sprintf("%q", azure.Group),
	).Replace(string(example)))
	tf.Exits(0, "query", "-generate-config-out=generated.tf").
		Shows("rg/lb", "rg/Zone-2", "The import of lb leaves out", "pool web: the members from scale set fleet").
		Shows("The import of scaled leaves out").Omits("rg/scaled", "rg/idle", "rg/gone")
	tf.Apply().Shows("2 imported, 0 added, 0 changed, 0 destroyed")
	if err := os.Remove(filepath.Join(tf.Dir, "estate.tfquery.hcl")); err != nil {
		t.Fatal(err)
	}
	tf.PlanEmpty()
	tf.WantWrites(0)
	if generated := tf.Read("generated.tf"); strings.Count(generated, "network_interface_id") != 4 {
		t.Errorf("want four bindings in:\n%s", generated)
	}
}
