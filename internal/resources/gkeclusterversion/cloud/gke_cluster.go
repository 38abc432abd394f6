// Package cloud holds the reads and the apply loop of a GKE upgrade.
package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/inorder/terraform-provider-inorder/internal/cloudid"
	"github.com/inorder/terraform-provider-inorder/internal/google"
	gkeversion "github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan/nodepools"
)

// Cluster is one read of a GKE cluster and of its operations.
type Cluster struct {
	gkeversion.Cluster

	reply      *container.Cluster
	operations []gkeOperation
}

// ReadCluster takes two requests, however many pools there are. earlier may be empty.
func ReadCluster(ctx context.Context, c *google.Client, id cloudid.Google, earlier gkeversion.Record) (Cluster, error) {
	return readCluster(ctx, c, id, earlier, nil)
}

// readCluster also takes operations that are known to exist, should GKE's list lag behind.
func readCluster(ctx context.Context, c *google.Client, id cloudid.Google, earlier gkeversion.Record, known []gkeOperation) (Cluster, error) {
	reply, err := google.Read(ctx, c, "cluster "+id.Label(), func(s *google.Services) (*container.Cluster, error) {
		return s.Container.Projects.Locations.Clusters.Get(id.String()).Context(ctx).Do()
	})
	if err != nil {
		return Cluster{}, err
	}
	// In the other order, an upgrade that began between the two reads would look finished.
	operations, err := listGKEOperations(ctx, c, id)
	if err != nil {
		return Cluster{}, err
	}
	operations = gkeWithKnown(operations, known)
	existing, err := gkeClusterFrom(reply, operations)
	if err != nil {
		return Cluster{}, fmt.Errorf("reading GKE's reply: %w", err)
	}
	return Cluster{Cluster: existing.Assess(earlier), reply: reply, operations: operations}, nil
}

func gkeClusterFrom(reply *container.Cluster, operations []gkeOperation) (existing gkeversion.Cluster, err error) {
	if existing.ControlPlane, err = gkeversion.Parse(reply.CurrentMasterVersion); err != nil {
		return existing, fmt.Errorf("the control plane: %w", err)
	}
	if reply.CurrentEmulatedVersion != "" {
		emulated, err := gkeversion.Parse(reply.CurrentEmulatedVersion)
		if err != nil {
			return existing, fmt.Errorf("the emulated version: %w", err)
		}
		if !existing.ControlPlane.Is(emulated) {
			existing.Emulated = emulated
		}
	}
	existing.Autopilot = reply.Autopilot != nil && reply.Autopilot.Enabled

	byPool := map[string][]gkeOperation{}
	for _, op := range operations {
		byPool[op.pool] = append(byPool[op.pool], op)
	}
	existing.Busy = slices.ContainsFunc(byPool[""], gkeOperation.blocks)
	for _, listed := range reply.NodePools {
		pool := gkePoolFrom(listed.Name, byPool[listed.Name])
		if pool.Displayed, err = gkeversion.Parse(listed.Version); err != nil {
			return existing, fmt.Errorf("pool %s: %w", listed.Name, err)
		}
		existing.Pools = append(existing.Pools, pool)
	}
	slices.SortFunc(existing.Pools, func(a, b gkeversion.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return existing, nil
}

func gkePoolFrom(name string, operations []gkeOperation) gkeversion.Pool {
	pool := gkeversion.Pool{Name: name}
	for _, op := range operations {
		switch op.OperationType {
		case "CREATE_NODE_POOL":
			// What came before belongs to an earlier pool of the same name.
			pool.Upgrades, pool.Created = nil, true
		case gkeUpgradeNodes:
			pool.Upgrades = append(pool.Upgrades, op.outcome())
		}
		switch {
		case op.blocks() && op.OperationType == gkeUpgradeNodes:
			pool.Activity = nodepools.Upgrading
		case op.blocks():
			pool.Activity = max(pool.Activity, nodepools.Busy)
		}
	}
	return pool
}

func (c Cluster) poolEtag(name string) string {
	return c.reply.NodePools[slices.IndexFunc(c.reply.NodePools, func(pool *container.NodePool) bool { return pool.Name == name })].Etag
}

func (c Cluster) displays(pool string, v gkeversion.Version) bool {
	return slices.ContainsFunc(c.Pools, func(p gkeversion.Pool) bool { return p.Name == pool && p.Displayed.Is(v) })
}

// Exclusions describes the maintenance exclusions that are in force at now.
func (c Cluster) Exclusions(now time.Time) []string {
	policy := c.reply.MaintenancePolicy
	if policy == nil || policy.Window == nil {
		return nil
	}
	var active []string
	for name, window := range policy.Window.MaintenanceExclusions {
		if now.Before(gkeTime(window.StartTime)) || window.EndTime != "" && !now.Before(gkeTime(window.EndTime)) {
			continue
		}
		options := cmp.Or(window.MaintenanceExclusionOptions, &container.MaintenanceExclusionOptions{})
		active = append(active, fmt.Sprintf("%s (%s, until %s)", name, cmp.Or(options.Scope, "NO_UPGRADES"), cmp.Or(window.EndTime, "the end of support")))
	}
	slices.Sort(active)
	return active
}

// ReadOffer returns the versions that GKE lists for the cluster's location and channel.
func ReadOffer(ctx context.Context, c *google.Client, id cloudid.Google, existing Cluster) (gkeversion.Offer, error) {
	config, err := google.Read(ctx, c, "the GKE versions of "+id.Location(), func(s *google.Services) (*container.ServerConfig, error) {
		return s.Container.Projects.Locations.GetServerConfig(id.Parent()).Context(ctx).Do()
	})
	if err != nil {
		return gkeversion.Offer{}, err
	}
	controlPlane := config.ValidMasterVersions
	for _, channel := range config.Channels {
		if existing.reply.ReleaseChannel != nil && channel.Channel == existing.reply.ReleaseChannel.Channel {
			controlPlane = channel.ValidVersions
		}
	}
	return gkeversion.Offer{ControlPlane: gkeVersions(controlPlane), Nodes: gkeVersions(config.ValidNodeVersions)}, nil
}

// gkeVersions passes over a form that it does not know, which then cannot be chosen.
func gkeVersions(texts []string) []gkeversion.Version {
	var versions []gkeversion.Version
	for _, text := range texts {
		if v, err := gkeversion.Parse(text); err == nil {
			versions = append(versions, v)
		}
	}
	return versions
}
