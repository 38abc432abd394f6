package resources

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	nsgcloud "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/cloud"
	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// nsgModel is a configuration, plan or state of the rule set.
type nsgModel struct{ nsgObject }

func newNSGModel(raw tftypes.Value) nsgModel { return nsgModel{newNSGObject(raw)} }

// nsgID reports false while the id is unknown. Validation has refused a malformed one.
func (m nsgModel) nsgID() (cloudid.Azure, bool) {
	id, err := cloudid.ParseAzure(m.text(nsgParent.name), nsgcloud.NSGType)
	return id, err == nil
}

// onSameNSG reports whether both are known to name one NSG.
func (m nsgModel) onSameNSG(other nsgModel) bool {
	id, known := m.nsgID()
	otherID, _ := other.nsgID()
	return known && id.Key() == otherID.Key()
}

func (m nsgModel) config() nsgrules.Config {
	config := nsgrules.Config{
		Order:        m.texts("order"),
		Unmanaged:    m.text("unmanaged_rules"),
		KeepPrefixes: m.texts("keep_name_prefixes"),
	}
	for _, name := range []string{"order", "priority_range", "unmanaged_rules", "keep_name_prefixes"} {
		if !m.attributes[name].IsFullyKnown() {
			config.Unknown = append(config.Unknown, name)
		}
	}
	if bounds := m.object("priority_range"); m.has("priority_range") && bounds.value.IsFullyKnown() {
		config.Range = &nsgrules.Range{Min: bounds.number("min"), Max: bounds.number("max")}
	}
	if !m.attributes["rules"].IsKnown() {
		config.Unknown = append(config.Unknown, "rules")
	}
	for name, value := range m.object("rules").attributes {
		if value.IsNull() {
			config.Omitted = append(config.Omitted, name)
			continue
		}
		rule := newNSGObject(value)
		config.Rules = append(config.Rules,
			nsgrules.Draft{Spec: nsgSpec(name, rule), Pinned: rule.has("priority"), Unknown: rule.unknown()})
	}
	return config
}

func nsgSpec(name string, rule nsgObject) nsgrules.Spec {
	side := func(side string) nsgrules.SideSpec {
		return nsgrules.SideSpec{
			Prefix:     rule.text(side + "_address_prefix"),
			Prefixes:   rule.texts(side + "_address_prefixes"),
			Groups:     rule.texts(side + "_application_security_group_ids"),
			PortRange:  rule.text(side + "_port_range"),
			PortRanges: rule.texts(side + "_port_ranges"),
		}
	}
	return nsgrules.Spec{
		Name:        name,
		Description: rule.text("description"),
		Priority:    rule.number("priority"),
		Direction:   rule.text("direction"),
		Access:      rule.text("access"),
		Protocol:    rule.text("protocol"),
		Source:      side("source"),
		Destination: side("destination"),
	}
}

// priorities returns nil when they are unknown.
func (m nsgModel) priorities() map[string]int {
	if !m.has("priorities") {
		return nil
	}
	values := m.object("priorities")
	priorities := make(map[string]int, len(values.attributes))
	for name := range values.attributes {
		priorities[name] = values.number(name)
	}
	return priorities
}

// snapshot reads a state. It needs no private state, which a killed provider loses.
func (m nsgModel) snapshot() *nsgrules.Snapshot {
	var seen nsgrules.Snapshot
	priorities := m.priorities()
	for name, value := range m.object("rules").attributes {
		if !value.IsNull() {
			rule := nsgrules.Observe(nsgSpec(name, newNSGObject(value)))
			rule.Priority = priorities[name]
			seen.Ours = append(seen.Ours, rule)
		}
	}
	others := m.object("other_rules")
	for _, name := range slices.Sorted(maps.Keys(others.attributes)) {
		other := others.object(name)
		seen.Others = append(seen.Others, nsgrules.Other{
			Name:      name,
			Direction: nsgrules.Direction(other.text("direction")),
			Priority:  other.number("priority"),
			Summary:   other.text("summary"),
		})
	}
	return &seen
}

// outcome gives the values of priorities and other_rules.
func (m nsgModel) outcome(priorities map[string]int, others []nsgrules.Other) nsgEdits {
	numbers := make(map[string]tftypes.Value, len(priorities))
	for name, priority := range priorities {
		numbers[name] = tftypes.NewValue(tftypes.Number, priority)
	}
	listed, blank := make(map[string]tftypes.Value, len(others)), m.element("other_rules")
	for _, other := range others {
		listed[other.Name] = blank.with(nsgEdits{
			"direction": string(other.Direction), "priority": other.Priority, "summary": other.Summary,
		})
	}
	return nsgEdits{"priorities": numbers, "other_rules": listed}
}

// merged is the outcome of a plan that has been written.
func (m nsgModel) merged(plan nsgrules.Plan) nsgEdits {
	priorities := make(map[string]int, len(plan.Ours))
	for _, rule := range plan.Ours {
		priorities[rule.Name] = rule.Priority
	}
	var others []nsgrules.Other
	for _, rule := range plan.Others {
		others = append(others, rule.AsOther())
	}
	return m.outcome(priorities, others)
}

// refreshed returns the state as the NSG shows it. A rule that is gone leaves it, a changed
// value takes Azure's spelling, and a value that means the same keeps its own.
func (m nsgModel) refreshed(nsg *nsgcloud.NSG) tftypes.Value {
	unowned := make(map[string]int, len(nsg.Rules))
	for i, rule := range nsg.Rules {
		unowned[nsgrules.Key(rule.Name)] = i
	}
	rules, priorities := map[string]tftypes.Value{}, map[string]int{}
	for name, value := range m.object("rules").attributes {
		if value.IsNull() {
			rules[name] = value
		} else if i, exists := unowned[nsgrules.Key(name)]; exists {
			rules[name] = nsgRefreshedRule(newNSGObject(value), nsg.Specs[i], nsg.Rules[i])
			priorities[name] = nsg.Rules[i].Priority
			delete(unowned, nsgrules.Key(name))
		}
	}
	var others []nsgrules.Other
	for _, i := range unowned {
		others = append(others, nsg.Rules[i].AsOther())
	}
	edits := m.outcome(priorities, m.keepSpelling(others))
	edits["rules"], edits["provisioning_state"] = rules, nsgSucceeded
	if nsg.Failed() {
		edits["provisioning_state"] = "Failed"
	}
	return m.with(edits)
}

// owning returns the state with more rules, spelt as planned, and the NSG's provisioning state.
func (m nsgModel) owning(added []nsgrules.Rule, planned nsgModel, provisioning string) tftypes.Value {
	if len(added) == 0 {
		return m.value
	}
	rules, priorities := map[string]tftypes.Value{}, m.priorities()
	maps.Copy(rules, m.object("rules").attributes)
	spelt, taken := planned.object("rules"), nsgrules.ByKey(added)
	for _, rule := range added {
		rules[rule.Name], priorities[rule.Name] = spelt.attributes[rule.Name], rule.Priority
	}
	edits := m.outcome(priorities, slices.DeleteFunc(m.snapshot().Others,
		func(other nsgrules.Other) bool { return taken[nsgrules.Key(other.Name)].Name != "" }))
	edits["rules"], edits["provisioning_state"] = rules, provisioning
	return m.with(edits)
}

// keepSpelling keeps a change of letter case in Azure's reply out of other_rules.
func (m nsgModel) keepSpelling(others []nsgrules.Other) []nsgrules.Other {
	listed, names := m.object("other_rules"), map[string]string{}
	for name := range listed.attributes {
		names[nsgrules.Key(name)] = name
	}
	for i, other := range others {
		if name, known := names[nsgrules.Key(other.Name)]; known {
			others[i].Name = name
			if summary := listed.object(name).text("summary"); strings.EqualFold(summary, other.Summary) {
				others[i].Summary = summary
			}
		}
	}
	return others
}

func nsgRefreshedRule(rule nsgObject, spec nsgrules.Spec, existing nsgrules.Rule) tftypes.Value {
	prior, edits := nsgrules.Observe(nsgSpec(spec.Name, rule)), nsgEdits{}
	if rule.has("priority") && prior.Priority != existing.Priority {
		edits["priority"] = existing.Priority
	}
	if prior.Description != existing.Description {
		edits.setText("description", spec.Description)
	}
	if prior.Direction != existing.Direction {
		edits.setText("direction", spec.Direction)
	}
	if prior.Access != existing.Access {
		edits.setText("access", spec.Access)
	}
	if !strings.EqualFold(string(prior.Protocol), string(existing.Protocol)) {
		edits.setText("protocol", spec.Protocol)
	}
	if !prior.Source.Equal(existing.Source) {
		edits.setAddresses("source", spec.Source)
	}
	if !prior.Destination.Equal(existing.Destination) {
		edits.setAddresses("destination", spec.Destination)
	}
	if !prior.SourcePorts.Equal(existing.SourcePorts) {
		edits.setPorts("source", spec.Source)
	}
	if !prior.DestinationPorts.Equal(existing.DestinationPorts) {
		edits.setPorts("destination", spec.Destination)
	}
	if len(edits) == 0 {
		return rule.value
	}
	return rule.with(edits)
}

func (e nsgEdits) setAddresses(side string, spec nsgrules.SideSpec) {
	e.setText(side+"_address_prefix", spec.Prefix)
	e.setTexts(side+"_address_prefixes", spec.Prefixes)
	e.setTexts(side+"_application_security_group_ids", spec.Groups)
}

func (e nsgEdits) setPorts(side string, spec nsgrules.SideSpec) {
	e.setText(side+"_port_range", spec.PortRange)
	e.setTexts(side+"_port_ranges", spec.PortRanges)
}

// imported returns a state that owns the named rules, each with its number, for a refresh to fill in.
func (m nsgModel) imported(id string, names []string) nsgModel {
	rules, blank := map[string]tftypes.Value{}, m.element("rules")
	for _, name := range names {
		rules[name] = blank.with(nsgEdits{"priority": 0})
	}
	return newNSGModel(m.with(nsgEdits{"id": id, nsgParent.name: id, "rules": rules}))
}
