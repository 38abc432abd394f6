package vmgroup

import (
	"context"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmgroup/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/vmgroup/plan"
)

// afterRemoval describes the group without the entries. The members that stay only count for health.
func afterRemoval(removal kit.Removal[model]) plan.Desired {
	state := removal.Existing.desired
	d := plan.Desired{Group: state.Group, MaxUnavailable: state.MaxUnavailable}
	for _, m := range state.Members {
		leaves := slices.ContainsFunc(removal.Entries, func(e kit.Entry) bool { return e.ID == plan.Key(m.Name) })
		if leaves && (removal.Successor == nil || !removal.Successor.has(m)) {
			d.Leaving = append(d.Leaving, m)
		} else {
			d.Staying = append(d.Staying, m)
		}
	}
	return d
}

func (group) ReviewRemoval(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	d, shown := afterRemoval(removal), removal.Existing.shown
	existing, err := cloud.NewSurvey(call.Azure, d, shown.Existing).Look(ctx)
	if err != nil {
		return err
	}
	call.Report(plan.Check(d, existing, shown)...)
	if lines := plan.DescribeRemoval(d, existing); len(lines) > 0 {
		call.Report(finding.Finding{
			Kind:   finding.Notice,
			Title:  "Virtual machines are deleted in " + removal.Label + ": " + finding.Names(d.LeavingNames()),
			Detail: finding.Paragraphs(finding.Lines(lines), "NICs and data disks stay."),
		})
	}
	return nil
}

func (group) Remove(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	d, state := afterRemoval(removal), removal.Existing
	survey := cloud.NewSurvey(call.Azure, d, state.shown.Existing)
	existing, err := survey.Look(ctx)
	if err != nil {
		return err
	}
	if removal.Successor != nil {
		found := checkReplacement(*state, *removal.Successor, d, existing)
		if err := found.Err(); err != nil {
			return err
		}
		call.Report(found...)
	}
	// A removal's plan shows the state, which names members and not machines. So it stands for this look.
	shown := plan.Shown{Existing: existing, NoneHealthy: state.shown.NoneHealthy}
	if err := plan.Check(d, existing, state.shown).Err(); err != nil {
		return err
	}
	return survey.Apply(ctx, shown, state.gate)
}

// checkReplacement covers -replace and taint, where Terraform deletes before it creates. A member is
// deleted then only if the next configuration surely drops it, and no new one was to join first.
func checkReplacement(state, next model, d plan.Desired, existing plan.Existing) (found finding.List) {
	refuse := func(why string) finding.List {
		found.Addf(finding.Conflict, nil, "Cannot replace the group in "+d.Group.Label(),
			"%s Nothing has been deleted. Make the change as an update: apply without -replace or "+
				"replace_triggered_by or, if the resource is tainted, first run terraform untaint on it.", why)
		return found
	}
	finished := slices.ContainsFunc(d.Leaving, func(m plan.Member) bool {
		machine, exists := existing.Machines[plan.Key(m.Name)]
		return exists && !machine.IsNew()
	})
	nextGroup := next.desired.Group.Key()
	switch {
	case existing.Lacks(state.desired.Members):
	case next.values.Get("members").IsUnknown():
		return refuse("Its next members are not known yet, so any of the present ones may be staying.")
	case nextGroup != "" && nextGroup != d.Group.Key():
		return refuse("It names another resource group, which would delete every member.")
	case finished && slices.ContainsFunc(next.desired.Members, func(m plan.Member) bool { return !state.has(m) }):
		return refuse("It would delete " + finding.Names(d.LeavingNames()) + " before the new members have joined.")
	case nextGroup == "" && len(d.Staying) > 0:
		found.Addf(finding.Notice, nil, "Members stay in "+d.Group.Label(),
			"The resource group of the replacement was not known yet. If it is another one, delete these machines yourself.")
	}
	return found
}
