package main

import (
	"fmt"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/google"
	"github.com/inorder/terraform-provider-inorder/internal/testing/kubebed"
)

func gateScene(s *stage) {
	if !kubebed.Installed() {
		s.say("This scene needs kube-apiserver, kube-controller-manager and etcd, which .ci/tools installs.")
		return
	}
	id := s.sim.Google.AddGKECluster(google.GKECluster{
		Name: "main", Version: google.GKEVersion(32), Pools: map[string]string{"canary": "", "web": ""},
	})
	bed, err := kubebed.Attach(s.sim, id)
	if err != nil {
		s.err = err
		return
	}
	defer bed.Close()
	bed.Deploy(kubebed.Workload{
		Name: "shop/cart", Replicas: 2, NodeSelector: map[string]string{kubebed.PoolLabel: "canary"},
	})
	config := func(version string) string {
		return fmt.Sprintf(`resource "inorder_gke_cluster_version" "main" {
  cluster_id   = %q
  version      = %q
  waves        = [["canary"]]
  health_check = { healthy_for = "0s", timeout = "10s" }
}
`, id, version)
	}
	s.start(config("1.32"))

	s.say("A real Kubernetes API server runs the Deployment shop/cart, whose pods will not start on 1.33.")
	bed.Break(func(_ string, on kubebed.Node) bool { return on.Version == google.GKEVersion(33) })
	s.edit(config("1.33"))
	output := s.run(1, "apply", "-auto-approve")
	s.show("$ terraform apply", output[max(strings.Index(output, "Error: "), 0):])
	gkeShowNodes(s, id)

	s.say("The workload is mended. With no edit, the next apply passes the same check and goes on.")
	bed.Break(nil)
	bed.Settle()
	s.converge()
	gkeShowNodes(s, id)
}
