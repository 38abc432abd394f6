package resources

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkecloud "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

func (r *gkeClusterVersion) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config gkeModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	config.desired(&resp.Diagnostics)
	config.soak(&resp.Diagnostics)
}

// ModifyPlan decides on an upgrade from state alone. The cloud is read only to describe or refuse it.
func (r *gkeClusterVersion) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var plan, state gkeModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	}
	desired := plan.desired(&resp.Diagnostics)
	if resp.Diagnostics.HasError() || plan.ClusterID.IsUnknown() {
		return
	}
	// Drift alone is no edit. A refusal of it would block destroy, which plans this way too.
	preview := gkePreview{
		id: plan.cluster(&resp.Diagnostics), desired: desired, earlier: state.recordOf(plan.ClusterID), diags: &resp.Diagnostics,
		edited: !req.Plan.Raw.Equal(req.State.Raw), complete: req.Config.Raw.IsFullyKnown(),
	}
	if !preview.edited && preview.earlier.Meets(desired) {
		preview.report(desired.UnknownPools(preview.earlier))
		return
	}

	plan.setRecordUnknown()
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
	timeout := plan.Timeouts.Update
	if req.State.Raw.IsNull() {
		timeout = plan.Timeouts.Create
	}
	if limit, _ := timeout(ctx, gkeUpgradeTimeout); preview.complete {
		preview.checkSoak(plan.soak(&resp.Diagnostics), limit)
	}
	bounded, cancel := withTimeout(ctx, plan.Timeouts.Read, readTimeout, &resp.Diagnostics)
	defer cancel()
	preview.describe(bounded, r.clouds.Google)
}

// gkePreview tells the user what an apply would do.
type gkePreview struct {
	id      cloudid.Google
	desired gkeversion.Desired
	earlier gkeversion.Record
	// complete is set when every argument is known.
	edited, complete bool
	diags            *diag.Diagnostics
}

func (p gkePreview) checkSoak(soak, timeout time.Duration) {
	if soak > 0 && soak >= timeout {
		addFinding(p.diags, p.edited, path.Root("soak"), "The soak outlasts the timeout in "+p.id.Label(),
			fmt.Sprintf("soak is %s, but the whole upgrade is allowed %s. Shorten soak, or allow more time in the timeouts block.", shortDuration(soak), shortDuration(timeout)))
	}
}

func (p gkePreview) describe(ctx context.Context, client *google.Client) {
	title := "Upgrade steps for " + p.id.Label()
	if p.desired.Version.IsZero() {
		p.diags.AddWarning(title, "The version is not known until apply. The steps are worked out and checked then, before the first write.")
		return
	}
	existing, err := gkecloud.ReadCluster(ctx, client, p.id, p.earlier)
	if google.IsNotFound(err) {
		p.diags.AddAttributeWarning(path.Root(gkeClusterID.name), "No cluster "+p.id.Label(),
			"The cluster does not exist. Correct cluster_id or, if this apply creates the cluster, refer to its id so that it is created first.")
		return
	}
	var offer gkeversion.Offer
	if err == nil && !existing.Record().Meets(p.desired) {
		offer, err = gkecloud.ReadOffer(ctx, client, p.id, existing)
	}
	if err != nil {
		addReadError(p.diags, "Could not read "+p.id.Label(), err)
		return
	}

	route, found := gkeversion.Plan(existing.Cluster, offer, p.desired)
	p.report(found)
	if len(route) == 0 {
		return
	}
	p.diags.AddWarning(title, p.steps(route, existing.Cluster))
	if active := existing.Exclusions(time.Now()); len(active) > 0 {
		p.diags.AddWarning("A maintenance exclusion is active in "+p.id.Label(),
			"In force now: "+strings.Join(active, "; ")+". GKE does not apply exclusions to manual upgrades, so this one will go ahead.")
	}
}

func (p gkePreview) steps(route gkeversion.Route, existing gkeversion.Cluster) string {
	var text strings.Builder
	fmt.Fprintf(&text, "The control plane is at %s. In order, with at most %d pools at once:\n", existing.ControlPlane, p.desired.Policy.MaxParallel)
	for i, line := range route.Describe(existing, p.desired.Policy) {
		fmt.Fprintf(&text, "\n  %d. %s", i+1, line)
	}
	text.WriteString("\n\nUpgrading a pool recreates its nodes. A new minor on the control plane cannot be undone.")
	if !p.complete {
		text.WriteString(" Some arguments are not known until apply, and may change these steps.")
	}
	return text.String()
}

func (p gkePreview) report(found gkeversion.Findings) {
	for _, finding := range found {
		refusal := finding.Severity == gkeversion.Refusal
		if refusal && !p.edited {
			finding.Detail += "\n\nThe apply will stop here, before its first write, unless this is mended by then."
		}
		addFinding(p.diags, p.edited && refusal, path.Root(finding.Attribute), gkeTitle(finding, p.id), finding.Detail)
	}
}
