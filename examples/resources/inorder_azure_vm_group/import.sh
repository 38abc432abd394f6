# The resource group, then the names of the machines.
terraform import inorder_azure_vm_group.masters \
  '/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/cluster|master-0,master-1,master-2'
