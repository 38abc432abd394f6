package main

import (
	"fmt"
	"net/http"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/kubebed"
)

func poolScene(s *stage) {
	if !kubebed.Installed() {
		s.say("This scene needs a Kubernetes control plane: %v.", kubebed.ErrNotInstalled)
		return
	}
	id := s.sim.Google.AddGKECluster(google.GKECluster{
		Name: "main", Version: google.GKEVersion(33), Pools: map[string]string{"blue": ""},
	})
	bed, err := kubebed.Attach(s.sim, id)
	if err != nil {
		s.err = err
		return
	}
	defer bed.Close()
	config := func(pool string) string {
		return fmt.Sprintf("resource \"inorder_gke_pool_migration\" \"web\" {\n  node_pool_id = %q\n}\n",
			google.GKEPoolID(id, pool))
	}
	const web = "shop/web"
	bed.Deploy(kubebed.Workload{Name: web, Replicas: 3, MinAvailable: 2})
	s.start(config("blue"))
	s.say("A real Kubernetes control plane runs %d pods on pool blue. Their budget requires 2.",
		bed.PodsByPool(web)["blue"])

	s.say("Pool green is created, autoscaled and still empty, as create_before_destroy would do.")
	s.sim.Google.Do(http.MethodPost, google.GKEPath+id+"/nodePools", core.Doc{"nodePool": core.Doc{
		"name": "green", "autoscaling": core.Doc{"enabled": true, "maxNodeCount": 3},
	}}).Must()
	s.apply(config("green"))

	s.sim.Google.Do(http.MethodDelete, google.GKEPath+google.GKEPoolID(id, "blue"), nil).Must()
	s.say("Pool blue is deleted with %d pods on it. Pool green runs %d, and no fewer than %d were ever ready.",
		len(bed.Lost()), bed.PodsByPool(web)["green"], bed.LowestReady(web))
}
