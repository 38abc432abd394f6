package resources

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	vmcloud "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/cloud"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// In a hand-over each machine is a parent, whose one entry is its marks. A successor names all of
// its machines under rolloutEntry, since it may have another health rule. One that does not know
// them all yet adds rolloutAnyMachine.
const (
	rolloutEntry      = "rollout"
	rolloutAnyMachine = "*"
)

type vmRollout struct{ configured }

var (
	_ resource.ResourceWithConfigure      = (*vmRollout)(nil)
	_ resource.ResourceWithValidateConfig = (*vmRollout)(nil)
	_ resource.ResourceWithModifyPlan     = (*vmRollout)(nil)
	_ resource.ResourceWithIdentity       = (*vmRollout)(nil)
	_ resource.ResourceWithImportState    = (*vmRollout)(nil)
)

// NewVMRollout returns inorder_azure_vm_rollout.
func NewVMRollout() resource.Resource { return &vmRollout{} }

func (*vmRollout) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_azure_vm_rollout"
	// Another health rule must not replace the resource: a create cannot carry a rollout on.
	resp.ResourceBehavior.MutableIdentity = true
}

func (*vmRollout) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config rolloutModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); !resp.Diagnostics.HasError() {
		config.validate(&resp.Diagnostics)
	}
}

func (r *vmRollout) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan rolloutModel
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Create, rolloutTimeout, &resp.Diagnostics)
	defer cancel()
	plan.Owner = types.StringValue(uuid.NewString())
	if result, snapshot := r.apply(ctx, rolloutModel{}, plan, nil, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		resp.Diagnostics.Append(resp.State.Set(ctx, result)...)
		setPrivate(ctx, resp.Private, rolloutSnapshotKey, snapshot, &resp.Diagnostics)
		rolloutRule.setIdentity(ctx, resp.Identity, plan.Rule.ValueString(), &resp.Diagnostics)
	}
}

func (r *vmRollout) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state rolloutModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, state.Timeouts.Read, readTimeout, &resp.Diagnostics)
	defer cancel()
	rolloutRule.setIdentity(ctx, resp.Identity, state.Rule.ValueString(), &resp.Diagnostics)
	rolloutAgeImport(ctx, resp.Private, &resp.Diagnostics)
	existing, err := r.survey(state, rolloutModel{}).Look(ctx)
	switch {
	case err != nil:
		addReadError(&resp.Diagnostics, "Could not read the members behind "+state.rule().Label(), err)
	case len(existing.Machines) == 0:
		resp.State.RemoveResource(ctx)
	default:
		state, snapshot := state.observed(existing, state.known(ctx, req.Private, &resp.Diagnostics))
		resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
		setPrivate(ctx, resp.Private, rolloutSnapshotKey, snapshot, &resp.Diagnostics)
	}
}

func (r *vmRollout) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var state, plan rolloutModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, plan.Timeouts.Update, rolloutTimeout, &resp.Diagnostics)
	defer cancel()
	known := state.known(ctx, req.Private, &resp.Diagnostics)
	result, snapshot := r.apply(ctx, state, plan, known, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		// The prior revision and members stay, so that a member which was new stays new.
		last, cancel := afterwards(ctx)
		defer cancel()
		result, snapshot = state, known
		if existing, err := r.survey(state, rolloutModel{}).Look(last); err == nil {
			result, snapshot = state.observed(existing, known)
		}
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, result)...)
	setPrivate(ctx, resp.Private, rolloutSnapshotKey, snapshot, &resp.Diagnostics)
	rolloutRule.setIdentity(ctx, resp.Identity, result.Rule.ValueString(), &resp.Diagnostics)
}

func (r *vmRollout) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state rolloutModel
	if resp.Diagnostics.Append(req.State.Get(ctx, &state)...); resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := withTimeout(ctx, state.Timeouts.Delete, rolloutTimeout, &resp.Diagnostics)
	defer cancel()
	kept := successorEntries(ctx, req.Private, rolloutEntry, &resp.Diagnostics)
	if slices.Contains(kept, rolloutAnyMachine) {
		return
	}
	leaving := slices.DeleteFunc(state.keys(), func(key string) bool { return slices.Contains(kept, key) })
	if err := r.release(ctx, r.survey(state, rolloutModel{}), state, leaving); err != nil {
		addError(&resp.Diagnostics, "Could not remove the rollout behind "+state.rule().Label(), err)
	}
}

// survey covers the members of state too: one that is leaving may be the witness of a rebuild.
func (r *vmRollout) survey(state, plan rolloutModel) *vmcloud.MachineSurvey {
	staying := plan.keys()
	leaving := slices.DeleteFunc(state.machineIDs(), func(id string) bool { return slices.Contains(staying, vmrollout.Key(id)) })
	return vmcloud.SurveyMachines(r.clouds.Azure, append(plan.machineIDs(), leaving...), state.diskIDs())
}

// apply serves Create, whose state is the zero model, and Update.
func (r *vmRollout) apply(ctx context.Context, state, plan rolloutModel, known rolloutSnapshot, diags *diag.Diagnostics) (rolloutModel, rolloutSnapshot) {
	if plan.validate(diags); diags.HasError() {
		return plan, nil
	}
	survey, desired := r.survey(state, plan), plan.desired(state.baseline(), known)
	existing, err := r.checkBeforeWriting(ctx, survey, plan, desired, diags)
	if err == nil && !diags.HasError() {
		existing, err = survey.Roll(ctx, desired, plan.rule(), plan.timing())
	}
	if err == nil && !diags.HasError() {
		err = r.release(ctx, survey, state, state.leaving(plan))
	}
	if err != nil {
		addError(diags, "The rollout behind "+plan.rule().Label()+" stopped", err)
		rolloutAdvise(err, plan, desired, existing, diags)
		return plan, nil
	}
	// Spellings come from state, and every member is now known to hold the revision.
	result, complete := plan, rolloutSnapshot{}
	result.OSDisks, result.OldOSDisks = state.OSDisks, state.OldOSDisks
	if plan.Generation.IsUnknown() {
		result.Generation = types.Int64Value(desired.Completed(existing).Generation)
	}
	for _, key := range plan.keys() {
		complete[key] = vmrollout.Known{Revision: desired.Revision}
	}
	result, snapshot := result.observed(existing, complete)
	if !plan.OSDisks.IsUnknown() {
		result.OSDisks, result.OldOSDisks = plan.OSDisks, plan.OldOSDisks
	}
	return result, snapshot
}

// checkBeforeWriting claims the members and runs the checks of the plan again.
func (r *vmRollout) checkBeforeWriting(
	ctx context.Context, survey *vmcloud.MachineSurvey, plan rolloutModel, desired vmrollout.Desired, diags *diag.Diagnostics,
) (existing vmrollout.Existing, err error) {
	for _, key := range plan.keys() {
		claims, err := r.clouds.handovers.lock(ctx, key)
		if err != nil {
			return existing, err
		}
		claims.claim(rolloutEntry)
		claims.unlock()
	}
	rule, err := vmcloud.ReadHealthRule(ctx, r.clouds.Azure, plan.rule())
	if err != nil {
		return existing, err
	}
	if existing, err = survey.Look(ctx); err != nil {
		return existing, err
	}
	problems := slices.Concat(vmrollout.CheckRule(rule), vmrollout.CheckMembers(desired, existing, rule))
	if desired.Known == nil {
		_, differing := vmrollout.CheckCreate(desired, existing)
		problems = append(problems, differing...)
	}
	for _, problem := range problems {
		at, title := rolloutPlace(plan, problem)
		diags.AddAttributeError(at, title, problem.Text)
	}
	return existing, nil
}

// release removes the marks of machines that no other rollout of this apply has claimed. leaving is
// sorted, so two releases cannot wait for each other.
func (r *vmRollout) release(ctx context.Context, survey *vmcloud.MachineSurvey, state rolloutModel, leaving []string) error {
	var unclaimed []string
	for _, key := range leaving {
		claims, err := r.clouds.handovers.lock(ctx, key)
		if err != nil {
			return err
		}
		defer claims.unlock()
		if !claims.has(rolloutEntry) {
			unclaimed = append(unclaimed, key)
		}
	}
	if len(unclaimed) == 0 {
		return nil
	}
	return survey.Release(ctx, state.Owner.ValueString(), state.label(), unclaimed, state.rule(), state.timing().Settle)
}

// rolloutAdvise says how to get on from a stop that another apply alone will not cure.
func rolloutAdvise(err error, plan rolloutModel, desired vmrollout.Desired, existing vmrollout.Existing, diags *diag.Diagnostics) {
	if errors.Is(err, vmrollout.ErrTooManyDown) {
		diags.AddWarning("No further member behind "+plan.rule().Label()+" was rebuilt", "Repair the members that are down, or raise max_unavailable, and apply again.")
	}
	journal := existing.Journal()
	for _, member := range desired.Members {
		progress := journal.Progress(desired.Owner, desired.Last, existing.Machines[vmrollout.Key(member.ID)])
		if progress.Phase == vmrollout.Unproven {
			diags.AddWarning(rolloutLabel(member.ID)+" was rebuilt and has not passed",
				"The next apply waits for it again, and does not wipe it. To rebuild it, set another revision, or the previous one to roll it back.")
		}
	}
}

func rolloutLabel(machineID string) string {
	id, _ := cloudid.ParseAzure(machineID, vmcloud.VMType)
	return id.Label()
}
