// Package plan plans edits to a Google Cloud URL map that several owners share.
//
// A route is a path of a host, a host's default, or the map's default. The premise is that
// a request which the edited routes do not match goes where it went before. Two things in a
// URL map work against that:
//
//   - A request is served by one matcher alone, so a new host rule takes all of the host's
//     paths from the wildcard host or the map default above it. The new host is therefore a
//     follower: its matcher starts as a copy of what is above it, and the copies track their
//     originals until the host's last route of its own goes, and the host with it.
//   - An edit to a matcher reaches every host that shares it. A host that must differ is
//     therefore split off with a copy of the matcher, and rejoins once the two are equal.
//
// What was added, and what is a copy, is recorded in the map itself (see marker), so that
// every owner sees it and nothing depends on one owner's state.
package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Map is the part of a URL map that decides where a request goes.
type Map struct {
	Default   Action
	HostRules []HostRule
	Matchers  []Matcher
}

// HostRule sends the requests for some hosts to the matcher of that name.
type HostRule struct {
	Hosts       []string
	Matcher     string
	Description string
	Extra       Extra
}

// Matcher routes by path.
type Matcher struct {
	Name        string
	Description string
	Default     Action
	Rules       []PathRule
	// RouteRules is set when Extra holds routeRules, which exclude path rules.
	RouteRules bool
	Extra      Extra
}

// PathRule gives some paths one action.
type PathRule struct {
	Paths  []string
	Action Action
}

// Action is what happens to a request that a rule or a default matches.
type Action struct {
	Backend Backend
	Extra   Extra
}

// Extra holds the fields that the planner carries but does not read. Equal fields must give
// equal text, and no fields the empty text.
type Extra string

// Route names one thing that can be owned. An empty Path is the host's default, and the
// zero Route is the map's default.
type Route struct {
	Host string
	Path string
}

func (r Route) String() string {
	switch {
	case r.Host == "":
		return "the map's default"
	case r.Path == "":
		return "the default of " + r.Host
	}
	return r.Host + r.Path
}

// mapDefaultKey is the key of the map's default.
const mapDefaultKey = "default_service"

// Key is what release and adopt call the route.
func (r Route) Key() string { return cmp.Or(r.Host+r.Path, mapDefaultKey) }

// RouteOf is the inverse of Route.Key.
func RouteOf(key string) Route {
	if key == mapDefaultKey {
		return Route{}
	}
	host, _, _ := strings.Cut(key, "/")
	return Route{Host: host, Path: key[len(host):]}
}

func (r Route) compare(other Route) int {
	return cmp.Or(cmp.Compare(r.Host, other.Host), cmp.Compare(r.Path, other.Path))
}

// Routes gives each route its backend. Hosts are as ParseHost returns them.
type Routes map[Route]Backend

// Sorted lists the routes by host, then path.
func (r Routes) Sorted() []Route {
	return slices.SortedFunc(maps.Keys(r), Route.compare)
}

// ByHost groups backends by host and then by path, leaving out the map's default.
func (r Routes) ByHost() map[string]map[string]Backend {
	hosts := map[string]map[string]Backend{}
	for route, backend := range r {
		if route.Host == "" {
			continue
		}
		if hosts[route.Host] == nil {
			hosts[route.Host] = map[string]Backend{}
		}
		hosts[route.Host][route.Path] = backend
	}
	return hosts
}

// Backends returns the backends that the map's rules and defaults name.
func (m Map) Backends() map[Backend]bool {
	used := map[Backend]bool{m.Default.Backend: true}
	for _, matcher := range m.Matchers {
		used[matcher.Default.Backend] = true
		for _, rule := range matcher.Rules {
			used[rule.Action.Backend] = true
		}
	}
	delete(used, NoSingleBackend)
	return used
}
