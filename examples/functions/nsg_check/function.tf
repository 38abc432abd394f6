terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm" }
    inorder = { source = "inorder/inorder" }
  }
}

# The rules of this NSG can be managed by anything.
data "azurerm_network_security_group" "web" {
  name                = "web"
  resource_group_name = "network"
}

locals {
  failures = provider::inorder::nsg_check(
    { rules = { for rule in data.azurerm_network_security_group.web.security_rule : rule.name => rule } },
    {
      no_public_ssh = {
        access = "Deny", direction = "Inbound", protocol = "Tcp"
        source = "Internet", destination = "*", destination_port = 22
      }
    }
  )
}

check "web_nsg" {
  assert {
    condition     = length(local.failures) == 0
    error_message = join("\n", [for name, reason in local.failures : "${name}: ${reason}"])
  }
}
