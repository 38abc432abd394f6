package plan

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Refresh returns the owned bindings as Azure has them now, in their own order
// and spelling.
//
//   - A link that is gone is dropped, and one that others added is not taken up.
//   - An owned NAT rule that has moved to another owned binding is shown there,
//     so that a plan shows it being taken back.
//   - A binding whose primary IP configuration has changed names the former one.
//   - A binding on an unconfirmed NIC is left as it was last confirmed.
func Refresh(existing Existing, owned []Binding) []Binding {
	rules := map[string]string{}
	for _, b := range owned {
		for _, id := range b.NATRules {
			rules[Fold(id)] = id
		}
	}
	refreshed := slices.Clone(owned)
	for i := range refreshed {
		b := &refreshed[i]
		nic := existing.NICs[Fold(b.NIC)]
		if nic.Unconfirmed {
			continue
		}
		place, found := existing.place(*b)
		if found && b.IPConfiguration == "" && place.IPConfiguration != Fold(nic.Primary()) {
			b.IPConfiguration = b.FormerPrimary
		}
		gone := func(id string) bool { return !existing.Has(Link{place, Fold(id)}) }
		b.Pools = slices.DeleteFunc(slices.Clone(b.Pools), gone)
		b.NATRules = slices.DeleteFunc(slices.Clone(b.NATRules), gone)
		for _, id := range existing.targetsAt(place) {
			if rule, ours := rules[id]; ours {
				b.include(rule)
			}
		}
	}
	return refreshed
}

// Drifted reports whether Refresh would change anything, or an unconfirmed NIC
// lacks a link, as a new one does while its VM is being attached.
func Drifted(existing Existing, owned []Binding) bool {
	lost := func(l Link) bool { return !existing.Has(l) }
	return slices.ContainsFunc(existing.Links(owned), lost) || !slices.EqualFunc(Refresh(existing, owned), owned, func(a, b Binding) bool {
		return a.IPConfiguration == b.IPConfiguration && slices.Equal(a.targets(), b.targets())
	})
}

// include adds a target to the list of its kind, unless it is there.
func (b *Binding) include(id string) {
	list := &b.Pools
	if isNATRule(id) {
		list = &b.NATRules
	}
	if !slices.ContainsFunc(*list, func(listed string) bool { return strings.EqualFold(listed, id) }) {
		*list = append(slices.Clip(*list), id)
	}
}

// unconfirmedMark is in the key of a binding that holds what a running or failed
// write asked for. Being owned, those links can be taken back; and since no
// configuration has the key, the next plan is not empty.
const unconfirmedMark = " (unconfirmed)"

func (b Binding) unconfirmed() bool { return strings.Contains(b.Key, unconfirmedMark) }

// Progress returns what a resource owns after a change that stopped part way:
// the owned links that remain, and the desired ones that Azure shows.
func Progress(existing Existing, change Change) []Binding {
	type slot struct {
		Place
		unconfirmed bool
	}
	bindings := Refresh(existing, change.Owned)
	owned := setOf(existing.Links(bindings))
	positions := map[slot]int{}
	keys := set[string]{}
	for i, b := range bindings {
		place, _ := existing.place(b)
		positions[slot{place, b.unconfirmed()}] = i
		keys[b.Key] = true
	}
	for _, desired := range change.Desired {
		place, _ := existing.place(desired)
		at, key := slot{place, existing.NICs[place.NIC].Unconfirmed}, desired.Key
		if at.unconfirmed {
			key += unconfirmedMark
		}
		for _, id := range desired.targets() {
			if link := (Link{place, Fold(id)}); owned[link] || !existing.Has(link) {
				continue
			}
			if _, ok := positions[at]; !ok {
				positions[at] = len(bindings)
				bindings = append(bindings, Binding{Key: unusedKey(keys, key), NIC: desired.NIC, IPConfiguration: desired.IPConfiguration})
			}
			bindings[positions[at]].include(id)
		}
	}
	return bindings
}

// unusedKey takes a key, adding "_" until it is one of its own.
func unusedKey(keys set[string], key string) string {
	for keys[key] {
		key += "_"
	}
	keys[key] = true
	return key
}

// BoundNICs returns the ids of the NICs that the load balancer shows as bound.
// It leaves out those of scale sets, which are bound through the scale set.
func (lb LoadBalancer) BoundNICs() []string {
	nics := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(lb.Targets)) {
		for _, member := range lb.Targets[id].Members {
			if nic := parentOf(member); !lb.Targets[id].Indirect && strings.EqualFold(path.Base(parentOf(nic)), "Microsoft.Network") {
				nics[Fold(nic)] = nic
			}
		}
	}
	return slices.Sorted(maps.Values(nics))
}

// Import returns a binding for each IP configuration that has a link. Its key
// is the NIC's name, followed by "_" and its own name unless it is the primary.
// Keys are identifiers, because OpenTofu generates configuration without quoting them.
func Import(existing Existing) []Binding {
	var bindings []Binding
	keys := set[string]{}
	for _, id := range slices.Sorted(maps.Keys(existing.NICs)) {
		nic := existing.NICs[id]
		for _, c := range nic.IPConfigurations {
			b := Binding{Key: nic.Name(), NIC: nic.ID}
			if c.Name != nic.Primary() {
				b.Key, b.IPConfiguration = b.Key+"_"+c.Name, c.Name
			}
			for _, id := range slices.Sorted(slices.Values(existing.targetsAt(Place{id, Fold(c.Name)}))) {
				if target, ok := existing.LoadBalancer.Targets[id]; ok && !target.Indirect {
					b.include(target.ID)
				}
			}
			if len(b.targets()) > 0 {
				b.Key = unusedKey(keys, identifier(b.Key))
				bindings = append(bindings, b)
			}
		}
	}
	return bindings
}

var notInIdentifier = regexp.MustCompile(`[^\w-]`)

func identifier(name string) string {
	if name = notInIdentifier.ReplaceAllString(name, "_"); unicode.IsDigit(rune(name[0])) {
		return "_" + name
	}
	return name
}
