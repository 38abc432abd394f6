package resources

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	urlmapcloud "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/cloud"
	urlmap "github.com/inorder/terraform-provider-inorder/internal/resources/urlmaproutes/plan"
)

const urlMapWriteTimeout = 20 * time.Minute

type urlMapRoutes struct{ configured }

var (
	_ resource.ResourceWithConfigure      = (*urlMapRoutes)(nil)
	_ resource.ResourceWithValidateConfig = (*urlMapRoutes)(nil)
	_ resource.ResourceWithModifyPlan     = (*urlMapRoutes)(nil)
	_ resource.ResourceWithImportState    = (*urlMapRoutes)(nil)
	_ resource.ResourceWithIdentity       = (*urlMapRoutes)(nil)
)

// NewURLMapRoutes returns inorder_gcp_url_map_routes.
func NewURLMapRoutes() resource.Resource { return &urlMapRoutes{} }

func (r *urlMapRoutes) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gcp_url_map_routes"
	resp.ResourceBehavior.MutableIdentity = true // Routes can move to another map.
}

func (r *urlMapRoutes) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	loadURLMapSpec(ctx, req.Config, &resp.Diagnostics)
}

func (r *urlMapRoutes) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	desired := loadURLMapSpec(ctx, req.Plan, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, desired.model.Timeouts.Create, urlMapWriteTimeout, &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}
	if r.write(ctx, urlMapSpec{}, desired, &resp.Diagnostics); resp.Diagnostics.HasError() {
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, desired.applied())...)
	urlMapParent.setIdentity(ctx, resp.Identity, desired.id.String(), &resp.Diagnostics)
}

func (r *urlMapRoutes) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	owned := loadURLMapState(ctx, req.State, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, owned.model.Timeouts.Read, readTimeout, &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}
	urlMapParent.setIdentity(ctx, resp.Identity, owned.id.String(), &resp.Diagnostics)
	existing, err := urlmapcloud.ReadURLMap(ctx, r.clouds.Google, owned.id)
	switch {
	case urlMapIsGone(err):
		resp.State.RemoveResource(ctx)
	case err != nil:
		addReadError(&resp.Diagnostics, "Could not read "+owned.label(), err)
	default:
		resp.Diagnostics.Append(resp.State.Set(ctx, owned.observed(existing.Routing))...)
		setPrivate(ctx, resp.Private, urlMapSerialKey, existing.Serial, &resp.Diagnostics)
	}
}

func (r *urlMapRoutes) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	owned := loadURLMapState(ctx, req.State, &resp.Diagnostics)
	desired := loadURLMapSpec(ctx, req.Plan, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, desired.model.Timeouts.Update, urlMapWriteTimeout, &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}
	var done bool
	if r.onAnotherMap(ctx, req.Private, owned, desired, &resp.Diagnostics) {
		done = r.move(ctx, resp.Private, owned, desired, &resp.Diagnostics)
	} else if !resp.Diagnostics.HasError() {
		// The write is all or nothing, so after an error the state is the prior one or the planned one.
		r.write(ctx, owned, desired, &resp.Diagnostics)
		done = !resp.Diagnostics.HasError() || r.landed(ctx, owned, desired)
	}
	if owned.id == desired.id || done {
		urlMapParent.setIdentity(ctx, resp.Identity, desired.id.String(), &resp.Diagnostics)
	}
	if done {
		resp.Diagnostics.Append(resp.State.Set(ctx, desired.applied())...)
	}
}

func (r *urlMapRoutes) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	owned := loadURLMapState(ctx, req.State, &resp.Diagnostics)
	ctx, cancel := withTimeout(ctx, owned.model.Timeouts.Delete, urlMapWriteTimeout, &resp.Diagnostics)
	defer cancel()
	successor := successorEntries(ctx, req.Private, owned.id.String(), &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		r.remove(ctx, owned, successor, &resp.Diagnostics)
	}
}

// remove takes the owned routes out of their map, apart from those in keep.
func (r *urlMapRoutes) remove(ctx context.Context, owned urlMapSpec, keep []string, diags *diag.Diagnostics) {
	plan, err := r.edit(ctx, owned, urlMapSpec{id: owned.id}, keep)
	if err != nil && !urlMapIsGone(err) {
		addError(diags, "Could not remove routes from "+owned.label(), err)
	}
	owned.addProblems(diags, true, plan.Problems)
}

func (r *urlMapRoutes) write(ctx context.Context, owned, desired urlMapSpec, diags *diag.Diagnostics) {
	plan, err := r.edit(ctx, owned, desired, desired.keys())
	if err != nil {
		addError(diags, "Could not update "+desired.label(), err)
	}
	desired.addProblems(diags, true, plan.Problems)
}

// edit moves the map from the owned routes to the desired ones, and claims those in keep.
func (r *urlMapRoutes) edit(ctx context.Context, owned, desired urlMapSpec, keep []string) (plan urlmap.Plan, err error) {
	for {
		var edit urlmap.Edit
		err = r.withClaims(ctx, desired.id, func(taken *claims) (err error) {
			taken.claim(keep...)
			if destroying := desired.routes == nil; !destroying && !desired.differsFrom(owned) {
				return nil
			}
			edit = urlMapEdit(owned, desired, taken)
			if plan, err = urlmapcloud.EditURLMap(ctx, r.clouds.Google, desired.id, edit); err != nil {
				return err
			}
			for route, backend := range owned.routes {
				if action, released := plan.Released[route]; released {
					urlMapCede(taken, route, action)
				} else if _, handled := edit.Owned[route]; !handled {
					urlMapCede(taken, route, urlmap.Action{Backend: backend})
				}
			}
			return nil
		})
		if !r.takerArrives(ctx, desired.id, edit, err) {
			return plan, err
		}
	}
}

// landed reports whether an update that ended in an error was carried out all the same.
func (r *urlMapRoutes) landed(ctx context.Context, owned, desired urlMapSpec) bool {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	existing, err := urlmapcloud.ReadURLMap(ctx, r.clouds.Google, desired.id)
	if err != nil {
		return false
	}
	plan := urlmap.New(existing.Routing, urlMapEdit(owned, desired, &claims{}))
	return !plan.Write && len(plan.Problems) == 0
}

func urlMapIsGone(err error) bool {
	_, gone := errors.AsType[*urlmapcloud.URLMapGoneError](err)
	return gone
}
