package main

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

func groupScene(s *stage) {
	config := func(image string) string {
		return fmt.Sprintf(`locals {
  group   = "/subscriptions/%s/resourceGroups/%s"
  compute = "${local.group}/providers/Microsoft.Compute"
  network = "${local.group}/providers/Microsoft.Network"
}

resource "inorder_azure_vm_group" "masters" {
  resource_group_id = local.group
  location          = "westeurope"
  health_rule_id    = "${local.network}/loadBalancers/masters/loadBalancingRules/zookeeper"
  healthy_for       = "200ms"

  body = { properties = {
    hardwareProfile = { vmSize = "Standard_D4s_v5" }
    storageProfile  = { imageReference = { id = "${local.compute}/images/%s" } }
    osProfile       = { adminUsername = "ops" }
  } }
  members = { for name in ["master-0", "master-1", "master-2"] : name => {
    network_interface_ids = ["${local.network}/networkInterfaces/${name}-nic"]
    data_disk_ids         = { "0" = "${local.compute}/disks/${name}-data" }
  } }
}
`, azure.Subscription, azure.Group, image)
	}
	for _, name := range []string{"master-0", "master-1", "master-2"} {
		s.sim.Azure.AddMasterNIC(name)
		s.sim.Azure.AddDataDisk(name + "-data")
	}
	s.sim.Azure.AddImage("june")
	s.sim.Azure.AddImage("july")
	s.start(config("june"))
	s.sim.Azure.WhenBuilt(func(core.Doc) azure.Boot { return azure.Boot{Readings: []string{azure.ProbeTimeout}} })
	s.say("Given a new image, azurerm would destroy all three masters at once.")
	s.apply(config("july"))
	var order string
	for _, outage := range s.sim.Azure.Outages() {
		order += fmt.Sprintf("%s, while %d of 3 were serving\n", outage.VM, outage.Serving)
	}
	s.show("The cloud deleted:", order)
}
