package google

import (
	"net/http"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func (c *Cloud) routeGKESizes() {
	const pool = GKEPath + "projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{pool}"
	// A resize may change initialNodeCount, so here it always does.
	c.route(http.MethodPost, pool+":setSize", c.gkeOnPool(func(r call, _, _ core.Doc) core.Reply {
		return c.gkeChangePool(r, "SET_NODE_POOL_SIZE", func(pool core.Doc) {
			pool["initialNodeCount"] = r.Body.Int("nodeCount")
		})
	}))
	c.route(http.MethodPost, pool+":setAutoscaling", c.gkeOnPool(func(r call, _, _ core.Doc) core.Reply {
		if !r.Body.Has("autoscaling") {
			return gkeBadRequest("Autoscaling must be specified.")
		}
		return c.gkeChangePool(r, "UPDATE_CLUSTER", func(pool core.Doc) { pool["autoscaling"] = r.Body.Obj("autoscaling") })
	}))
}

// GKEPools returns the stored pools of a cluster.
func (c *Cloud) GKEPools(clusterID string) []core.Doc {
	c.Lock()
	defer c.Unlock()
	var pools []core.Doc
	for _, name := range c.Load(clusterID).Strings(gkePoolNames) {
		if pool := c.Load(GKEPoolID(clusterID, name)); pool != nil {
			pools = append(pools, pool)
		}
	}
	return pools
}

// EditGKE changes a stored cluster or pool, with no operation.
func (c *Cloud) EditGKE(id string, edit func(core.Doc)) {
	c.Lock()
	defer c.Unlock()
	c.gkeEdit(core.Platform, id, edit)
}
