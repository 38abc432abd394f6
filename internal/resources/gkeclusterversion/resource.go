// Package gkeclusterversion is inorder_gke_cluster_version, which upgrades a cluster and its node pools.
package gkeclusterversion

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/cloud"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
	"github.com/inorder/terraform-provider-inorder/internal/resources/kit"
)

// New returns the resource.
func New() resource.Resource { return kit.New[model](spec, clusterVersion{}) }

type clusterVersion struct{}

// Entries finds none. An upgrade cannot be taken back, so there is never anything to remove.
func (clusterVersion) Entries(string, model) []kit.Entry { return nil }

func (clusterVersion) ReviewRemoval(context.Context, *kit.Call, kit.Removal[model]) error { return nil }

func (clusterVersion) Remove(context.Context, *kit.Call, kit.Removal[model]) error { return nil }

func (clusterVersion) Read(ctx context.Context, call *kit.Call, existing model) (kit.Value, error) {
	cluster, earlier, err := read(ctx, call, kit.Change[model]{Existing: &existing, Desired: existing})
	if err != nil {
		return kit.Value{}, err
	}
	record := cluster.Assess(earlier).Record()
	state := withRecord(existing.values, record)
	if state.Get("version").IsNull() {
		// An import takes the highest minor that is already met, so it upgrades nothing.
		state = state.With(kit.Fields{"version": kit.Text(record.Lowest().Minor())})
	}
	return state, nil
}

// read returns the desired cluster, and what state knows of it: nothing, if it has been re-created.
func read(ctx context.Context, call *kit.Call, change kit.Change[model]) (cloud.Cluster, plan.Record, error) {
	cluster, err := cloud.ReadCluster(ctx, call.Google, change.Desired.id)
	if err != nil {
		return cluster, plan.Record{}, err
	}
	if existing := change.On(call, cluster.Serial).Existing; existing != nil {
		return cluster, existing.record, nil
	}
	return cluster, plan.Record{}, nil
}

func (clusterVersion) Import(_ context.Context, _ *kit.Call, request kit.Import) (kit.Value, error) {
	key, _, err := parseClusterID(request.ID)
	return request.Blank.With(kit.Fields{"cluster_id": kit.Text(key)}), err
}

// Plan leaves node_pool_versions unknown as a whole, because pools may appear, vanish or be upgraded
// by GKE while the apply runs.
func (clusterVersion) Plan(_ *kit.Call, change kit.Change[model]) kit.Value {
	existing := change.Existing
	if existing != nil && change.Planned.Equal(existing.values) && existing.record.Meets(change.Desired.Desired) {
		return change.Planned
	}
	return change.Planned.With(kit.Fields{
		"control_plane_version": kit.Unknown, "node_pool_versions": kit.Unknown, "unfinished_pools": kit.Unknown,
	})
}

// Apply keeps the prior arguments when it fails, beside the versions that it last observed. A failed
// create leaves no state, and the next apply goes by GKE's operations alone.
func (clusterVersion) Apply(ctx context.Context, call *kit.Call, change kit.Change[model]) (kit.Value, error) {
	if found := checkSoak(change); found != nil {
		return kit.Value{}, found
	}
	cluster, earlier, err := read(ctx, call, change)
	if err != nil {
		return kit.Value{}, err
	}
	upgrade, err := cloud.Upgrade(ctx, call.Google, cluster, plan.NewUpgrade(change.Desired.Desired, earlier))
	switch {
	case err == nil:
		return withRecord(change.Planned, upgrade.Record), nil
	case errors.Is(err, plan.ErrStopped) && !upgrade.Attempted():
		err = nil
	default:
		err = fmt.Errorf("%w.%s", err, upgrade.Account())
	}
	err = errors.Join(labelled(upgrade.Refusals, change.Label).Err(), err)
	if change.Prior == nil {
		return kit.Value{}, err
	}
	return withRecord(change.Prior.values, upgrade.Record), err
}

// labelled adds the cluster to the titles of the planner's findings.
func labelled(found finding.List, label string) finding.List {
	for i := range found {
		found[i].Title += " in " + label
	}
	return found
}
