package resources

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	urlmapcloud "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// ImportState takes "MAP_ID" or "MAP_ID,HOST,HOST".
func (r *urlMapRoutes) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	parts := strings.Split(urlMapParent.importID(ctx, req, &resp.Diagnostics), ",")
	hosts := parts[1:]
	if req.ID == "" && req.Identity != nil {
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("hosts"), &hosts)...)
		// The hosts only choose what to import. An identity must not change as routes come and go.
		resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("hosts"), types.ListNull(types.StringType))...)
		if hosts != nil && len(hosts) == 0 {
			resp.Diagnostics.AddError("Invalid import id", "The list of hosts is empty. Name some, or leave it out to import the whole map.")
		}
	}
	id, err := urlmap.ParseID(parts[0])
	if err != nil {
		resp.Diagnostics.AddError("Invalid import id", sentence(err.Error())+" To import some hosts only, add each after a comma.")
	}
	for i, host := range hosts {
		if hosts[i], err = urlmap.ParseHost(host); err != nil {
			resp.Diagnostics.AddError("Invalid import id", sentence(err.Error()))
		}
	}
	if resp.Diagnostics.HasError() {
		return
	}

	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("url_map_id"), id.String())...)
	spec := loadURLMapState(ctx, resp.State, &resp.Diagnostics)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	existing, err := urlmapcloud.ReadURLMap(ctx, r.clouds.Google, id)
	if err != nil {
		addError(&resp.Diagnostics, "Could not import "+spec.label(), err)
		return
	}
	spec.adopt(existing.Routing.Routes(), hosts, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, spec.observed(existing.Routing))...)
	urlMapParent.setIdentity(ctx, resp.Identity, id.String(), &resp.Diagnostics)
}

// adopt adds the routes of the given hosts, or all routes if none is given.
func (s urlMapSpec) adopt(routes urlmap.Routes, hosts []string, diags *diag.Diagnostics) {
	if len(hosts) > 0 {
		maps.DeleteFunc(routes, func(route urlmap.Route, _ urlmap.Backend) bool { return !slices.Contains(hosts, route.Host) })
	}
	for route, backend := range routes {
		s.routes[route], s.texts[route] = backend, urlMapText{path: route.Path, backend: types.StringValue(string(backend))}
		if route.Host != "" {
			s.hostKeys[route.Host] = route.Host
		}
	}
	for _, host := range hosts {
		if _, found := s.hostKeys[host]; !found {
			diags.AddError(fmt.Sprintf("Nothing to import from %s: %s", s.label(), host),
				"The map has no rule for this host, or the host has only routeRules, redirects and weighted backends, which this resource does not manage.")
		}
	}
	if len(routes) > 0 && !diags.HasError() {
		diags.AddWarning(fmt.Sprintf("Importing routes of %s: %s", s.label(), urlMapSubject(routes.Sorted())),
			"Any imported path that the configuration lacks is planned for removal, whoever added it. To own only some of a host's paths, "+
				"do not import: write them with their present backends, and they are adopted.")
	}
}
