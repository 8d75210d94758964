terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm" }
  }
}

resource "azurerm_kubernetes_cluster" "crm" {
  name                = "crm"
  location            = "westeurope"
  resource_group_name = "platform"
  dns_prefix          = "crm"

  default_node_pool {
    name       = "system"
    vm_size    = "Standard_D4s_v5"
    node_count = 2
  }
}

resource "azurerm_kubernetes_cluster_node_pool" "apps" {
  name                  = "apps"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.crm.id
  vm_size               = "Standard_D4s_v5"
  auto_scaling_enabled  = true
  node_count            = 2
  min_count             = 2
  max_count             = 8
}
