package plan

import (
	"cmp"
	"slices"
	"strings"
)

// Uncertain is a rule whose effect is not known yet. It matches every packet that it may turn out to
// match, and has no direction, access or priority where that is unknown.
type Uncertain struct {
	Rule
	// Unnamed says that Name only stands in for the name in Azure.
	Unnamed bool
}

// Certain parts the set's merged plan into the write that is known and the rules that are not.
func (s Set) Certain(merged Plan) (Plan, []Uncertain) {
	if s.scopeUnknown {
		anything, _ := widened(Rule{}, []string{"source_address", "source_port", "destination_address", "destination_port"})
		return Plan{}, []Uncertain{{Rule: anything, Unnamed: true}}
	}
	var uncertain []Uncertain
	left := map[string]bool{}
	for _, rule := range merged.Ours {
		key := Key(rule.Name)
		if wide, unknown := widened(rule, s.vague[key]); unknown || rule.Priority == 0 {
			uncertain, left[key] = append(uncertain, Uncertain{wide, s.unnamed[key]}), true
		}
	}
	merged.Write = slices.DeleteFunc(slices.Clone(merged.Write), func(rule Rule) bool { return left[Key(rule.Name)] })
	return merged, uncertain
}

// widened puts "*" for what some unknown attributes decide, and reports whether any of them has an effect.
func widened(rule Rule, unknown []string) (Rule, bool) {
	rule.Protocol = cmp.Or(rule.Protocol, AnyProtocol)
	for _, attribute := range unknown {
		switch {
		case strings.HasPrefix(attribute, "source_port"):
			rule.SourcePorts = AnyPort()
		case strings.HasPrefix(attribute, "destination_port"):
			rule.DestinationPorts = AnyPort()
		case strings.HasPrefix(attribute, "source_"):
			rule.Source = Addresses{Any: true}
		case strings.HasPrefix(attribute, "destination_"):
			rule.Destination = Addresses{Any: true}
		}
	}
	return rule, slices.ContainsFunc(unknown, func(attribute string) bool { return attribute != "description" })
}

// AtWorst returns the write of some uncertain rules that does most against a wanted verdict: each
// loses what it does now, and gives the other verdict to all that it may match. except holds the Key
// of each rule whose verdict does not count.
func AtWorst(rules []Uncertain, direction Direction, wanted Access, except []string) (worst Plan) {
	for _, rule := range rules {
		worst.Remove = append(worst.Remove, rule.Name)
		if rule.Access == wanted || !rule.Unnamed && slices.Contains(except, Key(rule.Name)) {
			continue
		}
		rule.Name += "?" // No exception can have this name.
		rule.Direction, rule.Priority = cmp.Or(rule.Direction, direction), cmp.Or(rule.Priority, MinPriority-1)
		rule.Access = map[Access]Access{Allow: Deny, Deny: Allow}[wanted]
		worst.Write = append(worst.Write, rule.Rule)
	}
	return worst
}
