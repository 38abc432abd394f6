package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// The attributes that findings point to.
const (
	BindingsAttribute        = "bindings"
	NICAttribute             = "network_interface_id"
	IPConfigurationAttribute = "ip_configuration_name"
	PoolsAttribute           = "backend_address_pool_ids"
	NATRulesAttribute        = "inbound_nat_rule_ids"
)

// At is the path of one attribute of a binding.
func At(key, attribute string) finding.Path {
	return finding.At(BindingsAttribute).Key(key).Attribute(attribute)
}

// Change is an edit of the bindings that one resource owns.
type Change struct {
	// Owned is what the resource has made so far, and may remove.
	Owned   []Binding
	Desired []Binding
	// Adopts reports whether a desired binding may take its NAT rules from other owners. It may be nil.
	Adopts func(key string) bool
}

// Removable returns the bindings whose links may be removed: the owned ones, and those that hold a
// NAT rule of a binding that adopts.
func (c Change) Removable(lb LoadBalancer) []Binding {
	removable := slices.Clone(c.Owned)
	for _, b := range c.Desired {
		if c.Adopts != nil && c.Adopts(b.Key) {
			removable = append(removable, lb.boundTo(b.NATRules)...)
		}
	}
	return removable
}

// removals returns the links that are to go, whether or not they exist.
func (c Change) removals(existing Existing) []Link {
	desired := setOf(existing.Links(c.Desired))
	return slices.DeleteFunc(existing.Links(c.Removable(existing.LoadBalancer)), func(l Link) bool { return desired[l] })
}

// Needs reports whether the change is moot without the load balancer. A removal is not if it owns
// links on another one, as after a move that failed halfway.
func (c Change) Needs(loadBalancerID string) bool {
	elsewhere := func(id string) bool { return LoadBalancerOf(id) != Fold(loadBalancerID) }
	return len(c.Desired) > 0 ||
		!slices.ContainsFunc(c.Owned, func(b Binding) bool { return slices.ContainsFunc(b.targets(), elsewhere) })
}

// Review returns what a plan has to say of a change, as far as existing was read. complete says
// that all its values are known.
func Review(existing Existing, change Change, complete bool) finding.List {
	if existing.NICs == nil {
		return checkBindings(existing.LoadBalancer.ID, change.Desired)
	}
	found := Check(existing, change)
	if len(found) == 0 && complete && existing.LoadBalancer.Targets != nil {
		_, found = Plan(existing, change)
	}
	owned := setOf(existing.Links(change.Owned))
	theirs := func(links []Link) (lines []string) {
		for _, l := range links {
			if !owned[l] && existing.Has(l) {
				lines = append(lines, existing.nicName(l.NIC)+"/"+l.IPConfiguration+": "+existing.targetName(l.Target))
			}
		}
		return lines
	}
	if lines := theirs(existing.Links(change.Desired)); len(lines) > 0 {
		found.Addf(finding.Notice, finding.At(BindingsAttribute), "Adopting bindings: "+finding.Names(lines),
			"These exist already, and this resource will own them from now on:\n\n%s\n\nIf an azurerm association "+
				"manages one, drop it from state with a removed block: destroying it would unbind the NIC.",
			finding.Lines(lines))
	}
	if lines := theirs(change.removals(existing)); len(lines) > 0 {
		found.Addf(finding.Notice, finding.At("adopt"), "Taking NAT rules from "+finding.Names(lines),
			"This resource does not own these bindings, and removes them so that its own can have the rules:\n\n%s",
			finding.Lines(lines))
	}
	return found
}

// boundTo returns a binding for each link to the targets that the load balancer shows. It leaves
// out the NICs of scale sets, which are bound through the scale set.
func (lb LoadBalancer) boundTo(targets []string) []Binding {
	var bound []Binding
	for _, id := range targets {
		target := lb.Targets[Fold(id)]
		for _, member := range target.Members {
			b := Binding{NIC: parentOf(member), IPConfiguration: path.Base(member)}
			if !target.Indirect && strings.EqualFold(path.Base(parentOf(b.NIC)), "Microsoft.Network") {
				bound = append(bound, b.with(id))
			}
		}
	}
	return bound
}
