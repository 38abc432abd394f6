// Package traffic says what the rules of a network security group do to packets: which
// verdicts a change flips, which rules can never match, and whether expectations hold.
//
// A packet is a point with five fields, and a box is a set of values for each field. A rule
// matches a box, so what it decides is its box less the boxes of the rules before it.
//
// Service tags and application security groups are unknowns: sets that may hold any address.
// Rules only ever ask whether an address is in one, never whether it is outside, so two extremes
// answer for every possible membership. A packet can reach a rule if it does so while it belongs
// to no more unknowns than it must. It is sure to reach the rule if it does so while it belongs
// to all of them. Each extreme is a question about plain boxes.
package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	nsgrules "github.com/inorder/terraform-provider-inorder/internal/resources/nsgruleset/plan"
)

// MaxSteps bounds the work of one call of Diff, DeadRules or Check. A step is about one
// comparison of two ranges, so the same rules are cut short at the same place on any machine.
const MaxSteps = 200_000_000

const (
	maxLines = 20 // of what opens, and again of what closes
	maxItems = 8  // of a list within a line
)

// Analyzer evaluates whole groups. Its methods take every rule of the group, in any order and
// each with its priority, and add Azure's six default rules themselves. The zero
// Analyzer has no steps to spend, and cuts everything short.
type Analyzer struct {
	printer                   nsgrules.Printer
	virtualNetwork            []netip.Prefix
	maxSteps, maxLines, items int
}

// New returns an Analyzer for which the VirtualNetwork tag holds the given prefixes and Azure's
// host address. With none, the tag may hold any address that is not public.
func New(printer nsgrules.Printer, virtualNetwork []netip.Prefix) Analyzer {
	return Analyzer{
		printer: printer, virtualNetwork: virtualNetwork, maxSteps: MaxSteps, maxLines: maxLines, items: maxItems,
	}
}

// analysis is the state of one call.
type analysis struct {
	*space
	search
	items int
}

// start prepares for questions about the given rules, and no others.
func (a Analyzer) start(lists ...[]nsgrules.Rule) *analysis {
	space := newSpace(a.printer, a.virtualNetwork, slices.Concat(lists...))
	return &analysis{space: space, search: search{families: space.families, steps: a.maxSteps}, items: a.items}
}

var directions = []nsgrules.Direction{nsgrules.Inbound, nsgrules.Outbound}

// chain returns one direction's rules in the order of evaluation. The last matches every packet.
func (a *analysis) chain(rules []nsgrules.Rule, direction nsgrules.Direction) []*rule {
	var chain []*rule
	for _, r := range slices.Concat(rules, defaultRules) {
		if r.Direction == direction {
			chain = append(chain, a.compile(r))
		}
	}
	slices.SortStableFunc(chain, func(x, y *rule) int { return cmp.Compare(x.priority, y.priority) })
	return chain
}

// near returns the rules of a chain that may decide some of the subject's packets.
func (a *analysis) near(subject *rule, chain []*rule) []*rule {
	var near []*rule
	for _, r := range chain {
		if !a.overlap(&subject.most, &r.most) {
			continue
		}
		near = append(near, r)
		if r.match == subject.match || a.uncovered(&subject.most, &r.sure) == 0 {
			break
		}
	}
	return near
}

var defaultRules = []nsgrules.Rule{
	defaultRule("AllowVnetInBound", 65000, nsgrules.Inbound, nsgrules.Allow, nsgrules.VirtualNetwork,
		nsgrules.VirtualNetwork),
	defaultRule("AllowAzureLoadBalancerInBound", 65001, nsgrules.Inbound, nsgrules.Allow, nsgrules.AzureLoadBalancer, "*"),
	defaultRule("DenyAllInBound", 65500, nsgrules.Inbound, nsgrules.Deny, "*", "*"),
	defaultRule("AllowVnetOutBound", 65000, nsgrules.Outbound, nsgrules.Allow, nsgrules.VirtualNetwork,
		nsgrules.VirtualNetwork),
	defaultRule("AllowInternetOutBound", 65001, nsgrules.Outbound, nsgrules.Allow, "*", nsgrules.Internet),
	defaultRule("DenyAllOutBound", 65500, nsgrules.Outbound, nsgrules.Deny, "*", "*"),
}

func defaultRule(
	name string, priority int, direction nsgrules.Direction, access nsgrules.Access, from, to string,
) nsgrules.Rule {
	return nsgrules.Observe(nsgrules.Spec{
		Name: name, Priority: priority, Direction: string(direction), Access: string(access), Protocol: "*",
		Source:      nsgrules.SideSpec{Prefix: from, PortRange: "*"},
		Destination: nsgrules.SideSpec{Prefix: to, PortRange: "*"},
	})
}

// verb returns what a rule does to the packets that it decides.
func (r *rule) verb() string {
	if r.allow {
		return "allowed"
	}
	return "denied"
}

func (r *rule) label() string { return fmt.Sprintf("%s (priority %d)", r.name, r.priority) }
