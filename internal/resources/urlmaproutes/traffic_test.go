package urlmaproutes_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

// onBlue returns a resource whose route goes to a healthy blue, and the edit that sends it to green.
func onBlue(t *testing.T, green ...string) (owner, object) {
	o := newOwner(t, "app.example.com/1=blue")
	o.sim.Google.SetEndpoints(services+"blue", google.Healthy)
	o.sim.Google.SetEndpoints(services+"green", green...)
	return o, configOf("app.example.com/1=green")
}

// wantJourney checks where a request has gone since it first reached a backend.
func wantJourney(t *testing.T, sim *cloudsim.Sim, request string, want ...string) {
	t.Helper()
	var got []string
	for _, commit := range states(sim, mapID) {
		got = append(got, google.ServedBy(commit.Doc, request))
	}
	if got = slices.Compact(got)[1:]; !slices.Equal(got, want) {
		t.Errorf("%s went to %q, want %q", request, got, want)
	}
	if doc := sim.Google.Get(mapID).JSON(); strings.Contains(doc, ".invalid") {
		t.Errorf("a probe was left: %s", doc)
	}
}

// when runs act before each look at health while a request is served in some way.
func when(sim *cloudsim.Sim, request, served string, act func()) (remove func()) {
	return sim.Intercept(cloudsim.Ours().To("/getHealth"), cloudsim.Always, cloudsim.Before(func() {
		if google.ServedBy(sim.Google.Get(mapID), request) == served {
			act()
		}
	}))
}

var canary = object{"steps": []int{10, 50}, "pause": "1ms"}

func TestNoRequestMovesToAnUnhealthyBackend(t *testing.T) {
	o, config := onBlue(t)
	config["timeouts"] = object{"update": "6s"}
	if o.Converge(t.Context(), config) == nil {
		t.Fatal("the apply succeeded")
	}
	o.said("green")
	wantJourney(t, o.sim, "app.example.com/1", "blue")
	config["wait_for_healthy"], config["timeouts"] = false, nil
	o.apply(config)
	o.serves("app.example.com/1=green")
}

func TestAnInterruptedWaitLeavesNoProbe(t *testing.T) {
	o, config := onBlue(t, google.Unhealthy)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	when(o.sim, "app.example.com/1", "blue", func() {
		if strings.Contains(o.sim.Google.Get(mapID).JSON(), ".invalid") {
			interrupt()
		}
	})
	if o.Converge(ctx, config) == nil {
		t.Fatal("the apply succeeded")
	}
	o.converge("app.example.com/1=blue")
	wantJourney(t, o.sim, "app.example.com/1", "blue")
}

func TestAForbiddenHealthCheckWarns(t *testing.T) {
	o, config := onBlue(t, google.Unhealthy)
	o.sim.Intercept(cloudsim.Ours().To("/getHealth"), cloudsim.Always, cloudsim.Refuse(http.StatusForbidden, "forbidden"))
	o.must(o.Converge(t.Context(), config))
	o.said("Warning: Could not check the health of green")
}

func TestAShiftGoesOnAfterAnInterruption(t *testing.T) {
	o, config := onBlue(t, google.Healthy)
	config["shift"] = canary
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	when(o.sim, "app.example.com/1", "blue:50+green:50", interrupt)
	if o.Converge(ctx, config) == nil {
		t.Fatal("the apply succeeded")
	}
	o.apply(config)
	wantJourney(t, o.sim, "app.example.com/1", "blue", "blue:90+green:10", "blue:50+green:50", "green")
}

func TestAShiftIsRefusedAtPlan(t *testing.T) {
	o, config := onBlue(t, google.Healthy)
	o.sim.Google.Do(http.MethodPatch, google.ComputePath+services+"blue",
		core.Doc{"loadBalancingScheme": "EXTERNAL"}).Must()
	config["shift"] = object{"steps": []int{10, 50}, "pause": "7m"}
	_, err := o.Plan(t.Context(), config)
	o.refused(err, "classic load balancer", "would time out")
}

func TestShiftBesideGoogle(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	config := func(colour string) string {
		return strings.NewReplacer(
			"name     = each.key", `name = each.key
				load_balancing_scheme = "EXTERNAL_MANAGED"
				health_checks = ["https://www.googleapis.com/compute/v1/projects/demo/global/healthChecks/http"]`,
			"create_before_destroy = true }", "\ncreate_before_destroy = true\nignore_changes = [backend]\n}",
			"hosts = {", "shift = { steps = [10, 50], pause = \"1ms\" }\nhosts = {",
		).Replace(besideGoogle(colour, true))
	}
	endpoints := func(colour, state string) {
		for _, site := range []string{"-asia", "-us"} {
			tf.Sim.Google.SetEndpoints(services+colour+site, state)
		}
	}
	const request = "app.example.com/us/x"
	tf.Config(config("blue")).Apply()
	endpoints("blue", google.Healthy)
	// The endpoints come only once the apply has seen that there are none.
	tf.Sim.Intercept(cloudsim.Ours().To("/getHealth"), 1, cloudsim.Before(func() { endpoints("green", google.Healthy) }))
	tf.Config(config("green")).Apply()
	if tf.Sim.Google.Get(services+"blue-us") != nil {
		t.Error("the old backend is still there")
	}
	tf.PlanEmpty()

	tf.Sim.Intercept(cloudsim.Ours().To("/getHealth"), 1, cloudsim.Before(func() { endpoints("red", google.Healthy) }))
	when(tf.Sim, request, "green-us:50+red-us:50", func() { endpoints("red", google.Unhealthy) })
	tf.Config(config("red")).ApplyFails().Shows("red-asia failed at 50%")
	wantJourney(t, tf.Sim, request, "blue-us", "blue-us:90+green-us:10", "blue-us:50+green-us:50", "green-us",
		"green-us:90+red-us:10", "green-us:50+red-us:50", "green-us")
}
