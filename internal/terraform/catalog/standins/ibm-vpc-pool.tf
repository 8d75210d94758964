# terraform-ibm-modules/cluster/ibm//modules/configure-vpc-worker-pool

variable "cluster_name" {}
variable "worker_pool_name" {}
variable "worker_nodes_per_zone" {}
variable "flavor" { default = null }

resource "ibm_container_vpc_worker_pool" "pool" {
  cluster          = var.cluster_name
  worker_pool_name = var.worker_pool_name
  worker_count     = var.worker_nodes_per_zone
  flavor           = var.flavor
}
