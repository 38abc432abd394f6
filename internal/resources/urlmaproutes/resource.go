// Package urlmaproutes is inorder_gcp_url_map_routes, which owns some routes of a shared URL map.
package urlmaproutes

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/await"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

type routes struct{}

// New returns the resource.
func New() resource.Resource { return kit.New(spec, routes{}) }

func (routes) Read(ctx context.Context, call *kit.Call, state model) (kit.Value, error) {
	existing, err := cloud.Read(ctx, call.Google, state.id)
	if err != nil {
		return kit.Value{}, err
	}
	found := existing.Routing.Find(state.routes)
	if call.Recreated(existing.Serial) {
		// What a new map routes otherwise is another owner's, apart from its default: see editOf.
		maps.DeleteFunc(found, func(route plan.Route, backend plan.Backend) bool {
			return route.Host != "" && backend != state.routes[route]
		})
	}
	return state.owning(found, existing.Routing.Outdated(found)), nil
}

func (routes) Plan(_ *kit.Call, change kit.Change[model]) kit.Value {
	return change.Planned.With(kit.Fields{"outdated_hosts": kit.Texts{}})
}

func (routes) Review(ctx context.Context, call *kit.Call, change kit.Change[model]) error {
	if !change.Changing || change.Parent == "" {
		return nil
	}
	existing, err := cloud.Read(ctx, call.Google, change.Desired.id)
	if err != nil {
		return err
	}
	return review(ctx, call, existing, editOf(change.On(call, existing.Serial)), change.Complete)
}

// review reports what an edit would do. Only a complete one can be validated.
func review(ctx context.Context, call *kit.Call, existing *cloud.URLMap, edit plan.Edit, complete bool) error {
	planned := plan.New(existing.Routing, edit)
	call.Report(planned.Notices(edit)...)
	if !planned.Write || !complete {
		return planned.Problems.Err()
	}
	err := cloud.Validate(ctx, call.Google, existing, edit, planned.Map)
	// Validation takes the right to use the backends, which a pipeline's read-only planner lacks.
	if google.HasReason(err, "forbidden") || await.IsFault(err) {
		call.Report(finding.Finding{
			Kind: finding.Notice, Title: "Could not validate the change to URL map " + edit.Map.Label(),
			Detail: finding.Sentence(err) + " Google Cloud validates it when it is applied.",
		})
		return nil
	}
	return err
}

func (routes) Apply(ctx context.Context, call *kit.Call, change kit.Change[model]) (kit.Value, error) {
	owned, err := cloud.Apply(ctx, call.Google, change.Desired.id, func(serial string) plan.Edit {
		change = change.On(call, serial)
		return editOf(change)
	})
	switch {
	case err == nil:
		return change.Planned.With(kit.Fields{"id": kit.Text(change.Parent)}), nil
	case len(owned) == 0:
		return kit.Value{}, err
	case change.Existing != nil:
		maps.Copy(owned, change.Existing.routes)
	}
	return change.Desired.owning(owned, nil), err
}

func editOf(change kit.Change[model]) plan.Edit {
	desired := change.Desired
	edit := plan.Edit{Map: desired.id, Desired: desired.routes, At: desired.at, Adopt: map[plan.Route]bool{}}
	for route := range desired.routes {
		edit.Adopt[route] = change.Adopts(entryOf(change.Parent, route))
	}
	// A map cannot be re-created without a default, so that one is no sign of another owner.
	if prior := change.Prior; prior != nil && prior.id == desired.id && prior.routes[plan.Route{}] != "" {
		edit.Adopt[plan.Route{}] = true
	}
	if change.Existing != nil {
		edit.Owned, edit.Refresh = maps.Clone(change.Existing.routes), change.Existing.values.Get("outdated_hosts").Texts()
	}
	maps.DeleteFunc(edit.Owned, func(route plan.Route, _ plan.Backend) bool {
		_, declared := desired.routes[route]
		return !declared && (desired.mayDeclare(route) || change.Keeps(entryOf(change.Parent, route)))
	})
	return edit
}

func (routes) ReviewRemoval(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	edit := editOfRemoval(removal)
	existing, err := cloud.Read(ctx, call.Google, edit.Map)
	if err != nil {
		return err
	}
	return review(ctx, call, existing, edit, true)
}

func (routes) Remove(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	edit := editOfRemoval(removal)
	_, err := cloud.Apply(ctx, call.Google, edit.Map, func(string) plan.Edit { return edit })
	return err
}

func editOfRemoval(removal kit.Removal[model]) plan.Edit {
	id, _ := plan.ParseID(removal.Parent) // It is a key that ParseID has given.
	edit := plan.Edit{Map: id, Owned: plan.Routes{}}
	for _, entry := range removal.Entries {
		route := plan.RouteOf(entry.ID)
		edit.Owned[route] = plan.Unknown
		if removal.Existing != nil {
			edit.Owned[route] = removal.Existing.routes[route]
		}
	}
	return edit
}
