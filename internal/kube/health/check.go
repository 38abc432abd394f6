package health

import (
	"fmt"
	"path"
	"slices"
	"time"
)

// Check is the health_check attribute.
type Check struct {
	HealthyFor, Timeout time.Duration
	// Ignore holds globs over "namespace/name".
	Ignore []string
}

// Ignores reports whether a workload's "namespace/name" matches one of the globs.
func (c Check) Ignores(name string) bool {
	return slices.ContainsFunc(c.Ignore, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// Problems has a line for each workload that is unavailable and each node that is not Ready.
func (c Check) Problems(cluster Cluster) []string {
	problems := c.Unavailable(cluster.Workloads)
	for _, node := range cluster.Nodes {
		if !node.Ready {
			problems = append(problems, "node "+node.Name+" is not Ready")
		}
	}
	return problems
}

// Unavailable has a line for each of the workloads that lacks a pod and is not ignored.
func (c Check) Unavailable(workloads []Workload) (problems []string) {
	for _, w := range workloads {
		switch {
		case c.Ignores(w.Name):
		case w.Available < w.Desired:
			problems = append(problems, fmt.Sprintf("%s has %d of %d pods available", w.ID(), w.Available, w.Desired))
		case w.Stale:
			problems = append(problems, w.ID()+" has an edit that its controller has not seen")
		}
	}
	return problems
}

// Blockers has a line for each budget that holds back a drain of the pools. Those in never would do
// so with every pod healthy, and those in now allow no eviction at present.
func (c Cluster) Blockers(pools ...string) (never, now []string) {
	affected := map[string]bool{}
	for _, pod := range c.PodsToEvict(c.NodesOf(pools...)...) {
		for _, name := range pod.Budgets {
			affected[name] = affected[name] || !pod.Terminating
		}
	}
	for _, b := range c.Budgets {
		if !affected[b.Name] || b.Allowed > 0 && !b.Stale {
			continue
		}
		// Under minAvailable, Expected counts only the pods that exist just now.
		full := max(b.Expected, c.replicasUnder(b.Name))
		if !b.Stale && b.Expected > 0 && b.Required >= full {
			never = append(never, fmt.Sprintf("budget %s requires %d of %d pods", b.Name, b.Required, full))
		} else {
			now = append(now, "budget "+b.Name+" allows no eviction just now")
		}
	}
	return never, now
}

// replicasUnder adds up the desired pods of the workloads whose every pod a budget selects.
func (c Cluster) replicasUnder(budget string) (replicas int) {
	selected := map[string]bool{}
	for _, pod := range c.Pods {
		soFar, seen := selected[pod.Workload]
		selected[pod.Workload] = (soFar || !seen) && slices.Contains(pod.Budgets, budget)
	}
	for _, w := range c.Workloads {
		if selected[w.ID()] {
			replicas += w.Desired
		}
	}
	return replicas
}
