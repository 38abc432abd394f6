variable "master_ids" {
  description = "The masters' virtual machine ids, by name."
  type        = map(string)
}

variable "zookeeper_rule_id" {
  description = "A load balancing rule whose probe passes only while a master is in the quorum."
  type        = string
}

resource "inorder_azure_vm_rollout" "masters" {
  virtual_machine_ids = var.master_ids
  health_rule_id      = var.zookeeper_rule_id

  # Changing this wipes the OS disk of every master, one at a time.
  revision = "2"

  # Set this to true to have the disks that rebuilds leave behind deleted.
  delete_old_os_disks = false

  user_data = {
    for name, id in var.master_ids : name => base64encode(<<-EOT
      #cloud-config
      hostname: ${name}
      packages: [zookeeperd]
    EOT
    )
  }
}

output "old_os_disk_ids" {
  value = inorder_azure_vm_rollout.masters.old_os_disk_ids
}
