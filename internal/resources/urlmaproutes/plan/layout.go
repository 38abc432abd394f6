package plan

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// layOut turns an edited view back into host rules and matchers, disturbing the existing ones
// as little as it can. It also returns the hosts that it split off, and whether anything differs.
func layOut(existing Map, before, after view) (m Map, split []string, differs bool) {
	m = Map{
		Default: after.fallback, HostRules: slices.Clone(existing.HostRules), Matchers: slices.Clone(existing.Matchers),
	}
	users := map[string][]site{}
	for _, host := range slices.Sorted(maps.Keys(after.sites)) {
		s := after.sites[host]
		users[s.matcher] = append(users[s.matcher], s)
	}

	for i, matcher := range existing.Matchers {
		sites := users[matcher.Name]
		if len(sites) == 0 {
			continue
		}
		kept := keptSite(before.matchers[matcher.Name], sites)
		if !kept.same(before.matchers[matcher.Name]) {
			m.Matchers[i] = matcher.holding(kept)
		}
		for _, s := range sites {
			switch stays := s.same(kept); {
			case stays && s.follower:
				if mark := s.marker(); !slices.Equal(mark.copies, before.sites[s.host].marker().copies) {
					m.Matchers[i].Description = mark.String()
				}
			case !stays:
				if !s.follower && s.origin == "" {
					s.origin = matcher.Name
					split = append(split, s.host)
				}
				m.addMatcher(matcher, s)
			}
		}
	}
	for _, s := range users[""] {
		m.addMatcher(Matcher{}, s)
	}
	for host, s := range before.sites {
		if _, stays := after.sites[host]; !stays {
			m.removeHost(host)
			m.dropIfUnused(s.matcher)
		}
	}

	m.rejoin()
	if reflect.DeepEqual(m, existing) {
		return existing, nil, false
	}
	return m, split, true
}

// keptSite picks what a matcher holds when its hosts may want different things: what it held
// if any host still wants that, or else what the host that it was added for wants.
func keptSite(existing site, sites []site) site {
	kept := sites[0]
	for _, s := range sites {
		if s.same(existing) {
			return existing
		}
		if s.follower || s.origin != "" {
			kept = s
		}
	}
	return kept
}

// holding returns the matcher changed to serve a site. Paths that keep their action keep their
// rule. The others are grouped by action, since a classic load balancer's map holds only 64 KB.
func (m Matcher) holding(s site) Matcher {
	t, existing, placed := s.table, m.Rules, map[string]bool{}
	m.Default, m.Extra, m.Rules = t[defaultKey], t[settingsKey].Extra, nil
	m.RouteRules = s.routeRules()
	if len(m.RouteRules) > 0 {
		return m
	}
	for _, rule := range existing {
		rule.Paths = slices.DeleteFunc(slices.Clone(rule.Paths), func(path string) bool { return t[path] != rule.Action })
		for _, path := range rule.Paths {
			placed[path] = true
		}
		if len(rule.Paths) > 0 {
			m.Rules = append(m.Rules, rule)
		}
	}
	added := map[Action]int{}
	for _, path := range t.paths() {
		if placed[path] {
			continue
		}
		i, ok := added[t[path]]
		if !ok {
			i = len(m.Rules)
			added[t[path]] = i
			m.Rules = append(m.Rules, PathRule{Action: t[path]})
		}
		m.Rules[i].Paths = append(m.Rules[i].Paths, path)
	}
	return m
}

// addMatcher gives a site a matcher of its own, laid out like base.
func (m *Map) addMatcher(base Matcher, s site) {
	matcher := base.holding(s)
	matcher.Name, matcher.Description = m.freeName(s.host), s.marker().String()
	m.Matchers = append(m.Matchers, matcher)

	rule := HostRule{Hosts: []string{s.host}, Matcher: matcher.Name, Description: addedRule}
	if i := m.ruleOf(s.host); i >= 0 {
		if len(m.HostRules[i].Hosts) == 1 {
			m.HostRules[i].Matcher = matcher.Name
			return
		}
		rule.Extra = m.HostRules[i].Extra
		m.removeHost(s.host)
	}
	m.HostRules = append(m.HostRules, rule)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// freeName returns an unused matcher name that has the form of any Compute Engine name.
func (m *Map) freeName(host string) string {
	const room = 57 // of 63, leaving some for a number
	stem := "inorder-" + notInName.ReplaceAllString(strings.Replace(host, "*", "any", 1), "-")
	stem = strings.TrimRight(stem[:min(len(stem), room)], "-")
	name := stem
	for n := 2; slices.ContainsFunc(m.Matchers, func(other Matcher) bool { return other.Name == name }); n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return name
}

func isHost(host string) func(string) bool {
	return func(other string) bool { return strings.EqualFold(other, host) }
}

func (m *Map) ruleOf(host string) int {
	return slices.IndexFunc(m.HostRules, func(rule HostRule) bool { return slices.ContainsFunc(rule.Hosts, isHost(host)) })
}

func (m *Map) ruleFor(matcher string) int {
	return slices.IndexFunc(m.HostRules, func(rule HostRule) bool { return rule.Matcher == matcher })
}

func (m *Map) removeHost(host string) {
	i := m.ruleOf(host)
	m.HostRules[i].Hosts = slices.DeleteFunc(slices.Clone(m.HostRules[i].Hosts), isHost(host))
	if len(m.HostRules[i].Hosts) == 0 {
		m.HostRules = slices.Delete(m.HostRules, i, i+1)
	}
}

func (m *Map) dropIfUnused(matcher string) {
	if m.ruleFor(matcher) < 0 {
		m.Matchers = slices.DeleteFunc(m.Matchers, func(other Matcher) bool { return other.Name == matcher })
	}
}

// rejoin returns each split host to its origin if the two now do the same. That covers other
// owners' hosts too, since the edit that makes the two equal may be an edit of the origin.
func (m *Map) rejoin() {
	v := viewOf(*m)
	for _, host := range slices.Sorted(maps.Keys(v.sites)) {
		s := v.sites[host]
		if s.origin == "" || !s.same(v.matchers[s.origin]) {
			continue
		}
		own, home := m.ruleOf(host), m.ruleFor(s.origin)
		switch rule := m.HostRules[own]; {
		case home < 0:
			continue
		case len(rule.Hosts) == 1 && rule.Description != addedRule:
			m.HostRules[own].Matcher = s.origin
		default:
			m.removeHost(host)
			home = m.ruleFor(s.origin)
			m.HostRules[home].Hosts = append(slices.Clone(m.HostRules[home].Hosts), host)
		}
		m.dropIfUnused(s.matcher)
	}
}
