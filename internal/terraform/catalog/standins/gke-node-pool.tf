# terraform-google-modules/kubernetes-engine/google//modules/gke-node-pool

variable "name" { default = null }
variable "name_prefix" { default = null }
variable "cluster" {}
variable "project_id" { default = null }
variable "location" { default = null }
variable "node_locations" { default = null }
variable "kubernetes_version" { default = null }
variable "node_count" { default = 1 }
variable "initial_node_count" { default = null }
variable "node_config" { default = null }
variable "max_pods_per_node" { default = null }
variable "autoscaling" { default = { min_node_count = 1, max_node_count = 100 } }

resource "google_container_node_pool" "main" {
  name               = var.name
  name_prefix        = var.name_prefix
  cluster            = var.cluster
  project            = var.project_id
  location           = var.location
  node_locations     = var.node_locations
  version            = var.kubernetes_version
  node_count         = var.node_count
  initial_node_count = var.initial_node_count
  autoscaling        = var.autoscaling
  node_config        = var.node_config
  max_pods_per_node  = var.max_pods_per_node

  lifecycle { ignore_changes = [initial_node_count] }
}
