# terraform-ibm-modules/base-ocp-vpc/ibm//modules/worker-pool

variable "cluster_id" {}
variable "worker_pools" {}
variable "ignore_worker_pool_size_changes" { default = false }
variable "vpc_id" { default = null }

locals {
  by_name = { for pool in var.worker_pools : pool.pool_name => pool }
}

resource "ibm_container_vpc_worker_pool" "pool" {
  for_each = var.ignore_worker_pool_size_changes ? {} : local.by_name

  cluster          = var.cluster_id
  worker_pool_name = each.key
  worker_count     = each.value.workers_per_zone
  flavor           = try(each.value.machine_type, null)

  secondary_storage = try(each.value.secondary_storage, null)
  vpc_id            = var.vpc_id
}

resource "ibm_container_vpc_worker_pool" "autoscaling_pool" {
  for_each = var.ignore_worker_pool_size_changes ? local.by_name : {}

  cluster          = var.cluster_id
  worker_pool_name = each.key
  worker_count     = each.value.workers_per_zone
  flavor           = try(each.value.machine_type, null)

  secondary_storage = try(each.value.secondary_storage, null)
  vpc_id            = var.vpc_id

  lifecycle { ignore_changes = [worker_count] }
}
