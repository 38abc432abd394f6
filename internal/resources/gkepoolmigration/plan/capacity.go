package plan

import (
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
)

// Pool is a node pool as GKE shows it.
type Pool struct {
	Autoscaled bool
	// MaxPerZone and MaxTotal are the autoscaler's limits. Only one is set.
	MaxPerZone, MaxTotal int
	// Sizes holds how many nodes each zone is meant to have.
	Sizes []int
}

// Size is how many nodes the pool is meant to have.
func (p Pool) Size() (total int) {
	for _, size := range p.Sizes {
		total += size
	}
	return total
}

func capacityOf(nodes []health.Node) (total health.Resources) {
	for _, node := range nodes {
		total = total.Plus(node.Allocatable)
	}
	return total
}

// needed is the capacity of the largest leaving pool. Several have shared one load, not had one each.
func (m Move) needed(c health.Cluster) (most health.Resources) {
	for _, pool := range m.Leaving {
		capacity := capacityOf(c.NodesOf(pool))
		most = health.Resources{MilliCPU: max(most.MilliCPU, capacity.MilliCPU), Bytes: max(most.Bytes, capacity.Bytes)}
	}
	return most
}

// Resize returns how many nodes the target should have in each zone, or zero to leave it alone.
// It never passes the autoscaler's limits, and never shrinks a zone. A pool without nodes first gets
// one in each zone, which shows what a node holds.
func (m Move) Resize(c health.Cluster, target Pool) (perZone int) {
	needed, zones := m.needed(c), len(target.Sizes)
	if !target.Autoscaled || zones == 0 || needed == (health.Resources{}) {
		return 0
	}
	nodes := 1
	for _, node := range c.NodesOf(m.Target) {
		if each := node.Allocatable; each.MilliCPU > 0 && each.Bytes > 0 {
			nodes = int(max(divideUp(needed.MilliCPU, each.MilliCPU), divideUp(needed.Bytes, each.Bytes)))
		}
	}
	limit, largest := max(target.MaxPerZone, target.MaxTotal/zones), slices.Max(target.Sizes)
	perZone = max(min(divideUp(nodes, zones), limit), largest)
	if target.Size() >= nodes || perZone > limit || perZone*zones <= target.Size() {
		return 0
	}
	return perZone
}

// divideUp forgives a shortfall of a fiftieth of one divisor: nodes of one type differ by some KiB.
func divideUp[N int | int64](amount, divisor N) N {
	return (amount - divisor/50 + divisor - 1) / divisor
}

// CheckRoom refuses a move whose pods request more than all open nodes have free. A target that is
// merely smaller than its predecessor may be meant to be.
func (m Move) CheckRoom(c health.Cluster, kind finding.Kind) (found finding.List) {
	open := slices.DeleteFunc(slices.Clone(c.Nodes), func(node health.Node) bool { return !m.Open(node) })
	counted := map[string]bool{}
	for _, node := range open {
		counted[node.Name] = true
	}
	var requested health.Resources
	for _, pod := range c.Pods {
		if counted[pod.Node] {
			requested = requested.Plus(pod.Requests)
		}
	}
	for _, pod := range c.PodsToEvict(c.NodesOf(m.Leaving...)...) {
		if !pod.Terminating && !pod.Unmanaged {
			requested = requested.Plus(pod.Requests)
		}
	}
	capacity, needed := capacityOf(c.NodesOf(m.Target)), m.needed(c)
	slack := health.Resources{MilliCPU: needed.MilliCPU / 50, Bytes: needed.Bytes / 50}
	switch {
	case !capacityOf(open).Covers(requested):
		found.Addf(kind, nil, "Pool "+m.Target+" is too small",
			"The nodes that stay would have to hold requests for %s, and have %s. Give the pool more or larger nodes.",
			requested, capacityOf(open))
	case !capacity.Plus(slack).Covers(needed):
		found.Addf(finding.Notice, nil, "Pool "+m.Target+" is smaller than the pool that it replaces",
			"It has %s, against %s.", capacity, needed)
	}
	return found
}
