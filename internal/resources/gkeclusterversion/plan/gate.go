package plan

import (
	"fmt"
	"slices"
)

// gate is how the health checks of one apply stand. Nothing of it is kept, so the next apply
// begins with a check of its own.
type gate struct {
	// passed is the point of the upgrade at which the last check passed.
	passed  point
	checked bool
}

// point is a step of the upgrade, or for "" its end.
type point struct {
	step string
	// attempts counts those that had been made by then.
	attempts int
}

func (u Upgrade) gateNow() point { return point{u.ready.step, len(u.attempts)} }

// checkedSinceLastAttempt reports whether a check has passed after all the work so far.
func (u Upgrade) checkedSinceLastAttempt() bool {
	return u.checked && u.passed.attempts == len(u.attempts)
}

// mustCheck reports whether a health check has to come before the next write, or the end.
func (u Upgrade) mustCheck() bool {
	switch {
	case !u.desired.Gated:
		return false
	case len(u.route) == 0:
		// Also with nothing to upgrade: an earlier apply, or GKE, may have done the work.
		return !u.checkedSinceLastAttempt()
	}
	// The pools of one wave share a check, but a second try of a pool does not.
	again := slices.ContainsFunc(u.attempts[u.passed.attempts:], func(a attempt) bool {
		return a.Pool == u.ready.writes[0].Pool
	})
	return !u.checked || u.passed.step != u.ready.step || again
}

// doubtSuccesses fails each upgrade that GKE has called a success and that has left old nodes.
// Sending it again and again would never end.
func (u *Upgrade) doubtSuccesses() {
	for i, a := range u.attempts {
		at := slices.IndexFunc(u.existing.Pools, func(pool Pool) bool { return pool.Name == a.Pool })
		if at < 0 || a.outcome != Succeeded || !a.answered {
			continue
		}
		pool, source := u.existing.Pools[at], "instance templates"
		if pool.FromKubelets {
			source = "kubelets"
		}
		// Kubernetes lists a deleted node for a while, as not Ready, which the health check waits out.
		early := pool.FromKubelets && u.passed.attempts <= i
		if pool.hasOldNodes() && pool.Displayed.Meets(a.To) && !pool.Oldest.Meets(a.To) && !early {
			u.attempts[i].outcome = Failed
			u.attempts[i].failure = fmt.Sprintf("GKE reported success, but the pool's %s still show nodes at %s",
				source, pool.Oldest)
		}
	}
}
