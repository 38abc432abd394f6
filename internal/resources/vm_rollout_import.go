package resources

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	vmcloud "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/cloud"
	vmrollout "github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// rolloutImportKey counts down the reads after an import: its own, and that of the next run. So only
// the plan of the run that imports sees a count above zero.
const rolloutImportKey = "importing"

func rolloutImporting(ctx context.Context, private privateState, diags *diag.Diagnostics) bool {
	reads, _ := getPrivate[int](ctx, private, rolloutImportKey, diags)
	return reads > 0
}

func rolloutAgeImport(ctx context.Context, private privateState, diags *diag.Diagnostics) {
	if reads, _ := getPrivate[int](ctx, private, rolloutImportKey, diags); reads > 0 {
		setPrivate(ctx, private, rolloutImportKey, reads-1, diags)
	}
}

// ImportState takes the machines behind a rule: those that have marks or, if none has, all.
func (r *vmRollout) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	rule, err := cloudid.ParseAzure(rolloutRule.importID(ctx, req, &resp.Diagnostics), vmcloud.HealthRuleType)
	if err != nil {
		addError(&resp.Diagnostics, "Invalid import id", err)
		return
	}
	ids, existing, err := r.readBehind(ctx, rule)
	if err == nil && req.ID == "" {
		rule, err = r.clouds.Azure.LBSpelling(ctx, rule)
	}
	if err != nil {
		addError(&resp.Diagnostics, "Could not import the members behind "+rule.Label(), err)
		return
	}
	journal := existing.Journal()
	unmarked := func(id string) bool { return journal.Owner(existing.Machines[vmrollout.Key(id)]) == "" }
	if marked := slices.DeleteFunc(slices.Clone(ids), unmarked); len(marked) > 0 {
		ids = marked
	}
	var owner, revision string
	machines, revisions, userData := map[string]string{}, map[string]string{}, map[string]string{}
	for _, text := range ids {
		id, _ := cloudid.ParseAzure(text, vmcloud.VMType)
		name, machine := id.Name(), existing.Machines[vmrollout.Key(text)]
		if _, taken := machines[name]; taken {
			name = id.Label()
		}
		progress := journal.Progress(journal.Owner(machine), vmrollout.Baseline{}, machine)
		held := cmp.Or(progress.Revision, machine.Disk.Revision())
		// Only the rollout that began a rebuild can finish it.
		if owner == "" || progress.Unfinished {
			owner = journal.Owner(machine)
		}
		if machines[name] = text; held != "" {
			revisions[name], revision = held, held
		}
		if machine.UserData != "" {
			userData[name] = machine.UserData
		}
	}
	set := func(name string, value attr.Value) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(name), value)...)
	}
	set(rolloutRule.name, types.StringValue(rule.String()))
	set("virtual_machine_ids", rolloutMap(machines))
	set("member_revisions", rolloutMap(revisions))
	set("rollout_id", types.StringValue(cmp.Or(owner, uuid.NewString())))
	set("generation", types.Int64Value(existing.Generation(ids, revision)))
	set("max_unavailable", types.Int64Value(rolloutMaxUnavailable))
	set("healthy_for", types.StringValue(rolloutHealthyFor))
	set("settle_time", types.StringValue(rolloutSettleTime))
	if revision != "" {
		set("revision", types.StringValue(revision))
	}
	if len(userData) > 0 {
		set("user_data", rolloutMap(userData))
	}
	setPrivate(ctx, resp.Private, rolloutImportKey, 2, &resp.Diagnostics)
	rolloutRule.setIdentity(ctx, resp.Identity, rule.String(), &resp.Diagnostics)
}

// readBehind returns the sorted ids of the machines in a rule's pools, and those machines.
func (r *vmRollout) readBehind(ctx context.Context, id cloudid.Azure) (ids []string, existing vmrollout.Existing, err error) {
	rule, err := vmcloud.ReadHealthRule(ctx, r.clouds.Azure, id)
	if err == nil {
		ids, err = vmcloud.MachinesBehind(ctx, r.clouds.Azure, rule)
	}
	switch {
	case err != nil:
	case !rule.Exists:
		err = errors.New("the load balancing rule does not exist")
	case len(ids) == 0:
		err = errors.New("the rule's backend pool holds no virtual machine")
	default:
		slices.Sort(ids)
		existing, err = vmcloud.SurveyMachines(r.clouds.Azure, ids, nil).Look(ctx)
	}
	return ids, existing, err
}
