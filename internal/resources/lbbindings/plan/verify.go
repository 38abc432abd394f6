package plan

import (
	"fmt"
	"maps"
	"slices"
)

// Verify checks finished steps against the rules that Plan states, without
// Plan's reasoning. It looks at every order at once: a step can count only on
// steps that it follows, directly or not.
func Verify(existing Existing, change Change, steps []Step) error {
	follows := make([]set[int], len(steps))
	added, removed := map[Link]int{}, map[Link]int{}
	lastWrite := map[string]int{}
	removable, desired := setOf(change.removals(existing)), setOf(existing.Links(change.Desired))
	for i, step := range steps {
		follows[i] = set[int]{i: true}
		for _, earlier := range step.After {
			if earlier >= i {
				return fmt.Errorf("step %q waits for a later one", step)
			}
			maps.Copy(follows[i], follows[earlier])
		}
		if earlier, ok := lastWrite[step.NIC]; ok && !follows[i][earlier] {
			return fmt.Errorf("step %q may overlap another on its NIC", step)
		}
		lastWrite[step.NIC] = i
		if slices.ContainsFunc(step.Remove, func(l Link) bool { return !removable[l] }) ||
			slices.ContainsFunc(step.Add, func(l Link) bool { return !desired[l] }) {
			return fmt.Errorf("step %q makes a change that was not asked for", step)
		}
		for _, l := range step.Remove {
			removed[l] = i
		}
		for _, l := range step.Add {
			added[l] = i
		}
	}

	members := existing.members()
	joins := map[string][]int{}
	for l, i := range added {
		joins[l.Target] = append(joins[l.Target], i)
		delete(members[l.Target], l.Place)
	}
	for target, joiners := range joins {
		// covered reports whether the member stays until one of the joiners is done.
		covered := func(member Place) bool {
			leave, leaves := removed[Link{member, target}]
			return !leaves || slices.ContainsFunc(joiners, func(join int) bool { return follows[leave][join] })
		}
		holding := func(member Place) bool {
			release, releases := removed[Link{member, target}]
			return !releases || !follows[joiners[0]][release]
		}
		before := sortedPlaces(members[target])
		if isNATRule(target) && slices.ContainsFunc(before, holding) {
			return fmt.Errorf("NAT rule %s may be claimed before it is released", existing.targetName(target))
		}
		if !isNATRule(target) && len(before) > 0 && !slices.ContainsFunc(before, covered) {
			return fmt.Errorf("pool %s may be left empty", existing.targetName(target))
		}
	}
	return nil
}
