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

locals {
  autoscaled = var.auto_scaling_enabled || var.enable_auto_scaling
}

resource "azurerm_kubernetes_cluster" "main" {
  name = coalesce(var.cluster_name, trim("${var.prefix}-aks", "-"))

  resource_group_name     = var.resource_group_name
  location                = var.location
  private_cluster_enabled = var.private_cluster_enabled

  network_profile {
    network_plugin      = var.network_plugin
    network_plugin_mode = var.network_plugin_mode
    network_policy      = var.network_policy
    service_cidr        = var.net_profile_service_cidr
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
  priority              = try(each.value.priority, null)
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
  priority              = try(each.value.priority, null)
}

output "aks_id" { value = azurerm_kubernetes_cluster.main.id }
output "aks_name" { value = azurerm_kubernetes_cluster.main.name }
