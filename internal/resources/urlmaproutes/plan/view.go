package plan

import (
	"maps"
	"slices"
	"strings"
)

// A table is all that a matcher does, however its rules are grouped. Its keys are paths and these two.
type table map[string]Action

const (
	defaultKey  = ""
	settingsKey = "settings"
)

func tableOf(m Matcher) table {
	t := table{defaultKey: m.Default}
	if m.Extra != "" {
		t[settingsKey] = Action{Extra: m.Extra}
	}
	for _, rule := range m.Rules {
		for _, path := range rule.Paths {
			t[path] = rule.Action
		}
	}
	return t
}

func (t table) paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(key string) bool {
		return key == defaultKey || key == settingsKey
	})
}

// serving returns the action for the requests that a key stands for, whether or not the table has it.
func (t table) serving(key string) Action {
	if action, ok := t[key]; ok {
		return action
	}
	for end := len(key); end > 0; end-- {
		if key[end-1] != '/' {
			continue
		}
		if action, ok := t[key[:end]+"*"]; ok {
			return action
		}
	}
	return t[defaultKey]
}

// A site is one host pattern with what serves it. Sites share tables, so a table is never edited.
type site struct {
	host       string
	table      table
	matcher    string
	routeRules bool
	// origin is the matcher that the host was split from, if any.
	origin   string
	follower bool
	copied   map[string]bool
}

// own returns the entries that are not copies.
func (s site) own() table {
	own := table{}
	for key, action := range s.table {
		if !s.copied[key] {
			own[key] = action
		}
	}
	return own
}

// behind reports whether a follower's copies differ from their originals.
func (s site) behind(above site) bool {
	if !s.follower || above.routeRules {
		return false
	}
	current := maps.Clone(above.table)
	maps.Copy(current, s.own())
	return !maps.Equal(current, s.table)
}

func (s site) marker() marker {
	m := marker{host: s.host, origin: s.origin}
	for key := range s.copied {
		m.copies = append(m.copies, digest(key, s.table[key]))
	}
	slices.Sort(m.copies)
	return m
}

// A view is a map seen host by host.
type view struct {
	fallback Action
	sites    map[string]site
	tables   map[string]table // by matcher name
}

func viewOf(m Map) view {
	v := view{fallback: m.Default, sites: map[string]site{}, tables: map[string]table{}}
	routeRules, markers := map[string]bool{}, map[string]marker{}
	for _, matcher := range m.Matchers {
		v.tables[matcher.Name] = tableOf(matcher)
		routeRules[matcher.Name] = matcher.RouteRules
		markers[matcher.Name] = parseMarker(matcher.Description)
	}
	for _, rule := range m.HostRules {
		for _, host := range rule.Hosts {
			s := site{
				host: strings.ToLower(host), table: v.tables[rule.Matcher],
				matcher: rule.Matcher, routeRules: routeRules[rule.Matcher],
			}
			// A marker speaks for its own host, not for others that were pointed at the matcher later.
			if mark := markers[rule.Matcher]; mark.host == s.host && !s.routeRules {
				s.origin, s.follower, s.copied = mark.origin, mark.origin == "", map[string]bool{}
				for key, action := range s.table {
					if mark.lists(key, action) {
						s.copied[key] = true
					}
				}
			}
			v.sites[s.host] = s
		}
	}
	return v
}

// above returns what would serve a host if it had no rule: the longest wildcard that covers
// it, or else the map's default as a site without a host.
func (v view) above(host string) site {
	for i, c := range host {
		if c != '.' && c != '-' {
			continue
		}
		if s, ok := v.sites["*"+host[i:]]; ok && s.host != host {
			return s
		}
	}
	if s, ok := v.sites["*"]; ok && host != "*" {
		return s
	}
	return site{table: table{defaultKey: v.fallback}}
}

// serving returns the site that serves a host.
func (v view) serving(host string) site {
	if s, ok := v.sites[host]; ok {
		return s
	}
	return v.above(host)
}

// action returns what the map does with a route that it holds. A copy is nobody's route.
func (v view) action(r Route) (Action, bool) {
	if r.Host == "" {
		return v.fallback, true
	}
	s := v.sites[r.Host]
	action, ok := s.table[r.Path]
	return action, ok && !s.copied[r.Path]
}

func (v view) backend(r Route) (Backend, bool) {
	action, held := v.action(r)
	return action.Backend, held
}

// Find returns the existing backend of each given route that the map holds.
func (m Map) Find(routes Routes) Routes {
	v, found := viewOf(m), Routes{}
	for route := range routes {
		if backend, ok := v.backend(route); ok {
			found[route] = backend
		}
	}
	return found
}

// Routes returns every route that could be owned as it stands: those with a single backend,
// outside matchers that use routeRules.
func (m Map) Routes() Routes {
	routes := Routes{{}: m.Default.Backend}
	for host, s := range viewOf(m).sites {
		for key, action := range s.own() {
			if key != settingsKey && !s.routeRules {
				routes[Route{host, key}] = action.Backend
			}
		}
	}
	maps.DeleteFunc(routes, func(_ Route, backend Backend) bool { return backend == NoSingleBackend })
	return routes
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
