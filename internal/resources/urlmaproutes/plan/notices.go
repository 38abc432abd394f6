package plan

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Notices tells the user what the plan of an edit does beyond the diff.
func (p Plan) Notices(e Edit) (found finding.List) {
	add := func(title, lead string, routes []Route, lines []string) {
		if len(routes) > 0 {
			found.Addf(finding.Notice, nil, e.title(title, routes), "%s", finding.Paragraphs(lead, finding.Lines(lines)))
		}
	}
	addChanges := func(title, lead string, changes []Change) {
		add(title, lead, each(changes, func(c Change) Route { return c.Route }), each(changes, e.describe))
	}
	addRoutes := func(title, lead string, routes []Route) { add(title, lead, routes, each(routes, Route.String)) }
	addHosts := func(title, lead string, hosts []string) { add(title, lead, each(hosts, RouteOf), hosts) }

	addChanges("Routes change backend", "Requests move as follows.", p.Changes)
	addChanges("Overwriting routes", "The map already has these, and adopt lets this resource take them over. "+
		"Their rewrites and other route actions stay.", p.Overwritten)
	addRoutes("Adopting routes", "The map already has these, with the same backends. This resource owns them from now "+
		"on, and removes such a path when it is destroyed, so make sure that nothing else manages them.", p.Adopted)
	addRoutes("Routes may have another owner", "The map already has these, and their new backends are not known yet. "+
		"Unless those turn out the same, the apply stops before it writes. To take them over, list them in adopt.",
		p.Contested)
	addRoutes("Defaults stay", "A map and each of its path matchers must have a default, "+
		"so these keep their backends, which stay in use.", p.Left)
	addHosts("Hosts leave a shared matcher", "Each gets a copy of its path matcher, so that the other hosts are not "+
		"affected. Later edits to the shared matcher do not reach the copy.", p.Split)
	addHosts("Hosts keep their own matcher", "Each still differs from the path matcher that it once shared, so "+
		"returning it would move other requests. If no other resource has routes there and you want that move, "+
		"point the host at the matcher that its copy's description names, and delete the copy.", p.Apart)
	return found
}

func (e Edit) describe(c Change) string {
	if c.From == c.To {
		return fmt.Sprintf("%s: stays on %s, with another route action", c.Route, c.To.Short(e.Map))
	}
	return fmt.Sprintf("%s: %s -> %s", c.Route, c.From.Short(e.Map), c.To.Short(e.Map))
}

// title names the routes as well as the map, which several resources may share.
func (e Edit) title(what string, routes []Route) string {
	return fmt.Sprintf("%s in URL map %s: %s", what, e.Map.Label(), Names(routes))
}

// Names lists the first few routes by key.
func Names(routes []Route) string { return finding.Names(each(routes, Route.Key)) }

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
