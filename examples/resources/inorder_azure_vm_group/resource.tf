variable "resource_group_id" { type = string }
variable "image_id" { type = string }
variable "health_rule_id" { type = string }
variable "ssh_public_key" { type = string }

# The NICs and data disks belong to azurerm, and outlive each machine.
variable "masters" {
  type = map(object({ nic_id = string, etcd_disk_id = string }))
}

resource "inorder_azure_vm_group" "masters" {
  resource_group_id = var.resource_group_id
  location          = "westeurope"
  health_rule_id    = var.health_rule_id

  body = {
    tags = { role = "master" }
    properties = {
      hardwareProfile = { vmSize = "Standard_D4s_v5" }
      storageProfile = {
        imageReference = { id = var.image_id }
        osDisk         = { managedDisk = { storageAccountType = "Premium_LRS" } }
      }
      osProfile = {
        adminUsername = "ops"
        linuxConfiguration = {
          disablePasswordAuthentication = true
          ssh = {
            publicKeys = [{ path = "/home/ops/.ssh/authorized_keys", keyData = var.ssh_public_key }]
          }
        }
      }
    }
  }

  members = { for name, master in var.masters : name => {
    network_interface_ids = [master.nic_id]
    data_disk_ids         = { "0" = master.etcd_disk_id }
    custom_data           = base64encode("#cloud-config\nruncmd: [systemctl enable --now etcd]\n")
  } }
}
