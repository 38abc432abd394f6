package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// This file routes requests by Google's published rules, using nothing of the planner but its types.

type request struct{ host, path string }

// outcome is all that happens to a request.
type outcome struct {
	action   Action
	settings Extra
}

// hostScore ranks a pattern for a host: higher wins, and 0 is no match.
func hostScore(pattern, host string) int {
	switch {
	case pattern == host:
		return 1000
	case pattern[0] == '*' && strings.HasSuffix(host, pattern[1:]):
		return len(pattern)
	}
	return 0
}

func pathScore(pattern, path string) int {
	switch {
	case pattern == path:
		return 1000
	case strings.HasSuffix(pattern, "/*") && strings.HasPrefix(path, pattern[:len(pattern)-1]):
		return len(pattern)
	}
	return 0
}

func serve(m Map, r request) outcome {
	best, name := 0, ""
	for _, rule := range m.HostRules {
		for _, pattern := range rule.Hosts {
			if score := hostScore(pattern, r.host); score > best {
				best, name = score, rule.Matcher
			}
		}
	}
	if best == 0 {
		return outcome{action: m.Default}
	}
	matcher := m.Matchers[slices.IndexFunc(m.Matchers, func(other Matcher) bool { return other.Name == name })]
	best, result := 0, outcome{matcher.Default, matcher.Extra}
	for _, rule := range matcher.Rules {
		for _, pattern := range rule.Paths {
			if score := pathScore(pattern, r.path); score > best {
				best, result.action = score, rule.Action
			}
		}
	}
	return result
}

// model says what the map should do without saying how: the original hosts stand alone, and a
// host that an owner added lays its routes over whatever would have served it otherwise.
type model struct {
	routes   map[Route]Action
	original map[string]Extra // by host, the matcher's settings
}

func modelOf(m Map) model {
	w := model{routes: map[Route]Action{{}: m.Default}, original: map[string]Extra{}}
	for _, rule := range m.HostRules {
		matcher := m.Matchers[slices.IndexFunc(m.Matchers, func(other Matcher) bool { return other.Name == rule.Matcher })]
		for _, host := range rule.Hosts {
			w.original[host], w.routes[Route{Host: host}] = matcher.Extra, matcher.Default
			for _, pathRule := range matcher.Rules {
				for _, path := range pathRule.Paths {
					w.routes[Route{Host: host, Path: path}] = pathRule.Action
				}
			}
		}
	}
	return w
}

// floor scores the widest host whose routes reach a request: an original one, or one that routes everything.
func (w model) floor(r request) (floor int, settings Extra) {
	for route := range w.routes {
		if route.Host != "" && (route.Path == "" || route.Path == "/*") && hostScore(route.Host, r.host) > floor {
			floor, settings = hostScore(route.Host, r.host), w.original[route.Host]
		}
	}
	return floor, settings
}

// cutOff reports whether a request's host has begun or ceased to inherit.
func (w model) cutOff(r request, next model) bool {
	was, _ := w.floor(r)
	will, _ := next.floor(r)
	return was != will
}

// serve also returns the route that decides.
func (w model) serve(r request) (outcome, Route) {
	floor, settings := w.floor(r)
	var winner Route
	best := []int{0, 0}
	for route := range w.routes {
		if route.Host == "" {
			continue
		}
		score := []int{pathScore(route.Path, r.path), hostScore(route.Host, r.host)}
		if score[1] >= max(floor, 1) && (score[0] > 0 || route.Path == "") && slices.Compare(score, best) > 0 {
			best, winner = score, route
		}
	}
	return outcome{w.routes[winner], settings}, winner
}

var (
	someHosts = []string{"*", "*.test", "*.a.test", "*-dev.a.test",
		"a.test", "b.test", "x.a.test", "x-dev.a.test", "c.other"}
	somePaths    = []string{"/", "/*", "/a", "/a/", "/a/*", "/a/b", "/a/b/*", "/c/*"}
	someBackends = []string{"red", "green", "blue", "grey"}
	requestHosts = []string{"a.test", "b.test", "z.test", "x.a.test", "z.a.test",
		"x-dev.a.test", "z-dev.a.test", "c.other", "z.other"}
	requestPaths = []string{"/", "/a", "/a/", "/a/z", "/a/b", "/a/b/", "/a/b/z", "/ab", "/c", "/c/z"}
)

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func some(rng *rand.Rand, from []string, atMost int) []string {
	from = slices.Clone(from)
	rng.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:rng.IntN(atMost+1)]
}

func randomAction(rng *rand.Rand) Action {
	backend := pick(rng, someBackends)
	return readAction(pick(rng, []string{backend, backend, backend, backend + "+rewrite", "redirect"}))
}

func randomMap(rng *rand.Rand) Map {
	m := Map{Default: randomAction(rng)}
	for i, host := range some(rng, someHosts, 5) {
		switch choice := rng.IntN(4); {
		case i > 0 && choice == 0:
			rule := &m.HostRules[rng.IntN(len(m.HostRules))]
			rule.Hosts = append(rule.Hosts, host)
		case i > 0 && choice == 1:
			m.HostRules = append(m.HostRules, HostRule{Hosts: []string{host}, Matcher: pick(rng, m.Matchers).Name})
		default:
			matcher := randomMatcher(rng, fmt.Sprint("m", i))
			m.Matchers = append(m.Matchers, matcher)
			m.HostRules = append(m.HostRules, HostRule{Hosts: []string{host}, Matcher: matcher.Name})
		}
	}
	return m
}

func randomMatcher(rng *rand.Rand, name string) Matcher {
	matcher := Matcher{Name: name, Default: randomAction(rng), Extra: pick(rng, []Extra{"", "", readExtra("headers")})}
	for paths := range slices.Chunk(some(rng, somePaths, 4), 1+rng.IntN(2)) {
		matcher.Rules = append(matcher.Rules, PathRule{Paths: paths, Action: randomAction(rng)})
	}
	return matcher
}

// world is a map, its model, and the owners who take turns to edit it.
type world struct {
	t      *testing.T
	m      Map
	model  model
	owners [3]Routes
	// adopting lets owners take over the original map's routes, after which it cannot be restored.
	adopting bool
}

func (w *world) randomEdit(rng *rand.Rand, owned Routes) Routes {
	desired := Routes{}
	for _, route := range owned.Sorted() {
		switch rng.IntN(6) {
		case 0:
		case 1:
			desired[route] = Target{Backend: Backend(pick(rng, someBackends))}
		default:
			desired[route] = owned[route]
		}
	}
	for range rng.IntN(4) {
		route := Route{Host: pick(rng, someHosts), Path: pick(rng, append([]string{""}, somePaths...))}
		if rng.IntN(12) == 0 {
			route = Route{}
		}
		_, exists := w.model.routes[route]
		if (w.adopting || !exists) && !slices.ContainsFunc(w.owners[:], func(r Routes) bool { return r[route] != Target{} }) {
			desired[route] = Target{Backend: Backend(pick(rng, someBackends))}
		}
	}
	return desired
}

// edit applies an edit if it is accepted, and checks the result against the model.
func (w *world) edit(owner int, desired Routes) bool {
	edit, snapshot := Edit{Owned: w.owners[owner], Desired: desired}, fmt.Sprint(w.m)
	plan := New(w.m, edit)
	fail := func(format string, args ...any) {
		w.t.Fatalf("%s\n\n%s\n\nowned %v\ndesired %v\n\n%s",
			fmt.Sprintf(format, args...), showMap(w.m), edit.Owned, desired, showPlan(plan))
	}
	if fmt.Sprint(w.m) != snapshot {
		fail("the existing map was altered")
	}
	for _, problem := range plan.Problems {
		if !w.justifies(problem, edit) {
			fail("refused without cause: %v", problem)
		}
	}
	if len(plan.Problems) > 0 {
		return false
	}

	next := w.modelAfter(edit, plan)
	for _, host := range requestHosts {
		for _, path := range requestPaths {
			r := request{host, path}
			was, got := serve(w.m, r), serve(plan.Map, r)
			_, oldRoute := w.model.serve(r)
			want, newRoute := next.serve(r)
			switch {
			case got != want:
				fail("%v is served by %v, want %v", r, got, want)
			case got == was:
			case !edit.owns(oldRoute) && desired[newRoute] == Target{} && got.settings == was.settings &&
				!w.model.cutOff(r, next):
				fail("%v moved from %v to %v, but no route of this owner matches it", r, was, got)
			case got.action != was.action && !slices.ContainsFunc(plan.Changes, func(c Change) bool {
				return c.From == was.action && c.To == got.action
			}):
				fail("%v moved from %v to %v unannounced", r, was, got)
			}
		}
	}
	if fault := malformed(plan.Map); fault != "" {
		fail("%s", fault)
	}
	w.owners[owner] = desired
	for _, routes := range w.owners {
		again := New(plan.Map, Edit{Owned: routes, Desired: routes})
		if again.Write || again.Problems != nil || !maps.Equal(plan.Map.Find(routes), routes) ||
			plan.Map.Outdated(routes) != nil {
			fail("the owner of %v is left with work to do", routes)
		}
	}
	if resumed := New(plan.Map, edit); resumed.Write || resumed.Problems != nil {
		fail("repeating the edit gives:\n%s", showPlan(resumed))
	}
	w.m, w.model = plan.Map, next
	return true
}

func (w *world) modelAfter(edit Edit, plan Plan) model {
	next := model{routes: maps.Clone(w.model.routes), original: w.model.original}
	for route := range edit.Owned {
		_, original := next.original[route.Host]
		switch {
		case edit.Desired[route] != Target{} || route == Route{}:
		case original && route.Path == "":
			// It stays, or becomes the default of the matcher that the host was split from.
			next.routes[route] = modelOf(plan.Map).routes[route]
		default:
			delete(next.routes, route)
		}
	}
	for route, target := range edit.Desired {
		next.routes[route] = Action{Backend: target.Backend, Extra: next.routes[route].Extra}
	}
	return next
}

func (w *world) justifies(f finding.Finding, edit Edit) bool {
	kind, route := readProblem(f)
	if kind == "lossy" {
		return slices.ContainsFunc(edit.Owned.Sorted(), func(r Route) bool {
			return w.model.routes[r].Extra != "" && edit.Desired[r] == Target{}
		})
	}
	existing, exists := w.model.routes[route]
	return kind == "taken" && exists && !edit.owns(route) && existing.Backend != edit.Desired[route].Backend
}

// malformed names a rule of the cloud's that the map breaks, or a matcher that nothing uses.
func malformed(m Map) string {
	count, unused := map[string]int{}, map[string]bool{}
	for _, matcher := range m.Matchers {
		count["matcher "+matcher.Name]++
		unused[matcher.Name] = true
		if matcher.Default.Backend == "" || len(matcher.RouteRules) > 0 && len(matcher.Rules) > 0 {
			return "invalid matcher " + matcher.Name
		}
		for _, rule := range matcher.Rules {
			for _, path := range rule.Paths {
				count[matcher.Name+path]++
			}
		}
	}
	for _, rule := range m.HostRules {
		delete(unused, rule.Matcher)
		if len(rule.Hosts) == 0 || count["matcher "+rule.Matcher] == 0 {
			return "invalid host rule for " + rule.Matcher
		}
		for _, host := range rule.Hosts {
			count["host "+host]++
		}
	}
	maps.DeleteFunc(count, func(_ string, n int) bool { return n == 1 })
	if len(count)+len(unused) > 0 {
		return fmt.Sprint("repeated: ", count, ", unused: ", unused)
	}
	return ""
}

// wiring gives each host its matcher.
func wiring(m Map) map[string]string {
	hosts := map[string]string{}
	for _, rule := range m.HostRules {
		for _, host := range rule.Hosts {
			hosts[host] = rule.Matcher
		}
	}
	return hosts
}

func TestOnlyIntendedRequestsMove(t *testing.T) {
	const seeds, turns = 200, 10
	accepted := 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			original := randomMap(rng)
			w := world{t: t, m: original, model: modelOf(original), adopting: seed%2 == 0}
			for range turns {
				owner := rng.IntN(len(w.owners))
				if w.edit(owner, w.randomEdit(rng, w.owners[owner])) {
					accepted++
				}
			}
			for _, owner := range rng.Perm(len(w.owners)) {
				if !w.edit(owner, nil) {
					t.Fatal("a removal is refused")
				}
			}
			restored := maps.Equal(wiring(w.m), wiring(original)) && len(w.m.HostRules) == len(original.HostRules) &&
				(len(w.m.Matchers) == 0 || reflect.DeepEqual(w.m.Matchers, original.Matchers))
			if !w.adopting && !restored {
				t.Errorf("with every owner gone the map is\n%s\nbut it was\n%s", showMap(w.m), showMap(original))
			}
		})
	}
	if accepted < seeds*turns/2 {
		t.Errorf("only %d of %d edits were accepted", accepted, seeds*turns)
	}
}
