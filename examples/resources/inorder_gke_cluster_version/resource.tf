variable "cluster_id" {
  description = "The cluster's id, such as google_container_cluster.main.id."
  type        = string
}

resource "inorder_gke_cluster_version" "main" {
  cluster_id = var.cluster_id
  version    = "1.33"

  # The rest is optional.
  pool_versions = { batch = "1.32" }
  skip_pools    = ["training", "nap-*"]
  waves         = [["canary"], ["web", "api"]]
  max_parallel  = 4
  soak          = "10m"
  health_check  = { ignore_workloads = ["sandbox/*"] }
}
