package vmrollout

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmrollout/plan"
)

// importNote counts down the reads after an import: its own, and that of the next run. So only the
// plan of the run that imports sees a count above zero.
const importNote kit.Note[int] = "importing"

// Import takes the machines behind a rule: those that have marks or, if none has, all.
func (rollout) Import(ctx context.Context, call *kit.Call, request kit.Import) (kit.Value, error) {
	rule, _ := cloudid.ParseAzure(request.ID, health.RuleType) // The kit has checked it.
	members, err := cloud.MachinesBehind(ctx, call.Azure, rule)
	if err == nil && request.ByIdentity {
		rule, err = call.Azure.LBSpelling(ctx, rule)
	}
	if err != nil {
		return kit.Value{}, err
	}
	existing, err := cloud.NewSurvey(call.Azure, members, nil).Look(ctx)
	if err != nil {
		return kit.Value{}, err
	}
	journal := existing.Journal()
	unmarked := func(m plan.Member) bool { return journal.Owner(existing.Machines[plan.Key(m.ID)]) == "" }
	if marked := slices.DeleteFunc(slices.Clone(members), unmarked); len(marked) > 0 {
		members = marked
	}
	var owner string
	ids, revisions, userData := kit.TextMap{}, kit.TextMap{}, kit.TextMap{}
	for _, member := range members {
		name, machine := member.Resource().Name(), existing.Machines[plan.Key(member.ID)]
		if ids[name] != "" {
			name = member.Resource().Label()
		}
		ids[name] = member.ID
		progress := journal.Progress(journal.Owner(machine), machine)
		// Only the rollout that began a rebuild can finish it.
		if owner == "" || progress.Unfinished {
			owner = journal.Owner(machine)
		}
		if held := cmp.Or(progress.Revision, machine.Disk.Revision()); held != "" {
			revisions[name] = held
		}
		if machine.UserData != "" {
			userData[name] = machine.UserData
		}
	}
	fields := kit.Fields{
		"health_rule_id": kit.Text(rule.String()), "virtual_machine_ids": ids, "member_revisions": revisions,
		"rollout_id": kit.Text(cmp.Or(owner, uuid.NewString())), "max_unavailable": kit.Int(defaultMaxUnavailable),
		"healthy_for": kit.Text(defaultHealthyFor), "settle_time": kit.Text(defaultSettleTime),
	}
	// Where members disagree, nothing tells which revision completed. It stays null, so that the first
	// apply wipes nothing.
	if held := slices.Compact(slices.Sorted(maps.Values(revisions))); len(held) == 1 {
		fields["revision"] = kit.Text(held[0])
	}
	if len(userData) > 0 {
		fields["user_data"] = userData
	}
	importNote.Set(call.Private, 2)
	return request.Blank.With(fields), nil
}
