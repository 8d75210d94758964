resource "ionoscloud_k8s_cluster" "prod" {
  name = "prod"
}

resource "ionoscloud_k8s_node_pool" "workers" {
  name           = "workers"
  k8s_cluster_id = ionoscloud_k8s_cluster.prod.id
  node_count     = 3

  auto_scaling {
    min_node_count = 3
    max_node_count = 7
  }
}
