package nsgruleset

import (
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// outcome gives the values of priorities, whose numbers come by name, and other_rules.
func outcome(priorities map[string]int, keys plan.Keys, others []plan.Other) kit.Fields {
	numbers, listed := kit.Fields{}, kit.Fields{}
	for name, priority := range priorities {
		numbers[keys.Of(name)] = kit.Int(priority)
	}
	for _, other := range others {
		listed[other.Name] = kit.Fields{
			"direction": kit.Text(other.Direction), "priority": kit.Int(other.Priority), "summary": kit.Text(other.Summary),
		}
	}
	return kit.Fields{"priorities": numbers, "other_rules": listed}
}

// written is the outcome of a set's write.
func written(set plan.Set, merged plan.Plan) kit.Fields {
	var listed []plan.Other
	for _, rule := range merged.Others {
		listed = append(listed, set.Printer.Other(rule))
	}
	return outcome(numbersOf(merged.Ours), set.Keys, listed)
}

func numbersOf(rules []plan.Rule) map[string]int {
	priorities := make(map[string]int, len(rules))
	for _, rule := range rules {
		priorities[rule.Name] = rule.Priority
	}
	return priorities
}

// owning returns the state with those of the sent rules that it lacks, spelt as desired.
func owning(state kit.Value, sent []plan.Rule, desired model) kit.Value {
	seen, rules := snapshotOf(state, nil), kit.Fields{}
	priorities, owned, added := numbersOf(seen.Ours), plan.ByKey(seen.Ours), plan.ByKey(sent)
	for _, rule := range seen.Ours {
		rules[seen.Keys.Of(rule.Name)] = state.Get("rules").Get(seen.Keys.Of(rule.Name))
	}
	for _, rule := range added {
		if _, has := owned[plan.Key(rule.Name)]; has {
			continue
		}
		key := desired.set.Keys.Of(rule.Name)
		value := desired.Get("rules").Get(key)
		if rules[key] != nil {
			// The rule's name has changed under its key, and either name may be in the NSG.
			key, value = key+" ("+rule.Name+")", value.With(kit.Fields{"name": kit.Text(rule.Name)})
		}
		rules[key], priorities[rule.Name], seen.Keys[plan.Key(rule.Name)] = value, rule.Priority, key
	}
	taken := func(other plan.Other) bool { return added[plan.Key(other.Name)].Name != "" }
	fields := outcome(priorities, seen.Keys, slices.DeleteFunc(seen.Others, taken))
	fields["rules"], fields["provisioning_state"] = rules, kit.Null
	return state.With(fields)
}

// refreshed returns the state as the NSG shows it. A rule that is gone leaves it, a changed
// value takes Azure's spelling, and a value that means the same keeps its own. It also returns
// the other owners' rules.
func refreshed(state kit.Value, nsg *cloud.NSG) (kit.Value, []plan.Rule) {
	unowned := make(map[string]int, len(nsg.Rules))
	for i, rule := range nsg.Rules {
		unowned[plan.Key(rule.Name)] = i
	}
	rules, byKey := kit.Fields{}, map[string]int{}
	for _, key := range state.Get("rules").Keys() {
		value := state.Get("rules").Get(key)
		name := plan.Key(nameOf(key, value))
		if value.IsNull() {
			rules[key] = value
		} else if i, exists := unowned[name]; exists {
			rules[key], byKey[key] = refreshedRule(value, nsg.Specs[i], nsg.Rules[i]), nsg.Rules[i].Priority
			delete(unowned, name)
		}
	}
	var others []plan.Rule
	var listed []plan.Other
	for _, i := range unowned {
		others, listed = append(others, nsg.Rules[i]), append(listed, printerOf(state).Other(nsg.Rules[i]))
	}
	fields := outcome(byKey, nil, keepSpelling(state.Get("other_rules"), listed))
	fields["rules"], fields["provisioning_state"] = rules, kit.Text(succeeded)
	if nsg.Failed() {
		fields["provisioning_state"] = kit.Text(nsg.State)
	}
	return state.With(fields), others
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
