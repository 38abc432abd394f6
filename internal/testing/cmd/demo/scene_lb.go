package main

import (
	"fmt"
	"path"
	"strings"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
)

// lbScene binds two NICs, has a half-made swap of their NAT rules refused, and then swaps them.
func lbScene(s *stage) {
	cloud := s.sim.Azure
	lb := cloud.AddLB("backup", "pool")
	for i := 1; i <= 2; i++ {
		cloud.AddMachineNIC(fmt.Sprint("vm", i))
		cloud.AddLBNATRule(lb, fmt.Sprint("rdp", i), 50000+i, 3389)
		cloud.AddLBNATRule(lb, fmt.Sprint("winrm", i), 51000+i, 5986)
	}

	s.start(lbSceneConfig("rdp1", "rdp2"))
	s.showWrites()
	s.show("Each NIC got its pool and both rules in one write:", lbSceneHistory(s, 0))

	s.say("The two machines are to swap their RDP rules. Half of that edit would give one rule to both.")
	s.refuse(lbSceneConfig("rdp2", "rdp2"))

	s.say("With the whole edit, one NIC lets go of its rule first: Azure refuses a rule that another holds.")
	seen := len(cloud.History("/networkInterfaces/"))
	s.apply(lbSceneConfig("rdp2", "rdp1"))
	s.show("What each write left on its NIC:", lbSceneHistory(s, seen))
}

func lbSceneConfig(rdpOfVM1, rdpOfVM2 string) string {
	var bindings strings.Builder
	for i, rdp := range []string{rdpOfVM1, rdpOfVM2} {
		fmt.Fprintf(&bindings, `    vm%[1]d = {
      network_interface_id     = "${local.network}/networkInterfaces/vm%[1]d"
      backend_address_pool_ids = ["${local.lb}/backendAddressPools/pool"]
      inbound_nat_rule_ids     = ["${local.lb}/inboundNatRules/%[2]s", "${local.lb}/inboundNatRules/winrm%[1]d"]
    }
`, i+1, rdp)
	}
	return fmt.Sprintf(`locals {
  network = %q
  lb      = "${local.network}/loadBalancers/backup"
}

resource "inorder_azure_lb_bindings" "backup" {
  load_balancer_id = local.lb
  bindings = {
%s  }
}
`, azure.ID("Microsoft.Network"), &bindings)
}

// lbSceneHistory lists the bindings that each of our writes left, after the first skip commits.
func lbSceneHistory(s *stage, skip int) string {
	var lines []string
	for _, commit := range s.sim.Azure.History("/networkInterfaces/")[skip:] {
		if commit.Actor == core.Inorder && commit.Doc.Str("properties.provisioningState") == "Succeeded" {
			lines = append(lines, path.Base(commit.ID)+": "+strings.Join(azure.NICBindings(commit.Doc), ", "))
		}
	}
	return strings.Join(lines, "\n")
}
