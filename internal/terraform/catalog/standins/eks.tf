# terraform-aws-modules/eks/aws. Version 21 renamed cluster_name and
# cluster_version; before 18 the groups were node_groups and worker_groups.

variable "create" { default = true }
variable "create_eks" { default = true }
variable "name" { default = null }
variable "cluster_name" { default = null }
variable "kubernetes_version" { default = null }
variable "cluster_version" { default = null }
variable "eks_managed_node_groups" { default = null }
variable "eks_managed_node_group_defaults" { default = {} }
variable "self_managed_node_groups" { default = null }
variable "self_managed_node_group_defaults" { default = {} }
variable "node_groups" { default = {} }
variable "node_groups_defaults" { default = {} }
variable "worker_groups" { default = [] }
variable "worker_groups_launch_template" { default = [] }
variable "workers_group_defaults" { default = {} }
variable "subnet_ids" { default = null }
variable "ip_family" { default = null }
variable "cluster_ip_family" { default = null }
variable "service_ipv4_cidr" { default = null }
variable "cluster_service_ipv4_cidr" { default = null }
variable "create_iam_role" { default = null }
variable "iam_role_name" { default = null }
variable "iam_role_use_name_prefix" { default = null }
variable "iam_role_arn" { default = null }
variable "region" { default = null }
variable "outpost_config" { default = null }
variable "addons" { default = null }
variable "cluster_addons" { default = null }

locals {
  create  = var.create && var.create_eks
  cluster = var.name == null ? var.cluster_name : var.name
  version = var.kubernetes_version == null ? var.cluster_version : var.kubernetes_version

  managed      = { for key, group in coalesce(var.eks_managed_node_groups, {}) : key => merge(var.eks_managed_node_group_defaults, group) }
  self_managed = { for key, group in coalesce(var.self_managed_node_groups, {}) : key => merge(var.self_managed_node_group_defaults, group) }
  workers      = [for group in var.worker_groups : merge(var.workers_group_defaults, group)]
  templated    = [for group in var.worker_groups_launch_template : merge(var.workers_group_defaults, group)]
}

resource "aws_iam_role" "this" {
  count = 1

  name        = var.iam_role_use_name_prefix == false ? var.iam_role_name : null
  name_prefix = var.iam_role_use_name_prefix != false && var.iam_role_name != null ? "${var.iam_role_name}-" : null
}

resource "aws_eks_cluster" "this" {
  count = local.create == false ? 0 : 1

  name     = local.cluster
  role_arn = var.create_iam_role == false ? var.iam_role_arn : aws_iam_role.this[0].arn
  region   = var.region

  outpost_config = { control_plane_instance_type = try(var.outpost_config.control_plane_instance_type, null) }

  kubernetes_network_config {
    ip_family         = var.ip_family == null ? var.cluster_ip_family : var.ip_family
    service_ipv4_cidr = var.service_ipv4_cidr == null ? var.cluster_service_ipv4_cidr : var.service_ipv4_cidr
  }
}

module "eks_managed_node_group" {
  source   = "terraform-aws-modules/eks/aws//modules/eks-managed-node-group"
  for_each = local.create == false ? {} : local.managed

  create             = try(each.value.create, true)
  cluster_name       = local.cluster
  name               = coalesce(try(each.value.name, null), each.key)
  use_name_prefix    = try(each.value.use_name_prefix, null)
  kubernetes_version = try(coalesce(try(each.value.kubernetes_version, each.value.cluster_version, null), local.version), null)
  ami_id             = try(each.value.ami_id, null)
  instance_types     = try(each.value.instance_types, null)
  capacity_type      = try(each.value.capacity_type, null)
  min_size           = try(each.value.min_size, null)
  max_size           = try(each.value.max_size, null)
  desired_size       = try(each.value.desired_size, null)

  subnet_ids                 = try(coalesce(try(each.value.subnet_ids, null), var.subnet_ids), null)
  ami_type                   = try(each.value.ami_type, null)
  disk_size                  = try(each.value.disk_size, null)
  use_custom_launch_template = try(each.value.use_custom_launch_template, null)
  create_iam_role            = try(each.value.create_iam_role, null)
  iam_role_arn               = try(each.value.iam_role_arn, null)
  iam_role_name              = try(each.value.iam_role_name, null)
  iam_role_use_name_prefix   = try(each.value.iam_role_use_name_prefix, null)
  remote_access              = try(each.value.remote_access, {})
  create_launch_template     = try(each.value.create_launch_template, null)
  launch_template_id         = try(each.value.launch_template_id, null)
  region                     = var.region
}

module "self_managed_node_group" {
  source   = "terraform-aws-modules/eks/aws//modules/self-managed-node-group"
  for_each = local.create == false ? {} : local.self_managed

  create          = try(each.value.create, true)
  cluster_name    = local.cluster
  name            = coalesce(try(each.value.name, null), each.key)
  use_name_prefix = try(each.value.use_name_prefix, null)
  min_size        = try(each.value.min_size, var.name == null ? 0 : null) # 0 before version 21
  max_size        = try(each.value.max_size, null)
  desired_size    = try(each.value.desired_size, null)
}

module "node_groups" {
  source = "terraform-aws-modules/eks/aws//modules/node_groups"

  cluster_name = local.cluster
  node_groups  = local.create == false ? {} : var.node_groups
  node_groups_defaults = merge({
    min_capacity     = try(var.workers_group_defaults.asg_min_size, 1)
    max_capacity     = try(var.workers_group_defaults.asg_max_size, 3)
    desired_capacity = try(var.workers_group_defaults.asg_desired_capacity, 1)
  }, var.node_groups_defaults)
}

resource "aws_autoscaling_group" "workers" {
  count = local.create == false ? 0 : length(local.workers)

  name_prefix      = "${local.cluster}-${try(local.workers[count.index].name, count.index)}"
  name_is_guessed  = true
  desired_capacity = try(local.workers[count.index].asg_desired_capacity, 1)
  min_size         = try(local.workers[count.index].asg_min_size, 1)
  max_size         = try(local.workers[count.index].asg_max_size, 3)
  tags             = ["kubernetes.io/cluster"]

  lifecycle { ignore_changes = [desired_capacity] }
}

resource "aws_autoscaling_group" "workers_launch_template" {
  count = local.create == false ? 0 : length(local.templated)

  name_prefix      = "${local.cluster}-${try(local.templated[count.index].name, count.index)}"
  name_is_guessed  = true
  desired_capacity = try(local.templated[count.index].asg_desired_capacity, 1)
  min_size         = try(local.templated[count.index].asg_min_size, 1)
  max_size         = try(local.templated[count.index].asg_max_size, 3)
  tags             = ["kubernetes.io/cluster"]

  lifecycle { ignore_changes = [desired_capacity] }
}

output "cluster_name" { value = local.cluster }
output "cluster_id" { value = local.cluster }

resource "aws_eks_addon" "this" {
  for_each = local.create == false ? {} : var.addons != null ? var.addons : coalesce(var.cluster_addons, {})

  cluster_name  = local.cluster
  region        = var.region
  addon_name    = coalesce(try(each.value.name, null), each.key)
  addon_version = try(each.value.addon_version, null)
}
