terraform import inorder_gke_pool_migration.web projects/my-project/locations/us-central1/clusters/main/nodePools/web
