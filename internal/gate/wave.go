package gate

import "slices"

// Member is what the choice of a wave needs to know about one machine.
type Member struct {
	Name string
	// Due members are still to be rebuilt.
	Due bool
	// Healthy is what the latest reading says.
	Healthy bool
	// Unproven members were rebuilt and have not passed. They count as down whatever the reading
	// says, since it may be an old one.
	Unproven bool
	// New members have just joined, and may still be booting.
	New bool
}

func (m Member) down() bool { return !m.Healthy || m.Unproven }

// Limit is how many members a rollout may take.
type Limit struct {
	MaxUnavailable int
	// AllIfNoneHealthy takes every due member together when none is healthy, since a quorum cannot
	// form one by one. A broken probe looks the same, so set it only if the plan said that none is.
	AllIfNoneHealthy bool
}

// Wave is the members to rebuild together, by name. If Take and TooMany are both empty, wait for
// those that are Down.
type Wave struct {
	Take []string
	// Down are the members that count against the limit.
	Down []string
	// TooMany are the members that are down for no reason that a wait would cure, if those alone
	// are over the limit. The rollout must stop.
	TooMany []string
}

// NextWave chooses among the members, in their order. It obeys these rules:
//
//   - Due members that are down go first, and no healthy one goes with them.
//   - No healthy member is taken if that would leave more than MaxUnavailable down.
//   - While more than that are down already, none is taken, but for AllIfNoneHealthy.
func NextWave(members []Member, limit Limit) Wave {
	wave := Wave{Down: names(members, Member.down)}
	due := names(members, func(m Member) bool { return m.Due })
	dueAndDown := names(members, func(m Member) bool { return m.Due && m.down() })
	lost := names(members, func(m Member) bool { return !m.Healthy && !m.New })
	switch room := limit.MaxUnavailable - len(wave.Down); {
	case limit.AllIfNoneHealthy && !slices.ContainsFunc(members, func(m Member) bool { return m.Healthy }):
		wave.Take = due
	case len(lost) > limit.MaxUnavailable:
		wave.TooMany = lost
	case room < 0:
	case len(dueAndDown) > 0:
		wave.Take = dueAndDown
	default:
		wave.Take = due[:min(len(due), room)]
	}
	return wave
}

func names(members []Member, keep func(Member) bool) (kept []string) {
	for _, m := range members {
		if keep(m) {
			kept = append(kept, m.Name)
		}
	}
	return kept
}
