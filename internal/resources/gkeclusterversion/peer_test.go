package gkeclusterversion_test

import (
	"fmt"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

func besideGoogle(clusterArguments, pools, extra string) string {
	return sandbox.Google + fmt.Sprintf(`
resource "google_container_cluster" "main" {
  name                = "main"
  location            = "us-central1"
  initial_node_count  = 1
  deletion_protection = false
  %s
}

resource "google_container_node_pool" "pool" {
  for_each   = toset(%s)
  name       = each.key
  cluster    = google_container_cluster.main.id
  node_count = 1
}
%s`, clusterArguments, pools, extra)
}

func TestBesideTheGoogleProvider(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	version := func(floor, pools string) string {
		return besideGoogle(`min_master_version = "1.30"`, pools, fmt.Sprintf(`
resource "inorder_gke_cluster_version" "main" {
  cluster_id = google_container_cluster.main.id
  version    = %q
  waves      = [["default-pool"], [for pool in google_container_node_pool.pool : pool.name]]
}`, floor))
	}
	tf := acctest.New(t)
	tf.Config(version("1.30", `["web"]`)).Apply()
	tf.WantWrites(0)

	// The google provider adds a pool in the apply that upgrades it.
	tf.Config(version("1.33", `["api", "web"]`)).Apply().Shows("No pool named api", "1 added, 1 changed, 0 destroyed")
	tf.WantWrites(9)
	if writes := tf.Sim.Requests(cloudsim.By(core.Peer, cloudsim.Write)); len(writes) != 1 {
		t.Errorf("the google provider wrote: %v", writes)
	}
	tf.Check(allAt(33))
	tf.PlanEmpty()

	tf.Destroy()
	if tf.Sim.Google.Get(clusterID) != nil {
		t.Error("the cluster is still there")
	}
}

func TestClusterReplacedInTheSameApply(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	tf.Config(besideGoogle(`min_master_version = "1.30"`, `[]`, `
resource "inorder_gke_cluster_version" "main" {
  cluster_id = google_container_cluster.main.id
  version    = "1.32"
}`)).Apply()
	tf.Sim.Google.FailNext("/default-pool$", google.GKEStockout)
	otherParty(tf.Sim.Google.Begin).taint("default-pool").Must()
	tf.Sim.Settle()
	tf.Sim.ForgetRequests()

	tf.Apply("-replace=google_container_cluster.main")
	wantWrites(t, tf.Sim, "main:31 main:32 default-pool:32")
	tf.Check(allAt(32))
	tf.PlanEmpty()
}

func TestGoogleProviderAloneMovesOnlyTheDefaultPool(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	tf := acctest.New(t)
	for _, minor := range []int{32, 33} {
		tf.Config(besideGoogle(fmt.Sprintf("min_master_version = %q\nnode_version = %[1]q", google.GKEVersion(minor)),
			`["api", "web"]`, "")).Apply()
	}
	wantNodes(t, tf.Sim, map[string]int{"default-pool": 33, "api": 32, "web": 32})
}
