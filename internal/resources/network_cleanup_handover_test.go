package resources_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

const cleanupPutBack = "Leftovers were put back on network demo/green"

var (
	cleanupUnknownBody = strings.Replace(cleanupBody, `green"`, `green${local.later}"`, 1)
	cleanupUnknown     = cleanupConfig(protocol.Config{"network_id": protocol.Later{Value: cleanupGreen}})
)

func TestNetworkCleanupWithAnUnknownIDThatTurnsOutTheSame(t *testing.T) {
	t.Parallel()
	t.Run("an idle network gets everything back", func(t *testing.T) {
		t.Parallel()
		tf := cleanupApplied(t)
		tf.Config(acctest.Later+cleanupBlock("it", cleanupUnknownBody)).Apply().Shows("If it turns out to be this network", cleanupPutBack, "- route gke-pods")
		tf.Check(cleanupRemovedOnly(cleanupLeftovers...))
		tf.Check(cleanupIntact)
		tf.PlanEmpty()
	})
	t.Run("a live one is refused, with a way out", func(t *testing.T) {
		t.Parallel()
		tf := cleanupApplied(t)
		tf.Sim.Google.AddVM("green", "web")
		tf.Config(acctest.Later + cleanupBlock("it", cleanupUnknownBody)).ApplyFails().Shows("set create_before_destroy on it")
		tf.Config(acctest.Later + cleanupBlock("it", cleanupUnknownBody+"lifecycle { create_before_destroy = true }")).Plan("-out=saved")
		// Terraform plans the deposed object's destroy once more during the apply.
		tf.Apply("saved").Shows("1 destroyed", "was skipped").Omits("Leftovers will be deleted")
		tf.Check(cleanupRemovedOnly())
	})
}

// cleanupRenaming saves the plan of a rename without moved. The new name gives the project by
// number, which tells its two reads apart: they wait for begin, and begun is closed after them.
func cleanupRenaming(t *testing.T, begin <-chan struct{}) (tf *acctest.Terraform, begun <-chan struct{}) {
	t.Helper()
	tf = cleanupApplied(t)
	tf.Config(cleanupBlock("renamed", strings.Replace(cleanupBody, google.Project, google.ProjectNumber, 1))).Plan("-out=saved")
	done, reads := make(chan struct{}), cloudsim.Ours().To("/projects/"+google.ProjectNumber+"/")
	tf.Sim.Intercept(reads, 1, cleanupAfter(begin))
	tf.Sim.Intercept(reads, 1, cloudsim.After(func() { close(done) }))
	return tf, done
}

// cleanupAfter holds a request until event is closed.
func cleanupAfter(event <-chan struct{}) cloudsim.Fault {
	return func(r cloudsim.Request, serve func() core.Reply) core.Reply {
		select {
		case <-event:
		case <-r.Gone:
		}
		return serve()
	}
}

func TestNetworkCleanupRenameLosesNothingInAnyOrder(t *testing.T) {
	t.Parallel()
	t.Run("the new name begins before the first delete", func(t *testing.T) {
		t.Parallel()
		begin := make(chan struct{})
		tf, begun := cleanupRenaming(t, begin)
		tf.Sim.Intercept(cloudsim.Ours().To("/routes$"), 1, cloudsim.Before(func() { close(begin) }))
		tf.Sim.Intercept(cloudsim.Ours().To("/firewalls$"), 1, cleanupAfter(begun))
		tf.Apply("saved").Shows("The clean-up of network demo/green was skipped")
		tf.Check(cleanupRemovedOnly())
	})
	t.Run("the new name begins while a delete is in doubt", func(t *testing.T) {
		t.Parallel()
		begin := make(chan struct{})
		tf, begun := cleanupRenaming(t, begin)
		release, deletes := tf.Sim.Google.Hold("/routes/gke-pods"), cloudsim.Ours(cloudsim.Write).To("/routes/")
		tf.Sim.Intercept(deletes, 1, func(r cloudsim.Request, serve func() core.Reply) core.Reply {
			close(begin)
			return cloudsim.DropReply(r, serve)
		})
		tf.Sim.Intercept(deletes, 1, cleanupAfter(begun))
		tf.Sim.Intercept(deletes, 1, cloudsim.Before(release))
		tf.Apply("saved").Shows("Leftovers were put back")
		release()
		tf.Sim.Settle()
		tf.Check(cleanupRemovedOnly(cleanupLeftovers...))
		tf.Check(cleanupIntact)
	})
}

func TestNetworkCleanupPutsNothingOnANewNetworkOfTheSameName(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(cleanupUnknown)
	// The blockers are read once the sweep is over.
	rig.sim.Intercept(cloudsim.Ours().To("/routers$"), 1, cloudsim.Before(func() {
		rig.sim.Google.Vanish(cleanupGreen)
		rig.sim.Google.Insert("global/networks", core.Doc{"name": "green"})
	}))
	rig.sweeps(plan, cleanupLeftovers...)
	if writes := rig.sim.Writes(); len(writes) != len(cleanupLeftovers) {
		t.Errorf("there was more than the deletes: %v", writes)
	}
}

func TestNetworkCleanupPutsBackOnlyWhatItDeleted(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(cleanupUnknown)
	const theirs = "projects/demo/global/firewalls/k8s-fw-web"
	rig.sim.Intercept(cloudsim.Ours().To("/instances$"), 1, cloudsim.Before(func() { rig.sim.Google.Do(http.MethodDelete, google.ComputePath+theirs, nil).Must() }))
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Write).To("/firewalls$"), 1, cloudsim.DropReply)
	rig.sweeps(plan, cleanupEnforced, "gke-pods", "k8s1-web")
	if err := cleanupIntact(rig.sim); err != nil || rig.sim.Google.Get(theirs) != nil {
		t.Errorf("error = %v, the rule that a rival deleted = %v", err, rig.sim.Google.Get(theirs))
	}
}

func TestNetworkCleanupPrintsWhatItCannotPutBack(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Write).To("/routes$"), 1, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	if rig.Converge(t.Context(), cleanupUnknown) == nil {
		t.Error("the apply went on without the route")
	}
	rig.says(cleanupPutBack, "- firewall rule k8s-fw-web", "deleted route gke-pods", `{"destRange":"10.76.0.0/24","name":"gke-pods","network"`, "HTTP 403")
}

func TestNetworkCleanupSweepsNothingWhenTheProjectIsRespeltAsANumber(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(cleanupConfig(protocol.Config{"network_id": strings.Replace(cleanupGreen, google.Project, google.ProjectNumber, 1)}))
	if len(rig.Diagnostics) > 0 {
		t.Error(rig.Diagnostics)
	}
	rig.sweeps(plan)
}

func TestNetworkCleanupStillSweepsAfterAFailedReplacement(t *testing.T) {
	t.Parallel()
	rig := newCleanupRig(t, nil)
	plan := rig.plan(cleanupConfig(protocol.Config{"network_id": strings.Replace(cleanupGreen, google.Project, google.ProjectNumber, 1)}))
	rig.sim.Intercept(cloudsim.Ours(), 1, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	rig.refuses(plan, []string{"HTTP 403"})
	rig.sweeps(rig.plan(nil), cleanupLeftovers...)
}

func TestNetworkCleanupRefusesADestroyPlanThatCannotListItsMatches(t *testing.T) {
	t.Parallel()
	tf := cleanupApplied(t)
	tf.Config(acctest.Later + "provider \"inorder\" {\n  google { access_token = local.later }\n}\n")
	tf.PlanFails().Shows("Could not list the leftovers of network demo/green", "with -target")
	tf.Apply("-target=terraform_data.later")
	tf.Apply().Shows("- route gke-pods")
	tf.Check(cleanupRemovedOnly(cleanupLeftovers...))
}
