package main

import (
	"fmt"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
)

const nsgConfig = `resource "inorder_azure_nsg_rule_set" "master" {
  network_security_group_id = %q

  rules = {%s
    allOtherInternalTraffric = {
      priority  = %d
      direction = "Inbound", access = "Allow", protocol = "*"
      source_address_prefix = "VirtualNetwork", source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = "*"
    }
    allOtherTrafficOutboundRule = {
      priority  = %d
      direction = "Outbound", access = "Allow", protocol = "*"
      source_address_prefix = "*", source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = "*"
    }
  }
}
`

const nsgMarathon = `
    Marathon = {
      priority  = 150
      direction = "Inbound", access = "Allow", protocol = "Tcp"
      source_address_prefix = "VirtualNetwork", source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = 8080
    }`

func nsgScene(s *stage) {
	id := s.sim.Azure.AddNSG("master", azure.Rule("k8s-azure-lb_https", "Inbound", "Allow", 500, "443"))
	s.start(fmt.Sprintf(nsgConfig, id, "", 150, 160))
	s.say("The NSG, with a rule that Kubernetes owns: %s", azure.Priorities(s.sim.Azure.Get(id)))
	s.say("Marathon is to take priority 150, and the other two move up. With one resource per rule,\n" +
		"Azure answers SecurityRuleConflict when Marathon arrives before 150 is free.")
	s.apply(fmt.Sprintf(nsgConfig, id, nsgMarathon, 160, 170))
	s.say("The NSG now: %s", azure.Priorities(s.sim.Azure.Get(id)))
}
