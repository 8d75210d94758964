# terraform-ibm-modules/cluster/ibm//modules/configure-classic-worker-pool

variable "cluster_name" {}
variable "worker_pool_name" {}
variable "worker_nodes" {}

resource "ibm_container_worker_pool" "pool" {
  cluster          = var.cluster_name
  worker_pool_name = var.worker_pool_name
  size_per_zone    = var.worker_nodes
}
