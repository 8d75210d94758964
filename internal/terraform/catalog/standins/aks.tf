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

locals {
  autoscaled = var.auto_scaling_enabled || var.enable_auto_scaling
}

resource "azurerm_kubernetes_cluster" "main" {
  name = coalesce(var.cluster_name, trim("${var.prefix}-aks", "-"))

  default_node_pool {
    name                 = var.agents_pool_name
    auto_scaling_enabled = local.autoscaled
    node_count           = local.autoscaled ? null : var.agents_count
    min_count            = var.agents_min_count
    max_count            = var.agents_max_count
    orchestrator_version = var.orchestrator_version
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
}

output "aks_id" { value = azurerm_kubernetes_cluster.main.id }
output "aks_name" { value = azurerm_kubernetes_cluster.main.name }
