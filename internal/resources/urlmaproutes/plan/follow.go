package plan

import (
	"maps"
	"slices"
)

// routesAll reports whether a table has a route for every request.
func (t table) routesAll() bool {
	_, hasDefault := t[defaultKey]
	_, hasRoot := t["/*"]
	return hasDefault || hasRoot
}

// following returns a follower after an edit, given what was and what will be above it.
//
// A host that routes all its requests inherits nothing. One that has copies all the same, as 0.1.0
// made them, keeps those until its default or its /* is next edited.
func (s site) following(e hostEdit, was, will site) (next site, stuck []string) {
	next = s
	next.table, next.copied = e.appliedTo(s.own()), map[string]bool{}
	whole := next.table.routesAll()
	refresh := e.refresh || s.own().routesAll() && !whole
	shed := !e.isStep && (e.changes(defaultKey, s) || e.changes("/*", s))

	keys := maps.Clone(will.table)
	maps.Copy(keys, s.table)
	for key := range keys {
		_, own := next.table[key]
		if own || whole && key != defaultKey && (shed || !s.copied[key]) {
			continue
		}
		action, existed := s.table[key]
		// A copy that had already fallen behind waits for its host's owner to plan the move.
		if dropped := existed && !s.copied[key]; refresh || dropped || action.same(was.table[key]) {
			action = will.table[key]
		}
		if action != (Action{}) {
			next.table[key], next.copied[key] = action, true
		}
	}

	kept, stuck := next.arranged(s, e.desired)
	gains := slices.ContainsFunc(next.table.paths(), func(key string) bool { return next.copied[key] && !s.copied[key] })
	follows := !s.hasOthersRules() && (refresh || !s.outOfOrder(was))
	if follows && (gains && len(will.order) > 0 || len(stuck) > 0 || kept.outOfOrder(will)) {
		base := will.spreadOut(next.copied)
		base.table = maps.Clone(base.table)
		delete(base.table, defaultKey) // So that it never passes for a table that needs no arranging.
		return next.arranged(base, e.desired)
	}
	return kept, stuck
}

// changes reports whether the edit gives a key of the site a new target.
func (e hostEdit) changes(key string, s site) bool {
	target, desired := e.desired[key]
	return desired && (s.copied[key] || !s.table[key].is(target))
}

// behind reports whether a follower's copies differ from their originals.
func (s site) behind(above site) bool {
	if !s.follower {
		return false
	}
	current, _ := s.following(hostEdit{refresh: true}, above, above)
	return !maps.EqualFunc(current.table, s.table, Action.same) || s.outOfOrder(above)
}

// Outdated lists the hosts of the given routes whose copies differ from their originals,
// because something other than this planner edited those.
func (m Map) Outdated(routes Routes) []string {
	v := viewOf(m)
	var hosts []string
	for host := range routes.ByHost() {
		if v.sites[host].behind(v.above(host)) {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return hosts
}
