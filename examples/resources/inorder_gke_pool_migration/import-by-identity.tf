import {
  to = inorder_gke_pool_migration.web
  identity = {
    node_pool_id = "projects/my-project/locations/us-central1/clusters/main/nodePools/web"
  }
}
