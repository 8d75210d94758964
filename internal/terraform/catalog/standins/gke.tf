# terraform-google-modules/kubernetes-engine/google and its cluster variants

variable "name" {}
variable "project_id" { default = null }
variable "regional" { default = true }
variable "region" { default = null }
variable "zones" { default = [] }
variable "node_pools" { default = [{ name = "default-node-pool" }] }
variable "windows_node_pools" { default = [] }
variable "node_pools_oauth_scopes" { default = null }
variable "description" { default = null }
variable "network" { default = null }
variable "subnetwork" { default = null }
variable "ip_range_pods" { default = null }
variable "ip_range_services" { default = null }
variable "datapath_provider" { default = null }
variable "default_max_pods_per_node" { default = null }
variable "master_ipv4_cidr_block" { default = null }
variable "remove_default_node_pool" { default = false }

locals {
  location = var.regional ? var.region : try(var.zones[0], null)
  defaults = { autoscaling = true, auto_upgrade = true, node_count = 1, min_count = 1, max_count = 100, node_locations = "" }
}

output "name" { value = var.name }
output "location" { value = local.location }

resource "google_container_cluster" "primary" {
  name                      = var.name
  description               = var.description
  network                   = var.network
  subnetwork                = var.subnetwork
  datapath_provider         = var.datapath_provider
  default_max_pods_per_node = var.default_max_pods_per_node
  # The module's own default pool starts with no nodes, so an unknown value keeps it from being listed.
  remove_default_node_pool = var.remove_default_node_pool ? true : not_modelled()

  ip_allocation_policy {
    cluster_secondary_range_name  = var.ip_range_pods
    services_secondary_range_name = var.ip_range_services
  }

  private_cluster_config {
    master_ipv4_cidr_block = var.master_ipv4_cidr_block
  }
}

resource "google_container_node_pool" "pools" {
  for_each = { for pool in var.node_pools : pool.name => merge(local.defaults, pool) }

  name               = each.key
  cluster            = var.name
  project            = var.project_id
  location           = local.location
  node_locations     = each.value.node_locations == "" ? null : split(",", each.value.node_locations)
  version            = each.value.auto_upgrade ? null : try(each.value.version, null)
  node_count         = each.value.autoscaling ? null : each.value.node_count
  initial_node_count = each.value.autoscaling ? try(each.value.initial_node_count, each.value.min_count) : null

  dynamic "autoscaling" {
    for_each = each.value.autoscaling ? [true] : []
    content {
      min_node_count       = each.value.min_count
      max_node_count       = each.value.max_count
      total_min_node_count = try(each.value.total_min_count, null)
      total_max_node_count = try(each.value.total_max_count, null)
    }
  }

  max_pods_per_node = try(each.value.max_pods_per_node, null)

  node_config {
    service_account   = try(each.value.service_account, null)
    spot              = try(each.value.spot, false)
    preemptible       = try(each.value.preemptible, false)
    local_ssd_count   = try(each.value.local_ssd_count, null)
    min_cpu_platform  = try(each.value.min_cpu_platform, null)
    boot_disk_kms_key = try(each.value.boot_disk_kms_key, null)
    oauth_scopes      = try(concat(var.node_pools_oauth_scopes.all, try(var.node_pools_oauth_scopes[each.key], [])), null)

    shielded_instance_config {
      enable_secure_boot          = try(each.value.enable_secure_boot, null)
      enable_integrity_monitoring = try(each.value.enable_integrity_monitoring, null)
    }
  }

  lifecycle { ignore_changes = [initial_node_count] }
}

resource "google_container_node_pool" "windows_pools" {
  for_each = { for pool in var.windows_node_pools : pool.name => merge(local.defaults, pool) }

  name               = each.key
  cluster            = var.name
  project            = var.project_id
  location           = local.location
  node_locations     = each.value.node_locations == "" ? null : split(",", each.value.node_locations)
  version            = each.value.auto_upgrade ? null : try(each.value.version, null)
  node_count         = each.value.autoscaling ? null : each.value.node_count
  initial_node_count = each.value.autoscaling ? try(each.value.initial_node_count, each.value.min_count) : null

  dynamic "autoscaling" {
    for_each = each.value.autoscaling ? [true] : []
    content {
      min_node_count       = each.value.min_count
      max_node_count       = each.value.max_count
      total_min_node_count = try(each.value.total_min_count, null)
      total_max_node_count = try(each.value.total_max_count, null)
    }
  }

  max_pods_per_node = try(each.value.max_pods_per_node, null)

  node_config {
    service_account   = try(each.value.service_account, null)
    spot              = try(each.value.spot, false)
    preemptible       = try(each.value.preemptible, false)
    local_ssd_count   = try(each.value.local_ssd_count, null)
    min_cpu_platform  = try(each.value.min_cpu_platform, null)
    boot_disk_kms_key = try(each.value.boot_disk_kms_key, null)
    oauth_scopes      = try(concat(var.node_pools_oauth_scopes.all, try(var.node_pools_oauth_scopes[each.key], [])), null)

    shielded_instance_config {
      enable_secure_boot          = try(each.value.enable_secure_boot, null)
      enable_integrity_monitoring = try(each.value.enable_integrity_monitoring, null)
    }
  }

  lifecycle { ignore_changes = [initial_node_count] }
}
