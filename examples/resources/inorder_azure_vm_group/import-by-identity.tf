import {
  to = inorder_azure_vm_group.masters
  identity = {
    resource_group_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/cluster"
    names             = ["master-0", "master-1", "master-2"]
  }
}
