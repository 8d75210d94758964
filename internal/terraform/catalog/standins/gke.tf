# terraform-google-modules/kubernetes-engine/google and its cluster variants

variable "name" {}
variable "project_id" { default = null }
variable "regional" { default = true }
variable "region" { default = null }
variable "zones" { default = [] }
variable "node_pools" { default = [{ name = "default-node-pool" }] }
variable "windows_node_pools" { default = [] }
variable "node_pools_oauth_scopes" { default = {} }
variable "node_pools_metadata" { default = {} }
variable "node_pools_taints" { default = {} }
variable "enable_default_node_pools_metadata" { default = true }
variable "disable_legacy_metadata_endpoints" { default = true }
variable "service_account" { default = null }
variable "create_service_account" { default = true }
variable "enable_kubernetes_alpha" { default = null }
variable "enable_confidential_nodes" { default = null }
variable "enable_tpu" { default = null }
variable "enable_l4_ilb_subsetting" { default = null }
variable "cluster_ipv4_cidr" { default = null }
variable "issue_client_certificate" { default = null }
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
  pools    = { for pool in concat(var.node_pools, var.windows_node_pools) : pool.name => pool }

  # The update variants end each name in a random suffix. The catalog sets these for their version.
  suffixed      = false
  keepers       = []
  maybe_keepers = []

  scopes = { for key, pool in local.pools : key => concat(
    try(var.node_pools_oauth_scopes.all, ["https://www.googleapis.com/auth/cloud-platform"]), try(var.node_pools_oauth_scopes[key], []),
  ) }
  metadata = { for key, pool in local.pools : key => [try(var.node_pools_metadata.all, {}), try(var.node_pools_metadata[key], {})] }
  derived = { for key, pool in local.pools : key => {
    oauth_scopes = join(",", sort(local.scopes[key]))
    metadata     = join(",", sort(flatten([for part in local.metadata[key] : [keys(part), values(part)]])))
    taints = join(",", sort(flatten([
      for owner in ["all", key] : [for t in try(var.node_pools_taints[owner], []) : "${owner}/${t.key}/${t.value}/${t.effect}"]
    ])))
  } }

  # An empty value says that the module sets none, and null that it is not known.
  node_config = { for key, pool in local.pools : key => {
    service_account             = try(pool.service_account, var.create_service_account || var.service_account == "" ? null : var.service_account)
    machine_type                = try(pool.machine_type, null)
    disk_type                   = try(pool.disk_type, null)
    disk_size_gb                = try(pool.disk_size_gb, null)
    spot                        = try(pool.spot, false)
    preemptible                 = try(pool.preemptible, false)
    flex_start                  = try(pool.flex_start, false)
    local_ssd_count             = try(pool.local_ssd_count, 0)
    local_ssd_encryption_mode   = try(pool.local_ssd_encryption_mode, "")
    max_run_duration            = try(pool.max_run_duration, "")
    min_cpu_platform            = try(pool.min_cpu_platform, "")
    boot_disk_kms_key           = try(pool.boot_disk_kms_key, "")
    enable_confidential_storage = try(pool.enable_confidential_storage, false)
    oauth_scopes                = length(var.node_pools_oauth_scopes) > 0 ? local.scopes[key] : null
    metadata = can(var.node_pools_metadata.default_values) || length(var.node_pools_metadata) == 0 ? null : merge(
      var.enable_default_node_pools_metadata ? { cluster_name = var.name, node_pool = key } : {},
      local.metadata[key][0], local.metadata[key][1], { disable-legacy-endpoints = var.disable_legacy_metadata_endpoints },
    )
    shielded_instance_config = {
      enable_secure_boot          = try(pool.enable_secure_boot, false)
      enable_integrity_monitoring = try(pool.enable_integrity_monitoring, true)
    }
    guest_accelerator = tonumber(try(pool.accelerator_count, 0)) == 0 ? null : {
      type                           = try(pool.accelerator_type, null)
      count                          = pool.accelerator_count
      gpu_partition_size             = try(pool.gpu_partition_size, "")
      gpu_driver_installation_config = { gpu_driver_version = try(pool.gpu_driver_version, null) }
      gpu_sharing_config = {
        gpu_sharing_strategy       = try(pool.gpu_sharing_strategy, null)
        max_shared_clients_per_gpu = try(pool.max_shared_clients_per_gpu, null)
      }
    }
    reservation_affinity = {
      consume_reservation_type = try(pool.consume_reservation_type, null)
      key                      = try(pool.reservation_affinity_key, null)
      values                   = try(split(",", pool.reservation_affinity_values), null)
    }
    ephemeral_storage_local_ssd_config = {
      local_ssd_count  = try(pool.local_ssd_ephemeral_storage_count, null)
      data_cache_count = try(pool.ephemeral_storage_local_ssd_data_cache_count, null)
    }
    advanced_machine_features = {
      threads_per_core             = try(pool.threads_per_core, null)
      enable_nested_virtualization = try(pool.enable_nested_virtualization, null)
    }
    local_nvme_ssd_block_config = { local_ssd_count = try(pool.local_nvme_ssd_count, 0) }
    secondary_boot_disks        = { disk_image = try(pool.secondary_boot_disk, "") }
    confidential_nodes          = { enabled = try(pool.enable_confidential_nodes, null) }
    gvnic                       = { enabled = try(pool.enable_gvnic, null) }
  } }
}

resource "random_id" "name" {
  for_each = local.suffixed ? local.pools : {}

  keepers = merge(
    { for name in local.keepers : name => try(each.value[name], "") },
    { for name in local.maybe_keepers : name => not_modelled() },
    local.derived[each.key],
  )
}

output "name" { value = var.name }
output "location" { value = local.location }

resource "google_container_cluster" "primary" {
  name                      = var.name
  project                   = var.project_id
  location                  = local.location
  description               = var.description
  network                   = var.network
  subnetwork                = var.subnetwork
  datapath_provider         = var.datapath_provider
  default_max_pods_per_node = var.default_max_pods_per_node
  enable_kubernetes_alpha   = var.enable_kubernetes_alpha
  enable_tpu                = var.enable_tpu
  enable_l4_ilb_subsetting  = var.enable_l4_ilb_subsetting
  cluster_ipv4_cidr         = var.cluster_ipv4_cidr
  confidential_nodes        = { enabled = var.enable_confidential_nodes }
  master_auth               = { client_certificate_config = { issue_client_certificate = var.issue_client_certificate } }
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

  name               = local.suffixed ? random_id.name[each.key].hex : each.key
  name_is_guessed    = local.suffixed
  name_prefix        = local.suffixed ? "${each.key}-" : null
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

  max_pods_per_node   = try(each.value.max_pods_per_node, null)
  node_config         = local.node_config[each.key]
  network_config      = { pod_range = try(each.value.pod_range, null) }
  placement_policy    = { type = try(each.value.placement_policy, ""), policy_name = try(each.value.policy_name, null) }
  queued_provisioning = { enabled = try(each.value.queued_provisioning, false) }

  lifecycle { ignore_changes = [initial_node_count] }
}

resource "google_container_node_pool" "windows_pools" {
  for_each = { for pool in var.windows_node_pools : pool.name => merge(local.defaults, pool) }

  name               = local.suffixed ? random_id.name[each.key].hex : each.key
  name_is_guessed    = local.suffixed
  name_prefix        = local.suffixed ? "${each.key}-" : null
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

  max_pods_per_node   = try(each.value.max_pods_per_node, null)
  node_config         = local.node_config[each.key]
  network_config      = { pod_range = try(each.value.pod_range, null) }
  placement_policy    = { type = try(each.value.placement_policy, ""), policy_name = try(each.value.policy_name, null) }
  queued_provisioning = { enabled = try(each.value.queued_provisioning, false) }

  lifecycle { ignore_changes = [initial_node_count] }
}
