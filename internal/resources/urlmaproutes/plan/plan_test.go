package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	bare     = "default web"
	wildcard = `default web
		*.test -> wild
		wild: shop headers /img/*=img+rewrite /old=redirect`
	shared = `default web
		a.test,b.test -> both
		both: shop /x,/y=api+rewrite`
)

func applied(t testing.TB, m Map, owned, desired string) Map {
	t.Helper()
	plan := New(m, Edit{Owned: readRoutes(owned), Desired: readRoutes(desired)})
	if len(plan.Problems) > 0 {
		t.Fatalf("%q is refused: %v", desired, plan.Problems)
	}
	return plan.Map
}

func TestPlan(t *testing.T) {
	// Each case first applies theirs, then ours, to the existing map, and then plans desired.
	tests := []struct{ name, existing, theirs, ours, desired, want string }{
		{name: "a new host keeps the map's default",
			existing: "default redirect", desired: "a.test/x=api a.test/y=api", want: `
			default redirect
			a.test -> inorder-a-test
			inorder-a-test: redirect /x,/y=api
			moves a.test/x from (a redirect or weighted backends) to api
			moves a.test/y from (a redirect or weighted backends) to api`},
		{name: "a new host keeps what its wildcard did", existing: wildcard, desired: "a.test/img/new/*=api", want: `
			default web
			*.test -> wild
			a.test -> inorder-a-test
			wild: shop headers /img/*=img+rewrite /old=redirect
			inorder-a-test: shop headers /img/*=img+rewrite /img/new/*=api /old=redirect
			moves a.test/img/new/* from img to api`},
		{name: "a released route goes back to the wildcard's",
			existing: wildcard, ours: "a.test=api a.test/old=api a.test/x=api", desired: "a.test/x=api", want: `
			default web
			*.test -> wild
			a.test -> inorder-a-test
			wild: shop headers /img/*=img+rewrite /old=redirect
			inorder-a-test: shop headers /x=api /img/*=img+rewrite /old=redirect
			moves the default of a.test from api to shop
			moves a.test/img/* from api to img
			moves a.test/old from api to (a redirect or weighted backends)`},
		{name: "the last route takes its host along", existing: wildcard, ours: "a.test/x=api", want: wildcard + `
			moves a.test/x from api to shop`},
		{name: "a host stays while another owner uses it",
			existing: bare, theirs: "a.test/y=img", ours: "a.test=api a.test/x=api", want: `
			default web
			a.test -> inorder-a-test
			inorder-a-test: web /y=img
			moves the default of a.test from api to web
			moves a.test/x from api to web`},
		{name: "copies follow the map's default",
			existing: bare, theirs: "a.test/x=api b.test=web", ours: "=web", desired: "=new", want: `
			default new
			a.test -> inorder-a-test
			b.test -> inorder-b-test
			inorder-a-test: new /x=api
			inorder-b-test: web
			moves the map's default from web to new
			moves the default of a.test from web to new`},
		{name: "copies follow a wildcard, but an equal route of another owner does not", existing: bare,
			theirs: "a.test/x=api b.test/y=img", ours: "*.test/x=api", desired: "*.test/x=new", want: `
			default web
			a.test -> inorder-a-test
			b.test -> inorder-b-test
			*.test -> inorder-any-test
			inorder-a-test: web /x=api
			inorder-b-test: web /y=img /x=new
			inorder-any-test: web /x=new
			moves *.test/x from api to new
			moves b.test/x from api to new`},
		{name: "a host leaves a shared matcher", existing: shared, desired: "a.test/z=img", want: `
			default web
			b.test -> both
			a.test -> inorder-a-test
			both: shop /x,/y=api+rewrite
			inorder-a-test: shop /x,/y=api+rewrite /z=img
			moves a.test/z from shop to img
			splits a.test`},
		{name: "and rejoins it", existing: shared, ours: "b.test/z=img", want: shared + `
			moves b.test/z from img to shop`},
		{name: "a split host's released default is its origin's",
			existing: shared, ours: "b.test=shop b.test/z=img", want: shared + `
			moves b.test/z from img to shop
			leaves the default of b.test`},
		{name: "an edit for all sharers is made in place, and keeps the rule's other fields", existing: shared,
			ours: "a.test/x=api b.test/x=api", desired: "a.test/x=new b.test/x=new", want: `
			default web
			a.test,b.test -> both
			both: shop /y=api+rewrite /x=new+rewrite
			moves a.test/x from api to new
			moves b.test/x from api to new`},
		{name: "equal routes are adopted without a write", existing: shared, desired: "=web a.test=shop a.test/x=api", want: `
			adopts the map's default
			adopts the default of a.test
			adopts a.test/x`},
		{name: "defaults that must exist stay", existing: shared, ours: "=web a.test=shop", want: `
			leaves the map's default
			leaves the default of a.test`},
		{name: "hosts match in any case",
			existing: "default web\nA.Test -> m\nm: web /x=api", desired: "a.test/x=api", want: "adopts a.test/x"},
		{name: "a taken name is avoided",
			existing: "default web\nb.test -> inorder-a-test\ninorder-a-test: web", desired: "a.test=web", want: `
			default web
			b.test -> inorder-a-test
			a.test -> inorder-a-test-2
			inorder-a-test: web
			inorder-a-test-2: web`},
		{name: "every conflict is listed",
			existing: wildcard, theirs: "a.test/x=api", desired: "*.test=api *.test/img/*=api *.test/old=? a.test/x=new", want: `
			taken: *.test
			taken: *.test/img/*
			taken: *.test/old
			taken: a.test/x`},
		{name: "another default is not overwritten", existing: bare, desired: "=new", want: "taken:"},
		{name: "a map's redirect is not overwritten", existing: "default redirect", desired: "=web", want: "taken:"},
		{name: "an unknown backend may yet be the existing one",
			existing: "default web\na.test -> m\nm: web /x=api", desired: "a.test/x=?", want: `
			default web
			a.test -> m
			m: web /x=(known after apply)
			moves a.test/x from api to (known after apply)
			contests a.test/x`},
		{name: "a port under a wildcard without one",
			existing: wildcard, desired: "a.test:8080/x=api", want: "unroutable: a.test:8080"},
		{name: "a port beside the same name",
			existing: shared, desired: "a.test:8080/z=api", want: "unroutable: a.test:8080"},
		{name: "the same routes with and without a port", existing: bare, desired: "a.test=web a.test:443=web", want: `
			default web
			a.test -> inorder-a-test
			a.test:443 -> inorder-a-test-443
			inorder-a-test: web
			inorder-a-test-443: web`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			m := applied(t, applied(t, readMap(tt.existing), "", tt.theirs), "", tt.ours)
			got := showPlan(New(m, Edit{Owned: readRoutes(tt.ours), Desired: readRoutes(tt.desired)}))
			if diff := cmp.Diff(tidy(tt.want), got); diff != "" {
				t.Errorf("plan (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRoutesChangedSinceTheReadAreNotTouched(t *testing.T) {
	plan := New(readMap("default web\na.test -> m\nm: web /changed,/removed,/done=new"), Edit{
		Owned:   readRoutes("=old a.test/changed=old a.test/removed=old a.test/done=old a.test/gone=old"),
		Desired: readRoutes("a.test/changed=api a.test/done=new"),
	})
	if got, want := showPlan(plan), "stale: a.test/changed\nstale: a.test/removed"; got != want {
		t.Errorf("plan:\n%s\nwant:\n%s", got, want)
	}
}

func TestOutdatedCopiesMoveOnlyWhenAsked(t *testing.T) {
	const routes = "a.test/x=api"
	ours := readRoutes(routes)
	m := applied(t, readMap(wildcard), "", routes)
	if got := m.Outdated(ours); got != nil {
		t.Fatalf("outdated from the start: %v", got)
	}
	m.Matchers[0] = readMap("wild: shop headers /img/*=img2 /new=api").Matchers[0]

	outdated := m.Outdated(ours)
	if !slices.Equal(outdated, []string{"a.test"}) {
		t.Fatalf("outdated = %v", outdated)
	}
	if plan := New(m, Edit{Owned: ours, Desired: ours}); plan.Write {
		t.Errorf("copies moved unasked:\n%s", showPlan(plan))
	}
	plan := New(m, Edit{Owned: ours, Desired: ours, Refresh: outdated})
	want := "inorder-a-test: shop headers /x=api /img/*=img2 /new=api\n"
	if !strings.Contains(showPlan(plan), want) || len(plan.Changes) != 3 {
		t.Errorf("plan:\n%s\nwant three moves and %s", showPlan(plan), want)
	}
	if left := applied(t, m, routes, ""); len(left.Matchers) != 1 {
		t.Errorf("an outdated host outlives its routes:\n%s", showMap(left))
	}
}

func TestEditsByHandToAnAddedMatcherSurvive(t *testing.T) {
	const routes = "a.test/x=api"
	tests := map[string]struct {
		edit func(*Map)
		want string
	}{
		"a changed copy": {
			func(m *Map) { m.Matchers[0].Default.Backend = "theirs" },
			"a.test -> inorder-a-test\ninorder-a-test: theirs"},
		"a setting": {
			func(m *Map) { m.Matchers[0].Extra = readExtra("headers") },
			"a.test -> inorder-a-test\ninorder-a-test: web headers"},
		"another host": {
			func(m *Map) { m.HostRules[0].Hosts = []string{"a.test", "b.test"} },
			"b.test -> inorder-a-test\ninorder-a-test: web /x=api"},
	}
	for name, tt := range tests {
		m := applied(t, readMap(bare), "", routes)
		tt.edit(&m)
		if got := showMap(applied(t, m, routes, "")); got != bare+"\n"+tt.want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, tt.want)
		}
	}
}

func TestCopiesThatTheFirstReleaseGaveAHostWithADefaultStay(t *testing.T) {
	m := applied(t, readMap(wildcard), "", "a.test/x=api")
	m.Matchers[1].Default.Backend = "own"
	routes := readRoutes("a.test=own a.test/x=api")
	if plan := New(m, Edit{Owned: routes, Desired: routes}); plan.Write || m.Outdated(routes) != nil {
		t.Errorf("plan:\n%s", showPlan(plan))
	}
}

// Maps in the cloud hold these texts, so a change here would orphan every added host.
func TestMarkersAreStable(t *testing.T) {
	follower := applied(t, readMap(bare), "", "a.test/x=api").Matchers[0].Description
	split := applied(t, readMap(shared), "", "a.test/z=api").Matchers[1].Description
	want := []string{"Added by inorder for a.test. Copies: [43P0yJ]", "Added by inorder for a.test. Split from both."}
	if diff := cmp.Diff(want, []string{follower, split}); diff != "" {
		t.Error(diff)
	}
}

func manyPaths(n int) Routes {
	routes := Routes{}
	for i := range n {
		routes[Route{Host: "a.test", Path: fmt.Sprintf("/%d/*", i)}] = Target{Backend: Backend(fmt.Sprint("b", i%50))}
	}
	return routes
}

func TestCopiesCountTowardsTheLimit(t *testing.T) {
	const room = MaxPathsPerHost - 2
	if plan := New(readMap(wildcard), Edit{Desired: manyPaths(room)}); !plan.Write {
		t.Errorf("a full matcher is refused: %v", plan.Problems)
	}
	if got := showPlan(New(readMap(wildcard), Edit{Desired: manyPaths(room + 1)})); got != "too large: a.test" {
		t.Errorf("plan = %.200s", got)
	}
}

func BenchmarkAddOneRouteTo999(b *testing.B) {
	owned, desired := manyPaths(999), manyPaths(1000)
	m := New(readMap(bare), Edit{Desired: owned}).Map
	for b.Loop() {
		New(m, Edit{Owned: owned, Desired: desired})
	}
}
