package plan

import (
	"fmt"
	"slices"
)

// rebuild starts the next wave: the members that are reimaged together. A wave is chosen twice, once
// to prepare it and once more, on a new reading, to send it. If the two differ it is withdrawn.
func (r round) rebuild() (Plan, error) {
	if !slices.ContainsFunc(r.members, func(s status) bool { return s.due }) {
		return Plan{}, nil
	}
	if r.watch.reading == nil {
		return Plan{ReadHealth: true}, nil
	}
	down, prepared := r.where(r.isDown), r.where(func(s status) bool { return s.Phase == Noted })
	wave, wait, err := r.chooseWave(down)
	switch {
	case slices.ContainsFunc(prepared, func(s status) bool { return !s.among(wave) }):
		return r.withdraw(prepared), nil
	case err != nil:
		return Plan{}, err
	case len(wave) == 0:
		return Plan{Wait: wait, ReadHealth: true}, nil
	}
	if steps := r.prepare(wave); len(steps) > 0 {
		return Plan{Steps: steps, ReadHealth: true}, nil
	}
	var plan Plan
	for _, s := range wave {
		plan.Steps = append(plan.Steps, Step{
			Action: Reimage, Member: s.Name, Target: s.machine.ID,
			Text: fmt.Sprintf("reimage %s, with %d of %d healthy", s.Name, len(r.members)-len(down), len(r.members)),
		})
	}
	return plan, nil
}

func (s status) among(members []status) bool {
	return slices.ContainsFunc(members, func(other status) bool { return other.Name == s.Name })
}

func (r round) answers(s status) bool {
	return r.watch.reading.Reason(s.machine) == Healthy
}

// isDown counts an unproven member as down whatever the reading says, since it may be an old one.
func (r round) isDown(s status) bool {
	record, ok := recordOn(s.machine.Disk)
	return !r.answers(s) || ok && record.owner == r.desired.Owner && record.unproven
}

// chooseWave returns the members to rebuild now, or else what to wait for.
func (r round) chooseWave(down []status) (wave []status, wait string, err error) {
	limit := r.desired.MaxUnavailable
	// New members may still be booting, and unproven ones may pass: those are worth a wait.
	if lost := filter(down, func(s status) bool { return !s.fresh && !r.answers(s) }); len(lost) > limit {
		return nil, "", fmt.Errorf("%w: %s, and max_unavailable is %d", ErrTooManyDown, r.reasons(lost), limit)
	}
	if len(down) <= limit {
		if wave = filter(down, func(s status) bool { return s.due }); len(wave) == 0 {
			wave = r.where(func(s status) bool { return s.due })
			wave = wave[:min(len(wave), limit-len(down))]
		}
	}
	if len(wave) == len(r.members) && slices.ContainsFunc(wave, func(s status) bool { return s.machine.DeletesDisk }) {
		if len(wave) == 1 {
			return nil, "", fmt.Errorf("member %s %s", wave[0].Name, noWitness)
		}
		wave = wave[:len(wave)-1] // someone must stay behind as the witness
	}
	return wave, r.reasons(down) + " to be healthy", nil
}

// prepare spreads the notes over the members outside the wave, because a disk holds only 50 tags.
func (r round) prepare(wave []status) []Step {
	outside := r.where(func(s status) bool { return !s.among(wave) })
	// After a crash, state leads back only to the members that it already held.
	if inState := filter(outside, func(s status) bool { return !s.fresh }); len(inState) > 0 {
		outside = inState
	}
	var steps []Step
	for i, s := range wave {
		steps = append(steps, noteStep(r.desired, s, s)...)
		if len(outside) > 0 {
			steps = append(steps, noteStep(r.desired, s, outside[i%len(outside)])...)
		}
		steps = append(steps, userDataStep(s)...)
	}
	return steps
}
