//go:build unix

package main

import (
	"fmt"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

const (
	poolCount = 40
	clusterID = "projects/" + google.Project + "/locations/" + google.Region + "/clusters/bench"
)

func clusterVersion(minor int, extra string) string {
	return fmt.Sprintf(`
resource "inorder_gke_cluster_version" "it" {
  cluster_id   = %q
  version      = %q
  max_parallel = 10
  %s
}`, clusterID, google.GKEVersion(minor), extra)
}

// googlePools upgrades ten pools at once, which is Terraform's default parallelism.
func googlePools(minor int, pollInterval string) string {
	return fmt.Sprintf(`
provider "google" {
  poll_interval = %[1]s
}
resource "google_container_cluster" "it" {
  name                     = "bench"
  location                 = %[2]q
  min_master_version       = %[3]q
  initial_node_count       = 1
  remove_default_node_pool = true
}
resource "google_container_node_pool" "it" {
  count      = %[4]d
  name       = "pool-${count.index}"
  cluster    = google_container_cluster.it.id
  node_count = 1
  version    = %[3]q
}`, pollInterval, google.Region, google.GKEVersion(minor), poolCount)
}

func poolsCase() benchCase {
	seed := func(sim *cloudsim.Sim) {
		pools := map[string]string{}
		for i := range poolCount {
			pools[fmt.Sprint("pool-", i)] = ""
		}
		sim.Google.AddGKECluster(google.GKECluster{Name: "bench", Version: google.GKEVersion(32), Pools: pools})
	}
	oneWave := fmt.Sprintf(`waves = [[for i in range(%d) : "pool-${i}"]]`, poolCount)
	return benchCase{
		name: "pools", title: "Upgrade 40 node pools by one minor, 10 at once", operations: time.Second,
		entrants: []entrant{
			{"inorder, one wave", seed, clusterVersion(32, oneWave), clusterVersion(33, oneWave)},
			{"inorder, one pool first (default)", seed, clusterVersion(32, ""), clusterVersion(33, "")},
			{"google, default poll interval", nil, googlePools(32, `"100ms"`), googlePools(33, "null")},
			{"google, 250 ms poll interval", nil, googlePools(32, `"100ms"`), googlePools(33, `"250ms"`)},
		},
		reached: func(sim *cloudsim.Sim) error {
			nodes := sim.Google.GKENodeVersions(clusterID)
			for i := range poolCount {
				if nodes[fmt.Sprint("pool-", i)] != google.GKEVersion(33) {
					return fmt.Errorf("the nodes ended at %v", nodes)
				}
			}
			return nil
		},
	}
}
