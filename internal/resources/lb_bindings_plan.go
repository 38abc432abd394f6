package resources

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/azure"
	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	lbcloud "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/cloud"
	nicbindings "github.com/inorder/terraform-provider-inorder/internal/resources/lbbindings/plan"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

const lbMayExistLater = " If this apply creates it first, all is well; if not, the apply stops before its first write."

// ValidateConfig checks the form of each value. What the values mean together is left to
// ModifyPlan, which can then report it along with all that Azure shows.
func (r *lbBindings) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config lbBindingsModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.bindings(&resp.Diagnostics)
	}
}

// ModifyPlan checks a change against Azure.
func (r *lbBindings) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags, creating := &resp.Diagnostics, req.State.Raw.IsNull()
	var plan, state lbBindingsModel
	diags.Append(req.Plan.Get(ctx, &plan)...)
	if !creating {
		diags.Append(req.State.Get(ctx, &state)...)
	}
	if diags.HasError() {
		return
	}
	id := plan.loadBalancer(diags)
	change := nicbindings.Change{Owned: lbOwnedBindings(ctx, state, req.Private, diags), Desired: plan.bindings(diags)}
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Read, readTimeout, diags)
	defer cancel()
	if diags.HasError() {
		return
	}
	if creating {
		setPrivate(ctx, resp.Private, lbSuccessorKey, lbSuccessor{id.Key(), change.Desired}, diags)
		if checked, _ := getPrivate[bool](ctx, req.Private, lbCheckedKey, diags); checked || r.replacements(id).awaits(change.Desired) {
			return
		}
	} else {
		setPrivate(ctx, resp.Private, lbCheckedKey, true, diags)
		if req.Plan.Raw.Equal(req.State.Raw) {
			if r.mayHaveDrifted(ctx, id, change.Owned, diags) {
				diags.Append(resp.Plan.SetAttribute(ctx, path.Root(lbProvisioningState), types.StringUnknown())...)
			}
			return
		}
		if !lbBindingsParent.same(state.LoadBalancerID, plan.LoadBalancerID) {
			diags.Append(resp.Plan.SetAttribute(ctx, path.Root("id"), types.StringUnknown())...)
		}
	}
	r.review(ctx, req, id, change, diags)
}

// mayHaveDrifted looks at Azure although state shows no change. Terraform plans again during apply,
// and skips an update whose unknown ids turn out to be the old ones. But a NIC, pool or rule that
// has just been replaced has its old id and none of its links.
func (r *lbBindings) mayHaveDrifted(ctx context.Context, id cloudid.Azure, owned []nicbindings.Binding, diags *diag.Diagnostics) bool {
	nics, err := lbcloud.ReadNICs(ctx, r.clouds.Azure, owned)
	if err != nil {
		diags.AddWarning("Could not check the bindings of "+id.Label(), sentence(err.Error()))
		return !errors.Is(err, transport.ErrSettingsUnknown)
	}
	return nicbindings.Drifted(nicbindings.Existing{NICs: nics}, owned)
}

// review reports what a change would meet in Azure as it is now.
func (r *lbBindings) review(ctx context.Context, req resource.ModifyPlanRequest, id cloudid.Azure, change nicbindings.Change, diags *diag.Diagnostics) {
	existing, err := r.readForPlan(ctx, id, change, diags)
	if err != nil {
		addReadError(diags, strings.TrimSpace("Could not check the bindings of load balancer "+id.Label()), err)
		// What is wrong with the configuration itself can still be said.
		existing = nicbindings.Existing{LoadBalancer: nicbindings.LoadBalancer{ID: id.String()}}
		for _, p := range nicbindings.Check(existing, change) {
			if !p.Missing {
				lbRefuse(diags, p)
			}
		}
		return
	}
	var problems []nicbindings.Problem
	if req.Config.Raw.IsFullyKnown() && existing.LoadBalancer.Targets != nil {
		_, problems = nicbindings.Plan(existing, change)
	} else {
		problems = nicbindings.Check(existing, change)
	}
	applied, _ := getPrivate[string](ctx, req.Private, lbAppliedKey, diags)
	for _, p := range problems {
		switch {
		case p.Missing:
			diags.AddAttributeWarning(lbProblemPath(p), p.Title, p.Detail+lbMayExistLater)
		case applied == lbDigest(change.Desired):
			// Only Azure has changed. A destroy makes this plan first, so an error would block it.
			diags.AddAttributeWarning(lbProblemPath(p), p.Title, p.Detail+" Until then, an apply stops before its first write.")
		default:
			lbRefuse(diags, p)
		}
	}
	if adopted := nicbindings.Adopted(existing, change); len(adopted) > 0 {
		diags.AddAttributeWarning(path.Root("bindings"), "Adopting bindings of "+id.Label(), fmt.Sprintf(
			"These exist already, and this resource will own them from now on:\n\n  %s\n\n"+
				"If an azurerm association manages one, drop it from state with a removed block: destroying it would unbind the NIC.",
			strings.Join(adopted, "\n  ")))
	}
}

// readForPlan reads what it can: the load balancer may be unknown, or not exist yet.
func (r *lbBindings) readForPlan(ctx context.Context, id cloudid.Azure, change nicbindings.Change, diags *diag.Diagnostics) (nicbindings.Existing, error) {
	existing := nicbindings.Existing{LoadBalancer: nicbindings.LoadBalancer{ID: id.String()}}
	if id != (cloudid.Azure{}) {
		switch lb, err := lbcloud.ReadLBTargets(ctx, r.clouds.Azure, id); {
		case err == nil:
			existing.LoadBalancer = lb
		case azure.IsNotFound(err):
			diags.AddAttributeWarning(path.Root(lbBindingsParent.name), fmt.Sprintf("Load balancer %s does not exist", id.Label()),
				fmt.Sprintf("Azure has no %s.", id)+lbMayExistLater)
		default:
			return existing, err
		}
	}
	var err error
	if existing.NICs, err = lbcloud.ReadNICs(ctx, r.clouds.Azure, change.Owned, change.Desired); err != nil {
		return existing, err
	}
	existing.Kinds, err = lbcloud.ReadLBKinds(ctx, r.clouds.Azure, existing, change)
	return existing, err
}

func lbRefuse(diags *diag.Diagnostics, p nicbindings.Problem) {
	diags.AddAttributeError(lbProblemPath(p), p.Title, p.Detail+" Then plan again.")
}
