package resources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	lbcloud "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/cloud"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
)

// The keys of private state, which a killed provider loses.
const (
	// lbPrimariesKey holds the name of each NIC's primary IP configuration as it was when the
	// links were made. Without it, a binding stands for the present primary.
	lbPrimariesKey = "primaries"
	// lbAppliedKey holds a digest of the bindings that were last applied, which tells drift from
	// an edit. Without it, drift counts as an edit.
	lbAppliedKey = "applied"
	// lbCheckedKey passes from the first plan of a replacement to the second, which has no prior
	// state and would take the resource's own links for another's.
	lbCheckedKey = "checked"
	// lbSuccessorKey passes an lbSuccessor from the plan of a replacement to Delete.
	lbSuccessorKey = "successor"
)

type lbBindings struct{ configured }

var (
	_ resource.ResourceWithConfigure      = (*lbBindings)(nil)
	_ resource.ResourceWithIdentity       = (*lbBindings)(nil)
	_ resource.ResourceWithImportState    = (*lbBindings)(nil)
	_ resource.ResourceWithModifyPlan     = (*lbBindings)(nil)
	_ resource.ResourceWithValidateConfig = (*lbBindings)(nil)
)

// NewLBBindings returns inorder_azure_lb_bindings.
func NewLBBindings() resource.Resource { return &lbBindings{} }

func (r *lbBindings) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	var plan lbBindingsModel
	if diags.Append(req.Plan.Get(ctx, &plan)...); diags.HasError() {
		return
	}
	id, change := plan.loadBalancer(diags), nicbindings.Change{Desired: plan.bindings(diags)}
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Create, lbBindingsTimeout, diags)
	defer cancel()
	if diags.HasError() {
		return
	}
	change.Owned = r.replacements(id).inherit(change.Desired)
	existing, err := r.apply(ctx, id, change, plan.parallel())
	if err != nil {
		lbAddApplyError(diags, id, err)
		return
	}
	plan.ID, plan.ProvisioningState = types.StringValue(id.String()), types.StringValue(lbSucceeded)
	diags.Append(resp.State.Set(ctx, plan)...)
	lbBindingsParent.setIdentity(ctx, resp.Identity, id.String(), diags)
	lbRecordApplied(ctx, resp.Private, existing, change.Desired, diags)
}

func (r *lbBindings) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	var state lbBindingsModel
	if diags.Append(req.State.Get(ctx, &state)...); diags.HasError() {
		return
	}
	id, owned := state.loadBalancer(diags), lbOwnedBindings(ctx, state, req.Private, diags)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Read, readTimeout, diags)
	defer cancel()
	if diags.HasError() {
		return
	}
	lbBindingsParent.setIdentity(ctx, resp.Identity, id.String(), diags)
	diags.Append(resp.Private.SetKey(ctx, lbCheckedKey, nil)...)
	existing, err := lbcloud.ReadBindings(ctx, r.clouds.Azure, id, owned)
	if err == nil && state.Bindings.IsNull() {
		existing, owned, err = r.importBindings(ctx, existing.LoadBalancer)
	}
	if errors.Is(err, lbcloud.ErrLBGone) {
		resp.State.RemoveResource(ctx)
		return
	}
	if err != nil {
		addReadError(diags, "Could not read the bindings of "+id.Label(), err)
		return
	}
	state.setBindings(nicbindings.Refresh(existing, owned), diags)
	state.ProvisioningState = types.StringValue(lbSucceeded)
	diags.Append(resp.State.Set(ctx, state)...)

	primaries := lbPrimaries(existing)
	former, _ := getPrivate[map[string]string](ctx, req.Private, lbPrimariesKey, diags)
	maps.Copy(primaries, former)
	setPrivate(ctx, resp.Private, lbPrimariesKey, primaries, diags)
	lbWarnUnconfirmed(diags, existing)
}

func (r *lbBindings) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	var plan, state lbBindingsModel
	diags.Append(req.Plan.Get(ctx, &plan)...)
	if diags.Append(req.State.Get(ctx, &state)...); diags.HasError() {
		return
	}
	id := plan.loadBalancer(diags)
	change := nicbindings.Change{Owned: lbOwnedBindings(ctx, state, req.Private, diags), Desired: plan.bindings(diags)}
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Update, lbBindingsTimeout, diags)
	defer cancel()
	if diags.HasError() {
		return
	}
	existing, err := r.apply(ctx, id, change, plan.parallel())
	if err == nil {
		if plan.ProvisioningState = types.StringValue(lbSucceeded); plan.ID.IsUnknown() {
			plan.ID = types.StringValue(id.String())
		}
		diags.Append(resp.State.Set(ctx, plan)...)
		lbBindingsParent.setIdentity(ctx, resp.Identity, id.String(), diags)
		lbRecordApplied(ctx, resp.Private, existing, change.Desired, diags)
		return
	}
	lbAddApplyError(diags, id, err)

	// The links that were made must be on record, or a later change could not remove them.
	ctx, cancel = afterwards(ctx)
	defer cancel()
	if existing.NICs, err = lbcloud.ReadNICs(ctx, r.clouds.Azure, change.Owned, change.Desired); err == nil {
		state.setBindings(nicbindings.Progress(existing, change), diags)
		diags.Append(resp.State.Set(ctx, state)...)
	}
}

func (r *lbBindings) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	var state lbBindingsModel
	if diags.Append(req.State.Get(ctx, &state)...); diags.HasError() {
		return
	}
	id, change := state.loadBalancer(diags), nicbindings.Change{Owned: lbOwnedBindings(ctx, state, req.Private, diags)}
	successor, replaced := getPrivate[lbSuccessor](ctx, req.Private, lbSuccessorKey, diags)
	// A failed Delete saves its private state, and a later destroy has no successor.
	diags.Append(resp.Private.SetKey(ctx, lbSuccessorKey, nil)...)
	ctx, cancel := withTimeout(ctx, state.Timeouts.Delete, lbBindingsTimeout, diags)
	defer cancel()
	if diags.HasError() {
		return
	}
	if replaced && successor.mayBeOn(id) {
		change.Successor = successor.Bindings
	}
	switch existing, err := r.apply(ctx, id, change, state.parallel()); {
	case errors.Is(err, lbcloud.ErrLBGone):
	case err != nil:
		lbAddApplyError(diags, id, err)
	case len(change.Successor) > 0:
		r.replacements(id).leave(change)
		lbWarnUndecided(diags, id, nicbindings.Undecided(existing, change))
	}
}

// ImportState leaves the bindings null, which tells Read to take all that the load balancer has.
func (r *lbBindings) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	id, err := cloudid.ParseAzure(lbBindingsParent.importID(ctx, req, diags), cloudid.LBType)
	if err != nil {
		addError(diags, "Invalid import id", err)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if id, err = r.lbImportSpelling(ctx, req, id); err != nil {
		addError(diags, "Could not read "+id.Label(), err)
		return
	}
	diags.Append(resp.State.SetAttribute(ctx, path.Root("id"), id.String())...)
	diags.Append(resp.State.SetAttribute(ctx, path.Root(lbBindingsParent.name), id.String())...)
}

// lbImportSpelling returns the id to put in state. An identity is in lower case, and no configuration is.
func (c *configured) lbImportSpelling(ctx context.Context, req resource.ImportStateRequest, id cloudid.Azure) (cloudid.Azure, error) {
	if req.ID != "" {
		return id, nil
	}
	return c.clouds.Azure.LBSpelling(ctx, id)
}

func (r *lbBindings) importBindings(ctx context.Context, lb nicbindings.LoadBalancer) (nicbindings.Existing, []nicbindings.Binding, error) {
	var bound []nicbindings.Binding
	for _, nic := range lb.BoundNICs() {
		bound = append(bound, nicbindings.Binding{NIC: nic})
	}
	nics, err := lbcloud.ReadNICs(ctx, r.clouds.Azure, bound)
	existing := nicbindings.Existing{LoadBalancer: lb, NICs: nics}
	return existing, nicbindings.Import(existing), err
}

// apply makes a change while no other resource of this process works on the load balancer, or on one
// that the bindings leave. It spares the links that another resource has claimed.
func (r *lbBindings) apply(ctx context.Context, id cloudid.Azure, change nicbindings.Change, parallel int) (nicbindings.Existing, error) {
	// Taking the locks in order keeps two moves from waiting for each other.
	keys := append(nicbindings.LoadBalancers(change.Owned), id.Key())
	slices.Sort(keys)
	locked := map[string]*claims{}
	for _, key := range slices.Compact(keys) {
		claimed, err := r.clouds.handovers.lock(ctx, key)
		if err != nil {
			return nicbindings.Existing{}, err
		}
		defer claimed.unlock()
		locked[key] = claimed
	}
	change.Spared = func(l nicbindings.Link) bool { return locked[l.LoadBalancer()].has(l.Key()) }
	existing, err := lbcloud.ApplyBindings(ctx, r.clouds.Azure, id, change, parallel)
	for _, link := range existing.Links(change.Desired) {
		locked[id.Key()].claim(link.Key())
	}
	return existing, err
}

func lbOwnedBindings(ctx context.Context, state lbBindingsModel, private privateState, diags *diag.Diagnostics) []nicbindings.Binding {
	primaries, _ := getPrivate[map[string]string](ctx, private, lbPrimariesKey, diags)
	owned := state.bindings(diags)
	for i, b := range owned {
		owned[i].FormerPrimary = primaries[nicbindings.Fold(b.NIC)]
	}
	return owned
}

func lbRecordApplied(ctx context.Context, private privateState, existing nicbindings.Existing, desired []nicbindings.Binding, diags *diag.Diagnostics) {
	setPrivate(ctx, private, lbPrimariesKey, lbPrimaries(existing), diags)
	setPrivate(ctx, private, lbAppliedKey, lbDigest(desired), diags)
}

func lbDigest(bindings []nicbindings.Binding) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", bindings)))
}

func lbPrimaries(existing nicbindings.Existing) map[string]string {
	primaries := map[string]string{}
	for key, nic := range existing.NICs {
		primaries[key] = nic.Primary()
	}
	return primaries
}

func lbWarnUnconfirmed(diags *diag.Diagnostics, existing nicbindings.Existing) {
	for _, key := range slices.Sorted(maps.Keys(existing.NICs)) {
		if nic := existing.NICs[key]; nic.Unconfirmed {
			diags.AddWarning(fmt.Sprintf("The last write to NIC %s has failed or is still running", nic.Name()),
				"Until a write to it succeeds, its bindings are shown as they were last confirmed. "+
					"Azure refuses changes to a load balancer while one of its NICs has failed.")
		}
	}
}

func lbAddApplyError(diags *diag.Diagnostics, id cloudid.Azure, err error) {
	refused, ok := errors.AsType[*lbcloud.BindingsRefusedError](err)
	if !ok {
		addError(diags, "Could not change the bindings of "+id.Label(), err)
		return
	}
	for _, p := range refused.Problems {
		lbRefuse(diags, p)
	}
}
