list "inorder_gke_cluster_version" "all" {
  provider = inorder

  config {
    project  = "my-project"
    location = "us-central1" # optional
  }
}
