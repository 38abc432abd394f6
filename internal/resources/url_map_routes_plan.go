package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/google"
	urlmapcloud "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

// urlMapListed is how many routes a warning lists.
const urlMapListed = 50

// ModifyPlan reports what the apply would do or refuse.
func (r *urlMapRoutes) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var owned, desired urlMapSpec
	if !req.State.Raw.IsNull() {
		owned = loadURLMapState(ctx, req.State, &resp.Diagnostics)
	}
	limits := owned.model.Timeouts
	if !req.Plan.Raw.IsNull() {
		desired = loadURLMapSpec(ctx, req.Plan, &resp.Diagnostics)
		limits = desired.model.Timeouts
	}
	ctx, cancel := withTimeout(ctx, limits.Read, readTimeout, &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() || r.clouds == nil {
		return
	}
	if req.State.Raw.IsNull() {
		announceSuccessor(ctx, resp.Private, desired.id.String(), desired.keys(), &resp.Diagnostics)
	}

	updating := !req.State.Raw.IsNull() && !req.Plan.Raw.IsNull()
	moving := updating && r.onAnotherMap(ctx, req.Private, owned, desired, &resp.Diagnostics)
	// Terraform plans again during apply, and skips an update whose unknown values turn out to be
	// the old ones. An unknown id keeps the update of a map that was replaced under its old name.
	if moving && (owned.id != desired.id || req.Plan.Raw.Equal(req.State.Raw)) || updating && !req.Config.Raw.IsFullyKnown() {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("id"), types.StringUnknown())...)
	}
	if !req.State.Raw.IsNull() && owned.id != desired.id && !desired.model.URLMapID.IsUnknown() {
		r.preview(ctx, owned, urlMapSpec{id: owned.id}, false, &resp.Diagnostics)
	}
	if moving {
		owned = urlMapSpec{}
	}
	if desired.id != (urlmap.ID{}) && desired.differsFrom(owned) {
		r.preview(ctx, owned, desired.assuming(owned), true, &resp.Diagnostics)
	}
}

// preview plans against a live read. Unless refuse is set, it only warns: what stops a removal
// now may be gone by the time that a destroy reaches it.
func (r *urlMapRoutes) preview(ctx context.Context, owned, desired urlMapSpec, refuse bool, diags *diag.Diagnostics) {
	var edit urlmap.Edit
	err := r.withClaims(ctx, desired.id, func(taken *claims) error {
		taken.claim(desired.keys()...)
		edit = urlMapEdit(owned, desired, taken)
		return nil
	})
	if err != nil {
		addError(diags, "Could not plan "+desired.label(), err)
		return
	}
	existing, err := urlmapcloud.ReadURLMap(ctx, r.clouds.Google, desired.id)
	if urlMapIsGone(err) {
		if refuse {
			diags.AddAttributeWarning(path.Root("url_map_id"), desired.label()+" does not exist yet",
				"Unless it is created earlier in this apply, the apply fails without writing anything.")
		}
		return
	}
	if err != nil {
		addReadError(diags, "Could not read "+desired.label(), err)
		return
	}
	plan := urlmap.New(existing.Routing, edit)
	if plan.Write && desired.known() {
		err = urlmapcloud.ValidateURLMap(ctx, r.clouds.Google, existing, plan.Map)
	}
	if r.takerArrives(ctx, desired.id, edit, err) {
		r.preview(ctx, owned, desired, refuse, diags)
		return
	}
	desired.addProblems(diags, refuse, plan.Problems)
	desired.addWarnings(diags, plan)
	desired.addVerdict(diags, refuse, err)
}

var urlMapProblemTitles = map[urlmap.ProblemKind]string{
	urlmap.Taken:      "Route has another owner in %s: %s",
	urlmap.Stale:      "Route has changed in %s: %s",
	urlmap.Unroutable: "Host cannot take routes in %s: %s",
	urlmap.TooLarge:   "Too many paths in %s: %s",
}

func (s urlMapSpec) addProblems(diags *diag.Diagnostics, refuse bool, problems []urlmap.Problem) {
	for _, p := range problems {
		title := fmt.Sprintf(urlMapProblemTitles[p.Kind], s.label(), urlMapSubject([]urlmap.Route{p.Route}))
		addFinding(diags, refuse, s.at(p.Route), title, p.Detail)
	}
}

func (s urlMapSpec) addVerdict(diags *diag.Diagnostics, refuse bool, err error) {
	rejection, rejected := errors.AsType[*urlmapcloud.URLMapRejection](err)
	switch {
	case rejected && len(rejection.Missing) > 0:
		routes := s.routes.Sorted()
		for _, backend := range rejection.Missing {
			first := slices.IndexFunc(routes, func(route urlmap.Route) bool { return s.routes[route] == backend })
			diags.AddAttributeWarning(s.at(routes[first]), fmt.Sprintf("Backend %s does not exist yet", backend),
				"Unless it is created earlier in this apply, the apply fails without writing anything.")
		}
	case rejected:
		addFinding(diags, refuse, path.Root("hosts"), "Google Cloud would refuse the change to "+s.label(), sentence(err.Error()))
	case google.HasReason(err, "forbidden"):
		// Validation takes the right to use the backends, which a pipeline's read-only planner lacks.
		diags.AddWarning("Could not validate the change to "+s.label(), sentence(err.Error())+" The apply validates it before writing.")
	case err != nil:
		addReadError(diags, "Could not validate the change to "+s.label(), err)
	}
}

func (s urlMapSpec) addWarnings(diags *diag.Diagnostics, plan urlmap.Plan) {
	warn := func(title string, routes []urlmap.Route, lead string, line func(i int) string) {
		if len(routes) == 0 {
			return
		}
		lines := []string{lead, ""}
		for i := range min(len(routes), urlMapListed) {
			lines = append(lines, "  "+line(i))
		}
		if len(routes) > urlMapListed {
			lines = append(lines, fmt.Sprintf("  and %d more", len(routes)-urlMapListed))
		}
		diags.AddWarning(fmt.Sprintf("%s in %s: %s", title, s.label(), urlMapSubject(routes)), strings.Join(lines, "\n"))
	}

	var moved []urlmap.Route
	for _, change := range plan.Changes {
		moved = append(moved, change.Route)
	}
	warn("Routes change backend", moved, "Requests move as follows.", func(i int) string {
		c := plan.Changes[i]
		if c.From == c.To {
			return fmt.Sprintf("%s: stays on %s, with another route action", c.Route, c.To.Short(s.id))
		}
		return fmt.Sprintf("%s: %s -> %s", c.Route, c.From.Short(s.id), c.To.Short(s.id))
	})
	warn("Adopting routes", plan.Adopted, "The map already has these, with the same backends. This resource owns them from now on, "+
		"and removes such a path when it is destroyed, so make sure that nothing else manages them.",
		func(i int) string { return plan.Adopted[i].String() })
	warn("Routes may have another owner", plan.Contested, "The map already has these, and their new backends are not known yet. "+
		"Unless those turn out the same, or another resource gives the routes up earlier in this apply, the apply fails without writing anything. "+
		"To move such a route, first apply it once with its present backend, or import it.",
		func(i int) string { return plan.Contested[i].String() })
	warn("Defaults stay", plan.Left, "A map and each of its path matchers must have a default, so these keep their backends, which stay in use.",
		func(i int) string { return plan.Left[i].String() })
	warnOfHosts := func(title string, hosts []string, lead string) {
		routes := make([]urlmap.Route, len(hosts))
		for i, host := range hosts {
			routes[i].Host = host
		}
		warn(title, routes, lead, func(i int) string { return hosts[i] })
	}
	warnOfHosts("Hosts leave a shared matcher", plan.Split, "Each gets a copy of its path matcher, so that the other hosts are not affected. "+
		"Later edits to the shared matcher do not reach the copy.")
	warnOfHosts("Hosts keep their own matcher", plan.Apart, "Each still differs from the path matcher that it once shared, so returning it would move "+
		"other requests. If no other resource has routes there and you want that move, point the host at the matcher that its copy's description names, and delete the copy.")
}

// urlMapSubject names routes in a title. Terraform folds equal titles, and several resources may share a map.
func urlMapSubject(routes []urlmap.Route) string {
	first := routes[0].Host + routes[0].Path
	if first == "" {
		first = "default_service"
	}
	if len(routes) > 1 {
		return fmt.Sprintf("%s and %d more", first, len(routes)-1)
	}
	return first
}
