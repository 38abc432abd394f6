# terraform query -generate-config-out=rule_sets.tf
list "inorder_azure_nsg_rule_set" "network" {
  provider = inorder
  limit    = 1000

  config {
    subscription_id     = "00000000-0000-0000-0000-000000000000"
    resource_group_name = "network" # optional
  }
}
