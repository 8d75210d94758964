terraform {
  required_providers {
    ionoscloud = { source = "ionos-cloud/ionoscloud" }
  }
}

variable "k8s_version" {
  default = "1.24.9"
}

resource "ionoscloud_k8s_cluster" "prod" {
  name        = "prod"
  k8s_version = var.k8s_version
}

resource "ionoscloud_k8s_node_pool" "workers" {
  count      = 2
  name       = "workers-${count.index}"
  node_count = 3

  auto_scaling {
    min_node_count = 3
    max_node_count = 7
  }

  k8s_cluster_id    = ionoscloud_k8s_cluster.prod.id
  k8s_version       = var.k8s_version
  datacenter_id     = "6c1f0a52-3b7e-4d18-9c44-8e2a5d7b9f03"
  availability_zone = "AUTO"
  cores_count       = 4
  ram_size          = 8192
  storage_type      = "SSD"
  storage_size      = 100
}

resource "ionoscloud_k8s_node_pool" "ingress" {
  name       = "ingress"
  node_count = 2

  auto_scaling {
    min_node_count = 2
    max_node_count = 5
  }

  k8s_cluster_id    = ionoscloud_k8s_cluster.prod.id
  k8s_version       = var.k8s_version
  datacenter_id     = "6c1f0a52-3b7e-4d18-9c44-8e2a5d7b9f03"
  availability_zone = "AUTO"
  cores_count       = 4
  ram_size          = 8192
  storage_type      = "SSD"
  storage_size      = 50

  lifecycle {
    ignore_changes = [node_count]
  }
}
