package plan

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	randomPlaces = strings.Fields("a/main a/second b/main b/second c/main d/main e/main")
	portTargets  = strings.Fields("blue green rdp1 rdp2")
)

// randomBindings returns valid bindings of the given pools and NAT rules.
func randomBindings(r *rand.Rand, targets []string) []Binding {
	lists := map[string][]string{}
	for _, target := range targets {
		copies := r.IntN(3)
		if isNATRule(targetID(target)) {
			copies = min(copies, 1)
		}
		for range copies {
			place := randomPlaces[r.IntN(len(randomPlaces))]
			usesPort := func(name string) bool { return slices.Contains(portTargets, name) }
			if !slices.Contains(lists[place], target) && (!usesPort(target) || !slices.ContainsFunc(lists[place], usesPort)) {
				lists[place] = append(lists[place], target)
			}
		}
	}
	var text string
	for _, place := range randomPlaces {
		text += place + ":" + strings.Join(lists[place], " ") + ";"
	}
	return bindings(text)
}

// world is a model of Azure in which a write takes time: what it adds is taken
// when it starts and in force when it ends, and the reverse for what it removes.
type world struct {
	taken, inForce set[Link]
}

func count(links set[Link], target string) int {
	n := 0
	for l := range links {
		if l.Target == target {
			n++
		}
	}
	return n
}

func (w world) existing() Existing {
	var linked []Binding
	for _, l := range slices.SortedFunc(maps.Keys(w.inForce), compareLinks) {
		linked = append(linked, Binding{NIC: l.NIC, IPConfiguration: l.IPConfiguration, Pools: []string{l.Target}})
	}
	return cloud(linked)
}

// start returns the rule that the step breaks, if any.
func (w world) start(lb LoadBalancer, step Step) string {
	for _, l := range step.Add {
		for other := range w.taken {
			if slices.Contains(step.Remove, other) {
				continue
			}
			if l.IsNATRule() && other.Target == l.Target {
				return "a NAT rule is in use"
			}
			if other.Place == l.Place && len(lb.Targets[l.Target].Listeners) > 0 && len(lb.Targets[other.Target].Listeners) > 0 {
				return "a port is in use"
			}
		}
		w.taken[l] = true
	}
	for _, l := range step.Remove {
		// A move within a NIC is one write, so the pool keeps that NIC throughout.
		if !slices.ContainsFunc(step.Add, func(added Link) bool { return added.Target == l.Target }) {
			delete(w.inForce, l)
		}
	}
	return ""
}

func (w world) finish(step Step) {
	for _, l := range step.Remove {
		delete(w.taken, l)
		delete(w.inForce, l)
	}
	for _, l := range step.Add {
		w.inForce[l] = true
	}
}

// run starts at most limit steps in a random order and overlap, checking the
// rules at every start.
func (w world) run(t *testing.T, r *rand.Rand, steps []Step, limit int, filled []string) {
	t.Helper()
	lb := cloud(nil).LoadBalancer
	started, finished := set[int]{}, set[int]{}
	for len(finished) < min(limit, len(steps)) {
		i := r.IntN(len(steps))
		switch {
		case started[i] && !finished[i]:
			w.finish(steps[i])
			finished[i] = true
		case !started[i] && len(started) < limit &&
			!slices.ContainsFunc(steps[i].After, func(j int) bool { return !finished[j] }):
			started[i] = true
			if !steps[i].Safe(w.existing().LoadBalancer) {
				t.Fatalf("step %d misses its keepers in:\n%s", i, stepsText(steps))
			}
			if broken := w.start(lb, steps[i]); broken != "" {
				t.Fatalf("%s at step %d of:\n%s", broken, i, stepsText(steps))
			}
			for _, pool := range filled {
				if count(w.inForce, pool) == 0 {
					t.Fatalf("%s is empty at step %d of:\n%s", pool, i, stepsText(steps))
				}
			}
		}
	}
}

func TestRandomChangesKeepTheRules(t *testing.T) {
	for seed := range uint64(1500) {
		if randomChange(t, seed); t.Failed() {
			return
		}
	}
}

// randomChange makes a change with an interruption at a random write, after
// which only the bindings from before the change are on record.
func randomChange(t *testing.T, seed uint64) {
	defer func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	}()
	r := rand.New(rand.NewPCG(seed, 0))
	targets := strings.Fields("web api r1 r2 r3 r4")
	withPorts := seed%2 == 1
	if withPorts {
		targets = append(targets, portTargets...)
	}
	change := Change{Owned: randomBindings(r, targets), Desired: randomBindings(r, targets)}
	names := cloud(nil)
	others := names.Links(bindings("e/second: r5 " + []string{"", "web"}[r.IntN(2)]))
	before := setOf(append(names.Links(change.Owned), others...))
	after := setOf(append(names.Links(change.Desired), others...))
	w := world{maps.Clone(before), maps.Clone(before)}
	filled := filledPools(before, after)

	for round, limit := range []int{r.IntN(6), 100} {
		existing := w.existing()
		change.Owned = Refresh(existing, change.Owned)
		steps, found := Plan(existing, change)
		if len(found) > 0 {
			if round > 0 || !withPorts || !strings.Contains(found[0].Title, "cannot trade pools") {
				t.Fatalf("refused in round %d: %s", round, findingsText(found))
			}
			return
		}
		if err := Verify(existing, change, steps); err != nil {
			t.Fatalf("%v in:\n%s", err, stepsText(steps))
		}
		writes := map[string]int{}
		for _, step := range steps {
			if writes[step.NIC]++; writes[step.NIC] > 2 && !withPorts {
				t.Fatalf("a NIC is written three times in:\n%s", stepsText(steps))
			}
		}
		w.run(t, r, steps, limit, filled)
	}
	if !maps.Equal(w.inForce, after) {
		t.Fatalf("ended with %v, want %v", w.inForce, after)
	}
	if steps, _ := Plan(w.existing(), change); len(steps) > 0 {
		t.Fatalf("a second plan has:\n%s", stepsText(steps))
	}
}

// oneWriteEach reports whether the edits can be written whole in some order.
func oneWriteEach(links set[Link], edits []edit, filled []string) bool {
	for i, e := range edits {
		w := world{maps.Clone(links), maps.Clone(links)}
		step := Step{Remove: e.remove, Add: e.add}
		if w.start(LoadBalancer{}, step) != "" {
			continue
		}
		w.finish(step)
		emptied := slices.ContainsFunc(filled, func(pool string) bool { return count(w.inForce, pool) == 0 })
		if !emptied && oneWriteEach(w.inForce, slices.Delete(slices.Clone(edits), i, i+1), filled) {
			return true
		}
	}
	return len(edits) == 0
}

func TestNoNICIsWrittenTwiceWithoutNeed(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 1))
		targets := strings.Fields("web api r1 r2 r3")
		change := Change{Owned: randomBindings(r, targets), Desired: randomBindings(r, targets)}
		existing := cloud(change.Owned)
		before, after := setOf(existing.Links(change.Owned)), setOf(existing.Links(change.Desired))
		steps, _ := Plan(existing, change)
		edits := difference(existing, change)
		if len(steps) > len(edits) && oneWriteEach(before, edits, filledPools(before, after)) {
			t.Errorf("seed %d: one write a NIC would do for:\n%s", seed, stepsText(steps))
		}
	}
}

// filledPools returns the pools that have members before and after.
func filledPools(before, after set[Link]) []string {
	var filled []string
	for l := range before {
		if !l.IsNATRule() && count(after, l.Target) > 0 {
			filled = append(filled, l.Target)
		}
	}
	return filled
}
