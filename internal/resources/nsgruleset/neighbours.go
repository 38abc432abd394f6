package nsgruleset

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan/traffic"
)

// The rule sets on one NSG are planned in any order and written in any order, and a failure may
// leave any of the writes undone. So each set shares a proposal, and checks it with those before it:
// every expectation must hold after any choice of the writes.

// proposal is what one set's plan does to an NSG, and what it expects of it.
type proposal struct {
	// prior is the set's state, if it has one. A replacement proposes twice, and the later counts.
	prior   *model
	creates bool
	write   plan.Plan
	traffic analysis
	// floating holds the Key of each rule that takes whichever number is free during the apply.
	floating map[string]bool
	// vague says that the write has values that are not known yet, and doubtful that it may not be made.
	vague, doubtful bool
}

// everyChoiceUpTo bounds the writes of which every choice is tried. Of more, each alone and all are.
const everyChoiceUpTo = 6

// mayNotReplace reports whether a create is only presumed to replace its Existing, which a split
// cannot be told from. A -replace has proposed an update of that state before.
func mayNotReplace(call *kit.Call, change kit.Change[model]) bool {
	updates := func(p proposal) bool { return p.prior == change.Prior && !p.creates }
	return change.Existing != nil && creates(change) &&
		!slices.ContainsFunc(kit.Share[proposal](call, change.Parent), updates)
}

func reviewProposal(call *kit.Call, change kit.Change[model], existing []plan.Rule, merged plan.Plan) {
	desired := change.Desired
	own := proposal{
		prior: change.Prior, creates: creates(change), traffic: desired.traffic, floating: map[string]bool{},
	}
	if change.Changing {
		own.write, own.vague = merged, !desired.set.Known()
	}
	for _, rule := range own.write.Write {
		own.floating[plan.Key(rule.Name)] = change.Planned.Get("priorities").IsUnknown() && !desired.pins(rule.Name)
	}
	if mayNotReplace(call, change) && len(own.write.Remove) > 0 {
		removal := proposal{write: plan.Plan{Remove: own.write.Remove}, doubtful: true}
		own.write.Remove = nil
		propose(call, change.Parent, change.Label, existing, removal)
	}
	propose(call, change.Parent, change.Label, existing, own)
}

// propose shares a proposal, and reports what is wrong between it and the earlier ones.
func propose(call *kit.Call, parent, nsg string, existing []plan.Rule, own proposal) {
	all := current(slices.Concat(kit.Share(call, parent, own), []proposal{own}))
	if len(all) == 1 || call.Applying() {
		return // During the apply, each write is checked in its turn.
	}
	for _, other := range all[:len(all)-1] {
		call.Report(sharedPriorities(nsg, own, other)...)
		call.Report(uncheckable(nsg, own, other)...)
		call.Report(uncheckable(nsg, other, own)...)
	}
	var writers []int
	for i, p := range all {
		if p.write.Changes() && !p.vague {
			writers = append(writers, i)
		}
	}
	for holder := range all {
		call.Report(brokenByAny(nsg, existing, all, holder, choicesOf(writers))...)
	}
	call.Report(openedTogether(nsg, existing, all, writers)...)
}

// current drops the proposals that a later one overrules.
func current(all []proposal) []proposal {
	var kept []proposal
	for i, p := range all {
		overruled := slices.ContainsFunc(all[i+1:], func(later proposal) bool {
			if later.prior == nil || !p.doubtful {
				return later.prior != nil && later.prior == p.prior
			}
			// The set that was presumed tainted has a plan of its own after all.
			_, owned := later.prior.snapshot.Keys[plan.Key(p.write.Remove[0])]
			return owned && !later.creates
		})
		if !overruled {
			kept = append(kept, p)
		}
	}
	return kept
}

// choicesOf returns the choices among some writers, the smallest first.
func choicesOf(writers []int) [][]int {
	choices := [][]int{nil}
	for _, writer := range writers {
		if len(writers) > everyChoiceUpTo {
			choices = append(choices, []int{writer})
			continue
		}
		for _, choice := range choices {
			choices = append(choices, append(slices.Clip(choice), writer))
		}
	}
	if len(writers) > everyChoiceUpTo {
		choices = append(choices, writers)
	}
	slices.SortStableFunc(choices, func(a, b []int) int { return len(a) - len(b) })
	return choices[1:]
}

func after(existing []plan.Rule, all []proposal, writers []int) []plan.Rule {
	for _, i := range writers {
		existing = all[i].write.Onto(existing)
	}
	return existing
}

// brokenByAny finds, for each of one set's expectations, the first choice of writes that breaks it.
// Whatever does not involve the last proposal has been checked before.
func brokenByAny(nsg string, existing []plan.Rule, all []proposal, holder int, choices [][]int) (found finding.List) {
	own, last := all[holder].traffic, len(all)-1
	if len(own.expectations) == 0 || own.networkUnknown {
		return nil
	}
	reported := map[string]bool{}
	for _, choice := range choices {
		if holder != last && !slices.Contains(choice, last) || slices.Equal(choice, []int{holder}) {
			continue
		}
		before, bound := existing, own
		if slices.Contains(choice, holder) {
			before = all[holder].write.Onto(existing)
		}
		if len(choice) == 1 {
			bound.expectations = own.beyond(all[choice[0]].traffic) // That set reports the rest as its own.
		}
		kind, advice := finding.Invalid, "Terraform does not order the writes of rule sets, so an expectation must hold "+
			"after each of them and after any together. Change the rules or the expectation or, if one change makes up "+
			"for another, apply that one first.\n\n"+destroyAdvice
		for _, i := range choice {
			bound = bound.asDiscreetAs(all[i].traffic)
			if all[i].doubtful {
				kind, advice = finding.Notice, "That is so only if the plan replaces a tainted rule set that owns these rules."
			}
		}
		desired := after(existing, all, choice)
		for _, f := range bound.newlyFailing(before, desired) {
			if !reported[f.Name] {
				found = append(found, brokenFinding(kind, nsg, f, editedNames(before, desired), advice))
			}
			reported[f.Name] = kind == finding.Invalid || reported[f.Name]
		}
	}
	return found
}

const destroyAdvice = "This stops a destroy of everything too, unless that is run as terraform destroy -refresh=false."

func brokenFinding(kind finding.Kind, nsg string, f traffic.Failure, edited []string, advice string) finding.Finding {
	return finding.Finding{
		Kind: kind, Title: title(fmt.Sprintf("Expectation %q is broken by another rule set in", f.Name), nsg, edited),
		Detail: finding.Paragraphs("It holds without the change to these rules. With it, "+reason(f)+".", advice),
	}
}

// brokenForOthers checks a write, in its turn, against the expectations of the sets that this apply
// has planned. Terraform does not plan an unchanged set again, so this adds to the plan's check.
func brokenForOthers(
	call *kit.Call, parent, nsg string, own analysis, existing []plan.Rule, write plan.Plan,
) (found finding.List) {
	for _, other := range kit.Share[proposal](call, parent) {
		bound := other.traffic.asDiscreetAs(own)
		bound.expectations = bound.beyond(own)
		if len(bound.expectations) == 0 || bound.networkUnknown || !write.Changes() {
			continue
		}
		desired := write.Onto(existing)
		for _, f := range bound.newlyFailing(existing, desired) {
			found = append(found, brokenFinding(finding.Conflict, nsg, f, editedNames(existing, desired), ""))
		}
	}
	return found
}

// newlyFailing returns the failures of the expectations that hold for the existing rules.
func (a analysis) newlyFailing(existing, desired []plan.Rule) []traffic.Failure {
	failures := a.analyzer.Check(desired, a.expectations)
	if len(failures) == 0 {
		return nil
	}
	for _, old := range a.analyzer.Check(existing, a.expectations) {
		failures = slices.DeleteFunc(failures, func(f traffic.Failure) bool { return f.Name == old.Name })
	}
	return failures
}

// beyond returns the expectations that another set does not have too, under any name.
func (a analysis) beyond(other analysis) []traffic.Expectation {
	return slices.DeleteFunc(slices.Clone(a.expectations), func(e traffic.Expectation) bool {
		return slices.ContainsFunc(other.expectations, func(same traffic.Expectation) bool {
			same.Name = e.Name
			return reflect.DeepEqual(same, e) && slices.Equal(a.network, other.network)
		})
	})
}

// asDiscreetAs hides addresses unless both sets show them.
func (a analysis) asDiscreetAs(other analysis) analysis {
	if !other.printer.ShowAddresses {
		a.printer, a.analyzer = other.printer, traffic.New(other.printer, a.network)
	}
	return a
}

// uncheckable refuses a write that neither the plan nor the apply could hold to an expectation.
func uncheckable(nsg string, writer, holder proposal) (found finding.List) {
	if !writer.vague {
		return nil
	}
	for _, e := range holder.traffic.beyond(writer.traffic) {
		found.Addf(finding.Invalid, nil, fmt.Sprintf("Expectation %q cannot bind another rule set in %s", e.Name, nsg),
			"The other set has values that are not known until apply, where it sees only its own expectations for "+
				"certain. Give it the same entry in expect, and the same virtual_network_prefixes, or first apply "+
				"what it depends on, with -target.\n\n%s", destroyAdvice)
	}
	return found
}

// sharedPriorities refuses a free number that two sets take. Two that both choose during the apply
// will see each other there.
func sharedPriorities(nsg string, own, other proposal) (found finding.List) {
	for _, rule := range own.write.Write {
		for _, theirs := range other.write.Write {
			if rule.Priority == 0 || rule.Priority != theirs.Priority || rule.Direction == "" ||
				rule.Direction != theirs.Direction || plan.Key(rule.Name) == plan.Key(theirs.Name) ||
				own.floating[plan.Key(rule.Name)] && other.floating[plan.Key(theirs.Name)] {
				continue
			}
			names := []string{min(rule.Name, theirs.Name), max(rule.Name, theirs.Name)}
			found.Addf(finding.Conflict, finding.At("rules").Key(own.traffic.keys.Of(rule.Name)),
				title("Two rule sets take one priority in", nsg, names),
				"Rules %q and %q would both be %s with priority %d. Change a priority, or give each set a priority_range "+
					"of its own.", names[0], names[1], rule.Direction, rule.Priority)
		}
	}
	return found
}

// openedTogether warns of traffic that the last proposal opens only beside the earlier ones, as when
// two sets each drop one of two rules that deny it. No set's last_change can have that.
func openedTogether(nsg string, existing []plan.Rule, all []proposal, writers []int) (found finding.List) {
	writers = slices.DeleteFunc(slices.Clone(writers), func(i int) bool { return all[i].doubtful })
	if len(writers) < 2 || writers[len(writers)-1] != len(all)-1 {
		return nil
	}
	own, earlier := all[len(all)-1], writers[:len(writers)-1]
	analysis := own.traffic
	for _, i := range earlier {
		analysis = analysis.asDiscreetAs(all[i].traffic)
	}
	before, desired := after(existing, all, earlier), after(existing, all, writers)
	packets := analysis.analyzer.OpensBeyond(
		traffic.Edit{Existing: before, Desired: desired}, traffic.Edit{Existing: existing, Desired: own.write.Onto(existing)})
	if packets != "" {
		found.Addf(finding.Notice, nil, title("Rule sets open more together in", nsg, editedNames(existing, desired)),
			"Each set's change is weighed alone. After the other sets' changes, one of them also allows:\n  %s", packets)
	}
	return found
}
