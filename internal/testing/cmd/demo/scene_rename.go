package main

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

const renameConfig = `resource "inorder_azure_nsg_rule_set" %q {
  network_security_group_id = %q

  rules = {
    deny-ssh = {
      priority  = 100
      direction = "Inbound", access = "Deny", protocol = "Tcp"
      source_address_prefix = "*", source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = 22
    }
  }
}
`

const renameMoved = `
moved {
  from = inorder_azure_nsg_rule_set.web
  to   = inorder_azure_nsg_rule_set.baseline
}
`

func renameScene(s *stage) {
	id := s.sim.Azure.AddNSG("web", azure.Rule("their-ssh", "Inbound", "Allow", 110, "22"))
	s.start(fmt.Sprintf(renameConfig, "web", id))
	s.say("Our Deny stands ahead of another team's Allow: %s", azure.Priorities(s.sim.Azure.Get(id)))
	s.say("To Terraform a rename is a destroy and a create, in any order. SSH would be open in between.")
	renamed := fmt.Sprintf(renameConfig, "baseline", id)
	s.refuse(renamed)
	s.apply(renamed + renameMoved)
	s.say("The NSG now: %s", azure.Priorities(s.sim.Azure.Get(id)))
}
