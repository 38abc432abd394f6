package plan

import "slices"

// UnknownBinding stands for a binding of which only the key is known. With an
// empty key it stands for any bindings at all.
func UnknownBinding(key string) Binding {
	return Binding{Key: key, Pools: []string{""}, NATRules: []string{""}}
}

// mayNeed reports whether removing a link now could break a rule of Plan once
// the successor's values are known: it may want the link, or be about to fill
// the link's pool with other NICs.
func (e Existing) mayNeed(successor []Binding, l Link) bool {
	mayBeTarget := func(id string) bool { return id == "" || Fold(id) == l.Target }
	return slices.ContainsFunc(successor, func(b Binding) bool {
		if !l.IsNATRule() {
			return slices.ContainsFunc(b.Pools, mayBeTarget)
		}
		if !slices.ContainsFunc(b.NATRules, mayBeTarget) {
			return false
		}
		place, _ := e.place(b)
		return b.NIC == "" || place == l.Place
	})
}

// Undecided describes the links that a change leaves for its successor although
// that is not known to want them, one "NIC: target" each.
func Undecided(existing Existing, change Change) []string {
	wanted := setOf(existing.Links(change.Successor))
	return existing.describe(slices.DeleteFunc(existing.Links(change.Owned), func(l Link) bool {
		return wanted[l] || !existing.Has(l) || !existing.mayNeed(change.Successor, l)
	}))
}

// Fulfils reports whether desired can be what was planned, with its unknown
// values filled in.
func Fulfils(desired, planned []Binding) bool {
	if len(planned) == 1 && planned[0].Key == "" {
		return true
	}
	return slices.EqualFunc(desired, planned, func(d, p Binding) bool {
		targets := setOf(d.targets())
		return d.Key == p.Key && (p.NIC == "" || d.NIC == p.NIC) &&
			!slices.ContainsFunc(p.targets(), func(id string) bool { return !targets[id] })
	})
}

// Likeness counts the pairs of a NIC and a target that both sides name.
func Likeness(a, b []Binding) int {
	pairs := set[[2]string]{}
	for _, binding := range a {
		for _, id := range binding.targets() {
			pairs[[2]string{Fold(binding.NIC), Fold(id)}] = true
		}
	}
	n := 0
	for _, binding := range b {
		for _, id := range binding.targets() {
			if pairs[[2]string{Fold(binding.NIC), Fold(id)}] {
				n++
			}
		}
	}
	return n
}
