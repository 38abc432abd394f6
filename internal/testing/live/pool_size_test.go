package live

import (
	"net/http"
	"testing"

	"google.golang.org/api/container/v1"
)

// assumePoolSize makes the two GKE writes of a pool migration, in order.
func assumePoolSize(t *testing.T, s *suite) {
	g := s.google(t)
	pool := g.newCluster(t, "main").pool("main")
	size := func(t *testing.T) int {
		return g.get(t, idOf(g.get(t, pool).Strings("instanceGroupUrls")[0])).Int("targetSize")
	}
	autoscale := func(t *testing.T, to *container.NodePoolAutoscaling) {
		body := &container.SetNodePoolAutoscalingRequest{Autoscaling: to}
		g.must(t, request{method: http.MethodPost, target: pool + ":setAutoscaling", body: body})
	}

	t.Run("resize_while_autoscaled", func(t *testing.T) {
		autoscale(t, &container.NodePoolAutoscaling{Enabled: true, MinNodeCount: 1, MaxNodeCount: 2})
		body := &container.SetNodePoolSizeRequest{NodeCount: 2}
		g.must(t, request{method: http.MethodPost, target: pool + ":setSize", body: body})
		equal(t, "the group's size", size(t), 2)
		equal(t, "autoscaling", g.get(t, pool).Bool("autoscaling.enabled"), true)
	})

	t.Run("autoscaling_off", func(t *testing.T) {
		before := size(t)
		autoscale(t, &container.NodePoolAutoscaling{ForceSendFields: []string{"Enabled"}})
		equal(t, "autoscaling", g.get(t, pool).Bool("autoscaling.enabled"), false)
		equal(t, "the group's size", size(t), before)
	})
}
