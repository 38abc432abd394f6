package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

// Action is what may be started now. It is empty when there is only waiting to do.
type Action struct {
	ControlPlane Version
	Pools        []Move
	// After names the pools of earlier waves.
	After []string
	// Round is to be handed to the next call of Next.
	Round Round
}

// Round keeps the choice of the pool that goes alone for as long as the control
// plane stands still. The zero Round starts an apply.
type Round struct {
	stage  string
	policy nodepools.Policy
}

// Next returns the part of the route's first step that can start now. The
// control plane moves only when nothing else runs, and pools only when nothing
// runs on the cluster as a whole.
func (r Route) Next(existing Cluster, policy nodepools.Policy, round Round) Action {
	action := Action{Round: round}
	if len(r) == 0 || existing.Busy {
		return action
	}
	step := r[0]
	if len(step.Pools) == 0 {
		if !slices.ContainsFunc(existing.Pools, func(pool Pool) bool { return pool.Activity != nodepools.Idle }) {
			action.ControlPlane = step.ControlPlane
		}
		return action
	}

	pools, moves := step.fanOut(existing)
	if stage := existing.ControlPlane.text + " " + existing.Emulated.text; stage != round.stage || round.lostFirstPool(pools) {
		action.Round = Round{stage, policy.WithCanary(pools)}
	}
	var start []string
	start, action.After = action.Round.policy.Next(pools)
	for _, name := range start {
		action.Pools = append(action.Pools, moves[name])
	}
	if len(policy.Waves) == 0 && len(action.After) == 0 && len(start) > 0 && !action.Pools[0].Resume {
		// An earlier apply may have sent another pool alone, and ended in the pause after it.
		action.After = existing.poolsAt(action.Pools[0].To)
	}
	return action
}

func (c Cluster) poolsAt(v Version) []string {
	var names []string
	for _, pool := range c.Pools {
		if pool.Reached.Is(v) {
			names = append(names, pool.Name)
		}
	}
	return names
}

func (r Round) lostFirstPool(pools []nodepools.Pool) bool {
	return !slices.ContainsFunc(pools, func(pool nodepools.Pool) bool { return pool.Name == r.policy.Waves[0][0] })
}

func (s Step) fanOut(existing Cluster) ([]nodepools.Pool, map[string]Move) {
	moves := make(map[string]Move, len(s.Pools))
	for _, move := range s.Pools {
		moves[move.Pool] = move
	}
	pools := make([]nodepools.Pool, len(existing.Pools))
	for i, pool := range existing.Pools {
		_, pending := moves[pool.Name]
		pools[i] = nodepools.Pool{Name: pool.Name, Activity: pool.Activity, Pending: pending, Begun: pool.Unfinished}
	}
	return pools, moves
}

// Describe returns a line for each move of the control plane, each wave and each wait.
func (r Route) Describe(existing Cluster, policy nodepools.Policy) []string {
	var lines []string
	for _, step := range r {
		switch {
		case !step.AwaitSoakOf.IsZero():
			lines = append(lines, "wait for "+step.Soak())
		case !step.ControlPlane.IsZero():
			lines = append(lines, "control plane to "+step.ControlPlane.text)
		default:
			pools, moves := step.fanOut(existing)
			for _, wave := range policy.WithCanary(pools).Split(pools) {
				lines = append(lines, describeWave(wave, moves))
			}
			existing.Pools = slices.Clone(existing.Pools)
			for i, pool := range pools {
				existing.Pools[i].Activity = nodepools.Idle
				existing.Pools[i].Unfinished = pool.Begun && !pool.Pending
			}
		}
	}
	return lines
}

// Soak says what a waiting step waits for.
func (s Step) Soak() string {
	return fmt.Sprintf("the soak of a two-step upgrade to end (the control plane still emulates %s)", s.AwaitSoakOf)
}

func describeWave(wave []nodepools.Pool, moves map[string]Move) string {
	var targets []string
	names := map[string][]string{}
	for _, pool := range wave {
		to, name := moves[pool.Name].To.text, pool.Name
		if pool.Begun {
			name += " (unfinished)"
		}
		if names[to] == nil {
			targets = append(targets, to)
		}
		names[to] = append(names[to], name)
	}
	for i, to := range targets {
		targets[i] = strings.Join(names[to], ", ") + " to " + to
	}
	if len(wave) == 1 {
		return "pool " + targets[0]
	}
	return "pools " + strings.Join(targets, "; ")
}
