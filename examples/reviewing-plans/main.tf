terraform {
  required_providers {
    inorder = { source = "inorder/inorder" }
  }
}

variable "network_security_group_id" {
  type = string
}

variable "admin_ranges" {
  type    = list(string)
  default = ["10.1.0.0/16", "10.2.0.0/16"]
}

resource "inorder_azure_nsg_rule_set" "web" {
  network_security_group_id = var.network_security_group_id

  order = ["ssh", "denyRest"]
  rules = {
    ssh = {
      direction                  = "Inbound"
      access                     = "Allow"
      protocol                   = "Tcp"
      source_address_prefixes    = var.admin_ranges
      source_port_range          = "*"
      destination_address_prefix = "*"
      destination_port_range     = 22
    }
    denyRest = {
      direction                  = "Inbound"
      access                     = "Deny"
      protocol                   = "*"
      source_address_prefix      = "*"
      source_port_range          = "*"
      destination_address_prefix = "*"
      destination_port_range     = "*"
    }
  }
}

output "failed_expectations" {
  value = provider::inorder::nsg_check(inorder_azure_nsg_rule_set.web, {
    no_public_ssh = {
      access = "Deny", direction = "Inbound", protocol = "Tcp"
      source = "Internet", destination = "*", destination_port = 22
    }
  })
}
