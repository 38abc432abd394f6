package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Importable returns every route that could be owned as it stands, and by host a line for each
// one that could not. A route gets a name if a path alone cannot say all that it does.
func (m Map) Importable() (routes Routes, leftOut map[string][]string) {
	m, _ = m.WithoutProbes(func(string, Backend) bool { return true })
	routes, leftOut = Routes{}, map[string][]string{}
	addDefault := func(route Route, action Action) {
		if target := action.as(""); target.Backend != NoSingleBackend {
			routes[route] = target
		} else {
			leftOut[route.Host] = append(leftOut[route.Host], route.String()+": it is a redirect or has weighted backends")
		}
	}
	addDefault(Route{}, m.Default)
	for host, s := range viewOf(m).sites {
		if !s.copied[defaultKey] {
			addDefault(Route{Host: host}, s.table[defaultKey])
		}
		own, skipped := s.importable()
		maps.Copy(routes, own)
		leftOut[host] = append(leftOut[host], skipped...)
	}
	return routes, leftOut
}

func (s site) importable() (routes Routes, leftOut []string) {
	routes = Routes{}
	rules := s.rules()
	// Names are numbered in the order of the rules, so that ties fall as they did.
	type kind struct {
		when   When
		target Target
		at     position
	}
	names, kinds := map[kind]string{}, map[string]kind{}
	for i, r := range rules {
		route, target := routeAt(s.host, r.key), s.table[r.key].target()
		if s.copied[r.key] || route.When == "" && target == (Target{Backend: target.Backend}) && len(target.Shares()) == 1 {
			continue
		}
		k := kind{route.When, target, s.order[r.key].position}
		if r.name != "" {
			k.at = position{}
		}
		if names[k] == "" {
			name := r.name
			for n := len(names) + 1; name == "" || kinds[name] != (kind{}); n++ {
				name = fmt.Sprintf("route-%03d", n)
			}
			names[k], kinds[name] = name, k
		}
		rules[i].name = names[k]
	}

	misplaced := map[string]bool{}
	for _, r := range rules {
		if wider, found := shadow(rules, r.key); found {
			misplaced[r.key], misplaced[wider.key] = true, true
		}
	}
	for _, r := range slices.DeleteFunc(rules, func(r rule) bool { return s.copied[r.key] }) {
		label := fmt.Sprintf("%s%s (priority %d)", s.host, r.match, s.order[r.key].priority)
		switch {
		case strings.HasPrefix(r.key, foreignMark):
			leftOut = append(leftOut, label+": it repeats a match, or has one that routes cannot declare")
		case misplaced[r.key]:
			leftOut = append(leftOut, label+": its order among the other rules would change")
		default:
			routes[routeAt(s.host, r.key)] = s.table[r.key].as(r.name)
		}
	}
	return routes, leftOut
}
