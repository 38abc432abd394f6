resource "google_compute_backend_service" "region" {
  for_each = toset(["asia", "us"])
  name     = "orange-${each.key}"

  # Makes Terraform update the routes before it deletes a backend that is dropped.
  lifecycle {
    create_before_destroy = true
  }
}

resource "google_compute_url_map" "ingress" {
  name            = "ingress"
  default_service = google_compute_backend_service.region["asia"].id

  # Without this, the google provider undoes the routes below.
  lifecycle {
    ignore_changes = [default_service, host_rule, path_matcher]
  }
}

resource "inorder_gcp_url_map_routes" "ingress" {
  url_map_id      = google_compute_url_map.ingress.id
  default_service = google_compute_backend_service.region["asia"].id

  hosts = {
    "app.example.com" = {
      paths = {
        "/orange/us/*" = google_compute_backend_service.region["us"].id
      }
      routes = {
        beta = {
          paths    = ["/api/*"]
          when     = [{ header = "x-beta", equals = "1" }]
          backends = [{ service = google_compute_backend_service.region["us"].id }]
        }
        old = {
          paths    = ["/old/*"]
          when     = []
          redirect = { path_prefix = "/new/" }
        }
      }
    }
  }
}
