package plan

import (
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/kube/health"
)

func TestResize(t *testing.T) {
	node := func(pool string, cpus int64) health.Node {
		return health.Node{Pool: pool, Allocatable: health.Resources{MilliCPU: cpus * 1000, Bytes: cpus << 32}}
	}
	cluster := health.Cluster{Nodes: []health.Node{node("old", 8), node("old", 8), node("failed", 8), node("new", 2)}}
	move := Move{Target: "new", Leaving: []string{"failed", "old"}}
	for name, c := range map[string]struct {
		pool Pool
		want int
	}{
		"rounds up":              {Pool{Autoscaled: true, MaxPerZone: 9, Sizes: []int{1, 0, 0}}, 3},
		"limit by zone":          {Pool{Autoscaled: true, MaxPerZone: 2, Sizes: []int{1, 0, 0}}, 2},
		"limit in total":         {Pool{Autoscaled: true, MaxTotal: 7, Sizes: []int{1, 0, 0}}, 2},
		"shrinks no zone":        {Pool{Autoscaled: true, MaxPerZone: 9, Sizes: []int{5, 0, 0}}, 5},
		"would shrink or exceed": {Pool{Autoscaled: true, MaxTotal: 9, Sizes: []int{5, 0, 0}}, 0},
		"large enough":           {Pool{Autoscaled: true, MaxPerZone: 9, Sizes: []int{4, 4, 0}}, 0},
		"fixed":                  {Pool{Sizes: []int{1}}, 0},
	} {
		if got := move.Resize(cluster, c.pool); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
