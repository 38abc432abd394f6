package resources_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/soak"
)

func TestSoakNetworkCleanup(t *testing.T) {
	soak.Run(t, soak.Scenario{
		Type: cleanupType, Cloud: cloudsim.Google, Failures: []string{"INTERNAL_ERROR"}, New: newCleanupWorld,
		Invalid: protocol.Config{"delete_firewalls": []string{"k8s-["}},
	})
}

var cleanupPrefixes = []string{"k8s-", "gke-", "default-", "team-k8s-"}

// cleanupWorld moves a clean-up along a line of idle networks, beside one that is live.
type cleanupWorld struct {
	rng   *rand.Rand
	cloud *google.Cloud
	// generation numbers the clean-up's network. Those before it have been swept.
	generation int
	// prefixes holds what the globs last applied to each network begin with, by attribute.
	prefixes map[string]map[string][]string
	things   []cleanupThing
	// hidden says that the last edit's network_id is unknown in the plan. The globs from before
	// that edit may then act on a network that stays, and what they delete must come back.
	hidden bool
	before map[string][]string
	// checked is how much of the history has been judged.
	checked int
	edited  time.Time
	sim     *cloudsim.Sim
}

type cleanupThing struct {
	id, network, attribute string
	// late marks what a rival added, perhaps after the last pass.
	late bool
	// lost marks what a rival deleted, or what went in an apply that was cut short.
	lost bool
}

func newCleanupWorld(rng *rand.Rand, sim *cloudsim.Sim) soak.World {
	w := &cleanupWorld{rng: rng, sim: sim, cloud: sim.Google, prefixes: map[string]map[string][]string{}}
	for _, network := range []string{"net-0", "net-1", "net-2", "net-3", "live"} {
		w.cloud.AddNetwork(network)
		for range rng.IntN(10) {
			w.add(network, false)
		}
	}
	w.cloud.AddVM("live", "web")
	w.cloud.SetPageSize(4 + rng.IntN(30))
	return w
}

func (w *cleanupWorld) network() string { return fmt.Sprint("net-", w.generation) }

func (w *cleanupWorld) add(network string, late bool) {
	name := fmt.Sprint(cleanupPrefixes[w.rng.IntN(len(cleanupPrefixes))], len(w.things))
	thing := cleanupThing{network: network, late: late}
	switch w.rng.IntN(3) {
	case 0:
		thing.id, thing.attribute = w.cloud.AddFirewall(network, name), "delete_firewalls"
	case 1:
		thing.id, thing.attribute = w.cloud.AddRoute(network, name), "delete_routes"
	default:
		thing.id, thing.attribute = w.cloud.AddEndpointGroup(network, name), "delete_endpoint_groups"
	}
	w.things = append(w.things, thing)
}

func (w *cleanupWorld) Edit() protocol.Config {
	if w.rng.IntN(2) == 0 {
		w.generation++
	}
	id := []string{"", "https://www.googleapis.com/compute/v1/"}[w.rng.IntN(2)] + google.NetworkID(w.network())
	config := protocol.Config{"network_id": id}
	w.hidden, w.before, w.edited = w.rng.IntN(2) == 0, w.prefixes[w.network()], time.Now()
	if w.hidden {
		config["network_id"] = protocol.Later{Value: id}
	}
	w.prefixes[w.network()] = map[string][]string{}
	for _, attribute := range []string{"delete_firewalls", "delete_routes", "delete_endpoint_groups"} {
		var prefixes, globs []string
		for _, prefix := range cleanupPrefixes {
			if w.rng.IntN(2) == 0 {
				prefixes, globs = append(prefixes, prefix), append(globs, prefix+"*")
			}
		}
		w.prefixes[w.network()][attribute], config[attribute] = prefixes, globs
		if w.rng.IntN(4) == 0 {
			config[attribute] = protocol.Later{Value: globs}
		}
	}
	return config
}

// Rival adds something, or deletes something that we may be about to.
func (w *cleanupWorld) Rival() {
	if len(w.things) > 0 && w.rng.IntN(2) == 0 {
		thing := &w.things[w.rng.IntN(len(w.things))]
		thing.lost = !w.cloud.Do(http.MethodDelete, google.ComputePath+thing.id, nil).Refused() || thing.lost
		return
	}
	w.add([]string{"live", w.network(), fmt.Sprint("net-", max(w.generation-1, 0))}[w.rng.IntN(3)], true)
}

func (w *cleanupWorld) Converged() error { return w.check(w.network()) }
func (w *cleanupWorld) Destroyed() error { return w.check("") }

// check wants every network but the staying one swept of its matches, and nothing else touched.
func (w *cleanupWorld) check(staying string) error {
	// The definitions die with the provider. A kill shows here only as a request without a reply.
	cut := len(w.sim.Requests(func(r cloudsim.Request) bool { return r.Status == 0 && r.Time.After(w.edited) })) > 0
	touchable := map[string]bool{}
	for i, thing := range w.things {
		matches := func(prefixes map[string][]string) bool {
			return slices.ContainsFunc(prefixes[thing.attribute], func(prefix string) bool { return strings.HasPrefix(path.Base(thing.id), prefix) })
		}
		doomed := thing.network != staying && matches(w.prefixes[thing.network])
		// A second apply of the same edit finds the new globs in state.
		borrowed := thing.network == staying && w.hidden && (matches(w.before) || matches(w.prefixes[staying]))
		touchable[thing.id] = doomed || borrowed
		switch there := w.cloud.Get(thing.id) != nil; {
		case there && doomed && !thing.late:
			return fmt.Errorf("%s is still on %s", thing.id, thing.network)
		case !there && borrowed && cut:
			w.things[i].lost = true
		case !there && !doomed && !thing.lost:
			return fmt.Errorf("%s is missing from %s", thing.id, thing.network)
		}
	}
	history := w.cloud.History("")
	for _, commit := range history[w.checked:] {
		if commit.Actor == core.Inorder && !touchable[commit.ID] {
			return fmt.Errorf("inorder touched %s", commit.ID)
		}
	}
	w.checked = len(history)
	return nil
}
