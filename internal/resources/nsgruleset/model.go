package nsgruleset

import (
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// model is a configuration, plan or state of a rule set.
type model struct {
	kit.Value
	// nsg is zero while the id is unknown.
	nsg     cloudid.Azure
	set     plan.Set
	traffic analysis
}

func (ruleSet) Decode(values kit.Value, _ kit.Private) (model, finding.List) {
	set, found := configOf(values).Parse()
	traffic := decodeAnalysis(values, &found)
	return model{values, parseID(values.Get(parentAttribute).Text()), set, traffic}, found
}

// parseID drops the error, which the kit reports.
func parseID(text string) cloudid.Azure {
	id, _ := cloudid.ParseAzure(text, cloud.Type)
	return id
}

func (ruleSet) Entries(parent string, m model) []kit.Entry {
	rules := m.Get("rules")
	if rules.IsUnknown() {
		return []kit.Entry{{Parent: parent}}
	}
	entries := make([]kit.Entry, len(m.set.Rules))
	for i, rule := range m.set.Rules {
		entries[i] = entry(parent, rule.Name)
		switch value := rules.Get(rule.Name); {
		case value.IsUnknown():
			entries[i].ID = "" // It may turn out to be null.
		case value.IsComplete():
			entries[i].Content = strings.ToLower(rule.String()) + " " + rule.Description
		}
	}
	return entries
}

func entry(parent, name string) kit.Entry {
	return kit.Entry{Parent: parent, Key: name, ID: plan.Key(name)}
}

func keysOf(entries []kit.Entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.Key
	}
	return keys
}

func configOf(values kit.Value) plan.Config {
	config := plan.Config{
		Order:        values.Get("order").Texts(),
		Unmanaged:    values.Get("unmanaged_rules").Text(),
		KeepPrefixes: values.Get("keep_name_prefixes").Texts(),
		Unknown:      unknownAmong(values, "order", "priority_range", "unmanaged_rules", "keep_name_prefixes"),
	}
	if bounds := values.Get("priority_range"); bounds.IsSet() && bounds.IsComplete() {
		config.Range = &plan.Range{Min: bounds.Get("min").Int(), Max: bounds.Get("max").Int()}
	}
	rules := values.Get("rules")
	if rules.IsUnknown() {
		config.Unknown = append(config.Unknown, "rules")
	}
	for _, name := range rules.Keys() {
		rule := rules.Get(name)
		if rule.IsNull() {
			config.Omitted = append(config.Omitted, name)
			continue
		}
		config.Rules = append(config.Rules, plan.Draft{
			Spec: specOf(name, rule), Pinned: rule.Get("priority").IsSet(), Unknown: unknownAmong(rule, ruleAttributeNames...),
		})
	}
	return config
}

// unknownAmong returns those of an object's attributes that are not wholly known.
func unknownAmong(object kit.Value, names ...string) (unknown []string) {
	for _, name := range names {
		if !object.Get(name).IsComplete() {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

func specOf(name string, rule kit.Value) plan.Spec {
	side := func(side string) plan.SideSpec {
		return plan.SideSpec{
			Prefix:     rule.Get(side + "_address_prefix").Text(),
			Prefixes:   rule.Get(side + "_address_prefixes").Texts(),
			Groups:     rule.Get(side + "_application_security_group_ids").Texts(),
			PortRange:  rule.Get(side + "_port_range").Text(),
			PortRanges: rule.Get(side + "_port_ranges").Texts(),
		}
	}
	return plan.Spec{
		Name:        name,
		Description: rule.Get("description").Text(),
		Priority:    rule.Get("priority").Int(),
		Direction:   rule.Get("direction").Text(),
		Access:      rule.Get("access").Text(),
		Protocol:    rule.Get("protocol").Text(),
		Source:      side("source"),
		Destination: side("destination"),
	}
}

// prioritiesOf returns nil when they are unknown.
func prioritiesOf(values kit.Value) map[string]int {
	numbers := values.Get("priorities")
	if !numbers.IsSet() {
		return nil
	}
	priorities := map[string]int{}
	for _, name := range numbers.Keys() {
		priorities[name] = numbers.Get(name).Int()
	}
	return priorities
}

// snapshot reads a state. It needs no private state, which a killed provider loses.
func (m model) snapshot() *plan.Snapshot { return snapshotOf(m.Value) }

func snapshotOf(state kit.Value) *plan.Snapshot {
	var seen plan.Snapshot
	rules, others := state.Get("rules"), state.Get("other_rules")
	for _, name := range rules.Keys() {
		if value := rules.Get(name); !value.IsNull() {
			rule := plan.Observe(specOf(name, value))
			rule.Priority = state.Get("priorities").Get(name).Int()
			seen.Ours = append(seen.Ours, rule)
		}
	}
	for _, name := range others.Keys() {
		other := others.Get(name)
		seen.Others = append(seen.Others, plan.Other{
			Name:      name,
			Direction: plan.Direction(other.Get("direction").Text()),
			Priority:  other.Get("priority").Int(),
			Summary:   other.Get("summary").Text(),
		})
	}
	return &seen
}
