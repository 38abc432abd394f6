package resources_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

var gkeLists = cloudsim.Ours().To("/operations$")

func TestGKEFailureIsSeenWhenTheListOfOperationsLags(t *testing.T) {
	t.Parallel()
	r := newGKERun(t, 32, "a", "b", "c")
	r.do.controlPlane(33, false).Must()
	r.sim.Intercept(gkeLists, cloudsim.Always, func(cloudsim.Request, func() core.Reply) core.Reply { return core.OK(core.Doc{}) })
	r.sim.Google.FailNext("/a$", google.GKEStockout)
	r.applyFails(gkeConfig(33), "Failed: - pool a to", "Not started: - pool b to")

	r.apply(gkeConfig(33))
	gkeWantWrites(t, r.sim, "a:33 a:33 b:33 c:33")
	r.wantAt(33)
}

func TestGKEIncompleteListOfOperationsIsReadAgain(t *testing.T) {
	t.Parallel()
	r := newGKERun(t, 32, "a")
	r.sim.Intercept(gkeWrites, 1, cloudsim.After(func() {
		r.sim.Intercept(gkeLists, 1, func(cloudsim.Request, func() core.Reply) core.Reply {
			return core.OK(core.Doc{"missingZones": []string{"us-central1"}})
		})
	}))
	r.apply(gkeConfig(33))
	r.wantAt(33)
}

func TestGKEInterruptedUpgradeIsRememberedBeyondItsOperation(t *testing.T) {
	t.Parallel()
	r := newGKERun(t, 32, "a")
	r.do.controlPlane(33, false).Must()
	r.sim.Google.FailNext("/a$", google.GKEStockout)
	release := r.sim.Google.Hold("/a$")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r.sim.Intercept(gkePolls, 1, cloudsim.Before(interrupt))
	if err := r.Converge(ctx, gkeConfig(33)); err == nil || !slices.Equal(r.State().Strings("unfinished_pools"), []string{"a"}) {
		t.Fatalf("the apply ended with %v, and state is %s", err, r.State().JSON())
	}
	release()
	r.sim.Settle()
	r.sim.Google.ExpireGKEOperations()
	r.apply(gkeConfig(33))
	r.wantAt(33)
}

func TestGKEReplacedPoolStartsAfresh(t *testing.T) {
	t.Parallel()
	r := newGKERun(t, 32, "a")
	replace := func(minor int) {
		r.do.deletePool("a").Must()
		r.do.addPool("a", minor).Must()
		r.sim.ForgetRequests()
	}
	r.sim.Google.FailNext("/a$", google.GKEStockout)
	r.applyFails(gkeConfig(33))
	replace(33)
	r.apply(gkeConfig(33))
	gkeWantWrites(t, r.sim, "")

	// A successor at an older version, made earlier in the same apply, is no rollback.
	plan := r.plan(gkeConfig(34))
	replace(32)
	if err := r.Apply(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	r.wantAt(34)
}

func TestGKEClusterIDThatIsUnknownOrChanges(t *testing.T) {
	t.Parallel()
	r := newGKERun(t, 32, "a")
	r.sim.Google.FailNext("/a$", google.GKEStockout)
	r.applyFails(gkeConfig(33))
	r.sim.Google.ExpireGKEOperations()
	r.apply(gkeConfig(33, "cluster_id", protocol.Later{Value: gkeID}))
	r.wantAt(33)

	// What is known about one cluster says nothing about another.
	other := r.sim.Google.AddGKECluster(google.GKECluster{Name: "other", Version: google.GKEVersion(31), Pools: map[string]string{"a": ""}})
	r.sim.ForgetRequests()
	r.sim.Google.FailNext("/other$", google.GKEStockout)
	r.applyFails(gkeConfig(32, "cluster_id", other), "Failed: - control plane to 1.32")
	if state := r.State(); state.Str("cluster_id") != gkeID || state.Str("control_plane_version") != google.GKEVersion(33) {
		t.Fatalf("state is %s", state.JSON())
	}
	r.apply(gkeConfig(32, "cluster_id", other))
	gkeWantWrites(t, r.sim, "other:32 other:32 a:32")
}

func TestGKESoakOutlastsTheApplyThatBeganIt(t *testing.T) {
	t.Parallel()
	for _, waves := range [][][]string{{{"canary"}}, nil} {
		t.Run(fmt.Sprint("waves ", waves), func(t *testing.T) {
			t.Parallel()
			r := newGKERun(t, 32, "canary", "web")
			r.do.controlPlane(33, false).Must()
			r.do.pool("canary", 33).Must()
			plan := r.plan(gkeConfig(33, "waves", waves, "soak", "1h", "timeouts", nil))
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			if err := r.Apply(ctx, plan); err == nil {
				t.Fatal("the apply did not wait")
			}
			r.says("waiting for the soak after canary to end at")
			gkeWantWrites(t, r.sim, "")
		})
	}
}

func TestGKEBusyAnswerInNewWordsIsKnownByItsOperation(t *testing.T) {
	t.Parallel()
	r := newGKERun(t, 32, "a")
	r.sim.Intercept(gkeWrites, 1, func(cloudsim.Request, func() core.Reply) core.Reply {
		r.holdUntil("/a$", gkePolls)
		r.begin.taint("a").Must()
		return google.Refusal(http.StatusBadRequest, "failedPrecondition", "Not now.")
	})
	r.apply(gkeConfig(33))
	r.wantAt(33)
}
