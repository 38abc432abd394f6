package resources_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/protocol"
	"github.com/inorder/terraform-provider-inorder/internal/testing/soak"
)

func TestSoakLBBindings(t *testing.T) {
	soak.Run(t, soak.Scenario{
		Type: lbBindingsType, Cloud: cloudsim.Azure, Failures: []string{"InternalServerError", azure.Canceled},
		Invalid: protocol.Config{"bindings": protocol.Config{"vm1": protocol.Config{"network_interface_id": azure.NICID("vm1")}}},
		New: func(rng *rand.Rand, sim *cloudsim.Sim) soak.World {
			lbSeed(sim)
			return &lbWorld{rng: rng, sim: sim, theirs: map[string]string{}}
		},
	})
}

// lbWorld deals the pools web and api and the rules r1 to r5 to a few NICs. The rival moves the
// pool theirs and the rule r6 among the same NICs.
type lbWorld struct {
	rng *rand.Rand
	sim *cloudsim.Sim
	// ours is the last edit, made at since. filled are the pools with members before and after it.
	ours   string
	since  time.Time
	filled []string
	// theirs holds the NIC of each of the rival's targets that is bound.
	theirs map[string]string
}

func (w *lbWorld) nic() string { return fmt.Sprint("vm", 1+w.rng.IntN(4)) }

func (w *lbWorld) Edit() protocol.Config {
	var entries []string
	for _, name := range strings.Fields("web web api r1 r2 r3 r4 r5") {
		entry := w.nic() + []string{"", "", "", "/second"}[w.rng.IntN(4)] + ": " + name
		if w.rng.IntN(5) > 0 && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	next := strings.Join(entries, "; ")
	w.filled = slices.DeleteFunc([]string{"web", "api"}, func(pool string) bool {
		return !strings.Contains(w.ours, pool) || !strings.Contains(next, pool)
	})
	w.ours, w.since = next, time.Now()

	config := lbConfig(next)
	config["max_parallel"] = 1 + w.rng.IntN(4)
	for _, key := range slices.Sorted(maps.Keys(lbEntries(next))) {
		if binding := lbBinding(config, key); w.rng.IntN(4) == 0 {
			name := slices.Sorted(maps.Keys(binding))[w.rng.IntN(len(binding))]
			binding[name] = protocol.Later{Value: binding[name]}
		}
	}
	return config
}

func (w *lbWorld) Rival() {
	name := []string{"theirs", "r6"}[w.rng.IntN(2)]
	if nic, bound := w.theirs[name]; bound {
		if !w.sim.Azure.UnbindNIC(azure.NICID(nic), lbTarget(name)).Refused() {
			delete(w.theirs, name)
		}
	} else if nic := w.nic(); !w.sim.Azure.BindNIC(azure.NICID(nic), "", lbTarget(name)).Refused() {
		w.theirs[name] = nic
	}
}

func (w *lbWorld) with(bindings string) string {
	for name, nic := range w.theirs {
		bindings += "; " + nic + ": " + name
	}
	return bindings
}

func (w *lbWorld) Converged() error {
	return errors.Join(lbIs(w.sim, w.with(w.ours)), lbOrderly(w.sim, w.since, w.filled...))
}

func (w *lbWorld) Destroyed() error { return lbIs(w.sim, w.with("")) }
