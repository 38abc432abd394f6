package plan

import (
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

func (r *router) checkNames() {
	if !r.Autopilot {
		r.found = append(r.found, r.desired.UnknownPools(r.Record())...)
		return
	}
	for _, f := range r.desired.UnknownPools(Record{}) {
		r.found.Addf(finding.Notice, f.At, f.At.String()+" has no effect on Autopilot",
			"GKE upgrades an Autopilot cluster's nodes itself, so only the control plane is moved. Remove %s.", f.At)
	}
}

// conflicts returns the findings that leave no route.
func conflicts(found finding.List) finding.List {
	return slices.DeleteFunc(slices.Clone(found), func(f finding.Finding) bool { return f.Kind != finding.Conflict })
}

// checkHeldPools looks at the pools that will not follow the control plane to
// the end of its path: the skipped, the pinned and Autopilot's.
func (r *router) checkHeldPools(path []Version) {
	last := r.ControlPlane
	if len(path) > 0 {
		last = path[len(path)-1]
	}
	oldest := last.minor - MaxSkew
	for _, pool := range r.Pools {
		attribute, stays := r.desired.attribute(pool.Name), pool.Displayed
		remedy := "Take it out of skip_pools, or upgrade it first."
		finish := "Take it out of skip_pools, or finish that upgrade first by sending the pool " + stays.text + " again."
		switch {
		case r.Autopilot:
			attribute = atVersion
			remedy = "Set version to " + minorName(stays.minor+MaxSkew) + " at most, and raise it again once GKE has " +
				"upgraded the nodes."
			finish = "Apply again once GKE has upgraded the nodes."
		case r.desired.pins(pool.Name):
			stays = newer(stays, r.desired.floor(pool.Name))
			remedy = "Raise its entry in pool_versions to " + minorName(oldest) + " or later."
		case r.movable(pool):
			continue
		}

		switch {
		case stays.minor < oldest && (len(path) > 0 || r.short(pool)):
			r.found.Addf(finding.Conflict, attribute, "Pool "+pool.Name+" would fall too far behind",
				"Pool %q would stay at %s under a control plane at %s, and nodes may trail by at most %d minors. %s",
				pool.Name, stays, last, MaxSkew, remedy)
		case stays.minor < oldest:
			r.found.Addf(finding.Notice, attribute, "Pool "+pool.Name+" is too far behind",
				"Pool %q is at %s under a control plane at %s, and nodes may trail by at most %d minors. %s",
				pool.Name, stays, last, MaxSkew, remedy)
		case !r.movable(pool) && pool.Unfinished && pool.Reached.minor < oldest && last.minor > r.ControlPlane.minor &&
			!pool.upgrading():
			r.found.Addf(finding.Conflict, attribute, "Pool "+pool.Name+" may fall too far behind",
				"Pool %q displays %s, but its upgrade did not finish, so some nodes may be more than %d minors behind %s. %s",
				pool.Name, pool.Displayed, MaxSkew, last, finish)
		}
	}
}

func (p Pool) upgrading() bool { return slices.Contains(p.Upgrades, Running) }

// firstMinorWithoutCgroupV1 is refused to a pool that still uses cgroup v1.
// https://cloud.google.com/kubernetes-engine/docs/how-to/migrate-cgroupv2
const firstMinorWithoutCgroupV1 = 35

// checkMove refuses what GKE would refuse only when the pool's turn has come.
func (r *router) checkMove(pool Pool, to Version) {
	attribute := r.desired.attribute(pool.Name)
	if pool.CgroupV1 && to.minor >= firstMinorWithoutCgroupV1 {
		r.found.Addf(finding.Conflict, attribute, "Pool "+pool.Name+" uses cgroup v1",
			"GKE refuses %s and later to a pool on cgroup v1. Move pool %q to cgroup v2 first, which recreates its nodes, "+
				"or hold it at %s in pool_versions.",
			minorName(firstMinorWithoutCgroupV1), pool.Name, minorName(firstMinorWithoutCgroupV1-1))
	}
	switch {
	case to.minorOnly(), !r.offer.hasNodesOf(to.minor):
		r.found.Addf(finding.Conflict, attribute, "Version "+to.Minor()+" is not offered for nodes",
			"GKE lists no %s for node pools. Choose a later minor.", to.Minor())
	case to.text != r.ControlPlane.text:
		r.checkListed(to, slices.Concat(r.offer.ControlPlane, r.offer.Nodes), attribute)
	}
}

// hasNodesOf allows for a channel whose newest minor the list of node versions does not have yet.
func (o Offer) hasNodesOf(minor int) bool {
	ofMinor := func(v Version) bool { return v.minor == minor }
	if slices.ContainsFunc(o.Nodes, func(v Version) bool { return v.minor >= minor }) {
		return slices.ContainsFunc(o.Nodes, ofMinor)
	}
	return len(o.Nodes) == 0 || slices.ContainsFunc(o.ControlPlane, ofMinor)
}

// checkListed judges a version that is about to join the route. GKE takes some
// patches that it does not list, so one is worth a try while a rejection would
// leave the cluster as it was.
func (r *router) checkListed(v Version, listed []Version, attribute finding.Path) {
	switch {
	case slices.ContainsFunc(listed, func(w Version) bool { return w.text == v.text }):
	case slices.ContainsFunc(r.route, func(stage Stage) bool { return stage.Emulated.IsZero() }):
		r.found.Addf(finding.Conflict, attribute, "Version "+v.text+" is not listed",
			"GKE does not list %s for this cluster, and steps that cannot be undone would come before it. Ask for %q or a "+
				"listed version, or take the earlier steps in an apply of their own. Listed for %[2]s: %[3]s.",
			v, v.Minor(), patchesOf(v, listed))
	default:
		r.found.Addf(finding.Notice, attribute, "Version "+v.text+" is not listed",
			"GKE does not list %s for this cluster. It takes some unlisted patches, so the apply will try it; if GKE "+
				"refuses, nothing is lost. Listed for %s: %s.",
			v, v.Minor(), patchesOf(v, listed))
	}
}

// patchesOf names the newest few listed versions of v's minor.
func patchesOf(v Version, listed []Version) string {
	const few = 5
	var names []string
	for _, w := range slices.Backward(slices.SortedFunc(slices.Values(listed), Version.Compare)) {
		if w.minor == v.minor && len(names) < few && !slices.Contains(names, w.text) {
			names = append(names, w.text)
		}
	}
	return listOrNone(names)
}

// checkArrival refuses a pin that the control plane's last version holds back,
// such as 1.33.5 under a floor of 1.33 that 1.33.2 already meets.
func (r *router) checkArrival() {
	for _, pool := range r.Pools {
		if r.short(pool) {
			r.found.Addf(finding.Conflict, r.desired.attribute(pool.Name), "Pool "+pool.Name+" would lead the control plane",
				"Pool %q is to reach %s, but the control plane would stay at %s. Raise version to %[2]s.",
				pool.Name, r.desired.floor(pool.Name), r.ControlPlane)
		}
	}
}

// Reversals refuses a route that would undo what somebody did after the earlier
// record was taken: a pool or control plane that was rolled back stays so until
// a new plan has shown it.
func (r Route) Reversals(existing Cluster, earlier Record) finding.List {
	var found finding.List
	const advice = "Somebody may have rolled it back on purpose. Find out why first."
	if slices.ContainsFunc(r, func(stage Stage) bool { return !stage.ControlPlane.IsZero() }) &&
		!existing.ControlPlane.Meets(earlier.ControlPlane) {
		found.Addf(finding.Conflict, atVersion, "The control plane has gone back",
			"The control plane was at %s and is now at %s. %s", earlier.ControlPlane, existing.ControlPlane, advice)
	}
	moving := r.Pools()
	for _, pool := range existing.Pools {
		was := earlier.Pools[pool.Name].Reached
		if !pool.Displayed.Meets(was) && !pool.asCreated() && slices.Contains(moving, pool.Name) {
			found.Addf(finding.Conflict, atVersion, "Pool "+pool.Name+" has gone back",
				"Pool %q was at %s and is now at %s. %s", pool.Name, was, pool.Displayed, advice)
		}
	}
	return found
}
