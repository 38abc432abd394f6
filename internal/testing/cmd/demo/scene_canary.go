package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

const canaryConfig = `resource "inorder_gcp_url_map_routes" "api" {
  url_map_id = "projects/demo/global/urlMaps/ingress"
  shift      = { steps = [10, 50], pause = "1s" }
  hosts = {
    "app.example.com" = { paths = { "/api/*" = "projects/demo/global/backendServices/%s" } }
  }
}
`

func canaryScene(s *stage) {
	cloud, ingress := s.sim.Google, google.URLMapID("ingress")
	cloud.AddBackends(google.BackendID("fallback"), google.BackendID("blue"), google.BackendID("green"))
	cloud.SetEndpoints(google.BackendID("blue"), google.Healthy)
	cloud.SetEndpoints(google.BackendID("green"), google.Healthy)
	cloud.AddURLMap(ingress, core.Doc{"defaultService": google.BackendID("fallback")})

	s.start(fmt.Sprintf(canaryConfig, "blue"))
	s.say("One edit names green. Once green has a healthy endpoint, it gets the requests in steps.")
	s.apply(fmt.Sprintf(canaryConfig, "green"))

	var served []string
	for _, commit := range cloud.History(ingress)[1:] {
		served = append(served, google.ServedBy(commit.Doc, "app.example.com/api/"))
	}
	s.show("Where app.example.com/api/ went, in turn:", strings.Join(slices.Compact(served), "\n"))
}
