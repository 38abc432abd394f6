package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A table holds a matcher's actions, however its rules are grouped. Its keys are these two, those of
// Route.entry, and for any other match rule its JSON after a foreignMark.
type table map[string]Action

const (
	defaultKey  = ""
	settingsKey = "settings"
)

// siteOf returns what a matcher does, for no host in particular.
func siteOf(m Matcher) site {
	s := site{matcher: m.Name, table: table{defaultKey: m.Default}, order: order{}}
	if m.Extra != "" {
		s.table[settingsKey] = Action{Extra: m.Extra}
	}
	for _, rule := range m.Rules {
		for _, path := range rule.Paths {
			s.table[path] = rule.Action
		}
	}
	repeats := map[int]int{}
	byPriority := func(a, b RouteRule) int { return cmp.Compare(a.Priority, b.Priority) }
	for _, rule := range slices.SortedStableFunc(slices.Values(m.RouteRules), byPriority) {
		at := position{rule.Priority, repeats[rule.Priority]}
		repeats[rule.Priority]++
		if len(rule.Matches) == 0 {
			rule.Matches = []Extra{""}
		}
		for i, text := range rule.Matches {
			key, declarable := readMatch(text).key()
			for marks := foreignMark; !declarable || s.table[key] != (Action{}); marks += foreignMark {
				key, declarable = marks+string(text), true
			}
			s.table[key], s.order[key] = rule.Action, slot{at, rule.Description, text, i, rule.Unnumbered}
		}
	}
	return s
}

func (t table) paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(key string) bool {
		return key == defaultKey || key == settingsKey
	})
}

// A site is one host pattern with what serves it. Sites share tables, so a table is never edited.
type site struct {
	host    string
	table   table
	order   order
	matcher string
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

// same reports whether one matcher can serve both.
func (s site) same(other site) bool {
	return maps.Equal(s.table, other.table) && maps.Equal(s.order, other.order)
}

func (s site) marker() marker {
	m := marker{host: s.host, origin: s.origin}
	for key := range s.copied {
		m.copies = append(m.copies, digest(key, s.table[key].pruned()))
	}
	slices.Sort(m.copies)
	return m
}

// A view is a map seen host by host.
type view struct {
	fallback Action
	sites    map[string]site
	matchers map[string]site
}

func viewOf(m Map) view {
	v := view{fallback: m.Default, sites: map[string]site{}, matchers: map[string]site{}}
	markers := map[string]marker{}
	for _, matcher := range m.Matchers {
		v.matchers[matcher.Name] = siteOf(matcher)
		markers[matcher.Name] = parseMarker(matcher.Description)
	}
	for _, rule := range m.HostRules {
		for _, host := range rule.Hosts {
			s := v.matchers[rule.Matcher]
			s.host = strings.ToLower(host)
			// A marker speaks for its own host, not for others that were pointed at the matcher later.
			if mark := markers[rule.Matcher]; mark.host == s.host {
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
	action, ok := s.table[r.entry()]
	return action, ok && !s.copied[r.entry()]
}

// Find returns the existing target of each given route that the map holds.
func (m Map) Find(routes Routes) Routes {
	v, found := viewOf(m), Routes{}
	for route, target := range routes {
		if action, ok := v.action(route); ok {
			found[route] = action.as(target.Name)
		}
	}
	return found
}

// Actions returns all that the map does with each given route that it holds.
func (m Map) Actions(routes Routes) map[Route]Action {
	v, found := viewOf(m), map[Route]Action{}
	for route := range routes {
		if action, ok := v.action(route); ok {
			found[route] = action
		}
	}
	return found
}
