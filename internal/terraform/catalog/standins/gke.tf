# terraform-google-modules/kubernetes-engine/google and its cluster variants

variable "name" {}
variable "project_id" { default = null }
variable "regional" { default = true }
variable "region" { default = null }
variable "zones" { default = [] }
variable "node_pools" { default = [{ name = "default-node-pool" }] }
variable "windows_node_pools" { default = [] }

locals {
  location = var.regional ? var.region : try(var.zones[0], null)
  defaults = { autoscaling = true, auto_upgrade = true, node_count = 1, min_count = 1, max_count = 100, node_locations = "" }
}

output "name" { value = var.name }
output "location" { value = local.location }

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

  lifecycle { ignore_changes = [initial_node_count] }
}
