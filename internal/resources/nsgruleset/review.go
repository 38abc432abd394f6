package nsgruleset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// Review tries the change on the NSG as it is now or, if that cannot be read yet, on an empty one.
func (ruleSet) Review(ctx context.Context, call *kit.Call, change kit.Change[model]) error {
	reviewDeletions(call, change)
	if change.Parent == "" && change.Prior != nil {
		call.Report(change.Desired.traffic.unknown("", change.Desired.set.Rules)...)
		return nil
	}
	if change.Parent == "" {
		reviewNewNSG(call, change)
		return nil
	}
	nsg, err := cloud.Read(ctx, call.Azure, change.Desired.nsg)
	if errors.Is(err, finding.ErrGone) {
		reviewNewNSG(call, change)
	}
	if err != nil {
		return err
	}

	merged, found := plan.Merge(nsg.Rules, newIntent(change.On(call, nsg.Serial)))
	if len(found) > 0 {
		return found
	}
	declareNumbers(call, change, nsg.Rules, merged.Ours)
	call.Report(adoptions(change.Label, merged)...)
	call.Report(overLimits(change.Label, merged.Rules())...)
	if change.Desired.set.Known() {
		call.Report(change.Desired.traffic.change(change.Label, nsg.Rules, merged)...)
	} else {
		call.Report(change.Desired.traffic.unknown(change.Label, change.Desired.set.Rules)...)
	}
	return nil
}

func reviewNewNSG(call *kit.Call, change kit.Change[model]) {
	desired := change.Desired
	call.Report(overLimits(cmp.Or(change.Label, unnamed), desired.set.Rules)...)
	if !desired.set.Known() {
		call.Report(desired.traffic.unknown(change.Label, desired.set.Rules)...)
		return
	}
	change.Existing = nil
	merged, _ := plan.Merge(nil, newIntent(change)) // Parse has made sure that the set fits an empty NSG.
	call.Report(desired.traffic.newNSG(change.Label, merged.Ours)...)
}

// reviewDeletions declares the other owners' rules that the set deletes, one of which may be another
// set's. It also stands in for other_rules in a plan that has to leave that unknown.
func reviewDeletions(call *kit.Call, change kit.Change[model]) {
	prior := change.Prior
	if prior == nil || change.Parent != "" && change.Existing == nil {
		return
	}
	var names []string
	for _, name := range prior.snapshot().Doomed(change.Desired.set) {
		doomed := entry(prior.nsg.Key(), name)
		call.GivesUp(doomed)
		if !change.Keeps(doomed) {
			names = append(names, name)
		}
	}
	if len(names) > 0 && change.Planned.Get("other_rules").IsUnknown() {
		call.Report(finding.Finding{
			Kind: finding.Notice, At: finding.At("unmanaged_rules"),
			Title: title("Other owners' rules may be deleted from", prior.nsg.Label(), names),
			Detail: "Some values are not known yet, so other_rules cannot show what stays. This apply may delete " +
				strings.Join(names, ", ") + ", and no other rule of another owner.",
		})
	}
}

// declareNumbers declares each number that is settled, so that two sets which share a rule cannot
// move it to and fro. A new rule without a priority takes whichever number the first set gives it.
func declareNumbers(call *kit.Call, change kit.Change[model], existing, ours []plan.Rule) {
	present := plan.ByKey(existing)
	for _, rule := range ours {
		_, exists := present[plan.Key(rule.Name)]
		if rule.Priority != 0 && (exists || change.Desired.Get("rules").Get(rule.Name).Get("priority").IsSet()) {
			number := entry(change.Parent, rule.Name)
			number.ID, number.Content = number.ID+" priority", strconv.Itoa(rule.Priority)
			call.Wants(number)
		}
	}
}

func adoptions(nsg string, merged plan.Plan) (found finding.List) {
	if len(merged.Adopted) > 0 {
		found.Addf(finding.Notice, nil, title("Adopting existing rules in", nsg, merged.Adopted),
			"The NSG already has these rules as they are configured. This rule set takes them over and will remove "+
				"them when it is destroyed, so make sure that nothing else goes on managing them.")
	}
	var lines []string
	for _, rule := range merged.Overwritten {
		lines = append(lines, fmt.Sprintf("%s was %s, at priority %d", rule.Name, rule, rule.Priority))
	}
	if len(lines) > 0 {
		found.Addf(finding.Notice, nil, title("Overwriting adopted rules in", nsg, namesOf(merged.Overwritten)),
			"%s", finding.Lines(lines))
	}
	return found
}

func overLimits(nsg string, rules []plan.Rule) (found finding.List) {
	if over := plan.OverLimits(rules); len(over) > 0 {
		found.Addf(finding.Notice, nil, "Above Azure's documented limits in "+nsg,
			"The NSG would have %s. Azure may refuse the write.", strings.Join(over, "; "))
	}
	return found
}

// ReviewRemoval shows the traffic that changes. The expectations go with the set, so they are not checked.
func (ruleSet) ReviewRemoval(ctx context.Context, call *kit.Call, removal kit.Removal[model]) error {
	nsg, err := cloud.Read(ctx, call.Azure, removal.Existing.nsg)
	if err == nil {
		left := plan.Removal(nsg.Rules, keysOf(removal.Entries)).Others
		call.Report(removal.Existing.traffic.diff(removal.Label, nsg.Rules, left, "")...)
	}
	return err
}
