package plan

import (
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// MaxSkew is the number of minors by which nodes may trail the control plane.
// https://cloud.google.com/kubernetes-engine/versioning#version-skew
const MaxSkew = 2

// Stage is one of three things: a move of the control plane, a round of pool
// moves, or a wait for GKE to stop emulating a minor.
type Stage struct {
	ControlPlane Version
	Pools        []Move
	Emulated     Version
	// BlueGreen marks a round that only finishes blue-green upgrades.
	BlueGreen bool
}

// Move takes one pool to a version.
type Move struct {
	Pool string
	To   Version
	// Resume is set when the pool displays that version already.
	Resume bool
}

// Route is a list of stages.
type Route []Stage

// Plan returns the route from an assessed cluster to the desired floors. If a
// finding is a Conflict there is no route. Otherwise:
//
//   - the control plane moves one minor at a time;
//   - nothing moves backwards, and no skipped or Autopilot pool moves;
//   - no pool is sent past the control plane, or past the minor that it emulates;
//   - after each move of the control plane, every node is within MaxSkew of it;
//   - unless EveryMinor is set, no such route has fewer pool moves.
//
// The last holds because a pool moves only when the next step would strand it,
// and then as far as it can. From 1.30 to 1.33 that is once at 1.32 and once at
// the end.
func Plan(existing Cluster, offer Offer, desired Desired) (Route, finding.List) {
	r := newRouter(existing, offer, desired)
	r.checkNames()
	path := r.controlPlanePath()
	r.checkHeldPools(path)
	if len(conflicts(r.found)) == 0 {
		r.follow(path)
		r.checkArrival()
	}
	if len(conflicts(r.found)) > 0 {
		return nil, r.found
	}
	return r.route, r.found
}

func newRouter(existing Cluster, offer Offer, desired Desired) *router {
	existing.Pools = slices.Clone(existing.Pools)
	return &router{Cluster: existing, offer: offer, desired: desired, listed: map[lookup]Version{}}
}

// follow adds the stages that take the control plane along a path, and the pools with it.
func (r *router) follow(path []Version) {
	r.finishBlueGreen()
	if !r.Emulated.IsZero() {
		r.round(func(pool Pool) bool { return r.short(pool) && pool.Reached.minor < r.ControlPlane.minor-MaxSkew })
	}
	for _, next := range path {
		r.round(func(pool Pool) bool { return r.mustPrecede(pool, next) })
		r.awaitEndOfEmulation()
		r.checkListed(next, r.offer.ControlPlane, atVersion)
		r.route = append(r.route, Stage{ControlPlane: next})
		r.ControlPlane = next
	}
	if slices.ContainsFunc(r.Pools, func(pool Pool) bool {
		return r.short(pool) &&
			r.aim(pool).minor > r.Emulated.minor
	}) {
		r.awaitEndOfEmulation()
	}
	r.round(r.short)
}

// finishBlueGreen comes first, because such an upgrade resumes only at its own target.
func (r *router) finishBlueGreen() {
	var moves []Move
	for i, pool := range r.Pools {
		if pool.BlueGreen && r.short(pool) {
			moves = append(moves, Move{Pool: pool.Name, To: pool.Displayed, Resume: true})
			r.Pools[i].Progress = Progress{Reached: pool.Displayed}
		}
	}
	if len(moves) > 0 {
		r.route = append(r.route, Stage{Pools: moves, BlueGreen: true})
	}
}

// router holds the cluster as the steps so far would leave it.
type router struct {
	Cluster
	offer   Offer
	desired Desired
	route   Route
	found   finding.List
	listed  map[lookup]Version
}

// lookup keys the searches of the offer, which a hundred pools would repeat.
type lookup struct{ pattern, controlPlane string }

// controlPlanePath returns the versions that the control plane passes through.
func (r *router) controlPlanePath() []Version {
	floor := r.desired.Version
	if r.ControlPlane.Meets(floor) {
		return nil
	}
	ofMinor := func(minor int) Version {
		return highest(r.offer.ControlPlane, func(v Version) bool { return v.minor == minor })
	}
	if floor.minor > r.ControlPlane.minor && ofMinor(floor.minor).IsZero() {
		r.found.Addf(finding.Conflict, atVersion, "Version "+floor.Minor()+" is not offered",
			"GKE offers this cluster no %s control plane. The newest of each minor on offer: %s. Choose one of those "+
				"minors, or change the release channel.",
			floor.Minor(), describe(r.offer.ControlPlane))
		return []Version{floor}
	}
	var path []Version
	for minor := r.ControlPlane.minor + 1; minor < floor.minor; minor++ {
		step := ofMinor(minor)
		if step.IsZero() {
			r.found.Addf(finding.Conflict, atVersion, "No way through "+minorName(minor),
				"The control plane moves one minor at a time from %s, and GKE offers this cluster no %s. The newest of each "+
					"minor on offer: %s. Change to a release channel that has it, or wait for GKE's own upgrade.",
				r.ControlPlane, minorName(minor), describe(r.offer.ControlPlane))
		}
		path = append(path, step)
	}
	return append(path, newer(highest(r.offer.ControlPlane, func(v Version) bool { return v.Is(floor) }), floor))
}

func (r *router) movable(pool Pool) bool { return !r.Autopilot && !r.desired.skips(pool.Name) }

// short reports whether the pool is ours to move and not known to be at its floor.
func (r *router) short(pool Pool) bool {
	return r.movable(pool) && !pool.Reached.Meets(r.desired.floor(pool.Name))
}

// mustPrecede reports whether the pool has to move before the control plane goes
// to next. Nodes of unknown age always have to.
func (r *router) mustPrecede(pool Pool, next Version) bool {
	stranded := pool.Reached.minor < next.minor-MaxSkew
	follows := r.desired.EveryMinor && next.minor > r.ControlPlane.minor && pool.Reached.minor < r.ControlPlane.minor
	return stranded || r.short(pool) && follows
}

// round adds a stage that takes each chosen pool as far as it can go now.
func (r *router) round(chosen func(Pool) bool) {
	var moves []Move
	for i, pool := range r.Pools {
		if !r.movable(pool) || !chosen(pool) {
			continue
		}
		to := newer(pool.Displayed, r.reachable(pool))
		if to.minor == pool.Displayed.minor && !to.Meets(r.desired.floor(pool.Name)) {
			// Only the minor counts on the way, and a newer patch would recreate every node.
			to = pool.Displayed
		}
		resume := to.text == pool.Displayed.text
		if resume && !pool.Unfinished {
			continue
		}
		if !resume {
			r.checkMove(pool, to)
		}
		moves = append(moves, Move{Pool: pool.Name, To: to, Resume: resume})
		r.Pools[i].Displayed, r.Pools[i].Progress = to, Progress{Reached: to}
	}
	if len(moves) > 0 {
		r.route = append(r.route, Stage{Pools: moves})
	}
}

// aim returns the pool's floor, raised to the oldest minor that GKE gives nodes
// if the control plane has left the floor behind.
func (r *router) aim(pool Pool) Version {
	floor := r.desired.floor(pool.Name)
	if oldest := r.ControlPlane.minor - MaxSkew; floor.minor < oldest && !r.desired.pins(pool.Name) {
		return minorVersion(oldest)
	}
	return floor
}

// reachable returns the version nearest to the pool's aim that the control plane allows now.
func (r *router) reachable(pool Pool) Version {
	aim := r.aim(pool)
	switch {
	case pool.Displayed.Meets(aim):
		return pool.Displayed
	case !r.Emulated.IsZero() && aim.minor > r.Emulated.minor:
		return r.forNodes(r.Emulated)
	case !r.ControlPlane.Meets(aim) || r.ControlPlane.Is(aim):
		return r.ControlPlane
	default:
		return r.forNodes(aim)
	}
}

// forNodes resolves a pattern to a listed version that does not lead the control
// plane, from the cluster's own channel if it has one. Failing that, the pattern
// goes to GKE as it is.
func (r *router) forNodes(pattern Version) Version {
	key := lookup{pattern.text, r.ControlPlane.text}
	if _, known := r.listed[key]; !known {
		fits := func(v Version) bool { return v.Is(pattern) && r.ControlPlane.Meets(v) }
		best := highest(r.offer.ControlPlane, fits)
		if best.IsZero() {
			best = highest(r.offer.Nodes, fits)
		}
		r.listed[key] = newer(best, pattern)
	}
	return r.listed[key]
}

func (r *router) awaitEndOfEmulation() {
	if !r.Emulated.IsZero() {
		r.route = append(r.route, Stage{Emulated: r.Emulated})
		r.Emulated = Version{}
	}
}
