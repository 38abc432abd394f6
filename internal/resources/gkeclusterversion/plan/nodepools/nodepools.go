// Package nodepools decides which node pools of a round may start upgrading.
//
// A round is the set of pools that must move before the control plane does, or
// after its last step. A wave is a part of a round that ends before the next
// part begins.
package nodepools

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"
)

// Policy says how a round fans out.
type Policy struct {
	// Waves run in order, and hold names and globs. Pools that none matches form one more wave.
	Waves [][]string
	// MaxParallel limits the pools that upgrade at once, whoever started them.
	MaxParallel int
	// Sizes holds the number of nodes in each pool, where that is known.
	Sizes map[string]int
}

// IsGlob reports whether a pattern may stand for any number of pools.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

// Matches reports whether a name or glob stands for the pool.
func Matches(pattern, pool string) bool {
	matched, _ := path.Match(pattern, pool)
	return matched
}

// WaveOf returns the index of the wave that names the pool, or else of the first with a glob for it.
func (p Policy) WaveOf(pool string) int {
	first := len(p.Waves)
	for i, wave := range p.Waves {
		if slices.Contains(wave, pool) {
			return i
		}
		if slices.ContainsFunc(wave, func(pattern string) bool { return IsGlob(pattern) && Matches(pattern, pool) }) {
			first = min(first, i)
		}
	}
	return first
}

// Activity is what is running on a pool.
type Activity int

// The activities of a pool. One that is Busy takes no upgrade, and no slot either.
const (
	Idle Activity = iota
	Busy
	Upgrading
)

// Pool is one pool of the cluster, whether or not it belongs to the round.
type Pool struct {
	Name     string
	Activity Activity
	// Pending holds until the pool's upgrade in this round has succeeded.
	Pending bool
	// Begun marks a pool whose upgrade was started earlier and has not succeeded.
	Begun bool
}

// WithCanary returns the policy for one round. Without waves, one pool forms a
// first wave alone: one that is already part-way if there is any, so that a
// failed upgrade succeeds before it spreads, and otherwise the smallest that has
// nodes, since an empty pool proves nothing.
func (p Policy) WithCanary(pools []Pool) Policy {
	pending := slices.DeleteFunc(slices.Clone(pools), func(pool Pool) bool { return !pool.Pending })
	if len(p.Waves) > 0 || len(pending) == 0 {
		return p
	}
	size := func(pool Pool) int { return cmp.Or(p.Sizes[pool.Name], math.MaxInt) }
	canary := slices.MinFunc(pending, func(a, b Pool) int {
		return cmp.Or(cmp.Compare(canaryRank(a), canaryRank(b)), cmp.Compare(size(a), size(b)), cmp.Compare(a.Name, b.Name))
	})
	p.Waves = [][]string{{canary.Name}}
	return p
}

func canaryRank(pool Pool) int {
	switch {
	case pool.Begun && pool.Activity == Upgrading:
		return 0
	case pool.Begun:
		return 1
	case pool.Activity == Idle:
		return 2
	default:
		return 3
	}
}

// Split returns the pending pools by wave, in order, without empty waves.
func (p Policy) Split(pools []Pool) [][]Pool {
	waves := make([][]Pool, len(p.Waves)+1)
	for _, pool := range pools {
		if pool.Pending {
			i := p.WaveOf(pool.Name)
			waves[i] = append(waves[i], pool)
		}
	}
	return slices.DeleteFunc(waves, func(wave []Pool) bool { return len(wave) == 0 })
}

// Next returns the pools to start now, and the pools of the waves before
// theirs, from whose end a pause between waves is counted.
//
// Every pool to start is idle and belongs to the first wave that has a pending
// pool. Together with those already upgrading they number at most MaxParallel,
// and no slot is left free that a pool of that wave could take.
func (p Policy) Next(pools []Pool) (start, after []string) {
	waves := p.Split(pools)
	if len(waves) == 0 {
		return nil, nil
	}
	free := p.MaxParallel
	for _, pool := range pools {
		if pool.Activity == Upgrading {
			free--
		}
	}
	for _, pool := range waves[0] {
		if pool.Activity == Idle && len(start) < free {
			start = append(start, pool.Name)
		}
	}
	current := p.WaveOf(waves[0][0].Name)
	for _, pool := range pools {
		if p.WaveOf(pool.Name) < current {
			after = append(after, pool.Name)
		}
	}
	return start, after
}
