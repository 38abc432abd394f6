//go:build unix

package main

import (
	"fmt"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/azure"
	"github.com/inorder/terraform-provider-inorder/internal/testing/cloudsim/core"
	"github.com/inorder/terraform-provider-inorder/internal/testing/sandbox"
)

var masters = []string{"a", "b", "c"}

const masterGroup = `
resource "inorder_azure_vm_group" "masters" {
  resource_group_id = local.group
  location          = "westeurope"
  health_rule_id    = local.rule
  healthy_for       = "0s"
  body = { properties = {
    hardwareProfile = { vmSize = "Standard_D2s_v5" }
    storageProfile  = { imageReference = { id = local.image } }
    osProfile       = { adminUsername = "ops" }
  } }
  sensitive_body = { properties = { osProfile = { adminPassword = "Simulated-1" } } }
  members        = { for name, nic in local.nics : name => { network_interface_ids = [nic], data_disk_ids = {} } }
}`

const masterMachines = `
resource "azurerm_linux_virtual_machine" "master" {
  for_each                        = local.nics
  name                            = each.key
  resource_group_name             = basename(local.group)
  location                        = "westeurope"
  size                            = "Standard_D2s_v5"
  admin_username                  = "ops"
  admin_password                  = "Simulated-1"
  disable_password_authentication = false
  network_interface_ids           = [each.value]
  source_image_id                 = local.image
  os_disk {
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
  }
}`

func masterLocals(image string) string {
	return fmt.Sprintf(`
locals {
  group = "/subscriptions/%s/resourceGroups/%s"
  image = "${local.group}/providers/Microsoft.Compute/images/%s"
  rule  = %q
  nics  = { for name in ["a", "b", "c"] : name => "%s${name}-nic" }
}`, azure.Subscription, azure.Group, image, azure.MastersRule, azure.NICID(""))
}

func mastersCase() benchCase {
	seed := func(sim *cloudsim.Sim) {
		for _, name := range masters {
			sim.Azure.AddMasterNIC(name)
		}
		sim.Azure.AddImage("old")
		sim.Azure.AddImage("new")
		// A guest is probed in vain once. Nothing probes azurerm's, so those serve at once.
		sim.Azure.WhenBuilt(func(vm core.Doc) azure.Boot {
			if vm.Str("tags.inorder-unfinished") == "built" {
				return azure.Boot{Readings: []string{azure.ProbeTimeout}}
			}
			return azure.Boot{}
		})
	}
	entrantOf := func(name, config string) entrant {
		return entrant{name, seed, masterLocals("old") + config, masterLocals("new") + config}
	}
	return benchCase{
		name: "masters", title: "Give three masters a new image", operations: time.Second,
		entrants: []entrant{entrantOf("inorder", masterGroup), entrantOf("azurerm", "\n"+sandbox.Azurerm+masterMachines)},
		reached: func(sim *cloudsim.Sim) error {
			for _, name := range masters {
				image := sim.Azure.Get(azure.VMID(name)).Str("properties.storageProfile.imageReference.id")
				if !core.Mentions(image, "/new$") {
					return fmt.Errorf("%s ended with the image %q", name, image)
				}
			}
			return nil
		},
		watch: func(sim *cloudsim.Sim) (func() string, error) {
			return func() string {
				lowest := len(masters)
				for _, outage := range sim.Azure.Outages() {
					lowest = min(lowest, outage.Serving)
				}
				return fmt.Sprintf("lowest healthy count %d of %d", lowest, len(masters))
			}, nil
		},
	}
}
