package plan

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Change is an edit of the bindings that one resource owns.
type Change struct {
	// Owned is what the resource has made so far. Only these links are removed.
	Owned   []Binding
	Desired []Binding
	// Spared reports a link that another resource has taken over. It may be nil.
	Spared func(Link) bool
	// Successor is what the resource's replacement was planned with. The links
	// that it may need are left for it.
	Successor []Binding
}

// removals returns the owned links that are to go, whether or not they exist.
func (c Change) removals(existing Existing) []Link {
	desired := setOf(existing.Links(c.Desired))
	return slices.DeleteFunc(existing.Links(c.Owned), func(l Link) bool {
		return desired[l] || c.Spared != nil && c.Spared(l) || existing.mayNeed(c.Successor, l)
	})
}

// Field is the part of a binding that a Problem is about.
type Field int

// The parts of a binding.
const (
	FieldNIC Field = iota
	FieldIPConfiguration
	FieldPools
	FieldNATRules
)

// Problem is a reason not to write.
type Problem struct {
	// Key names the binding. Index is the position in a list field.
	Key   string
	Field Field
	Index int
	// Missing marks something that does not exist, but may by the time of the write.
	Missing bool
	Title   string
	Detail  string
}

// mention is one known id in one of a binding's lists.
type mention struct {
	key   string
	field Field
	index int
	id    string
}

func (b Binding) mentions() []mention {
	var mentions []mention
	for i, id := range b.Pools {
		mentions = append(mentions, mention{b.Key, FieldPools, i, id})
	}
	for i, id := range b.NATRules {
		mentions = append(mentions, mention{b.Key, FieldNATRules, i, id})
	}
	return slices.DeleteFunc(mentions, func(m mention) bool { return m.id == "" })
}

func (m mention) String() string {
	if m.field == FieldNATRules {
		return "NAT rule " + path.Base(m.id)
	}
	return "Pool " + path.Base(m.id)
}

// problem completes the title, which opens with the pool or rule.
func (m mention) problem(title, format string, args ...any) Problem {
	return Problem{Key: m.key, Field: m.field, Index: m.index, Title: m.String() + " " + title, Detail: fmt.Sprintf(format, args...)}
}

// Check returns what stands in the way of a change, at most one problem for each
// value. It gives values that are not known yet the benefit of the doubt.
func Check(existing Existing, change Change) []Problem {
	problems := checkBindings(existing.LoadBalancer.ID, change.Desired)
	for _, found := range checkExisting(existing, change) {
		if !slices.ContainsFunc(problems, func(p Problem) bool { return p.Key == found.Key && p.Field == found.Field && p.Index == found.Index }) {
			problems = append(problems, found)
		}
	}
	return problems
}

// checkBindings returns what is wrong with the bindings in themselves.
func checkBindings(loadBalancerID string, desired []Binding) []Problem {
	var problems []Problem
	places := map[Place]string{}
	rules := map[string]string{}
	for _, b := range desired {
		place := Place{Fold(b.NIC), Fold(b.IPConfiguration)}
		if other, taken := places[place]; taken && b.NIC != "" {
			problems = append(problems, boundTwice(b, other))
		}
		places[place] = b.Key

		for _, m := range b.mentions() {
			if loadBalancerID != "" && !strings.EqualFold(parentOf(m.id), loadBalancerID) {
				problems = append(problems, m.problem("belongs to another load balancer",
					"It is part of %s, and this resource binds %s. Use one resource for each load balancer.",
					parentOf(m.id), loadBalancerID))
			}
			if m.field != FieldNATRules {
				continue
			}
			if other, taken := rules[Fold(m.id)]; taken {
				problems = append(problems, m.problem("is given twice",
					"Binding %q already lists it, and a NAT rule forwards to one IP configuration. Give each a rule of its own.", other))
				continue
			}
			rules[Fold(m.id)] = b.Key
		}
	}
	return problems
}

func boundTwice(b Binding, other string) Problem {
	return Problem{
		Key: b.Key, Field: FieldNIC,
		Title: fmt.Sprintf("NIC %s is given twice", path.Base(b.NIC)),
		Detail: fmt.Sprintf("Bindings %q and %q name the same IP configuration of it. Merge their lists, or correct the NIC or the IP configuration of one.",
			other, b.Key),
	}
}

func checkExisting(existing Existing, change Change) []Problem {
	c := checker{
		existing: existing,
		members:  existing.members(),
		removed:  setOf(change.removals(existing)),
		desired:  setOf(existing.Links(change.Desired)),
	}
	var problems []Problem
	places := map[Place]string{}
	for _, b := range change.Desired {
		place, found := existing.place(b)
		switch other, taken := places[place]; {
		case found && taken:
			problems = append(problems, boundTwice(b, other))
		case found:
			places[place] = b.Key
			problems = append(problems, c.secondLoadBalancer(b)...)
		case b.NIC != "":
			problems = append(problems, c.missingPlace(b))
		}

		beside := slices.DeleteFunc(existing.targetsAt(place), func(id string) bool { return c.removed[Link{place, id}] })
		for _, m := range b.mentions() {
			if slices.Contains(beside, Fold(m.id)) {
				continue
			}
			if problem, ok := c.newLink(b, m, beside); ok {
				problems = append(problems, problem)
			}
			beside = append(beside, Fold(m.id))
		}
	}
	return problems
}

type checker struct {
	existing Existing
	members  map[string]set[Place]
	removed  set[Link]
	desired  set[Link]
}

func (c checker) missingPlace(b Binding) Problem {
	nic, found := c.existing.NICs[Fold(b.NIC)]
	if !found {
		return Problem{
			Key: b.Key, Field: FieldNIC, Missing: true,
			Title:  fmt.Sprintf("NIC %s does not exist", path.Base(b.NIC)),
			Detail: fmt.Sprintf("Azure has no %s. Create it first, or correct the id.", b.NIC),
		}
	}
	var names []string
	for _, config := range nic.IPConfigurations {
		names = append(names, config.Name)
	}
	what := "primary IP configuration"
	if b.IPConfiguration != "" {
		what = fmt.Sprintf("IP configuration %q", b.IPConfiguration)
	}
	return Problem{
		Key: b.Key, Field: FieldIPConfiguration, Missing: true,
		Title:  fmt.Sprintf("NIC %s has no %s", path.Base(b.NIC), what),
		Detail: fmt.Sprintf("It has %s. Name one of those, or add the IP configuration first.", strings.Join(names, ", ")),
	}
}

// secondLoadBalancer checks that a NIC stays on no other load balancer of this
// kind. That settles ports too, which clash only among rules of one kind.
func (c checker) secondLoadBalancer(b Binding) []Problem {
	kind := c.existing.LoadBalancer.Kind
	for _, other := range c.existing.neighbours(b, c.removed) {
		if kind != "" && c.existing.Kinds[Fold(other)] == kind {
			return []Problem{{
				Key: b.Key, Field: FieldNIC,
				Title: fmt.Sprintf("NIC %s is on another %s load balancer", path.Base(b.NIC), kind),
				Detail: fmt.Sprintf("It is bound to %s, and Azure allows a NIC one public and one internal load balancer. "+
					"Unbind it there and apply that first.", other),
			}}
		}
	}
	return nil
}

// neighbours returns the ids of the load balancers that a binding's NIC stays
// on, if the binding is its first to this one.
func (e Existing) neighbours(b Binding, removed set[Link]) []string {
	if len(b.Pools)+len(b.NATRules) == 0 {
		return nil
	}
	var ids []string
	for _, config := range e.NICs[Fold(b.NIC)].IPConfigurations {
		for _, id := range config.Targets {
			if strings.EqualFold(parentOf(id), e.LoadBalancer.ID) {
				return nil
			}
			if !removed[Link{Place{Fold(b.NIC), Fold(config.Name)}, Fold(id)}] {
				ids = append(ids, parentOf(id))
			}
		}
	}
	return ids
}

// Neighbours returns the folded ids of the load balancers whose kinds Check needs.
func Neighbours(existing Existing, change Change) []string {
	removed, ids := setOf(change.removals(existing)), set[string]{}
	for _, b := range change.Desired {
		for _, id := range existing.neighbours(b, removed) {
			ids[Fold(id)] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// newLink checks a link that is to be made beside the given targets.
func (c checker) newLink(b Binding, m mention, beside []string) (Problem, bool) {
	lb := c.existing.LoadBalancer
	target, found := lb.Targets[Fold(m.id)]
	switch {
	case lb.Targets == nil:
		return Problem{}, false
	case !found:
		problem := m.problem("does not exist", "Load balancer %s does not have it. Create it first, or correct the id.", path.Base(lb.ID))
		problem.Missing = true
		return problem, true
	case target.Indirect && m.field == FieldPools:
		return m.problem("is IP-based", "It takes addresses, and a pool cannot hold both addresses and NICs. Use a pool that has no addresses."), true
	case target.Indirect:
		return m.problem("has a port range", "Such a rule serves the members of its backend pool and is never bound to a NIC. Leave it out and list its pool instead."), true
	}
	if holder, held := c.holder(b, m); held {
		return m.problem("is held by NIC "+c.existing.nicName(holder.NIC),
			"It forwards to %s, a binding that this resource did not make and will not remove. Unbind it there first. "+
				"If the binding should be this resource's, use a moved block or import the load balancer's bindings; "+
				"if it is that of the instance being replaced, apply this change without the replacement.", holder.ID()), true
	}
	for _, other := range beside {
		if ours, theirs, clash := lb.clash(Fold(m.id), other); clash {
			return m.problem(fmt.Sprintf("needs backend port %d, which is taken in binding %q", ours.Port, b.Key),
				"Rules %s (%s) and %s (%s) would both forward to port %d of one IP configuration, which Azure refuses. "+
					"Change the backend port of one, enable floating IP on it, or bind it to another IP configuration.",
				path.Base(ours.Rule), ours.Protocol, path.Base(theirs.Rule), theirs.Protocol, ours.Port), true
		}
	}
	return Problem{}, false
}

// holder returns the place that has a NAT rule and is not going to release it.
// A binding whose NIC is not known yet may turn out to be that place, and a
// holder that is to keep the rule is reported as the rule being given twice.
func (c checker) holder(b Binding, m mention) (Place, bool) {
	if m.field != FieldNATRules || b.NIC == "" {
		return Place{}, false
	}
	rule := Fold(m.id)
	for _, place := range sortedPlaces(c.members[rule]) {
		if link := (Link{place, rule}); !c.removed[link] && !c.desired[link] {
			return place, true
		}
	}
	return Place{}, false
}

func sortedPlaces(places set[Place]) []Place {
	return slices.SortedFunc(maps.Keys(places), func(a, b Place) int { return compareLinks(Link{Place: a}, Link{Place: b}) })
}

// Adopted describes the desired links that exist though the resource does not
// own them, one "NIC: target" each.
func Adopted(existing Existing, change Change) []string {
	owned := setOf(existing.Links(change.Owned))
	return existing.describe(slices.DeleteFunc(existing.Links(change.Desired), func(l Link) bool { return owned[l] || !existing.Has(l) }))
}

func (e Existing) describe(links []Link) []string {
	var lines []string
	for _, l := range links {
		lines = append(lines, e.nicName(l.NIC)+": "+e.targetName(l.Target))
	}
	return lines
}
