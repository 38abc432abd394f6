package resources

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	networkcloud "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/cloud"
	teardown "github.com/inorder/terraform-provider-inorder/internal/resources/networkcleanup/plan"
	"github.com/inorder/terraform-provider-inorder/internal/transport"
)

const (
	networkCleanupTimeout = 20 * time.Minute
	// networkSuccessorKey holds, in private state, the network of the clean-up that a plan creates.
	// Terraform passes it to the Delete of the one that is replaced.
	networkSuccessorKey = "successor_network"
)

type networkCleanup struct{ configured }

var (
	_ resource.ResourceWithConfigure      = (*networkCleanup)(nil)
	_ resource.ResourceWithValidateConfig = (*networkCleanup)(nil)
	_ resource.ResourceWithModifyPlan     = (*networkCleanup)(nil)
	_ resource.ResourceWithIdentity       = (*networkCleanup)(nil)
	_ resource.ResourceWithImportState    = (*networkCleanup)(nil)
)

// NewNetworkCleanup returns inorder_gcp_network_cleanup.
func NewNetworkCleanup() resource.Resource { return &networkCleanup{} }

func (*networkCleanup) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config networkCleanupModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.rules(&resp.Diagnostics)
	}
}

func (r *networkCleanup) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	var existing, desired *networkCleanupModel
	diags.Append(req.State.Get(ctx, &existing)...)
	if diags.Append(req.Plan.Get(ctx, &desired)...); diags.HasError() {
		return
	}
	// A failed Delete leaves the key in state, where it would call off a later destroy's sweep.
	diags.Append(resp.Private.SetKey(ctx, networkSuccessorKey, nil)...)
	stays := existing != nil && desired != nil && networkCleanupParent.same(existing.NetworkID, desired.NetworkID)
	if existing != nil && !stays {
		r.previewSweep(ctx, *existing, desired, diags)
	}
	if desired == nil {
		return
	}
	if desired.NetworkID.IsUnknown() {
		diags.Append(resp.Plan.SetAttribute(ctx, path.Root("network"), types.StringUnknown())...)
		return
	}
	network := desired.network(diags)
	diags.Append(resp.Plan.SetAttribute(ctx, path.Root("network"), network.String())...)
	if existing == nil {
		setPrivate(ctx, resp.Private, networkSuccessorKey, network, diags)
	}
	// A replacement is planned a second time, without its prior state.
	if !diags.HasError() && (existing == nil || stays && !desired.sameGlobs(*existing)) {
		r.checkNetwork(ctx, *desired, network, diags)
	}
}

// checkNetwork says early what would otherwise show only in the middle of a cut-over.
func (r *networkCleanup) checkNetwork(ctx context.Context, desired networkCleanupModel, network teardown.Network, diags *diag.Diagnostics) {
	ctx, cancel := withTimeout(ctx, desired.Timeouts.Read, readTimeout, diags)
	defer cancel()
	host := false
	err := networkcloud.FindNetwork(ctx, r.clouds.Google, network)
	if err == nil && len(desired.rules(diags).Kinds()) > 0 {
		host, err = networkcloud.IsSharedVPCHost(ctx, r.clouds.Google, network.Project)
	}
	switch {
	case errors.Is(err, networkcloud.ErrNetworkGone):
		diags.AddAttributeWarning(path.Root("network_id"), "Network "+network.Label()+" does not exist yet",
			"The apply fails here unless it creates the network first.")
	case err != nil:
		addReadError(diags, "Could not read network "+network.Label(), err)
	case host:
		diags.AddAttributeWarning(path.Root("network_id"), "Network "+network.Label()+" is in a Shared VPC host",
			"The clean-up cannot see the VMs of other projects, so it will delete nothing while "+network.Project+" is a host.")
	}
}

// previewSweep lists what destroying existing would delete. successor is nil unless it is being replaced.
func (r *networkCleanup) previewSweep(ctx context.Context, existing networkCleanupModel, successor *networkCleanupModel, diags *diag.Diagnostics) {
	ctx, cancel := withTimeout(ctx, existing.Timeouts.Read, readTimeout, diags)
	defer cancel()
	network, rules := existing.network(diags), existing.rules(diags)
	var next teardown.Network
	var notes []string
	switch {
	case successor == nil:
	case successor.NetworkID.IsUnknown():
		notes = append(notes, networkCleanupUnknownID)
	default:
		next = successor.network(diags)
	}
	if successor != nil && !successor.sameGlobs(existing) {
		notes = append(notes, networkCleanupOldGlobs)
	}
	if diags.HasError() {
		return
	}
	title := "Could not list the leftovers of network " + network.Label()
	report, err := networkcloud.SurveyNetwork(ctx, r.clouds.Google, network, next, rules)
	switch {
	case errors.Is(err, networkcloud.ErrNetworkGone), errors.Is(err, networkcloud.ErrNetworkStays):
	case errors.Is(err, transport.ErrSettingsUnknown) && len(rules.Kinds()) > 0:
		diags.AddError(title, networkParagraphs(sentence(err.Error())+" "+networkCleanupUnlisted, networkCleanupForget))
	case err != nil:
		addReadError(diags, title, err)
	default:
		addNetworkPreview(diags, network, report, notes)
	}
}

func (r *networkCleanup) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var desired networkCleanupModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &desired)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, desired.Timeouts.Create, networkCleanupTimeout, &resp.Diagnostics)
	defer cancel()
	r.keep(ctx, desired, &resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *networkCleanup) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var desired networkCleanupModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &desired)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, desired.Timeouts.Update, networkCleanupTimeout, &resp.Diagnostics)
	defer cancel()
	r.keep(ctx, desired, &resp.State, resp.Identity, &resp.Diagnostics)
}

// keep records the globs, and tells the clean-ups that this apply destroys that the network is staying.
func (r *networkCleanup) keep(ctx context.Context, desired networkCleanupModel, state *tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	network := desired.network(diags)
	if diags.HasError() {
		return
	}
	restored, err := networkcloud.KeepNetwork(ctx, r.clouds.Google, network)
	addNetworkRestored(diags, network, restored)
	if err != nil {
		// Not addError, whose advice to run again would not bring back what could not be put back.
		diags.AddError("Could not take over network "+network.Label(), sentence(err.Error()))
		return
	}
	desired.Network = types.StringValue(network.String())
	networkCleanupParent.setIdentity(ctx, identity, network.String(), diags)
	diags.Append(state.Set(ctx, desired)...)
}

func (r *networkCleanup) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	var existing networkCleanupModel
	if diags.Append(req.State.Get(ctx, &existing)...); diags.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, existing.Timeouts.Read, readTimeout, diags)
	defer cancel()
	network := existing.network(diags)
	if networkCleanupParent.setIdentity(ctx, resp.Identity, network.String(), diags); diags.HasError() {
		return
	}
	switch err := networkcloud.FindNetwork(ctx, r.clouds.Google, network); {
	case errors.Is(err, networkcloud.ErrNetworkGone):
		resp.State.RemoveResource(ctx)
	case err != nil:
		addReadError(diags, "Could not read network "+network.Label(), err)
	}
}

func (r *networkCleanup) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	var existing networkCleanupModel
	if diags.Append(req.State.Get(ctx, &existing)...); diags.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, existing.Timeouts.Delete, networkCleanupTimeout, diags)
	defer cancel()
	network, rules := existing.network(diags), existing.rules(diags)
	successor, _ := getPrivate[teardown.Network](ctx, req.Private, networkSuccessorKey, diags)
	if diags.HasError() {
		return
	}
	report, err := networkcloud.SweepNetwork(ctx, r.clouds.Google, network, successor, rules)
	switch {
	case errors.Is(err, networkcloud.ErrNetworkGone):
	case errors.Is(err, networkcloud.ErrNetworkStays):
		diags.AddWarning("The clean-up of network "+network.Label()+" was skipped", sentence(err.Error()))
	case err != nil:
		addError(diags, "Could not clean up network "+network.Label(), err)
	default:
		addNetworkOutcome(diags, network, report)
	}
}

func (*networkCleanup) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	network, err := teardown.ParseNetwork(networkCleanupParent.importID(ctx, req, &resp.Diagnostics))
	if err != nil {
		addError(&resp.Diagnostics, "Invalid import id", err)
		return
	}
	for _, name := range []string{"network_id", "network"} {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(name), network.String())...)
	}
	networkCleanupParent.setIdentity(ctx, resp.Identity, network.String(), &resp.Diagnostics)
}
