package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Problem is a reason to refuse an edit.
type Problem struct {
	Kind ProblemKind
	// Route is the route at fault. For a kind that concerns a whole host, its Path is empty.
	Route  Route
	Detail string
}

// ProblemKind says which rule an edit breaks.
type ProblemKind string

const (
	// Taken is a route that another owner sends elsewhere.
	Taken ProblemKind = "taken"
	// Stale is an owned route that has changed since it was read.
	Stale ProblemKind = "stale"
	// Unroutable is a host whose other requests could not be kept where they go.
	Unroutable ProblemKind = "unroutable"
	// TooLarge is a host with more paths than a matcher holds.
	TooLarge ProblemKind = "too large"
)

func check(before, after view, edit Edit) []Problem {
	problems := slices.Concat(checkOwned(before, after, edit), checkNew(before, edit))
	desired := edit.Desired.byHost()
	for _, host := range slices.Sorted(maps.Keys(after.sites)) {
		if desired[host] != nil {
			if detail := unroutable(before, after, host); detail != "" {
				problems = append(problems, Problem{Unroutable, Route{Host: host}, detail})
			}
		}
		if s := after.sites[host]; len(s.table) > MaxPathsPerHost && len(s.table.paths()) > MaxPathsPerHost {
			problems = append(problems, Problem{TooLarge, Route{Host: host}, fmt.Sprintf(
				"%s would have %d paths, counting other owners' and those copied from a wildcard host, and a matcher holds %d. Merge some paths under a prefix.",
				host, len(s.table.paths()), MaxPathsPerHost)})
		}
	}
	return problems
}

// checkOwned finds owned routes that the edit would overwrite or remove in a form nobody has seen.
func checkOwned(before, after view, edit Edit) []Problem {
	var problems []Problem
	for _, route := range edit.Owned.Sorted() {
		existing, held := before.backend(route)
		next, stays := after.backend(route)
		if held && existing != edit.Owned[route] && (!stays || next != existing) {
			problems = append(problems, Problem{Stale, route, fmt.Sprintf(
				"%s went to %s when it was last read, and now goes to %s. Nothing was written; plan again.", sentence(route), edit.Owned[route], existing)})
		}
	}
	return problems
}

// checkNew finds routes that the edit would take from another owner.
func checkNew(before view, edit Edit) []Problem {
	var problems []Problem
	for _, route := range edit.Desired.Sorted() {
		_, owned := edit.Owned[route]
		existing, held := before.backend(route)
		desired := edit.Desired[route]
		switch {
		case owned || !held || existing == desired || existing == edit.Ceded[route].Backend:
		case existing == NoSingleBackend:
			problems = append(problems, Problem{Taken, route, sentence(route) +
				" is a redirect or has weighted backends, which a single backend would erase. Leave it out, or change it where it is managed."})
		case desired != Unknown:
			problems = append(problems, Problem{Taken, route, fmt.Sprintf(
				"%s already goes to %s, not to %s, and this resource does not own it. Leave it out, or take it over and then change it: "+
					"apply it once with its present backend, or import it. If the resource was renamed, add a moved block; "+
					"if it is being replaced, make the change in an apply of its own.",
				sentence(route), existing, desired)})
		}
	}
	return problems
}

// unroutable says why a host cannot be given routes, or returns "".
func unroutable(before, after view, host string) string {
	if s, exists := before.sites[host]; exists {
		if s.routeRules {
			return fmt.Sprintf("%s is served by matcher %q, which uses routeRules, and a matcher cannot hold path rules as well. "+
				"Add the routes where those rules are managed.", host, s.matcher)
		}
		return ""
	}
	above := after.above(host)
	if above.routeRules {
		return fmt.Sprintf("%s is served through %s by matcher %q, which uses routeRules. A rule for the host would take all of its requests from them, "+
			"and they cannot be copied beside path rules. Add the routes where those rules are managed.", host, above.host, above.matcher)
	}
	if rival := portRival(after, host, above); rival != "" {
		return fmt.Sprintf("%s overlaps %s but for the port. Classic load balancers ignore ports and the others do not, "+
			"so where its other requests go now cannot be told from the map. Use the same port for both, or give both the same routes.", host, rival)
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
		if otherName == name && !maps.Equal(s.table, v.sites[host].table) || otherName != name && covers && !maps.Equal(s.table, above.table) {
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
