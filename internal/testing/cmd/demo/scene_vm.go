package main

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

func vmScene(s *stage) {
	config := func(revision string) string {
		return fmt.Sprintf(`locals {
  providers = %q
  masters   = ["master-0", "master-1", "master-2"]
}

resource "inorder_azure_vm_rollout" "masters" {
  virtual_machine_ids = { for name in local.masters : name => `+
			`"${local.providers}Microsoft.Compute/virtualMachines/${name}" }
  health_rule_id      = "${local.providers}Microsoft.Network/loadBalancers/masters/loadBalancingRules/zookeeper"
  revision            = %q
  healthy_for         = "200ms"
  delete_old_os_disks = true
}
`, azure.ID(""), revision)
	}
	s.sim.Azure.AddMasters("master-0", "master-1", "master-2")
	s.start(config("1"))
	s.sim.Azure.ChangeGuest(azure.VMID("master-2"), func(g *azure.Guest) { g.Fault = azure.ProbeTimeout })
	s.say("master-2 stops answering its probe. Rebuilding any other master first would lose the quorum.")
	s.apply(config("2"))
	s.say("The tag writes keep the progress in Azure, so that an interrupted rollout wipes no machine twice.")
	s.say("last_change named each disk to be wiped, and the old disks, which went once every master had passed.")
	var order string
	for _, r := range s.sim.Azure.Reimages() {
		order += fmt.Sprintf("%s, while %d of 3 were serving\n", r.VM, r.Serving)
	}
	s.show("The cloud reimaged:", order)
}
