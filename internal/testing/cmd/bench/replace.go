//go:build unix

package main

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/kubebed"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

func replacedPool(account string) string {
	return sandbox.Google + fmt.Sprintf(`
resource "google_container_node_pool" "it" {
  name_prefix = "web-"
  cluster     = %q
  node_count  = 1
  node_config {
    service_account = "%s@demo.iam.gserviceaccount.com"
  }
  lifecycle {
    create_before_destroy = true
  }
}`, clusterID, account)
}

func replaceCase() benchCase {
	const web = "shop/web"
	const migration = `
resource "inorder_gke_pool_migration" "it" {
  node_pool_id = google_container_node_pool.it.id
}`
	seed := func(sim *cloudsim.Sim) {
		sim.Google.AddGKECluster(google.GKECluster{Name: "bench", Version: google.GKEVersion(33)})
	}
	return benchCase{
		name: "replace", title: "Replace a pool of 3 nodes under 6 pods, of which a budget requires 5",
		entrants: []entrant{
			{"inorder beside google", seed, replacedPool("old") + migration, replacedPool("new") + migration},
			{"google alone", seed, replacedPool("old"), replacedPool("new")},
		},
		watch: func(sim *cloudsim.Sim) (func() string, error) {
			bed, err := kubebed.Attach(sim, clusterID)
			if err != nil {
				return nil, err
			}
			bed.Deploy(kubebed.Workload{Name: web, Replicas: 6, MinAvailable: 5})
			return func() string {
				defer bed.Close()
				return fmt.Sprintf("lowest ready count %d", bed.LowestReady(web))
			}, nil
		},
		reached: func(sim *cloudsim.Sim) error {
			pools := sim.Google.GKEPools(clusterID)
			if len(pools) != 1 || pools[0].Str("config.serviceAccount") != "new@demo.iam.gserviceaccount.com" {
				return fmt.Errorf("the pools ended as %v", pools)
			}
			return nil
		},
	}
}
