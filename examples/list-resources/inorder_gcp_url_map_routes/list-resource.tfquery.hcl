list "inorder_gcp_url_map_routes" "all" {
  provider = inorder

  config {
    project  = "my-project"
    location = "global"
  }
}
