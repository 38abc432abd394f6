package urlmaproutes

import (
	"context"
	"maps"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// Import takes the routes of the named hosts, or all routes if none is named.
func (r routes) Import(ctx context.Context, call *kit.Call, request kit.Import) (kit.Value, error) {
	blank, found := r.Decode(request.Blank, kit.Private{})
	existing, err := cloud.Read(ctx, call.Google, blank.id)
	if err != nil {
		return kit.Value{}, err
	}
	owned, wanted := existing.Routing.Routes(), map[string]bool{}
	hosts := owned.ByHost()
	for _, name := range request.Names {
		host, err := plan.ParseHost(name)
		if err != nil {
			return kit.Value{}, err
		}
		wanted[host] = true
		if hosts[host] == nil {
			found.Addf(finding.Invalid, nil, "Nothing to import from "+request.Label+": "+host,
				"The map has no rule for this host, or the host has only routeRules, redirects and weighted backends, "+
					"which this resource does not manage.")
		}
	}
	maps.DeleteFunc(owned, func(route plan.Route, _ plan.Backend) bool { return len(wanted) > 0 && !wanted[route.Host] })
	if len(found) == 0 && len(owned) > 0 {
		call.Report(finding.Finding{
			Kind: finding.Notice, Title: "Importing routes of " + request.Label + ": " + plan.Names(owned.Sorted()),
			Detail: "Any imported path that the configuration lacks is planned for removal, whoever added it, unless " +
				"it is in release. To own only some of a host's paths, do not import: declare them, and they are taken over.",
		})
	}
	return blank.owning(owned, nil), found.Err()
}
