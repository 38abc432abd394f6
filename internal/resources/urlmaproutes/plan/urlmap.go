// Package plan plans edits to a Google Cloud URL map that several owners share.
//
// A route is a path of a host with any conditions, a host's default, or the map's default. A named
// route of the configuration is one such route for each of its paths. The premise is that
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
	// RouteRules exclude Rules.
	RouteRules []RouteRule
	Extra      Extra
}

// PathRule gives some paths one action.
type PathRule struct {
	Paths  []string
	Action Action
}

// RouteRule gives one action to the requests that fit any of its matches, unless a rule with a lower
// Priority has taken them.
type RouteRule struct {
	Priority int
	// Unnumbered says that the map leaves Priority out, which makes it 0.
	Unnumbered  bool
	Description string
	Matches     []Extra
	Action      Action
}

// Action is what happens to a request that a rule or a default matches.
type Action struct {
	Backend Backend
	Extra   Extra
}

// Extra is a JSON object of the fields that have no place of their own. Equal fields must give
// equal text, and no fields the empty text.
type Extra string

// Route names one thing that can be owned. An empty Path is the host's default, and the
// zero Route is the map's default.
type Route struct {
	Host string
	Path string
	When When
}

// String shows no value of a condition.
func (r Route) String() string {
	switch {
	case r.Host == "":
		return "the map's default"
	case r.Path == "":
		return "the default of " + r.Host
	}
	return r.Host + r.Path + describeConditions(r.When.Conditions())
}

// mapDefaultKey is the key of the map's default.
const mapDefaultKey = "default_service"

// Key is what release and adopt call the route, given the name that it is declared under, if any.
func (r Route) Key(name string) string {
	if name != "" {
		return r.Host + "#" + name
	}
	return cmp.Or(r.Host+r.Path, mapDefaultKey)
}

// ID tells the route from all others. It holds the values of conditions, so it is never shown.
func (r Route) ID() string { return cmp.Or(r.Host+r.entry(), mapDefaultKey) }

// RouteOf is the inverse of Route.ID. It reports false for the key of a named route.
func RouteOf(id string) (Route, bool) {
	if id == mapDefaultKey {
		return Route{}, true
	}
	host, _, _ := strings.Cut(id, "/")
	return routeAt(host, id[len(host):]), !strings.Contains(host, "#")
}

// entry is the route's key in its host's table.
func (r Route) entry() string {
	if r.When == "" {
		return r.Path
	}
	return r.Path + "?" + string(r.When)
}

func routeAt(host, key string) Route {
	path, when, _ := strings.Cut(key, "?")
	return Route{Host: host, Path: path, When: When(when)}
}

func (r Route) compare(other Route) int {
	return cmp.Or(cmp.Compare(r.Host, other.Host), cmp.Compare(r.Path, other.Path), cmp.Compare(r.When, other.When))
}

// Routes gives each route its target. Hosts are as ParseHost returns them.
type Routes map[Route]Target

// Sorted lists the routes by host, then path.
func (r Routes) Sorted() []Route {
	return slices.SortedFunc(maps.Keys(r), Route.compare)
}

// ByHost groups targets by host and then by their key in its table, leaving out the map's default.
func (r Routes) ByHost() map[string]map[string]Target {
	hosts := map[string]map[string]Target{}
	for route, target := range r {
		if route.Host == "" {
			continue
		}
		if hosts[route.Host] == nil {
			hosts[route.Host] = map[string]Target{}
		}
		hosts[route.Host][route.entry()] = target
	}
	return hosts
}

// Backends returns the backends that the routes name.
func (r Routes) Backends() map[Backend]bool {
	named := map[Backend]bool{}
	for _, target := range r {
		for _, share := range target.Shares() {
			named[share.Backend] = true
		}
	}
	return named
}

// Backends returns the backends that the map's rules and defaults name.
func (m Map) Backends() map[Backend]bool {
	actions := []Action{m.Default}
	for _, matcher := range m.Matchers {
		actions = append(actions, matcher.Default)
		actions = append(actions, each(matcher.Rules, func(r PathRule) Action { return r.Action })...)
		actions = append(actions, each(matcher.RouteRules, func(r RouteRule) Action { return r.Action })...)
	}
	used := map[Backend]bool{}
	for _, action := range actions {
		for _, share := range action.target().Shares() {
			used[share.Backend] = true
		}
	}
	return used
}
