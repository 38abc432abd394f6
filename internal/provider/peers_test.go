package provider_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

const besideBothPeers = sandbox.Azurerm + sandbox.Google + `
resource "azurerm_network_security_group" "master" {
  name                = "master"
  resource_group_name = "rg"
  location            = "westeurope"
  tags                = { version = %[1]q }
}

resource "inorder_azure_nsg_rule_set" "master" {
  network_security_group_id = azurerm_network_security_group.master.id
  rules = { for i, name in %[2]s : name => {
    priority = 150 + 10 * i, direction = "Inbound", access = "Allow", protocol = "Tcp"
    source_address_prefix = "VirtualNetwork", source_port_range = "*"
    destination_address_prefix = "*", destination_port_range = 8000 + length(name)
  } }
}

resource "google_container_cluster" "main" {
  name                = "main"
  location            = "us-central1"
  min_master_version  = "1.32"
  initial_node_count  = 1
  deletion_protection = false
}

resource "google_container_node_pool" "web" {
  name       = "web"
  cluster    = google_container_cluster.main.id
  node_count = 1
}

resource "inorder_gke_cluster_version" "main" {
  cluster_id = google_container_cluster.main.id
  version    = %[1]q
  depends_on = [google_container_node_pool.web]
}
`

func TestBesideBothPeers(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	const cluster = "projects/demo/locations/us-central1/clusters/main"
	tf, nsg := acctest.New(t), azure.NSGID("master")
	cloudHas := func(rules string, minor int) {
		t.Helper()
		if got := azure.Priorities(tf.Sim.Azure.Get(nsg)); got != rules {
			t.Fatalf("the NSG has %s, want %s", got, rules)
		}
		want := map[string]string{"default-pool": google.GKEVersion(minor), "web": google.GKEVersion(minor)}
		if got := tf.Sim.Google.GKENodeVersions(cluster); !maps.Equal(got, want) {
			t.Fatalf("the nodes are at %v, want %v", got, want)
		}
	}

	tf.Config(fmt.Sprintf(besideBothPeers, "1.32", `["internal", "rest"]`)).Apply()
	cloudHas("internal=150 rest=160", 32)

	// azurerm rewrites the whole NSG for its tag in the same apply.
	tf.Config(fmt.Sprintf(besideBothPeers, "1.33", `["marathon8080", "internal", "rest"]`)).Apply()
	cloudHas("marathon8080=150 internal=160 rest=170", 33)
	writes := tf.Sim.Requests(cloudsim.Ours(cloudsim.Write).To(nsg))
	if len(writes) != 1 || tf.Sim.Azure.Get(nsg).Str("tags.version") != "1.33" {
		t.Fatalf("want one write of ours and azurerm's tag, got %v and %v", writes, tf.Sim.Azure.Get(nsg).Obj("tags"))
	}
	tf.PlanEmpty()

	tf.Destroy()
	if tf.Sim.Azure.Get(nsg) != nil || tf.Sim.Google.Get(cluster) != nil {
		t.Fatal("destroy left the NSG or the cluster")
	}
}

// Terraform calls the provider before its own settings are known when they hang on a resource.
func TestProviderSettingsUnknownAtPlan(t *testing.T) {
	t.Parallel()
	tf := acctest.New(t)
	nsg := tf.Sim.Azure.AddNSG("web")
	cluster := tf.Sim.Google.AddGKECluster(google.GKECluster{Name: "main", Version: google.GKEVersion(32),
		Pools: map[string]string{"web": ""}})
	tf.Config(acctest.Later + fmt.Sprintf(`
provider "inorder" {
  azure { client_secret = "%s${local.later}" }
  google { access_token = "%s${local.later}" }
}
resource "inorder_azure_nsg_rule_set" "it" {
  network_security_group_id = %q
  rules = { ssh = {
    priority = 100, direction = "Inbound", access = "Deny", protocol = "Tcp"
    source_address_prefix = "*", source_port_range = "*", destination_address_prefix = "*", destination_port_range = 22
  } }
}
resource "inorder_gke_cluster_version" "it" {
  cluster_id = %q
  version    = "1.33"
}`, azure.ClientSecret, google.Token, nsg, cluster))
	tf.Apply().Shows("not known until apply")
	tf.WantWrites(3)
	tf.PlanEmpty()
}
