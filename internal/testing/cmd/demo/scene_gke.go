package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
)

func gkeScene(s *stage) {
	id := s.sim.Google.AddGKECluster(google.GKECluster{
		Name:    "main",
		Version: google.GKEVersion(30),
		Pools:   map[string]string{"api": "", "batch": "", "canary": "", "default-pool": "", "web": ""},
	})
	config := func(version string) string {
		return fmt.Sprintf(`resource "inorder_gke_cluster_version" "main" {
  cluster_id = %q
  version    = %q
  waves      = [["canary"]]
}
`, id, version)
	}
	s.start(config("1.30"))
	gkeShowNodes(s, id)
	refusal := s.sim.Google.Do("PUT", google.GKEPath+id, core.Doc{"update": core.Doc{"desiredNodeVersion": "-"}})
	s.say("An upgrade of the nodes that names no pool is refused: %s", refusal.Body.Str("error.message"))

	s.apply(config("1.33"))
	gkeShowNodes(s, id)

	s.say("In the next upgrade, the zone runs out of machines for the canary.")
	s.sim.Google.FailNext("/canary$", google.GKEStockout)
	s.edit(config("1.34"))
	output := s.run(1, "apply", "-auto-approve")
	s.show("$ terraform apply", output[max(strings.Index(output, "Error: "), 0):])
	gkeShowNodes(s, id)

	s.say("The zone has machines again. With no edit, the next apply goes on from the canary.")
	s.converge()
	gkeShowNodes(s, id)
}

func gkeShowNodes(s *stage, id string) {
	lines := []string{fmt.Sprintf("%-14s %s", "control plane", s.sim.Google.Get(id).Str("currentMasterVersion"))}
	nodes := s.sim.Google.GKENodeVersions(id)
	for _, pool := range slices.Sorted(maps.Keys(nodes)) {
		line := fmt.Sprintf("%-14s %s", pool, nodes[pool])
		if displayed := s.sim.Google.Get(google.GKEPoolID(id, pool)).Str("version"); displayed != nodes[pool] {
			line += ", although GKE displays " + displayed
		}
		lines = append(lines, line)
	}
	s.show("What the cluster runs:", strings.Join(lines, "\n"))
}
