// Package nsgruleset is inorder_azure_nsg_rule_set.
package nsgruleset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// succeeded is the provisioning state of an NSG whose rules are in effect.
const succeeded = "Succeeded"

type ruleSet struct{}

// New returns the resource.
func New() resource.Resource { return kit.New(spec(), ruleSet{}) }

func (ruleSet) Read(ctx context.Context, call *kit.Call, existing model) (kit.Value, error) {
	seen := existing.snapshot()
	nsg, err := cloud.Observe(ctx, call.Azure, existing.nsg, func(nsg *cloud.NSG) bool {
		return existing.Get("provisioning_state").Text() != succeeded || seen.Drifted(nsg.Rules)
	})
	if err != nil {
		return kit.Value{}, err
	}
	call.Recreated(nsg.Serial)
	state := refreshed(existing.Value, nsg)
	call.Report(renumbered(existing, state)...)
	return state, nil
}

// renumbered shows the drift that no diff can: a rule without a priority in the configuration
// keeps any number that fits the order.
func renumbered(before model, after kit.Value) (found finding.List) {
	var names, moves []string
	was, is := prioritiesOf(before.Value), prioritiesOf(after)
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if was[name] != is[name] && after.Get("rules").Get(name).Get("priority").IsNull() {
			names = append(names, name)
			moves = append(moves, fmt.Sprintf("%s from %d to %d", name, was[name], is[name]))
		}
	}
	if len(names) > 0 {
		found.Addf(finding.Notice, nil, title("Rules renumbered in", before.nsg.Label(), names),
			"Moved since the last complete apply: %s. A rule keeps its new number while that fits order and "+
				"priority_range, even if it has passed a rule outside order. To put it back, give it a priority.",
			finding.Names(moves))
	}
	return found
}

func (ruleSet) Plan(_ *kit.Call, change kit.Change[model]) kit.Value {
	fields := kit.Fields{"priorities": kit.Unknown, "other_rules": kit.Unknown}
	if change.Existing == nil {
		return change.Planned
	}
	if intent := newIntent(change); intent.Set.Allocatable() {
		// Without room the numbers stay unknown, and Review says why.
		if priorities, others, noRoom := intent.Seen.Forecast(intent.Set, intent.Keeps); len(noRoom) == 0 {
			fields = outcome(priorities, others)
		}
	}
	fields["provisioning_state"] = kit.Text(succeeded)
	return change.Planned.With(fields)
}

func newIntent(change kit.Change[model]) plan.Intent {
	intent := plan.Intent{
		NSG: change.Label, Set: change.Desired.set, Priorities: prioritiesOf(change.Planned),
		Keeps:  func(name string) bool { return change.Keeps(entry(change.Parent, name)) },
		Adopts: func(name string) bool { return change.Adopts(entry(change.Parent, name)) },
	}
	switch {
	case change.Existing != nil:
		intent.Seen = change.Existing.snapshot()
	case change.Prior != nil && change.Prior.nsg.Key() == change.Parent:
		intent.Seen = &plan.Snapshot{} // The NSG was re-created, and the plan has seen none of its rules.
	}
	return intent
}

func (ruleSet) Apply(ctx context.Context, call *kit.Call, change kit.Change[model]) (kit.Value, error) {
	var merged plan.Plan
	sent, err := cloud.Update(ctx, call.Azure, change.Desired.nsg, func(nsg *cloud.NSG) (plan.Plan, error) {
		change = change.On(call, nsg.Serial)
		var found finding.List
		merged, found = plan.Merge(nsg.Rules, newIntent(change))
		if len(found) == 0 {
			found = change.Desired.traffic.failures(change.Label, merged.Rules(), finding.Conflict)
		}
		return merged, found.Err()
	})
	if err != nil {
		return afterFailure(change, sent), err
	}
	fields := kit.Fields{}
	if change.Planned.Get("priorities").IsUnknown() {
		fields = written(merged.Ours, merged.Others)
	}
	if change.Planned.Get("id").IsUnknown() {
		fields["id"] = change.Planned.Get(parentAttribute)
	}
	fields["provisioning_state"] = kit.Text(succeeded)
	return change.Planned.With(fields), nil
}

// afterFailure adds to the state the new rules among those that were sent. The next refresh finds
// every other effect of the write, but would take these for another owner's, and they would stay
// open for good if the edit were taken back.
func afterFailure(change kit.Change[model], sent []plan.Rule) kit.Value {
	switch {
	case len(sent) == 0:
		return kit.Value{}
	case change.Existing != nil:
		return owning(change.Existing.Value, sent, change.Planned)
	}
	empty := kit.Fields{"id": change.Planned.Get(parentAttribute), "rules": kit.Null, "other_rules": kit.Null}
	return owning(change.Planned.With(empty), sent, change.Planned)
}

func (ruleSet) Remove(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	_, err := cloud.Update(ctx, call.Azure, parseID(removal.ID), func(nsg *cloud.NSG) (plan.Plan, error) {
		return plan.Removal(nsg.Rules, keysOf(removal.Entries)), nil
	})
	return err
}
