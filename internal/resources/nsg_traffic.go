package resources

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
	nsgtraffic "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan/traffic"
)

// nsgTraffic turns the analysis of an NSG's traffic into diagnostics. A plan calls exactly one
// of its plan methods, and each attempt to create or update calls beforeWrite.
//
// Throughout, nsg names the NSG in titles ("rg/master"), existing is every rule that the NSG holds
// now, ours and others together are every rule afterwards, and each rule has its priority.
type nsgTraffic struct {
	analyzer     nsgtraffic.Analyzer
	expectations []nsgtraffic.Expectation
	// pending names the expectations that are not known yet.
	pending        []string
	networkUnknown bool
}

// planChange is for a create or an update. It warns of traffic changes and dead rules, and
// refuses the plan for each expectation that is not proved.
func (t nsgTraffic) planChange(nsg string, existing, ours, others []nsgrules.Rule) diag.Diagnostics {
	if t.networkUnknown {
		return t.planUnknown(nsg, nsgRuleNames(ours))
	}
	desired := slices.Concat(ours, others)
	diags := slices.Concat(t.changes(nsg, existing, desired, ""), t.deadRules(nsg, desired, ours))
	for _, f := range t.analyzer.Check(desired, t.expectations) {
		title, detail := describeNSGFailure(nsg, f)
		diags.AddAttributeError(nsgExpectationPath(f.Name), title, detail)
	}
	return append(diags, t.deferred(nsg)...)
}

// planNewNSG is for an NSG that does not exist yet, or whose id is unknown (nsg is then empty).
// An expectation that only the default rules break is a warning until then: it speaks of traffic
// that our rules leave to other owners, who may add theirs first.
func (t nsgTraffic) planNewNSG(nsg string, ours []nsgrules.Rule) diag.Diagnostics {
	if t.networkUnknown {
		return t.planUnknown(nsg, nsgRuleNames(ours))
	}
	nsg = cmp.Or(nsg, nsgStandIn(ours))
	diags := slices.Concat(
		t.changes(nsg, nil, ours, "The NSG cannot be read yet, so this takes it to have only Azure's default rules."),
		t.deadRules(nsg, ours, ours))
	for _, f := range t.analyzer.Check(ours, t.expectations) {
		title, detail := describeNSGFailure(nsg, f)
		if f.ByDefault {
			diags.AddAttributeWarning(nsgExpectationPath(f.Name), title, detail+
				"\n\nThe NSG cannot be read yet. Unless other rules in it settle this, the apply will stop before it writes.")
		} else {
			diags.AddAttributeError(nsgExpectationPath(f.Name), title, detail)
		}
	}
	return append(diags, t.deferred(nsg)...)
}

// planUnknown is for a change whose rules or priorities are not all known. It says so, because
// a plan without a warning reads as one that changes no traffic. nsg and names may be empty.
func (t nsgTraffic) planUnknown(nsg string, names []string) diag.Diagnostics {
	detail := "Some values are not known until apply, so this plan cannot say what opens or closes. The apply will."
	if len(t.expectations)+len(t.pending) > 0 {
		detail += " It checks the expectations before it writes."
	}
	return diag.Diagnostics{diag.NewWarningDiagnostic(
		nsgTitle("Traffic not yet known in", cmp.Or(nsg, nsgUnnamed), names), detail)}
}

// planNoChange only warns, of dead rules and failing expectations: an error here would block
// destroy and the repair. Here ours and others are the rules that the NSG holds now.
func (t nsgTraffic) planNoChange(nsg string, ours, others []nsgrules.Rule) diag.Diagnostics {
	existing := slices.Concat(ours, others)
	diags := t.deadRules(nsg, existing, ours)
	for _, f := range t.analyzer.Check(existing, t.expectations) {
		title, detail := describeNSGFailure(nsg, f)
		diags.AddAttributeWarning(nsgExpectationPath(f.Name), title, detail+
			"\n\nThis rule set has no changes, so the plan goes on. Its next change is refused until the expectation holds.")
	}
	return diags
}

// planDestroy warns of the traffic that changes when only the others are left. The expectations
// go with the rule set, so they are not checked.
func (t nsgTraffic) planDestroy(nsg string, existing, others []nsgrules.Rule) diag.Diagnostics {
	return t.changes(nsg, existing, others, "")
}

// beforeWrite checks the expectations against every rule that the NSG is about to hold. It runs
// after each fresh read, also when nothing needs writing, and any error stops the write.
func (t nsgTraffic) beforeWrite(nsg string, desired []nsgrules.Rule) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, f := range t.analyzer.Check(desired, t.expectations) {
		title, detail := describeNSGFailure(nsg, f)
		diags.AddAttributeError(nsgExpectationPath(f.Name), title, detail+
			"\n\nThis was found in the rules as they were about to be sent. Nothing was written: plan again.")
	}
	return diags
}

const nsgUnnamed = "an NSG yet to be known"

// nsgStandIn names an NSG whose id is unknown by a checksum of its rules. Copies of a module use
// the same rule names, and Terraform would show only the first one's traffic under equal titles.
func nsgStandIn(rules []nsgrules.Rule) string {
	var text []byte
	for _, rule := range rules {
		text = fmt.Appendln(text, rule.Priority, rule)
	}
	return fmt.Sprintf("%s (%08x)", nsgUnnamed, crc32.ChecksumIEEE(text))
}

var nsgCutShort = fmt.Sprintf("The analysis was cut short at its bound of %d million steps", nsgtraffic.MaxSteps/1_000_000)

func (t nsgTraffic) changes(nsg string, existing, desired []nsgrules.Rule, note string) diag.Diagnostics {
	changes := t.analyzer.Diff(existing, desired)
	if len(changes.Lines) == 0 && !changes.CutShort {
		return nil
	}
	paragraphs := []string{nsgLines(changes.Lines), note}
	if changes.CutShort {
		paragraphs = append(paragraphs, nsgCutShort+", so more traffic may change than is listed. Make the change in smaller steps.")
	}
	return diag.Diagnostics{diag.NewWarningDiagnostic(nsgTitle("Traffic changes in", nsg, nsgEditedNames(existing, desired)),
		strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n"))}
}

func (t nsgTraffic) deadRules(nsg string, all, ours []nsgrules.Rule) diag.Diagnostics {
	const most = 20
	var diags diag.Diagnostics
	dead, cutShort := t.analyzer.DeadRules(all, nsgRuleNames(ours))
	if len(dead) > 0 {
		var names, lines []string
		for _, rule := range dead {
			names, lines = append(names, rule.Name), append(lines, rule.Reason)
		}
		if len(lines) > most {
			lines = append(lines[:most], fmt.Sprintf("and %d more", len(dead)-most))
		}
		diags.AddAttributeWarning(path.Root("rules").AtMapKey(names[0]), nsgTitle("Rules that never match in", nsg, names),
			nsgLines(lines)+"\n\nMove such a rule ahead of the rules that take its traffic, or remove it.")
	}
	if cutShort {
		diags.AddWarning(nsgTitle("Rules not all checked in", nsg, nsgRuleNames(ours)),
			nsgCutShort+", so there may be rules that never match and are not named.")
	}
	return diags
}

func (t nsgTraffic) deferred(nsg string) diag.Diagnostics {
	if len(t.pending) == 0 {
		return nil
	}
	return diag.Diagnostics{diag.NewAttributeWarningDiagnostic(path.Root("expect"),
		nsgTitle("Expectations not yet checked in", nsg, t.pending),
		"They have values that are not known until apply, which checks them before it writes.")}
}

func describeNSGFailure(nsg string, f nsgtraffic.Failure) (title, detail string) {
	title = fmt.Sprintf("Expectation %q cannot be proved in %s", f.Name, nsg)
	switch f.Outcome {
	case nsgtraffic.Broken:
		title = fmt.Sprintf("Expectation %q fails in %s", f.Name, nsg)
		detail = "This packet gets the other verdict:\n" + nsgLines([]string{f.Example}) + "\n\nChange the rules or the expectation."
	case nsgtraffic.Unproved:
		detail = fmt.Sprintf("It depends on the members of %s, which the rules do not show:\n%s\n\n"+
			"Put a rule ahead that settles this traffic, or describe it with the tag or group that the rules use.",
			nsgrules.ListNames(f.DependsOn), nsgLines([]string{f.Example}))
		if slices.Contains(f.DependsOn, nsgrules.VirtualNetwork) {
			detail += " virtual_network_prefixes can say what VirtualNetwork holds."
		}
	case nsgtraffic.Empty:
		title = fmt.Sprintf("Expectation %q describes no traffic in %s", f.Name, nsg)
		detail = "One of its source and destination is IPv4 and the other IPv6, so it would hold for any rules. Use one family for both."
	case nsgtraffic.CutShort:
		detail = nsgCutShort + " before this was settled. Narrow the expectations, or simplify rules that overlap."
	}
	return title, detail
}

// nsgTitle adds names to the NSG's, because Terraform folds the warnings of rule sets that share
// an NSG into one if their titles are equal.
func nsgTitle(what, nsg string, names []string) string {
	if len(names) == 0 {
		return what + " " + nsg
	}
	return what + " " + nsg + ": " + nsgrules.ListNames(names)
}

// nsgLines indents each line, which keeps Terraform from wrapping it.
func nsgLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "  " + strings.Join(lines, "\n  ")
}

func nsgRuleNames(rules []nsgrules.Rule) []string {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = rule.Name
	}
	return names
}

// nsgEditedNames names the rules that come, go or change or, if there are none, those that move.
func nsgEditedNames(existing, desired []nsgrules.Rule) []string {
	var edited, moved []string
	left := nsgrules.ByKey(existing)
	for _, rule := range desired {
		old, exists := left[nsgrules.Key(rule.Name)]
		delete(left, nsgrules.Key(rule.Name))
		if !exists || !old.SameBody(rule) {
			edited = append(edited, rule.Name)
		} else if old.Priority != rule.Priority {
			moved = append(moved, rule.Name)
		}
	}
	for _, rule := range left {
		edited = append(edited, rule.Name)
	}
	if len(edited) == 0 {
		edited = moved
	}
	slices.Sort(edited)
	return edited
}
