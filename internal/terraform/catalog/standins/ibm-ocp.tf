# terraform-ibm-modules/base-ocp-vpc/ibm

variable "cluster_name" {}
variable "worker_pools" {}
variable "ignore_worker_pool_size_changes" { default = false }
variable "addons" { default = {} }
variable "vpc_id" { default = null }

module "worker_pools" {
  source = "terraform-ibm-modules/base-ocp-vpc/ibm//modules/worker-pool"

  cluster_id                      = var.cluster_name
  vpc_id                          = var.vpc_id
  worker_pools                    = var.worker_pools
  ignore_worker_pool_size_changes = var.ignore_worker_pool_size_changes
}

resource "kubernetes_config_map_v1_data" "set_autoscaling" {
  count = try(var.addons["cluster-autoscaler"], null) == null ? 0 : 1

  metadata { name = "iks-ca-configmap" }
}

output "cluster_name" { value = var.cluster_name }
