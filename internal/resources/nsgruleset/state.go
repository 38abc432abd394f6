package nsgruleset

import (
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// outcome gives the values of priorities and other_rules.
func outcome(priorities map[string]int, others []plan.Other) kit.Fields {
	numbers, listed := kit.Fields{}, kit.Fields{}
	for name, priority := range priorities {
		numbers[name] = kit.Int(priority)
	}
	for _, other := range others {
		listed[other.Name] = kit.Fields{
			"direction": kit.Text(other.Direction), "priority": kit.Int(other.Priority), "summary": kit.Text(other.Summary),
		}
	}
	return kit.Fields{"priorities": numbers, "other_rules": listed}
}

// written is the outcome of an NSG that holds these rules.
func written(ours, others []plan.Rule) kit.Fields {
	priorities := make(map[string]int, len(ours))
	for _, rule := range ours {
		priorities[rule.Name] = rule.Priority
	}
	var listed []plan.Other
	for _, rule := range others {
		listed = append(listed, rule.AsOther())
	}
	return outcome(priorities, listed)
}

// owning returns the state with those of the sent rules that it lacks, spelt as planned.
func owning(state kit.Value, sent []plan.Rule, planned kit.Value) kit.Value {
	seen, rules, priorities := snapshotOf(state), kit.Fields{}, map[string]int{}
	owned, added := plan.ByKey(seen.Ours), plan.ByKey(sent)
	for _, rule := range seen.Ours {
		rules[rule.Name], priorities[rule.Name] = state.Get("rules").Get(rule.Name), rule.Priority
	}
	for key, rule := range added {
		if _, has := owned[key]; !has {
			rules[rule.Name], priorities[rule.Name] = planned.Get("rules").Get(rule.Name), rule.Priority
		}
	}
	taken := func(other plan.Other) bool { return added[plan.Key(other.Name)].Name != "" }
	fields := outcome(priorities, slices.DeleteFunc(seen.Others, taken))
	fields["rules"], fields["provisioning_state"] = rules, kit.Null
	return state.With(fields)
}

// refreshed returns the state as the NSG shows it. A rule that is gone leaves it, a changed
// value takes Azure's spelling, and a value that means the same keeps its own.
func refreshed(state kit.Value, nsg *cloud.NSG) kit.Value {
	unowned := make(map[string]int, len(nsg.Rules))
	for i, rule := range nsg.Rules {
		unowned[plan.Key(rule.Name)] = i
	}
	rules, priorities := kit.Fields{}, map[string]int{}
	for _, name := range state.Get("rules").Keys() {
		value := state.Get("rules").Get(name)
		if value.IsNull() {
			rules[name] = value
		} else if i, exists := unowned[plan.Key(name)]; exists {
			rules[name] = refreshedRule(value, nsg.Specs[i], nsg.Rules[i])
			priorities[name] = nsg.Rules[i].Priority
			delete(unowned, plan.Key(name))
		}
	}
	var others []plan.Other
	for _, i := range unowned {
		others = append(others, nsg.Rules[i].AsOther())
	}
	fields := outcome(priorities, keepSpelling(state.Get("other_rules"), others))
	fields["rules"], fields["provisioning_state"] = rules, kit.Text(succeeded)
	if nsg.Failed() {
		fields["provisioning_state"] = kit.Text(nsg.State)
	}
	return state.With(fields)
}

// keepSpelling keeps a change of letter case in Azure's reply out of other_rules.
func keepSpelling(listed kit.Value, others []plan.Other) []plan.Other {
	names := map[string]string{}
	for _, name := range listed.Keys() {
		names[plan.Key(name)] = name
	}
	for i, other := range others {
		if name, known := names[plan.Key(other.Name)]; known {
			others[i].Name = name
			if summary := listed.Get(name).Get("summary").Text(); strings.EqualFold(summary, other.Summary) {
				others[i].Summary = summary
			}
		}
	}
	return others
}

func refreshedRule(rule kit.Value, spec plan.Spec, existing plan.Rule) kit.Value {
	prior, fields := plan.Observe(specOf(spec.Name, rule)), kit.Fields{}
	if rule.Get("priority").IsSet() && prior.Priority != existing.Priority {
		fields["priority"] = kit.Int(existing.Priority)
	}
	if prior.Description != existing.Description {
		fields["description"] = kit.TextOrNull(spec.Description)
	}
	if prior.Direction != existing.Direction {
		fields["direction"] = kit.TextOrNull(spec.Direction)
	}
	if prior.Access != existing.Access {
		fields["access"] = kit.TextOrNull(spec.Access)
	}
	if !strings.EqualFold(string(prior.Protocol), string(existing.Protocol)) {
		fields["protocol"] = kit.TextOrNull(spec.Protocol)
	}
	side := func(side string, spec plan.SideSpec, sameAddresses, samePorts bool) {
		if !sameAddresses {
			fields[side+"_address_prefix"] = kit.TextOrNull(spec.Prefix)
			fields[side+"_address_prefixes"] = kit.TextsOrNull(spec.Prefixes)
			fields[side+"_application_security_group_ids"] = kit.TextsOrNull(spec.Groups)
		}
		if !samePorts {
			fields[side+"_port_range"] = kit.TextOrNull(spec.PortRange)
			fields[side+"_port_ranges"] = kit.TextsOrNull(spec.PortRanges)
		}
	}
	side("source", spec.Source, prior.Source.Equal(existing.Source), prior.SourcePorts.Equal(existing.SourcePorts))
	side("destination", spec.Destination,
		prior.Destination.Equal(existing.Destination), prior.DestinationPorts.Equal(existing.DestinationPorts))
	if len(fields) == 0 {
		return rule
	}
	return rule.With(fields)
}
