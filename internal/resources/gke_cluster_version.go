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

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkecloud "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

type gkeClusterVersion struct{ configured }

var (
	_ resource.ResourceWithValidateConfig = (*gkeClusterVersion)(nil)
	_ resource.ResourceWithModifyPlan     = (*gkeClusterVersion)(nil)
	_ resource.ResourceWithImportState    = (*gkeClusterVersion)(nil)
	_ resource.ResourceWithIdentity       = (*gkeClusterVersion)(nil)
)

// NewGKEClusterVersion returns the inorder_gke_cluster_version resource.
func NewGKEClusterVersion() resource.Resource { return &gkeClusterVersion{} }

func (r *gkeClusterVersion) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gke_cluster_version"
	resp.ResourceBehavior.MutableIdentity = true // A change of cluster_id is an update.
}

// Create returns no state when it fails. The next apply then goes by GKE's operations alone.
func (r *gkeClusterVersion) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan gkeModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...); resp.Diagnostics.HasError() {
		return
	}
	bounded, cancel := withTimeout(ctx, plan.Timeouts.Create, gkeUpgradeTimeout, &resp.Diagnostics)
	defer cancel()
	plan.setRecord(r.upgrade(bounded, plan, gkeversion.Record{}, &resp.Diagnostics))
	if resp.Diagnostics.HasError() {
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	gkeClusterID.setIdentity(ctx, resp.Identity, plan.ClusterID.ValueString(), &resp.Diagnostics)
}

func (r *gkeClusterVersion) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state gkeModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	id := state.cluster(&resp.Diagnostics)
	gkeClusterID.setIdentity(ctx, resp.Identity, state.ClusterID.ValueString(), &resp.Diagnostics)
	bounded, cancel := withTimeout(ctx, state.Timeouts.Read, readTimeout, &resp.Diagnostics)
	defer cancel()
	if resp.Diagnostics.HasError() {
		return
	}

	existing, err := gkecloud.ReadCluster(bounded, r.clouds.Google, id, state.recordOf(state.ClusterID))
	if google.IsNotFound(err) {
		resp.State.RemoveResource(ctx)
		return
	} else if err != nil {
		addReadError(&resp.Diagnostics, "Could not read "+id.Label(), err)
		return
	}
	record := existing.Record()
	state.setRecord(record)
	if state.Version.IsNull() {
		// An import takes the highest minor that is already met, so it upgrades nothing.
		state.Version = types.StringValue(record.Lowest().Minor())
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

// Update keeps the prior arguments when it fails, beside the versions that it last observed.
func (r *gkeClusterVersion) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var plan, state gkeModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	bounded, cancel := withTimeout(ctx, plan.Timeouts.Update, gkeUpgradeTimeout, &resp.Diagnostics)
	defer cancel()
	record := r.upgrade(bounded, plan, state.recordOf(plan.ClusterID), &resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		state = plan
	}
	if gkeClusterID.same(state.ClusterID, plan.ClusterID) {
		state.setRecord(record)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
	gkeClusterID.setIdentity(ctx, resp.Identity, state.ClusterID.ValueString(), &resp.Diagnostics)
}

// Delete does nothing: an upgrade cannot be taken back.
func (r *gkeClusterVersion) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}

func (r *gkeClusterVersion) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id := gkeModel{ClusterID: types.StringValue(gkeClusterID.importID(ctx, req, &resp.Diagnostics))}.cluster(&resp.Diagnostics)
	if !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(gkeClusterID.name), id.String())...)
	}
}

// upgrade returns the last thing known about the cluster, whatever the outcome.
func (r *gkeClusterVersion) upgrade(ctx context.Context, plan gkeModel, earlier gkeversion.Record, diags *diag.Diagnostics) gkeversion.Record {
	id, desired, soak := plan.cluster(diags), plan.desired(diags), plan.soak(diags)
	if diags.HasError() {
		return earlier
	}
	result, err := gkecloud.UpgradeCluster(ctx, r.clouds.Google, id, desired, soak, earlier)
	for _, finding := range result.Refusals {
		diags.AddAttributeError(path.Root(finding.Attribute), gkeTitle(finding, id), finding.Detail+"\n\nThe apply stopped here: plan again.")
	}
	refusedOutright := errors.Is(err, gkecloud.ErrUpgradeStopped) && len(result.Done)+len(result.Failed) == 0
	if err != nil && !refusedOutright {
		addError(diags, "Could not upgrade "+id.Label(), fmt.Errorf("%w.%s", err, gkeAccount(result)))
	}
	return result.Record
}

// gkeAccount lists the steps by how they stand.
func gkeAccount(result gkecloud.UpgradeResult) string {
	var text strings.Builder
	for _, part := range []struct {
		heading string
		steps   []string
	}{{"Failed", result.Failed}, {"Still running", result.Running}, {"Done", result.Done}, {"Not started", result.NotStarted}} {
		if len(part.steps) > 0 {
			fmt.Fprintf(&text, "\n\n%s:\n  - %s", part.heading, strings.Join(part.steps, "\n  - "))
		}
	}
	if len(result.Failed) > 0 {
		text.WriteString("\n\nRemove the cause and apply again: GKE then recreates only the nodes that are still behind.")
	}
	return text.String()
}

func gkeTitle(finding gkeversion.Finding, id cloudid.Google) string {
	return finding.Summary + " in " + id.Label()
}
