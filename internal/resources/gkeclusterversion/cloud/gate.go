package cloud

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/inorder/terraform-provider-inorder/internal/finding"
	"github.com/inorder/terraform-provider-inorder/internal/kube"
	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
	"github.com/inorder/terraform-provider-inorder/internal/resources/gkeclusterversion/plan"
)

var atHealthCheck = finding.At("health_check")

// askKubelets reports whether they answered. If not, a refresh goes on without them, so that a
// destroy stays possible; the health check is what stops an upgrade.
func (r *Reader) askKubelets(ctx context.Context, cluster *Cluster) bool {
	var nodes health.Cluster
	client, err := kube.Connect(r.Client, cluster.reply)
	if err == nil {
		nodes, err = client.Nodes(ctx, "")
	}
	if err != nil {
		cluster.Unread.Addf(finding.Notice, atHealthCheck, "The kubelets' versions cannot be read",
			"%s No upgrade will start until the cluster's Kubernetes API answers.", finding.Sentence(err))
		return false
	}
	versions := nodes.KubeletVersions()
	for i, pool := range cluster.Pools {
		pool.Size, pool.FromKubelets = len(nodes.NodesOf(pool.Name)), len(versions[pool.Name]) > 0
		for _, text := range versions[pool.Name] {
			if version, err := plan.Parse(text); err == nil {
				pool = pool.Saw(version)
			} else {
				pool.FromKubelets = false
			}
		}
		cluster.Pools[i] = pool
	}
	return true
}

// ReviewHealth finds what the health check would meet now, if the pools are to move.
func (r *Reader) ReviewHealth(ctx context.Context, pools []string) (found finding.List, err error) {
	client, err := kube.Connect(r.Client, r.Last.reply)
	if err != nil {
		return nil, err
	}
	view, err := client.Observe(ctx)
	if err != nil {
		return nil, err
	}
	var never []string
	for _, pool := range pools {
		budgets, _ := view.Blockers(pool)
		for _, budget := range budgets {
			never = append(never, "pool "+pool+": "+budget)
		}
	}
	if len(never) > 0 {
		found.Addf(finding.Conflict, atHealthCheck, "A disruption budget can never allow an eviction",
			"GKE would wait an hour on each node, and then evict the pods regardless:\n\n%s\n\n"+
				"Add a replica or relax the budget, or put the pool in skip_pools.", finding.Lines(never))
	}
	if problems := r.Check.Problems(view.Cluster); len(problems) > 0 {
		found.Addf(finding.Notice, atHealthCheck, "The health check would not pass now",
			"%s\n\nThe apply waits %s for these, and then stops. Mend them, or list the workloads in ignore_workloads.",
			finding.Lines(problems), finding.Duration(r.Check.Timeout))
	}
	return found, nil
}

// check returns once the cluster is healthy and the budgets let the wave's pools drain.
func (d *driver) check(ctx context.Context, step plan.Check) error {
	tflog.Info(ctx, "waiting for the health check")
	client, err := kube.Connect(d.Client, d.Last.reply)
	if err != nil {
		return err
	}
	if err := client.AwaitHealthy(ctx, *d.Check); err != nil || len(step.Route) == 0 {
		return err
	}
	found, err := d.ReviewHealth(ctx, step.Route)
	if err != nil {
		return fmt.Errorf("checking the disruption budgets: %w", err)
	}
	if err := found.Err(); err != nil || len(step.Wave) == 0 {
		return err
	}
	return client.AwaitBudgets(ctx, *d.Check, step.Wave...)
}
