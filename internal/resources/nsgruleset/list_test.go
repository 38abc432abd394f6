package nsgruleset_test

import (
	"fmt"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

func TestQueryImportsEveryNSG(t *testing.T) {
	t.Parallel()
	if !acctest.HasQuery(t) {
		t.Skip("this CLI has no query command")
	}
	tf := acctest.New(t)
	for i := range 3 {
		tf.Sim.Azure.AddNSG(fmt.Sprint("Team", i), ruleFrom("ssh", "Allow", 100+i, "192.0.2.7/32", "22"))
	}
	tf.Sim.Azure.AddNSG("empty")
	tf.Sim.Azure.AddNSG("master", oddRule(), azure.Rule("web", "Inbound", "Allow", 100, "80"),
		azure.Rule("k8s-azure-lb_allow", "Inbound", "Allow", 500, "80"))
	tf.Config("").File("all.tfquery.hcl", fmt.Sprintf(`list %q "all" {
		provider = inorder
		config { subscription_id = %q }
	}`, resourceType, azure.Subscription))
	tf.Exits(0, "query", "-generate-config-out=generated.tf").Omits("rg/empty").
		Shows("k8s-azure-lb_allow belongs to an Azure service", "x-odd holds a value that a configuration cannot")
	tf.Apply().Shows("4 imported, 0 added, 0 changed, 0 destroyed")
	tf.PlanEmpty()
	tf.WantWrites(0)
}
