package gkeclusterversion

import (
	"cmp"
	"maps"
	"slices"

	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
	"github.com/inorder/terraform-provider-inorder/internal/summary"
)

const snapshotNote kit.Note[snapshot] = "snapshot"

// settledNote says that the last upgrade ran to its end. A killed apply wipes private state, so it
// is the note's absence that calls for a health check.
const settledNote kit.Note[bool] = "settled"

// attemptedNote holds the version of an upgrade that began and failed, since state keeps the one before.
const attemptedNote kit.Note[string] = "attempted"

// snapshot is what a plan needs of the last read beyond the state's attributes. Without it, the
// templates are read again and the canary is the first pool by name.
type snapshot struct {
	Templates map[string]string
	// Sizes choose the canary. The apply keeps to them, so that it takes the one that the plan named.
	Sizes map[string]int
	// Displayed holds the version that GKE displays for each unfinished pool.
	Displayed map[string]string
	BlueGreen []string
	Emulated  string
	Autopilot bool
}

func snapshotOf(reader *cloud.Reader, record plan.Record) snapshot {
	s := snapshot{
		Templates: reader.Templates, Sizes: map[string]int{}, Displayed: map[string]string{},
		Emulated: reader.Last.Emulated.String(), Autopilot: reader.Last.Autopilot,
	}
	for _, pool := range reader.Last.Pools {
		s.Sizes[pool.Name] = pool.Size
		if record.Pools[pool.Name].Unfinished {
			s.Displayed[pool.Name] = pool.Displayed.String()
		}
		if pool.BlueGreen {
			s.BlueGreen = append(s.BlueGreen, pool.Name)
		}
	}
	return s
}

// cluster is the cluster as a state remembers it.
func (m model) cluster() plan.Cluster {
	cluster := plan.Cluster{ControlPlane: m.record.ControlPlane, Autopilot: m.snapshot.Autopilot}
	cluster.Emulated, _ = plan.Parse(m.snapshot.Emulated)
	for _, name := range slices.Sorted(maps.Keys(m.record.Pools)) {
		pool := plan.Pool{Name: name, Progress: m.record.Pools[name], BlueGreen: slices.Contains(m.snapshot.BlueGreen, name)}
		pool.Displayed, _ = plan.Parse(
			cmp.Or(m.snapshot.Displayed[name], pool.Reached.String(), cluster.ControlPlane.String()))
		cluster.Pools = append(cluster.Pools, pool)
	}
	return cluster
}

// Describe lists the steps by minor.
func (clusterVersion) Describe(_ *kit.Call, change kit.Change[model]) summary.Lines {
	desired, existing := change.Desired.Desired, change.Existing
	if existing == nil {
		return desired.Summary()
	}
	desired.Policy.Sizes = existing.snapshot.Sizes
	if lines := plan.Summary(existing.cluster(), desired); len(lines) > 0 || !verifies(change) {
		return lines
	}
	return desired.GateSummary()
}
