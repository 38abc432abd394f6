package plan

import (
	"fmt"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

// ready is what may be started now. It has no writes when there is only waiting to do.
type ready struct {
	writes []Write
	// after names the pools of earlier waves.
	after []string
	// step tells the move of the control plane, or the wave, from the others of the upgrade.
	step string
	// wave names the pools that the step has still to move.
	wave  []string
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
			now.writes, now.step = []Write{{To: stage.ControlPlane}}, stage.ControlPlane.text
		}
		return now
	}

	pools, moves := stage.fanOut(existing)
	controlPlane := fmt.Sprint(existing.ControlPlane, existing.Emulated, stage.BlueGreen)
	if controlPlane != last.controlPlane || last.lostFirstPool(pools) {
		now.round = round{controlPlane, policy.WithCanary(pools)}
	}
	for _, pool := range now.round.policy.Split(pools)[0] {
		now.wave = append(now.wave, pool.Name)
	}
	now.step = fmt.Sprint(controlPlane, " wave ", now.round.policy.WaveOf(now.wave[0]))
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
