package plan

import (
	"maps"
	"slices"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
)

func TestMovedWorkloadsOfAnyKindAreWaitedFor(t *testing.T) {
	cluster := health.Cluster{
		Nodes: []health.Node{{Name: "drained", Pool: "old", Annotations: map[string]string{
			workloadsMark: "Job shop/batch,ReplicaSet shop/canary,Cluster shop/db",
		}}},
		Pods: []health.Pod{
			{Workload: "Job shop/batch"},
			{Workload: "ReplicaSet shop/unmoved"},
			{Workload: "ReplicaSet shop/canary"},
			{Workload: "ReplicaSet shop/canary", Ready: true},
			{Workload: "Cluster shop/db", Ready: true},
			{Workload: "Cluster shop/db", Terminating: true},
		},
	}
	move := Move{Origin: "old", Target: "new", Leaving: []string{"old"}}
	if got := move.Problems(cluster); !slices.Equal(got, []string{"ReplicaSet shop/canary has 1 of 2 pods available"}) {
		t.Errorf("the problems are %q", got)
	}
	move.Check = &health.Check{Ignore: []string{"shop/canary"}}
	if got := move.Problems(cluster); got != nil {
		t.Errorf("with the workload ignored, the problems are %q", got)
	}
}

func TestTwoMovesShareATarget(t *testing.T) {
	cluster := health.Cluster{Nodes: []health.Node{{Pool: "new", Labels: map[string]string{}}}}
	first, second := Move{Origin: "a", Target: "new"}, Move{Origin: "b", Target: "new"}
	maps.Copy(cluster.Nodes[0].Labels, first.OpenTarget(cluster, false)[0].Labels)
	if edits := second.OpenTarget(cluster, false); edits != nil {
		t.Errorf("the second move undoes the first one's mark: %+v", edits)
	}
}
