package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// check returns every reason to refuse an edit.
func check(before, after view, edit Edit) finding.List {
	found := slices.Concat(checkOwned(before, after, edit), checkNew(before, edit))
	desired := edit.Desired.ByHost()
	for _, host := range slices.Sorted(maps.Keys(after.sites)) {
		if desired[host] != nil {
			if detail := unroutable(before, after, host); detail != "" {
				edit.refuse(&found, "Host cannot take routes", Route{Host: host}, "%s", detail)
			}
		}
		if t := after.sites[host].table; len(t) > MaxPathsPerHost && len(t.paths()) > MaxPathsPerHost {
			edit.refuse(&found, "Too many paths", Route{Host: host},
				"%s would have %d paths, counting other owners' and those copied from a wildcard host, "+
					"and a matcher holds %d. Merge some paths under a prefix.", host, len(t.paths()), MaxPathsPerHost)
		}
	}
	return found
}

func (e Edit) refuse(found *finding.List, title string, route Route, format string, args ...any) {
	found.Addf(finding.Conflict, e.At[route], e.title(title, []Route{route}), format, args...)
}

// checkOwned finds owned routes that the edit would overwrite or remove in a form nobody has seen.
func checkOwned(before, after view, edit Edit) (found finding.List) {
	for _, route := range edit.Owned.Sorted() {
		existing, held := before.backend(route)
		next, stays := after.backend(route)
		if read := edit.Owned[route]; held && read != Unknown && existing != read && (!stays || next != existing) {
			edit.refuse(&found, "Route has changed", route,
				"%s went to %s when it was last read, and now goes to %s.", sentence(route), read, existing)
		}
	}
	return found
}

// checkNew finds routes that the edit would take from another owner.
func checkNew(before view, edit Edit) (found finding.List) {
	for _, route := range edit.Desired.Sorted() {
		_, owned := edit.Owned[route]
		existing, held := before.backend(route)
		switch desired := edit.Desired[route]; {
		case owned || !held || existing == desired || edit.Adopt[route]:
		case existing == NoSingleBackend:
			edit.refuse(&found, "Route has another owner", route,
				"%s is a redirect or has weighted backends, which a single backend would erase. "+
					"Leave it out or, to replace it, add %q to adopt.", sentence(route), route.Key())
		case desired != Unknown:
			edit.refuse(&found, "Route has another owner", route,
				"%s already goes to %s, not to %s, and this resource does not own it. Leave it out or, to take it over, "+
					"add %q to adopt. If the resource was renamed, add a moved block.",
				sentence(route), existing, desired, route.Key())
		}
	}
	return found
}

// unroutable says why a host cannot be given routes, or returns "".
func unroutable(before, after view, host string) string {
	if s, exists := before.sites[host]; exists {
		if s.routeRules {
			return fmt.Sprintf("%s is served by matcher %q, which uses routeRules, "+
				"and a matcher cannot hold path rules as well. Add the routes where those rules are managed.",
				host, s.matcher)
		}
		return ""
	}
	above := after.above(host)
	if above.routeRules {
		return fmt.Sprintf("%s is served through %s by matcher %q, which uses routeRules. "+
			"A rule for the host would take all of its requests from them, and they cannot be copied beside path rules. "+
			"Add the routes where those rules are managed.", host, above.host, above.matcher)
	}
	if rival := portRival(after, host, above); rival != "" {
		return fmt.Sprintf("%s overlaps %s but for the port. Classic load balancers ignore ports "+
			"and the others do not, so where its other requests go now cannot be told from the map. "+
			"Use the same port for both, or give both the same routes.", host, rival)
	}
	return ""
}

// portRival returns a host that would serve a new host's requests differently if ports were ignored.
func portRival(v view, host string, above site) string {
	name, port := splitPort(host)
	aboveName, _ := splitPort(above.host)
	var rivals []string
	for other, s := range v.sites {
		otherName, otherPort := splitPort(other)
		if otherPort == port || other == "*" {
			continue
		}
		suffix, wildcard := strings.CutPrefix(otherName, "*")
		covers := wildcard && strings.HasSuffix(name, suffix) && len(otherName) >= len(aboveName)
		if otherName == name && !maps.Equal(s.table, v.sites[host].table) ||
			otherName != name && covers && !maps.Equal(s.table, above.table) {
			rivals = append(rivals, other)
		}
	}
	if len(rivals) == 0 {
		return ""
	}
	return slices.Min(rivals)
}

// sentence names a route at the start of a sentence.
func sentence(r Route) string {
	if r.Path == "" {
		return "T" + r.String()[1:]
	}
	return r.String()
}
