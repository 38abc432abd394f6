package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

const firstMinor, lastMinor = 24, 34

// patches holds one version of each minor.
var patches = func() map[int]Version {
	all := map[int]Version{}
	for minor := firstMinor; minor <= lastMinor; minor++ {
		all[minor] = v(fmt.Sprintf("1.%d.7-gke.100", minor))
	}
	return all
}()

var everyPatch = func() Offer {
	var offer Offer
	for minor := firstMinor; minor <= lastMinor; minor++ {
		offer.ControlPlane = append(offer.ControlPlane, patches[minor])
	}
	return offer
}()

// world is a model of GKE that knows the nodes behind each pool's version.
type world struct {
	*rand.Rand
	t            *testing.T
	seed         uint64
	desired      Desired
	controlPlane int
	// heading is the minor that a running control-plane operation leads to.
	heading, emulated int
	pools             []*worldPool
	added             int
}

type worldPool struct {
	name             string
	displayed, nodes int
	activity         nodepools.Activity
	upgrades         []Outcome
	ours             bool
}

func (w *world) require(ok bool, what string) {
	if !ok {
		w.t.Helper()
		w.t.Fatalf("seed %d: %s", w.seed, what)
	}
}

func newWorld(t *testing.T, seed uint64, pools int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, seed: seed, controlPlane: 29 + int(seed%2)}
	goal := w.controlPlane + w.IntN(5)
	w.desired = Desired{Version: minorVersion(goal), Pins: map[string]Version{}, EveryMinor: w.IntN(4) == 0}
	w.desired.Policy.MaxParallel = 1 + w.IntN(4+pools/3)
	waves := make([][]string, w.IntN(4))
	for range pools {
		pool := w.addPool(w.controlPlane - w.IntN(5))
		switch dice := w.IntN(8); {
		case dice == 0 && pool.nodes >= goal-MaxSkew:
			w.desired.Skip = append(w.desired.Skip, pool.name)
			continue
		case dice == 1:
			w.desired.Pins[pool.name] = minorVersion(goal - w.IntN(MaxSkew+1))
		}
		if i := w.IntN(len(waves) + 1); i < len(waves) {
			waves[i] = append(waves[i], pool.name)
		}
	}
	w.desired.Policy.Waves = slices.DeleteFunc(waves, func(wave []string) bool { return len(wave) == 0 })
	return w
}

func (w *world) addPool(minor int) *worldPool {
	w.added++
	pool := &worldPool{name: fmt.Sprintf("p%03d", w.added), displayed: minor, nodes: minor}
	w.pools = append(w.pools, pool)
	return pool
}

func (w *world) read() Cluster {
	c := Cluster{ControlPlane: patches[w.controlPlane], Busy: w.heading != 0, Pools: make([]Pool, len(w.pools))}
	if w.emulated != 0 {
		c.Emulated = minorVersion(w.emulated)
	}
	for i, pool := range w.pools {
		c.Pools[i] = Pool{Name: pool.name, Displayed: patches[pool.displayed], Activity: pool.activity,
			Upgrades: pool.upgrades}
	}
	return c
}

func (w *world) ceiling() int {
	if w.emulated != 0 {
		return w.emulated
	}
	return w.controlPlane
}

func (w *world) count(test func(*worldPool) bool) int {
	n := 0
	for _, pool := range w.pools {
		if test(pool) {
			n++
		}
	}
	return n
}

func (w *world) quiet() bool {
	return w.heading == 0 && w.count(func(p *worldPool) bool { return p.activity != nodepools.Idle }) == 0
}

func (w *world) stranded(minor int) int {
	return w.count(func(p *worldPool) bool { return p.nodes < minor-MaxSkew })
}

func (w *world) waveOf(name string) int {
	if i := slices.IndexFunc(w.desired.Policy.Waves,
		func(wave []string) bool { return slices.Contains(wave, name) }); i >= 0 {
		return i
	}
	return len(w.desired.Policy.Waves)
}

func (w *world) startControlPlane(to Version) {
	w.require(w.quiet(), "the control plane moves while an operation runs")
	w.require(w.emulated == 0, "the control plane moves during a two-step upgrade")
	w.require(to.minor == w.controlPlane+1 &&
		to.minor <= w.desired.Version.minor, "the control plane does not take one needed step")
	w.require(w.stranded(to.minor) == 0, "the control plane leaves nodes outside the skew")
	w.heading = to.minor
}

func (w *world) startPool(move Write) {
	pool := w.pools[slices.IndexFunc(w.pools, func(p *worldPool) bool { return p.name == move.Pool })]
	w.require(w.heading == 0 && pool.activity == nodepools.Idle, "a pool starts while it or the cluster is busy")
	w.require(!w.desired.skips(pool.name), "a skipped pool moves")
	w.require(move.To.minor >= pool.displayed, "a pool is downgraded")
	w.require(move.To.minor <= w.ceiling(), "a pool leads the control plane")
	w.require(move.To.minor >= w.controlPlane-MaxSkew ||
		move.To.minor == pool.displayed, "a pool is sent outside the skew")
	w.require(move.To.minor <= max(pool.displayed, w.desired.floor(pool.name).minor), "a pool passes its floor")
	pool.upgrade(move.To.minor)
	pool.ours = true
	upgrading := w.count(func(p *worldPool) bool { return p.activity == nodepools.Upgrading })
	w.require(upgrading <= w.desired.Policy.MaxParallel, "too many pools at once")
	w.require(w.count(func(p *worldPool) bool { return p.ours && w.waveOf(p.name) < w.waveOf(pool.name) }) == 0,
		"a wave starts while an earlier one runs")
	if w.controlPlane == w.desired.Version.minor && w.emulated == 0 {
		w.require(w.count(func(p *worldPool) bool {
			return p.nodes < w.desired.floor(p.name).minor && w.waveOf(p.name) < w.waveOf(pool.name)
		}) == 0, "a wave starts before an earlier one is done")
	}
}

func (p *worldPool) upgrade(to int) {
	p.displayed, p.activity, p.upgrades = to, nodepools.Upgrading, append(p.upgrades, Running)
}

// advance ends some of the operations, and notes in the record those of ours that succeed.
func (w *world) advance(record Record, faults bool) (succeeded, failed bool) {
	if w.heading != 0 && w.IntN(2) == 0 {
		if failed = faults && w.IntN(8) == 0; !failed {
			w.controlPlane = w.heading
		}
		w.heading = 0
	}
	if w.IntN(6) == 0 {
		w.emulated = 0
	}
	for _, pool := range w.pools {
		if pool.activity == nodepools.Idle || w.IntN(3) == 0 {
			continue
		}
		switch {
		case pool.activity == nodepools.Busy:
		case faults && w.IntN(15) == 0:
			pool.upgrades[len(pool.upgrades)-1], failed = Failed, failed || pool.ours
		default:
			pool.upgrades[len(pool.upgrades)-1], pool.nodes, succeeded = Succeeded, pool.displayed, true
			if pool.ours && record.Pools != nil {
				record.Pools[pool.name] = Progress{Reached: patches[pool.displayed]}
			}
		}
		pool.activity, pool.ours = nodepools.Idle, false
	}
	return succeeded, failed
}

// interfere acts as GKE and other tools do.
func (w *world) interfere() {
	if w.heading != 0 || len(w.pools) == 0 {
		return
	}
	i := w.IntN(len(w.pools))
	pool := w.pools[i]
	switch dice := w.IntN(20); {
	case pool.activity != nodepools.Idle:
	case dice == 0:
		pool.activity = nodepools.Busy
	case dice == 1 && !w.desired.skips(pool.name):
		pool.upgrade(w.ceiling())
	case dice == 2:
		w.pools = slices.Delete(w.pools, i, i+1)
	case dice == 3:
		w.addPool(w.ceiling() - w.IntN(2)).activity = nodepools.Busy
	case dice < 8 && w.quiet() && w.emulated == 0 && w.controlPlane < w.desired.Version.minor &&
		w.stranded(w.controlPlane) == 0:
		w.emulated = w.controlPlane
		w.controlPlane++
	}
}

// upgrade runs applies until one finds nothing left, and returns each pool's number of upgrades.
func (w *world) upgrade(troubled int) map[string]int {
	var record Record
	var last round
	sent := map[string]int{}
	alone := true
	for tick := 0; ; tick++ {
		w.require(tick < 5000, "the upgrade does not end")
		existing := w.read().Assess(record)
		record = existing.Record()
		route, found := Plan(existing, everyPatch, w.desired)
		w.require(len(conflicts(found)) == 0, fmt.Sprint("refused: ", conflicts(found)))
		w.require(record.Meets(w.desired) == (len(route) == 0), "the record and the route disagree")
		if len(route) == 0 {
			return sent
		}

		now := route.ready(existing, w.desired.Policy, last)
		last = now.round
		for _, move := range now.writes {
			if move.Pool == "" {
				w.startControlPlane(move.To)
				alone = true
				continue
			}
			w.startPool(move)
			sent[move.Pool]++
			if troubled == 0 && alone && len(w.desired.Policy.Waves) == 0 {
				w.require(w.count(func(p *worldPool) bool { return p.ours }) == 1, "no pool went alone first")
			}
		}

		succeeded, failed := w.advance(record, tick < troubled)
		alone = alone && !succeeded
		if tick < troubled {
			w.interfere()
			if failed || w.IntN(15) == 0 {
				w.restart(&record)
				last = round{}
			}
		}
	}
}

// restart begins another apply, half of the time with no state at all.
func (w *world) restart(record *Record) {
	if w.IntN(2) == 0 {
		*record = Record{}
	}
	for _, pool := range w.pools {
		pool.ours = false
	}
}

func (w *world) requireArrival() {
	w.require(w.controlPlane == w.desired.Version.minor, "the control plane is not at its floor")
	w.require(w.count(func(p *worldPool) bool {
		return !w.desired.skips(p.name) && p.nodes < w.desired.floor(p.name).minor
	}) == 0, "nodes are left below their floor")
}

func TestRandomUpgradesKeepTheRulesAndArrive(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3000) {
		pools := int(seed % 13)
		if seed%20 == 0 {
			pools = int(seed/20) % 101
		}
		w := newWorld(t, seed, pools)
		w.upgrade(int(seed%4) * 25)
		w.requireArrival()
	}
}

// fewestUpgrades tries every legal order of moves for up to three pools.
func fewestUpgrades(w *world) int {
	type state struct {
		controlPlane int
		pools        [3]int
	}
	const impossible = 1000
	known := map[state]int{}
	var search func(state) int
	search = func(s state) int {
		if best, seen := known[s]; seen {
			return best
		}
		best, arrived, canStep := impossible, s.controlPlane == w.desired.Version.minor,
			s.controlPlane < w.desired.Version.minor
		for i, pool := range w.pools {
			canStep = canStep && s.pools[i] >= s.controlPlane+1-MaxSkew
			if w.desired.skips(pool.name) {
				continue
			}
			floor := w.desired.floor(pool.name).minor
			arrived = arrived && s.pools[i] >= floor
			for to := max(s.pools[i]+1, s.controlPlane-MaxSkew); to <= min(s.controlPlane, floor); to++ {
				next := s
				next.pools[i] = to
				best = min(best, 1+search(next))
			}
		}
		if canStep {
			best = min(best, search(state{s.controlPlane + 1, s.pools}))
		}
		if arrived {
			best = 0
		}
		known[s] = best
		return best
	}
	start := state{controlPlane: w.controlPlane}
	for i, pool := range w.pools {
		start.pools[i] = pool.nodes
	}
	return search(start)
}

func TestNoRouteHasFewerPoolUpgrades(t *testing.T) {
	t.Parallel()
	for seed := range uint64(1000) {
		w := newWorld(t, seed, 1+int(seed%3))
		w.desired.EveryMinor = false
		want, got := fewestUpgrades(w), 0
		for _, n := range w.upgrade(0) {
			got += n
		}
		w.requireArrival()
		w.require(got == want, fmt.Sprintf("%d pool upgrades where %d would do", got, want))
	}
}
