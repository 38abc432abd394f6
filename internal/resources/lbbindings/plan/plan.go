package plan

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
)

// Step is one write to one NIC.
type Step struct {
	// NIC is the id as Azure spells it.
	NIC         string
	Remove, Add []Link
	// After holds the positions of earlier steps that must have succeeded before
	// this one starts. Steps are otherwise free to overlap.
	After []int
	// Keepers holds, for each pool that the step leaves and that must not
	// empty, the members that it counts on meanwhile. One of them is enough.
	Keepers map[string][]Place
}

// String returns the step as "nic: -old +new", or with several IP
// configurations as "nic: -first/old +second/new".
func (s Step) String() string {
	links := slices.Concat(s.Remove, s.Add)
	several := slices.ContainsFunc(links, func(l Link) bool { return l.Place != links[0].Place })
	words := []string{path.Base(s.NIC) + ":"}
	for i, l := range links {
		word := "+"
		if i < len(s.Remove) {
			word = "-"
		}
		if several {
			word += l.IPConfiguration + "/"
		}
		words = append(words, word+path.Base(l.Target))
	}
	return strings.Join(words, " ")
}

// Safe reports whether the load balancer, read again, still has the members
// that the step counts on.
func (s Step) Safe(lb LoadBalancer) bool {
	for pool, keepers := range s.Keepers {
		isKeeper := func(id string) bool { return slices.Contains(keepers, placeOf(id)) }
		if !slices.ContainsFunc(lb.Targets[pool].Members, isKeeper) {
			return false
		}
	}
	return true
}

// Plan returns the writes that make a change whose values are all known, or the
// findings that forbid it. In any order and overlap that After allows:
//
//   - only removable links are removed, and only desired links are added;
//   - a NAT rule is released before it is claimed;
//   - a pool that has members before and after always has one;
//   - no IP configuration gets two rules with one backend port and protocol.
//
// A NIC is written once, except where NICs wait for each other in a cycle. One
// of them then does its part in two writes.
func Plan(existing Existing, change Change) ([]Step, finding.List) {
	if found := Check(existing, change); len(found) > 0 {
		return nil, found
	}
	o := bestOrdering(existing, difference(existing, change))
	if !o.finished() {
		return nil, finding.List{deadlock(existing, change, o.cycle())}
	}
	return o.steps, nil
}

// maxOrderings bounds the search for the fewest writes, which is as hard as
// breaking all cycles of a graph with the fewest nodes. Past it, a tangle of
// pools and rules may take a write more than it needs.
const maxOrderings = 32

// bestOrdering tries the choices that an ordering meets, the earliest first,
// until one needs no extra write. Most changes meet none.
func bestOrdering(existing Existing, edits []edit) *ordering {
	var best *ordering
	queue := [][]int{nil}
	for tried := 0; tried < len(queue); tried++ {
		o := newOrdering(existing, edits, queue[tried])
		o.play()
		if best == nil || o.finished() && (!best.finished() || len(o.steps) < len(best.steps)) {
			best = o
		}
		if best.finished() && len(best.steps) == len(edits) {
			break
		}
		for i := len(o.choices); i < len(o.options); i++ {
			for other := 1; other < o.options[i] && len(queue) < maxOrderings; other++ {
				queue = append(queue, slices.Concat(o.choices, make([]int, i-len(o.choices)), []int{other}))
			}
		}
	}
	return best
}

// edit is a set of changes to one NIC.
type edit struct {
	nic         string
	remove, add []Link
}

func (e edit) size() int { return len(e.remove) + len(e.add) }

// difference returns what each NIC needs, in the order of the NICs' ids. On an
// unconfirmed NIC every change counts as still to be made, whatever Azure shows.
func difference(existing Existing, change Change) []edit {
	edits := map[string]edit{}
	for _, l := range change.removals(existing) {
		if existing.Has(l) || existing.NICs[l.NIC].Unconfirmed {
			e := edits[l.NIC]
			edits[l.NIC] = edit{l.NIC, append(e.remove, l), e.add}
		}
	}
	confirmed := setOf(existing.Links(slices.DeleteFunc(slices.Clone(change.Owned), Binding.unconfirmed)))
	for _, l := range existing.Links(change.Desired) {
		if !existing.Has(l) || existing.NICs[l.NIC].Unconfirmed && !confirmed[l] {
			e := edits[l.NIC]
			edits[l.NIC] = edit{l.NIC, e.remove, append(e.add, l)}
		}
	}
	return slices.SortedFunc(maps.Values(edits), func(a, b edit) int { return strings.Compare(a.nic, b.nic) })
}

func deadlock(existing Existing, change Change, cycle []string) finding.Finding {
	var names []string
	for _, nic := range cycle {
		names = append(names, existing.nicName(nic))
	}
	slices.Sort(names)
	// Every NIC in a cycle has a link to add, so one of the bindings names it.
	first := slices.IndexFunc(change.Desired, func(b Binding) bool { return slices.Contains(cycle, Fold(b.NIC)) })
	return finding.Finding{
		Kind: finding.Conflict, At: At(change.Desired[first].Key, NICAttribute),
		Title: fmt.Sprintf("NICs %s cannot trade pools without emptying one", strings.Join(names, ", ")),
		Detail: "Each is the last member of a pool that another is to join, and none can be in its old and new pools " +
			"at once, because their rules use the same backend port. Add another NIC to one of the pools first. If a " +
			"pool may be empty for a while, take its member out in one apply and make the rest of the change in the next.",
	}
}
