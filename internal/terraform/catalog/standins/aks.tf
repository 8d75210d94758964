# Azure/aks/azurerm

variable "cluster_name" { default = null }
variable "prefix" { default = "" }
variable "agents_pool_name" { default = "nodepool" }
variable "agents_count" { default = 2 }
variable "agents_min_count" { default = null }
variable "agents_max_count" { default = null }
variable "auto_scaling_enabled" { default = false }
variable "enable_auto_scaling" { default = false }
variable "orchestrator_version" { default = null }
variable "node_pools" { default = {} }
variable "resource_group_name" { default = null }
variable "location" { default = null }
variable "private_cluster_enabled" { default = null }
variable "network_plugin" { default = null }
variable "network_plugin_mode" { default = null }
variable "network_policy" { default = null }
variable "net_profile_service_cidr" { default = null }
variable "agents_size" { default = null }
variable "agents_max_pods" { default = null }
variable "agents_availability_zones" { default = null }
variable "os_disk_size_gb" { default = null }
variable "os_disk_type" { default = null }
variable "only_critical_addons_enabled" { default = null }
variable "disk_encryption_set_id" { default = null }
variable "dns_prefix_private_cluster" { default = null }
variable "node_resource_group" { default = null }
variable "oidc_issuer_enabled" { default = null }
variable "private_dns_zone_id" { default = null }
variable "role_based_access_control_enabled" { default = null }
variable "net_profile_dns_service_ip" { default = null }
variable "load_balancer_sku" { default = null }
variable "ebpf_data_plane" { default = null }
variable "net_profile_pod_cidr" { default = null }
variable "network_ip_versions" { default = null }
variable "default_node_pool_fips_enabled" { default = null }
variable "host_encryption_enabled" { default = null }
variable "node_public_ip_enabled" { default = null }
variable "os_sku" { default = null }
variable "agents_proximity_placement_group_id" { default = null }
variable "snapshot_id" { default = null }
variable "agents_type" { default = null }
variable "ultra_ssd_enabled" { default = null }
variable "temporary_name_for_rotation" { default = null }
variable "vnet_subnet" { default = null }
variable "vnet_subnet_id" { default = null }
variable "pod_subnet" { default = null }
variable "pod_subnet_id" { default = null }

locals {
  autoscaled = var.auto_scaling_enabled || var.enable_auto_scaling
}

resource "azurerm_kubernetes_cluster" "main" {
  name = coalesce(var.cluster_name, trim("${var.prefix}-aks", "-"))

  resource_group_name     = var.resource_group_name
  location                = var.location
  private_cluster_enabled = var.private_cluster_enabled

  disk_encryption_set_id            = var.disk_encryption_set_id
  dns_prefix_private_cluster        = var.dns_prefix_private_cluster
  node_resource_group               = var.node_resource_group
  oidc_issuer_enabled               = var.oidc_issuer_enabled
  private_dns_zone_id               = var.private_dns_zone_id
  role_based_access_control_enabled = var.role_based_access_control_enabled
  dns_prefix                        = var.prefix == "" ? null : var.prefix

  network_profile {
    network_plugin      = var.network_plugin
    network_plugin_mode = var.network_plugin_mode
    network_policy      = var.network_policy
    service_cidr        = var.net_profile_service_cidr

    dns_service_ip     = var.net_profile_dns_service_ip
    load_balancer_sku  = var.load_balancer_sku
    network_data_plane = var.ebpf_data_plane
    pod_cidr           = var.net_profile_pod_cidr
    ip_versions        = var.network_ip_versions
  }

  default_node_pool {
    name                 = var.agents_pool_name
    auto_scaling_enabled = local.autoscaled
    node_count           = local.autoscaled ? null : var.agents_count
    min_count            = var.agents_min_count
    max_count            = var.agents_max_count
    orchestrator_version = var.orchestrator_version
    vm_size              = var.agents_size
    max_pods             = var.agents_max_pods
    zones                = var.agents_availability_zones
    os_disk_size_gb      = var.os_disk_size_gb
    os_disk_type         = var.os_disk_type

    only_critical_addons_enabled = var.only_critical_addons_enabled
    fips_enabled                 = var.default_node_pool_fips_enabled
    host_encryption_enabled      = var.host_encryption_enabled
    node_public_ip_enabled       = var.node_public_ip_enabled
    os_sku                       = var.os_sku
    proximity_placement_group_id = var.agents_proximity_placement_group_id
    snapshot_id                  = var.snapshot_id
    type                         = var.agents_type
    ultra_ssd_enabled            = var.ultra_ssd_enabled
    temporary_name_for_rotation  = var.temporary_name_for_rotation
    vnet_subnet_id               = try(var.vnet_subnet.id, var.vnet_subnet_id)
    pod_subnet_id                = try(var.pod_subnet.id, var.pod_subnet_id)
  }
}

resource "azurerm_kubernetes_cluster_node_pool" "node_pool_create_before_destroy" {
  for_each = { for key, pool in var.node_pools : key => pool if try(pool.create_before_destroy, true) }

  name_prefix           = each.value.name
  kubernetes_cluster_id = azurerm_kubernetes_cluster.main.id
  auto_scaling_enabled  = try(each.value.auto_scaling_enabled, each.value.enable_auto_scaling, null)
  node_count            = try(each.value.node_count, null)
  min_count             = try(each.value.min_count, null)
  max_count             = try(each.value.max_count, null)
  orchestrator_version  = try(each.value.orchestrator_version, null)
  vm_size               = try(each.value.vm_size, null)
  zones                 = try(each.value.zones, null)
  max_pods              = try(each.value.max_pods, null)
  os_disk_size_gb       = try(each.value.os_disk_size_gb, null)
  os_disk_type          = try(each.value.os_disk_type, null)
  os_type               = try(each.value.os_type, null)
  os_sku                = try(each.value.os_sku, null)
  priority              = try(each.value.priority, "Regular")

  capacity_reservation_group_id = try(each.value.capacity_reservation_group_id, null)
  eviction_policy               = try(each.value.eviction_policy, null)
  fips_enabled                  = try(each.value.fips_enabled, null)
  gpu_instance                  = try(each.value.gpu_instance, null)
  host_encryption_enabled       = try(each.value.host_encryption_enabled, null)
  host_group_id                 = try(each.value.host_group_id, null)
  kubelet_disk_type             = try(each.value.kubelet_disk_type, null)
  node_public_ip_enabled        = try(each.value.node_public_ip_enabled, null)
  node_public_ip_prefix_id      = try(each.value.node_public_ip_prefix_id, null)
  proximity_placement_group_id  = try(each.value.proximity_placement_group_id, null)
  snapshot_id                   = try(each.value.snapshot_id, null)
  spot_max_price                = try(each.value.spot_max_price, null)
  ultra_ssd_enabled             = try(each.value.ultra_ssd_enabled, null)
  vnet_subnet_id                = try(each.value.vnet_subnet.id, each.value.vnet_subnet_id, null)
  pod_subnet_id                 = try(each.value.pod_subnet.id, each.value.pod_subnet_id, null)
}

resource "azurerm_kubernetes_cluster_node_pool" "node_pool_create_after_destroy" {
  for_each = { for key, pool in var.node_pools : key => pool if !try(pool.create_before_destroy, true) }

  name                  = each.value.name
  kubernetes_cluster_id = azurerm_kubernetes_cluster.main.id
  auto_scaling_enabled  = try(each.value.auto_scaling_enabled, each.value.enable_auto_scaling, null)
  node_count            = try(each.value.node_count, null)
  min_count             = try(each.value.min_count, null)
  max_count             = try(each.value.max_count, null)
  orchestrator_version  = try(each.value.orchestrator_version, null)
  vm_size               = try(each.value.vm_size, null)
  zones                 = try(each.value.zones, null)
  max_pods              = try(each.value.max_pods, null)
  os_disk_size_gb       = try(each.value.os_disk_size_gb, null)
  os_disk_type          = try(each.value.os_disk_type, null)
  os_type               = try(each.value.os_type, null)
  os_sku                = try(each.value.os_sku, null)
  priority              = try(each.value.priority, "Regular")

  capacity_reservation_group_id = try(each.value.capacity_reservation_group_id, null)
  eviction_policy               = try(each.value.eviction_policy, null)
  fips_enabled                  = try(each.value.fips_enabled, null)
  gpu_instance                  = try(each.value.gpu_instance, null)
  host_encryption_enabled       = try(each.value.host_encryption_enabled, null)
  host_group_id                 = try(each.value.host_group_id, null)
  kubelet_disk_type             = try(each.value.kubelet_disk_type, null)
  node_public_ip_enabled        = try(each.value.node_public_ip_enabled, null)
  node_public_ip_prefix_id      = try(each.value.node_public_ip_prefix_id, null)
  proximity_placement_group_id  = try(each.value.proximity_placement_group_id, null)
  snapshot_id                   = try(each.value.snapshot_id, null)
  spot_max_price                = try(each.value.spot_max_price, null)
  ultra_ssd_enabled             = try(each.value.ultra_ssd_enabled, null)
  vnet_subnet_id                = try(each.value.vnet_subnet.id, each.value.vnet_subnet_id, null)
  pod_subnet_id                 = try(each.value.pod_subnet.id, each.value.pod_subnet_id, null)
}

output "aks_id" { value = azurerm_kubernetes_cluster.main.id }
output "aks_name" { value = azurerm_kubernetes_cluster.main.name }
