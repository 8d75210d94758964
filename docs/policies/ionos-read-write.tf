# IONOS has one privilege for Managed Kubernetes, and it also lets the group create clusters.
variable "poolguard_read_write_clusters" {
  description = "The ids of the clusters."
  type        = set(string)
}

resource "ionoscloud_group" "poolguard_read_write" {
  name               = "poolguard-read-write"
  create_k8s_cluster = true
}

resource "ionoscloud_share" "poolguard_read_write" {
  for_each = var.poolguard_read_write_clusters

  group_id    = ionoscloud_group.poolguard_read_write.id
  resource_id = each.value

  edit_privilege = true
}
