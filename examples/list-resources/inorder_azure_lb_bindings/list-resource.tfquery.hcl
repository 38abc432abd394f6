list "inorder_azure_lb_bindings" "all" {
  provider = inorder
  limit    = 1000

  config {
    subscription_id     = "00000000-0000-0000-0000-000000000000"
    resource_group_name = "web"
  }
}
