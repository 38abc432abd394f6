package nsgruleset

import (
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
	// certain and uncertain are the parts of write that are known and that are not.
	write, certain plan.Plan
	uncertain      []plan.Uncertain
	// traffic is as configured, and binding is what the other sets are held to.
	traffic, binding analysis
	// existing holds the NSG's rules. Unless read is set, they are as the set's state has them.
	existing []plan.Rule
	read     bool
	// floating holds the Key of each rule that takes whichever number is free during the apply.
	floating map[string]bool
	// doubtful says that the write may not be made, and leaves that the set leaves the NSG.
	doubtful, leaves bool
}

func (p proposal) vague() bool { return len(p.uncertain) > 0 }

func (p proposal) writes() bool { return p.certain.Changes() || p.vague() }

// everyChoiceUpTo bounds the writes of which every choice is tried. Of more, each alone and all are.
const everyChoiceUpTo = 6

// mayNotReplace reports whether a create is only presumed to replace its Existing, which a split
// cannot be told from. A -replace has proposed an update of that state before.
func mayNotReplace(call *kit.Call, change kit.Change[model]) bool {
	updates := func(p proposal) bool { return p.prior == change.Prior && !p.creates }
	return change.Existing != nil && creates(change) &&
		!slices.ContainsFunc(kit.Share[proposal](call, change.Parent), updates)
}

// reviewUnread proposes a change by its state alone, where the NSG cannot be read or its id is unknown.
// Such an id is taken to stay the same.
func reviewUnread(call *kit.Call, change kit.Change[model]) {
	if change.Parent == "" {
		change.Parent, change.Label, change.Existing = change.Prior.nsg.Key(), change.Prior.nsg.Label(), change.Prior
	}
	var existing []plan.Rule
	if change.Existing != nil {
		existing, _ = change.Existing.recalled(nil)
	}
	merged, _ := plan.Merge(existing, newIntent(change)) // Only the NSG itself can show a problem.
	reviewProposal(call, change, proposal{existing: existing, write: merged})
}

// reviewProposal completes a proposal that has its write and the rules that it was made for.
func reviewProposal(call *kit.Call, change kit.Change[model], own proposal) {
	desired := change.Desired
	own.prior, own.creates, own.floating = change.Prior, creates(change), map[string]bool{}
	own.traffic, own.binding = desired.traffic, bindingOf(change)
	if !change.Changing {
		own.write = plan.Plan{}
	}
	for _, rule := range own.write.Write {
		own.floating[plan.Key(rule.Name)] = change.Planned.Get("priorities").IsUnknown() && !desired.pins(rule.Name)
	}
	if mayNotReplace(call, change) && len(own.write.Remove) > 0 {
		removal := plan.Plan{Remove: own.write.Remove}
		own.write.Remove = nil
		propose(call, change.Parent, change.Label,
			proposal{write: removal, certain: removal, existing: own.existing, read: own.read, doubtful: true})
	}
	if change.Changing {
		own.certain, own.uncertain = desired.set.Certain(own.write)
	}
	propose(call, change.Parent, change.Label, own)
	if len(own.binding.expectations) > 0 {
		reviewAcrossNSGs(call, acrossNSGs{nsg: change.Label, existing: own.existing, traffic: own.binding})
	}
}

// propose shares a proposal, and reports what is wrong between it and the earlier ones.
func propose(call *kit.Call, parent, nsg string, own proposal) {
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
	existing := own.existing
	for i, p := range all {
		if p.writes() {
			writers = append(writers, i)
		}
		if p.read {
			existing = p.existing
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
		existing = all[i].certain.Onto(existing)
	}
	return existing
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

// openedTogether refuses traffic that the last proposal opens only beside the earlier ones, as when
// two sets each drop one of two rules that deny it. No set's last_change can have that. Sets that
// all leave have no last_change and are only warned, so that everything can be destroyed.
func openedTogether(nsg string, existing []plan.Rule, all []proposal, writers []int) (found finding.List) {
	writers = slices.DeleteFunc(slices.Clone(writers), func(i int) bool { return all[i].doubtful || all[i].vague() })
	if len(writers) < 2 || writers[len(writers)-1] != len(all)-1 {
		return nil
	}
	own, earlier := all[len(all)-1], writers[:len(writers)-1]
	analysis := own.traffic
	for _, i := range earlier {
		analysis = analysis.asDiscreetAs(all[i].traffic)
	}
	before, desired := after(existing, all, earlier), after(existing, all, writers)
	packets := analysis.analyzer.OpensDenied(
		traffic.Edit{Existing: before, Desired: desired}, existing, own.certain.Onto(existing))
	if packets == "" {
		return nil
	}
	kind, advice := finding.Notice, ""
	if slices.ContainsFunc(writers, func(i int) bool { return !all[i].leaves }) {
		kind = finding.Invalid
		advice = finding.Paragraphs(
			"Apply one set's change first. The next plan then shows what the other opens.", destroyAdvice)
	}
	found.Addf(kind, nil, title("Rule sets open more together in", nsg, editedNames(existing, desired)), "%s",
		finding.Paragraphs("No set's change shows this alone, but together they allow:\n  "+packets, advice))
	return found
}
