terraform {
  required_providers {
    google = { source = "hashicorp/google" }
  }
}

resource "google_container_cluster" "data" {
  name     = "data"
  project  = "acme"
  location = "europe-west1"

  node_pool {
    name           = "etl"
    node_locations = ["europe-west1-b"]
    node_count     = 1

    autoscaling {
      min_node_count = 1
      max_node_count = 5
    }
  }

  lifecycle {
    ignore_changes = ["node_count"]
  }
}

resource "google_container_node_pool" "api" {
  name               = "api"
  cluster            = google_container_cluster.data.name
  project            = "acme"
  location           = "europe-west1"
  initial_node_count = 1

  autoscaling {
    min_node_count = 1
    max_node_count = 4
  }

  lifecycle {
    ignore_changes = [initial_node_count]
  }
}

resource "google_container_node_pool" "reports" {
  name           = "reports"
  cluster        = google_container_cluster.data.name
  project        = "acme"
  location       = "europe-west1"
  node_locations = ["europe-west1-b"]

  autoscaling {
    min_node_count = 1
    max_node_count = 4
  }
}
