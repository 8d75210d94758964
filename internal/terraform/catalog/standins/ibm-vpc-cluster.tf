# terraform-ibm-modules/cluster/ibm//modules/vpc-kubernetes and vpc-openshift

variable "cluster_name" {}
variable "worker_nodes_per_zone" { default = null }
variable "kube_version" { default = null }
variable "update_all_workers" { default = null }

resource "ibm_container_vpc_cluster" "cluster" {
  name               = var.cluster_name
  worker_count       = var.worker_nodes_per_zone
  kube_version       = var.kube_version
  update_all_workers = var.update_all_workers
}
