package resources_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

func TestAFailedReplacementDoesNotCallOffALaterDestroy(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	tf.Sim.Azure.AddNSG("master")
	spare, block := tf.Sim.Azure.AddNSG("spare"), ruleSetBlock("it", "ssh", "")
	tf.Config(block).Apply()
	tf.Sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.Refuse(http.StatusForbidden, "AuthorizationFailed"))
	tf.Config(strings.Replace(block, ruleSetNSG, spare, 1)).ApplyFails(ruleSetReplace).Shows("Could not remove")
	// The set now moves in place, to the very parent that its successor had announced.
	tf.Apply()
	tf.Destroy()
	if left := azure.Priorities(tf.Sim.Azure.Get(spare)); left != "" {
		t.Fatalf("destroy left %s", left)
	}
}
