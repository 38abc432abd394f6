package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

// ready is what may be started now. It has no writes when there is only waiting to do.
type ready struct {
	writes []Write
	// after names the pools of earlier waves.
	after []string
	round round
}

// round keeps the choice of the pool that goes alone for as long as the control
// plane stands still. The zero round starts an apply.
type round struct {
	controlPlane string
	policy       nodepools.Policy
}

// ready returns the part of the route's first stage that can start now. The
// control plane moves only when nothing else runs, and pools only when nothing
// runs on the cluster as a whole.
func (r Route) ready(existing Cluster, policy nodepools.Policy, last round) ready {
	now := ready{round: last}
	if len(r) == 0 || existing.Busy {
		return now
	}
	stage := r[0]
	if len(stage.Pools) == 0 {
		active := slices.ContainsFunc(existing.Pools, func(pool Pool) bool { return pool.Activity != nodepools.Idle })
		if !active && !stage.ControlPlane.IsZero() {
			now.writes = []Write{{To: stage.ControlPlane}}
		}
		return now
	}

	pools, moves := stage.fanOut(existing)
	controlPlane := existing.ControlPlane.text + " " + existing.Emulated.text
	if controlPlane != last.controlPlane || last.lostFirstPool(pools) {
		now.round = round{controlPlane, policy.WithCanary(pools)}
	}
	var start []string
	start, now.after = now.round.policy.Next(pools)
	for _, name := range start {
		now.writes = append(now.writes, Write{Pool: name, To: moves[name].To})
	}
	if len(policy.Waves) == 0 && len(now.after) == 0 && len(start) > 0 && !moves[start[0]].Resume {
		// An earlier apply may have sent another pool alone, and ended in the pause after it.
		now.after = existing.poolsAt(now.writes[0].To)
	}
	return now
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

func (r round) lostFirstPool(pools []nodepools.Pool) bool {
	return !slices.ContainsFunc(pools, func(pool nodepools.Pool) bool { return pool.Name == r.policy.Waves[0][0] })
}

func (s Stage) fanOut(existing Cluster) ([]nodepools.Pool, map[string]Move) {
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
	for _, stage := range r {
		switch {
		case !stage.Emulated.IsZero():
			lines = append(lines, "wait for "+stage.awaited())
		case !stage.ControlPlane.IsZero():
			lines = append(lines, "control plane to "+stage.ControlPlane.text)
		default:
			pools, moves := stage.fanOut(existing)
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

// awaited says what a waiting stage waits for.
func (s Stage) awaited() string {
	return fmt.Sprintf("GKE to complete a two-step upgrade (the control plane still emulates %s)", s.Emulated)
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
