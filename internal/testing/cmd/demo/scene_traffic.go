package main

import (
	"fmt"
	"strings"
)

const trafficConfig = `resource "inorder_azure_nsg_rule_set" "master" {
  network_security_group_id = %q

  order = ["ssh", "app", "denyRest"]
  rules = {
    ssh = {
      direction = "Inbound", access = "Allow", protocol = "Tcp"
      source_address_prefixes = ["10.0.0.0/8"], source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = "22"
    }
    app = {
      direction = "Inbound", access = "Allow", protocol = "Tcp"
      source_address_prefix = "Internet", source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = "80, 8080"
    }
    denyRest = {
      direction = "Inbound", access = "Deny", protocol = "*"
      source_address_prefix = "*", source_port_range = "*"
      destination_address_prefix = "*", destination_port_range = "*"
    }
  }

  expect = {
    no_public_ssh = {
      access = "Deny", direction = "Inbound", protocol = "Tcp"
      source = "Internet", destination = "*", destination_port = "22"
    }
  }
}
`

func trafficScene(s *stage) {
	config := fmt.Sprintf(trafficConfig, s.sim.Azure.AddNSG("master"))
	s.start(config)

	s.say("The application moves to HTTPS. The plan says what that opens and what it closes.")
	config = strings.Replace(config, `"80, 8080"`, `"443, 8080"`, 1)
	s.apply(config)

	s.say("Now a slip: 21-443 is typed for 21, 443. That range would open SSH to the Internet.")
	s.refuse(strings.Replace(config, `"443, 8080"`, `"21-443, 8080"`, 1))
}
