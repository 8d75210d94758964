# IONOS has one privilege for Managed Kubernetes, and it also lets the group create clusters.
variable "poolguard_read_only_clusters" {
  description = "The ids of the clusters."
  type        = set(string)
}

resource "ionoscloud_group" "poolguard_read_only" {
  name               = "poolguard-read-only"
  create_k8s_cluster = true
}

resource "ionoscloud_share" "poolguard_read_only" {
  for_each = var.poolguard_read_only_clusters

  group_id    = ionoscloud_group.poolguard_read_only.id
  resource_id = each.value

  edit_privilege = false
}
