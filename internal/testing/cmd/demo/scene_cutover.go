package main

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

const cutoverConfig = `data "inorder_gke_pool_zones" "main" {
  project = "demo"
  region  = "us-central1"
  pools = {
    web = { machine_type = "e2-standard-4" }%[2]s
  }
}

output "zones" {
  value = { for pool, zones in data.inorder_gke_pool_zones.main.zones : pool => join(" ", zones) }
}

resource "inorder_gcp_url_map_routes" "ingress" {
  url_map_id = "projects/demo/global/urlMaps/ingress"
  hosts = {
    "app.example.com" = { paths = { "/us/*" = "projects/demo/global/backendServices/%[1]s-us" } }
  }
  depends_on = [inorder_gcp_network_cleanup.main]
}

resource "inorder_gcp_network_cleanup" "main" {
  network_id       = "projects/demo/global/networks/%[1]s"
  delete_firewalls = ["k8s-*", "%[1]s-*"]
  lifecycle { create_before_destroy = true } # so that traffic moves before the old rules go
}
`

func cutoverScene(s *stage) {
	cloud, ingress := s.sim.Google, google.URLMapID("ingress")
	for _, colour := range []string{"green", "orange"} {
		cloud.Insert("global/networks", core.Doc{"name": colour})
		cloud.AddBackends(google.BackendID(colour + "-us"))
		cloud.AddFirewall(colour, "k8s-fw-"+colour)
	}
	cloud.AddFirewall("green", "green-67aznbnen6kucbjdw2ouwzbk")
	cloud.AddBackends(google.BackendID("fallback"))
	cloud.AddURLMap(ingress, core.Doc{"defaultService": google.BackendID("fallback")})
	// The google provider would make and delete the networks and backends. Here the scene does.
	status := func() string {
		lines := []string{"app.example.com/us/ goes to " + google.ServedBy(cloud.Get(ingress), "app.example.com/us/") + "."}
		for _, id := range []string{google.BackendID("green-us"), google.NetworkID("green")} {
			outcome := "done"
			if refusals := cloud.Do(http.MethodDelete, google.ComputePath+id, nil).Body.List("error.errors"); len(refusals) > 0 {
				outcome = refusals[0].Str("message")
			}
			lines = append(lines, fmt.Sprintf("Deleting %s: %s.", path.Base(id), outcome))
		}
		return strings.Join(lines, "\n")
	}

	s.start(fmt.Sprintf(cutoverConfig, "green", ""))
	s.show("The old stack cannot be deleted yet:", status())

	s.say("One edit moves from green to orange and adds two node pools, which the region cannot hold as written.")
	s.refuse(fmt.Sprintf(cutoverConfig, "orange", `
    mega  = { machine_type = "n1-megamem-96" }
    ultra = { machine_type = "n1-ultramem-160", zones = ["us-central1-b"] }`))
	s.say("With the pools corrected, one apply moves the traffic and then clears the old network.")
	s.apply(fmt.Sprintf(cutoverConfig, "orange", `
    mega  = { machine_type = "n1-ultramem-80" }
    ultra = { machine_type = "n1-ultramem-160" }`))

	if writes := s.sim.Writes(); s.err == nil && writes[0].Method == http.MethodDelete {
		s.err = errors.New("a firewall rule went before the traffic had moved")
	}

	var removed []string
	for _, commit := range cloud.History("/firewalls/") {
		if commit.Doc == nil {
			removed = append(removed, path.Base(commit.ID))
		}
	}
	s.say("Rules are deleted by number, so that a namesake on another network is safe. These went: %s.",
		strings.Join(removed, ", "))
	s.show("The old stack now:", status())
}
