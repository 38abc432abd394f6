package plan

import (
	"cmp"
	"maps"
	"slices"
)

// ordering plays a change through, one write at a time.
//
// A pool is expecting while a NIC is to join it and none has yet. Its last
// member may not leave then, because the pool has members before and after. Once
// a NIC has joined, the pool is safe: no link is both added and removed.
//
// A NIC waits for another when it claims a rule that the other holds, or when it
// is the last member of a pool that expects the other. A NIC is awaited when it
// holds a rule that another claims, or is to join an expecting pool.
type ordering struct {
	existing Existing
	pending  []edit
	members  map[string]set[Place]
	// claimant holds the NIC that has yet to claim each NAT rule.
	claimant  map[string]string
	expecting set[string]

	// When several awaited NICs could leave an expecting pool, the one that goes
	// may make another its last member. choices says which goes each time, by
	// default the first, and options records how many there were.
	choices, options []int

	steps []Step
	// These hold positions in steps, by NIC, by NAT rule and by pool.
	lastWrite, release, firstJoin map[string]int
}

func newOrdering(existing Existing, edits []edit, choices []int) *ordering {
	o := &ordering{
		existing: existing, pending: slices.Clone(edits), members: existing.members(), choices: choices,
		claimant: map[string]string{}, expecting: set[string]{},
		lastWrite: map[string]int{}, release: map[string]int{}, firstJoin: map[string]int{},
	}
	// The members are set to what is certain, which an unconfirmed NIC may not show.
	for _, e := range edits {
		for _, l := range e.remove {
			if members, ok := o.members[l.Target]; ok {
				members[l.Place] = true
			}
		}
		for _, l := range e.add {
			delete(o.members[l.Target], l.Place)
			if l.IsNATRule() {
				o.claimant[l.Target] = l.NIC
			} else {
				o.expecting[l.Target] = true
			}
		}
	}
	return o
}

// play records writes until all are made or none can be.
func (o *ordering) play() {
	for !o.finished() {
		write, ok := o.next()
		if !ok {
			return
		}
		o.record(write)
	}
}

func (o *ordering) finished() bool { return len(o.pending) == 0 }

// next chooses the next write. Leaving an expecting pool is put off as long as
// possible: that keeps the pool's capacity, and leaves room for a NIC that has
// to go first.
func (o *ordering) next() (edit, bool) {
	for _, e := range o.pending {
		if !o.leavesExpectingPool(e) && o.ready(e) {
			return e, true
		}
	}
	leavers := slices.DeleteFunc(slices.Clone(o.pending), func(e edit) bool { return o.awaited(e) == 0 || !o.ready(e) })
	if len(leavers) > 0 {
		choice := 0
		if len(o.options) < len(o.choices) {
			choice = o.choices[len(o.options)]
		}
		o.options = append(o.options, len(leavers))
		return leavers[choice], true
	}
	cycle := o.cycle()
	if part, ok := o.mostAwaitedPart(func(nic string) bool { return slices.Contains(cycle, nic) }); ok {
		return part, true
	}
	return o.mostAwaitedPart(func(string) bool { return true })
}

func (o *ordering) leavesExpectingPool(e edit) bool {
	return slices.ContainsFunc(e.remove, func(l Link) bool { return o.expecting[l.Target] && !e.joins(l.Target) })
}

func (e edit) joins(pool string) bool {
	return slices.ContainsFunc(e.add, func(l Link) bool { return l.Target == pool })
}

// ready reports whether all of an edit can be written now. Ports need no look:
// Check has seen to those of the finished NIC.
func (o *ordering) ready(e edit) bool {
	return !slices.ContainsFunc(e.add, func(l Link) bool { return o.holder(l) != "" }) &&
		o.emptied(e) < 0
}

// emptied returns the position of a removal that would empty an expecting pool, or -1.
func (o *ordering) emptied(e edit) int {
	return slices.IndexFunc(e.remove, func(l Link) bool { return o.lastMember(l) && !e.joins(l.Target) })
}

// holder returns the other NIC that has the rule that a link claims, if any.
func (o *ordering) holder(l Link) string {
	if l.IsNATRule() {
		for _, place := range sortedPlaces(o.members[l.Target]) {
			if place.NIC != l.NIC && o.releases(Link{place, l.Target}) {
				return place.NIC
			}
		}
	}
	return ""
}

func (o *ordering) releases(l Link) bool { return slices.Contains(o.pendingFor(l.NIC).remove, l) }

func (o *ordering) position(nic string) (int, bool) {
	return slices.BinarySearchFunc(o.pending, nic, func(e edit, nic string) int { return cmp.Compare(e.nic, nic) })
}

func (o *ordering) pendingFor(nic string) edit {
	if i, ok := o.position(nic); ok {
		return o.pending[i]
	}
	return edit{}
}

// lastMember reports whether the link's pool is expecting and has no member
// that outlasts the pending edit of the link's NIC.
func (o *ordering) lastMember(l Link) bool {
	if !o.expecting[l.Target] {
		return false
	}
	for place := range o.members[l.Target] {
		if place.NIC != l.NIC || !o.releases(Link{place, l.Target}) {
			return false
		}
	}
	return true
}

// awaited counts the changes in an edit that other NICs may be waiting for.
func (o *ordering) awaited(e edit) int {
	n := 0
	for _, l := range e.remove {
		if claimant, ok := o.claimant[l.Target]; ok && claimant != e.nic {
			n++
		}
	}
	for _, l := range e.add {
		if o.expecting[l.Target] {
			n++
		}
	}
	return n
}

// cycle returns NICs that wait for each other. It is called when no awaited NIC
// is ready, so following the waits from any of them must come round.
func (o *ordering) cycle() []string {
	var trail []string
	e := o.pending[slices.IndexFunc(o.pending, func(e edit) bool { return o.awaited(e) > 0 })]
	for !slices.Contains(trail, e.nic) {
		trail = append(trail, e.nic)
		e = o.waitsFor(e)
	}
	return trail[slices.Index(trail, e.nic):]
}

func (o *ordering) waitsFor(e edit) edit {
	for _, l := range e.add {
		if holder := o.holder(l); holder != "" {
			return o.pendingFor(holder)
		}
	}
	pool := e.remove[o.emptied(e)].Target
	return o.pending[slices.IndexFunc(o.pending, func(other edit) bool { return other.joins(pool) })]
}

// mostAwaitedPart returns the partial write, among the eligible NICs', that
// ends the most waits.
func (o *ordering) mostAwaitedPart(eligible func(nic string) bool) (edit, bool) {
	var best edit
	for _, e := range o.pending {
		if eligible(e.nic) {
			if part := o.possiblePart(e); o.awaited(part) > o.awaited(best) {
				best = part
			}
		}
	}
	return best, best.size() > 0
}

// possiblePart returns as much of an edit as can be written now.
func (o *ordering) possiblePart(e edit) edit {
	part := edit{nic: e.nic}
	var staying []Link
	for _, l := range e.remove {
		if o.lastMember(l) {
			staying = append(staying, l)
		} else {
			part.remove = append(part.remove, l)
		}
	}
	for _, l := range e.add {
		clashes := slices.ContainsFunc(staying, func(other Link) bool {
			targets := o.existing.LoadBalancer.Targets
			_, _, clash := targets[l.Target].clash(targets[other.Target])
			return clash && other.Place == l.Place
		})
		if !clashes && o.holder(l) == "" {
			part.add = append(part.add, l)
		}
	}
	return part
}

// record appends a write to the plan and plays it through.
func (o *ordering) record(write edit) {
	position := len(o.steps)
	step := Step{
		NIC: o.existing.NICs[write.nic].ID, Remove: write.remove, Add: write.add, Keepers: map[string][]Place{},
	}
	after := set[int]{}
	follow := func(positions map[string]int, key string) {
		if earlier, ok := positions[key]; ok && earlier != position {
			after[earlier] = true
		}
	}
	follow(o.lastWrite, write.nic)
	o.lastWrite[write.nic] = position

	for _, l := range write.remove {
		delete(o.members[l.Target], l.Place)
		if l.IsNATRule() {
			follow(o.release, l.Target)
			o.release[l.Target] = position
		}
	}
	for _, l := range write.add {
		if members, ok := o.members[l.Target]; ok {
			members[l.Place] = true
		}
		follow(o.release, l.Target)
		delete(o.claimant, l.Target)
		if o.expecting[l.Target] {
			delete(o.expecting, l.Target)
			o.firstJoin[l.Target] = position
		}
	}
	for _, l := range write.remove {
		follow(o.firstJoin, l.Target)
		if write.joins(l.Target) {
			continue
		}
		if keepers := o.keepers(l.Target); len(keepers) > 0 {
			step.Keepers[l.Target] = keepers
		}
	}
	step.After = slices.Sorted(maps.Keys(after))
	o.steps = append(o.steps, step)
	o.strike(write)
}

// keepers returns the members that keep a pool from emptying at this point: the
// first to have joined it, or until then all that are left.
func (o *ordering) keepers(pool string) []Place {
	if o.expecting[pool] {
		return sortedPlaces(o.members[pool])
	}
	var keepers []Place
	if position, ok := o.firstJoin[pool]; ok {
		for _, l := range o.steps[position].Add {
			if l.Target == pool {
				keepers = append(keepers, l.Place)
			}
		}
	}
	return keepers
}

// strike takes a write off its NIC's pending edit.
func (o *ordering) strike(write edit) {
	i, _ := o.position(write.nic)
	without := func(links, done []Link) []Link {
		return slices.DeleteFunc(slices.Clone(links), func(l Link) bool { return slices.Contains(done, l) })
	}
	o.pending[i] = edit{write.nic, without(o.pending[i].remove, write.remove), without(o.pending[i].add, write.add)}
	if o.pending[i].size() == 0 {
		o.pending = slices.Delete(o.pending, i, i+1)
	}
}
