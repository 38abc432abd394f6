package nsgruleset_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
)

func TestStopsWhenItsPlanIsStale(t *testing.T) {
	t.Parallel()
	for want, rival := range map[string]func(rig){
		`priority 110, which "x-rival" has taken since`: func(r rig) { r.put("x-rival", 110, "80") },
		`past "x-rival", which has arrived at 105`:      func(r rig) { r.put("x-rival", 105, "80") },
		`Rule "a" has been edited`:                      func(r rig) { r.put("a", 100, "80") },
		`Rule "a" has been deleted`:                     func(r rig) { r.sim.Azure.DeleteRule(nsgID, "a").Must() },
		`already has a rule "n"`:                        func(r rig) { r.put("n", 900, "80") },
		`deletes rule "stray", which has since become`:  func(r rig) { r.put("stray", 2000, "81") },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			rig := newRig(t, azure.Rule("stray", "Inbound", "Allow", 2000, "80"))
			rig.apply(configOf("a=100 b=101"), 1)
			plan := rig.plan(with(configOf("a n b"), "unmanaged_rules", "delete"))
			// The rival comes after the plan that Terraform makes during apply, so only the write can notice.
			rig.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.Before(func() { rival(rig) }))
			rig.stops(plan, want, "plan again")
		})
	}
}

func TestResumesFromEveryRequest(t *testing.T) {
	t.Parallel()
	for skip := range 6 {
		for _, served := range []bool{false, true} {
			rig := newRig(t, oddRule())
			for _, step := range []struct {
				config protocol.Config
				want   string
			}{
				{configOf("a b gone"), "a=100 b=110 gone=120 x-odd=3000"},
				{configOf("b new a"), "b=110 new=120 a=130 x-odd=3000"},
				{nil, "x-odd=3000"},
			} {
				at := cloudsim.Ours(cloudsim.Read, cloudsim.Write, cloudsim.Poll).Skip(skip)
				err := rig.ApplyKilled(t.Context(), rig.plan(step.config), at, served)
				if again := rig.Converge(t.Context(), step.config); again != nil || len(rig.sim.Writes()) != 1 {
					t.Fatalf("request %d, served %t: after %v came %v, with the writes %v", skip+1, served, err, again,
						rig.sim.Writes())
				}
				rig.holds(step.want)
			}
		}
	}
}

func TestWaitsForAnotherOperation(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.apply(configOf("a"), 1)
	// Here a write of ours would cancel the rival's.
	rig.sim.Azure.WhenBusy(azure.BusySupersede)
	release := rig.sim.Azure.Hold("master")
	rig.sim.Azure.Begin(http.MethodPut, nsgID+"/securityRules/x-slow",
		azure.Rule("x-slow", "Inbound", "Deny", 900, "23")).Must()

	brief := with(configOf("a b"), "timeouts", protocol.Config{"update": "2s"})
	rig.stops(rig.plan(brief), "Timed out waiting for", "rg/master")

	plan := rig.plan(configOf("a b"))
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read).Skip(3), 1, cloudsim.Before(release))
	rig.finish(plan, 1)
	rig.holds("a=100 b=110 x-slow=900")
}

func TestDoesNotTakeAnUnfinishedWriteForDone(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.apply(configOf("a=100"), 1)
	release := rig.sim.Azure.Hold("master")
	rig.sim.Azure.FailNext("", azure.Canceled)
	if rig.ApplyKilled(t.Context(), rig.plan(configOf("a=200")), cloudsim.Ours(cloudsim.Write), true) == nil {
		t.Fatal("the apply was not killed")
	}
	rig.holds("a=200")

	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read), 1, cloudsim.After(func() { release(); rig.sim.Settle() }))
	rig.apply(configOf("a=200"), 1)
	rig.holds("a=200")
}

func TestWritesAgainAfterAFailedOperation(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	for _, config := range []protocol.Config{configOf("a=100"), configOf("a=200"), nil} {
		rig.sim.Azure.FailNext("", "InternalServerError")
		if err := rig.Apply(t.Context(), rig.plan(config)); err == nil || len(rig.sim.Writes()) != 1 {
			t.Fatalf("got %v after the writes %v", err, rig.sim.Writes())
		}
		rig.says("InternalServerError")
		// State owns the rule from the first write on, and claims nothing that an edit has not reached.
		want := map[bool]int{true: 200, false: 100}[config == nil]
		if got := rig.State(); got.Int("priorities.a") != want || config != nil && got["provisioning_state"] != nil {
			t.Fatalf("the state claims %s", got.JSON())
		}
		// The NSG now lists what was asked for, but only a write that succeeds puts it into effect.
		rig.apply(config, 1)
		if state := rig.sim.Azure.Get(nsgID).Str("properties.provisioningState"); state != "Succeeded" {
			t.Fatalf("the NSG is %s", state)
		}
	}
}

func TestOwnsWhatAFailedUpdateAdded(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.apply(configOf("a"), 1)
	interrupt := func() {
		t.Helper()
		plan := rig.plan(configOf("a n"))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		rig.sim.Intercept(cloudsim.Ours(cloudsim.Write), 1, cloudsim.After(cancel))
		if rig.Apply(ctx, plan) == nil {
			t.Fatal("the apply was not interrupted")
		}
		rig.holds("a=100 n=110")
	}
	// The edit is taken back: its rule must not stay open as if it were someone else's.
	interrupt()
	rig.apply(configOf("a"), 1)
	rig.holds("a=100")

	// The rule is listed while an operation runs that never puts it into effect.
	release := rig.sim.Azure.Hold("master")
	rig.sim.Azure.FailNext("", azure.Canceled)
	interrupt()
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read), 1, cloudsim.After(func() { release(); rig.sim.Settle() }))
	rig.apply(configOf("a n"), 1)
	rig.holds("a=100 n=110")
}

func TestNoticesAWriteThatIsUndone(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.apply(configOf("a"), 1)
	// This is what azurerm does to change a tag: it sends back the NSG that it read, unconditionally.
	stale := rig.sim.Azure.Get(nsgID)
	undo := func(request cloudsim.Request, serve func() core.Reply) core.Reply {
		rig.sim.Settle()
		rig.sim.Azure.Do(http.MethodPut, nsgID, stale).Must()
		return serve()
	}
	remove := rig.sim.Intercept(cloudsim.Ours(cloudsim.Poll), cloudsim.Always, undo)
	if err := rig.Converge(t.Context(), configOf("a b")); err == nil || !strings.Contains(err.Error(), "has undone it") {
		t.Fatalf("got %v", err)
	}
	remove()
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Poll), 1, undo)
	rig.apply(configOf("a b"), 2)
	rig.holds("a=100 b=110")
}

func TestNeverWritesBlind(t *testing.T) {
	t.Parallel()
	for field, want := range map[string]string{"etag": "has no etag", "properties": "other than Azure answered"} {
		rig := newRig(t, oddRule())
		plan := rig.plan(configOf("a"))
		rig.sim.Intercept(cloudsim.Ours(cloudsim.Read), cloudsim.Always,
			func(_ cloudsim.Request, serve func() core.Reply) core.Reply {
				reply := serve()
				reply.Body.Delete(field)
				return reply
			})
		rig.stops(plan, want)
	}
}

func TestMovesToAnotherNSG(t *testing.T) {
	t.Parallel()
	rig := newRig(t, oddRule())
	spare := rig.sim.Azure.AddNSG("spare")
	on := func(id any) protocol.Config {
		return with(configOf("a b"), "network_security_group_id", id)
	}
	rig.apply(on(nsgID), 1)

	// An id that is unknown and then the same, as from a deferred data source, removes nothing.
	rig.apply(on(protocol.Later{Value: nsgID}), 0)

	rig.sim.Intercept(cloudsim.Ours(cloudsim.Write).To("/spare"), 1,
		cloudsim.Refuse(http.StatusForbidden, "AuthorizationFailed"))
	rig.stops(rig.plan(on(spare)), "Traffic changes in rg/master", "Traffic changes in rg/spare", "AuthorizationFailed")
	rig.holds("a=100 b=110 x-odd=3000")

	rig.apply(on(protocol.Later{Value: spare}), 2)
	rig.holds("x-odd=3000")
	if got := azure.Priorities(rig.sim.Azure.Get(spare)); got != "a=100 b=110" {
		t.Errorf("the new NSG holds %q", got)
	}
}

func TestNeverLeavesAReplacedNSGEmptyInSilence(t *testing.T) {
	t.Parallel()
	rig := newRig(t)
	rig.apply(configOf("a b"), 1)
	plan := rig.plan(with(configOf("a b"), "network_security_group_id", protocol.Later{Value: nsgID}))
	rig.sim.Azure.Vanish(nsgID)
	rig.stops(plan, "does not exist")

	rig.sim.Azure.AddNSG("master")
	rig.put("x-policy", 100, "80")
	rig.stops(plan, `"x-policy" has taken`)

	rig.sim.Azure.DeleteRule(nsgID, "x-policy").Must()
	rig.sim.Intercept(cloudsim.Ours(cloudsim.Read), 1, cloudsim.Refuse(http.StatusForbidden, "AuthorizationFailed"))
	rig.finish(plan, 1)
	rig.holds("a=100 b=110")
}
