package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Edit is one owner's request.
type Edit struct {
	Map cloudid.Google
	// Owned holds the owner's routes as last read, or with Unknown if their backends are not on
	// record. Those that Desired lacks are dropped.
	Owned   Routes
	Desired Routes
	// Adopt holds the desired routes that may be taken from another owner.
	Adopt map[Route]bool
	// At gives the attribute of each desired route, and of each host as its default's.
	At map[Route]finding.Path
	// Refresh lists the outdated hosts whose copies are to catch up with their originals.
	Refresh []string
}

// Plan is the outcome of an edit. If it has Problems, it has nothing else.
type Plan struct {
	Problems finding.List
	Map      Map
	// Write is false when Map is the existing map.
	Write bool
	// Changes lists the routes whose requests are served differently, on any host.
	Changes []Change
	// Adopted lists the newly owned routes that the map already held.
	Adopted []Route
	// Contested lists the newly owned routes that the map already holds, and whose backend is Unknown.
	Contested []Route
	// Overwritten lists the newly owned routes that the map held with another backend.
	Overwritten []Change
	// Left lists the dropped defaults that stay, since a map or a matcher must have one.
	Left []Route
	// Split lists the hosts that leave a matcher which they shared.
	Split []string
	// Apart lists the split hosts that the owner leaves, and that still differ from their origin.
	Apart []string
}

// Change is a route whose requests move. From and To are equal if only the handling differs.
type Change struct {
	Route    Route
	From, To Backend
}

// New plans an edit. It never alters existing. In the result:
//   - every desired route has its backend;
//   - a request that no added, changed or dropped route matches is served as before, unless
//     its host is in Refresh, or is an outdated follower that loses its last route;
//   - an entry that is neither owned, desired nor a copy is unchanged;
//   - no follower without a route of its own remains among the owner's hosts.
func New(existing Map, edit Edit) Plan {
	before := viewOf(existing)
	after := before.edited(edit)
	if problems := check(before, after, edit); len(problems) > 0 {
		return Plan{Problems: problems}
	}

	plan := Plan{Changes: changes(before, after)}
	plan.Map, plan.Split, plan.Write = layOut(existing, before, after)
	for _, route := range edit.Desired.Sorted() {
		_, owned := edit.Owned[route]
		existing, held := before.action(route)
		switch {
		case owned || !held:
		case existing.Backend == edit.Desired[route]:
			plan.Adopted = append(plan.Adopted, route)
		case edit.Adopt[route]:
			plan.Overwritten = append(plan.Overwritten, Change{route, existing.Backend, edit.Desired[route]})
		default:
			plan.Contested = append(plan.Contested, route)
		}
	}
	for _, route := range edit.Owned.Sorted() {
		_, desired := edit.Desired[route]
		was, held := before.backend(route)
		if left, stays := after.backend(route); !desired && held && stays && left == was && was == edit.Owned[route] {
			plan.Left = append(plan.Left, route)
		}
	}
	final, desired := viewOf(plan.Map), edit.Desired.ByHost()
	for _, host := range slices.Sorted(maps.Keys(edit.Owned.ByHost())) {
		if desired[host] == nil && before.sites[host].origin != "" && final.sites[host].origin != "" {
			plan.Apart = append(plan.Apart, host)
		}
	}
	return plan
}

// hostEdit is the part of an edit that concerns one host, by path.
type hostEdit struct {
	owned, desired map[string]Backend
	refresh        bool
}

// edited returns the view after an edit. Wider hosts go first, so that each follower copies
// the final form of what is above it.
func (v view) edited(edit Edit) view {
	after := view{fallback: v.fallback, sites: maps.Clone(v.sites)}
	if backend, ok := edit.Desired[Route{}]; ok {
		after.fallback = v.fallback.to(backend)
	}
	owned, desired := edit.Owned.ByHost(), edit.Desired.ByHost()
	for host := range desired {
		if _, ok := v.sites[host]; !ok {
			after.sites[host] = site{host: host, follower: true}
		}
	}
	for _, host := range slices.SortedFunc(maps.Keys(after.sites), widerFirst) {
		s := after.sites[host]
		e := hostEdit{
			owned: owned[host], desired: desired[host],
			refresh: s.table == nil || slices.Contains(edit.Refresh, host),
		}
		switch {
		case s.follower:
			next, used := s.following(e, v.above(host), after.above(host))
			after.sites[host] = next
			if !used {
				delete(after.sites, host)
			}
		case len(e.owned)+len(e.desired) > 0:
			s.table = e.appliedTo(s.own())
			if _, ok := s.table[defaultKey]; !ok {
				s.table[defaultKey] = cmp.Or(v.tables[s.origin][defaultKey], v.sites[host].table[defaultKey])
			}
			after.sites[host] = s
		}
	}
	return after
}

// widerFirst puts every wildcard before the hosts that it covers.
func widerFirst(a, b string) int {
	fixed := func(host string) int { return len(strings.TrimPrefix(host, "*")) }
	return cmp.Or(cmp.Compare(fixed(a), fixed(b)), cmp.Compare(a, b))
}

// to returns the action with another backend. Rewrites and the like stay, but a redirect or
// a weighted split cannot stand beside a backend.
func (a Action) to(backend Backend) Action {
	if a.Backend == NoSingleBackend {
		return Action{Backend: backend}
	}
	return Action{Backend: backend, Extra: a.Extra}
}

func (e hostEdit) appliedTo(own table) table {
	for key := range e.owned {
		if _, ok := e.desired[key]; !ok {
			delete(own, key)
		}
	}
	for key, backend := range e.desired {
		own[key] = own[key].to(backend)
	}
	return own
}

// following returns a follower after an edit, given what was and what will be above it, and
// whether it still has a use.
func (s site) following(e hostEdit, was, will site) (next site, used bool) {
	next = s
	next.table, next.copied = e.appliedTo(s.own()), map[string]bool{}
	if len(next.table) == 0 && (len(e.owned) > 0 || !was.routeRules && !s.behind(was)) {
		return next, false
	}

	keys := maps.Clone(will.table)
	maps.Copy(keys, s.table)
	for key := range keys {
		if _, own := next.table[key]; own {
			continue
		}
		action, existed := s.table[key]
		dropped := existed && !s.copied[key]
		switch {
		case will.routeRules:
			// Nothing can be copied from routeRules, so the copies stand still.
			if dropped && key != defaultKey {
				continue
			}
		case e.refresh || dropped || action == was.table[key]:
			// A copy that had already fallen behind waits for its host's owner to plan the move.
			action = will.table[key]
		}
		if action != (Action{}) {
			next.table[key], next.copied[key] = action, true
		}
	}
	return next, true
}

func changes(before, after view) (list []Change) {
	if before.fallback != after.fallback {
		list = append(list, Change{From: before.fallback.Backend, To: after.fallback.Backend})
	}
	hosts := maps.Clone(before.sites)
	maps.Copy(hosts, after.sites)
	for host := range hosts {
		was, will := before.serving(host).table, after.serving(host).table
		if maps.Equal(was, will) {
			continue
		}
		keys := maps.Clone(was)
		maps.Copy(keys, will)
		delete(keys, settingsKey)
		for key := range keys {
			if from, to := was.serving(key), will.serving(key); from != to {
				list = append(list, Change{Route: Route{host, key}, From: from.Backend, To: to.Backend})
			}
		}
	}
	slices.SortFunc(list, func(a, b Change) int { return a.Route.compare(b.Route) })
	return list
}
