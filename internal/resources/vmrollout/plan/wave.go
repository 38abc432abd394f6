package plan

import (
	"fmt"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/gate"
)

// rebuild starts the next wave: the members that are reimaged together. A wave is chosen twice, once
// to prepare it and once more, on a new reading, to send it. If the two differ it is withdrawn.
func (r round) rebuild() (plan Plan, _ error) {
	if !slices.ContainsFunc(r.members, status.isDue) {
		return Plan{}, nil
	}
	if r.watch.reading == nil {
		return Plan{ReadHealth: true}, nil
	}
	prepared := r.where(status.isNoted)
	wave, down, err := r.chooseWave()
	switch {
	case slices.ContainsFunc(prepared, func(s status) bool { return !s.among(wave) }):
		return r.withdraw(prepared), nil
	case err != nil:
		return Plan{}, err
	case len(wave) == 0:
		return Plan{Wait: r.reasons(down) + " to be healthy", ReadHealth: true}, nil
	}
	if steps := r.prepare(wave); len(steps) > 0 {
		return Plan{Steps: steps, ReadHealth: true}, nil
	}
	for _, s := range wave {
		plan.Steps = append(plan.Steps, Step{
			Action: Reimage, Member: s.Name, Target: s.machine.ID, CustomData: s.CustomData,
			Text: fmt.Sprintf("reimage %s, with %d of %d healthy", s.Name, len(r.members)-len(down), len(r.members)),
		})
	}
	return plan, nil
}

func (s status) among(members []status) bool {
	return slices.ContainsFunc(members, func(other status) bool { return other.Name == s.Name })
}

func (r round) named(names []string) []status {
	return r.where(func(s status) bool { return slices.Contains(names, s.Name) })
}

// chooseWave returns the members to rebuild now, and those that are down.
func (r round) chooseWave() (wave, down []status, err error) {
	var members []gate.Member
	for _, s := range r.members {
		record, ok := recordOn(s.machine.Disk)
		members = append(members, gate.Member{
			Name: s.Name, Due: s.due, New: s.fresh, Healthy: r.watch.reading.Healthy(s.Name),
			Unproven: ok && record.owner == r.desired.Owner && record.unproven,
		})
	}
	next := gate.NextWave(members, gate.Limit{MaxUnavailable: r.desired.MaxUnavailable})
	if len(next.TooMany) > 0 {
		return nil, nil, finding.List{{
			Kind: finding.Conflict, Title: "Too many members are down: " + r.reasons(r.named(next.TooMany)),
			Detail: fmt.Sprintf("max_unavailable is %d, so no further member was rebuilt. "+
				"Repair those that are down, or raise it.", r.desired.MaxUnavailable),
		}}
	}
	wave = r.named(next.Take)
	if len(wave) == len(r.members) && slices.ContainsFunc(wave, func(s status) bool { return s.machine.DeletesDisk }) {
		if len(wave) == 1 {
			return nil, nil, wave[0].refusal(finding.Conflict, noWitness)
		}
		wave = wave[:len(wave)-1] // someone must stay behind as the witness
	}
	return wave, r.named(next.Down), nil
}

// prepare spreads the notes over the members outside the wave, because a disk holds only 50 tags.
func (r round) prepare(wave []status) (steps []Step) {
	outside := r.where(func(s status) bool { return !s.among(wave) })
	// After a crash, state leads back only to the members that it already held.
	if inState := filter(outside, func(s status) bool { return !s.fresh }); len(inState) > 0 {
		outside = inState
	}
	for i, s := range wave {
		steps = append(steps, noteStep(r.desired, s, s)...)
		if len(outside) > 0 {
			steps = append(steps, noteStep(r.desired, s, outside[i%len(outside)])...)
		}
		steps = append(steps, userDataStep(s)...)
	}
	return steps
}
