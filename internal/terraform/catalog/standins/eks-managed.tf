# terraform-aws-modules/eks/aws//modules/eks-managed-node-group

variable "create" { default = true }
variable "name" { default = "" }
variable "cluster_name" { default = null }
variable "kubernetes_version" { default = null }
variable "cluster_version" { default = null }
variable "ami_id" { default = null }
variable "instance_types" { default = null }
variable "capacity_type" { default = null }
variable "subnet_ids" { default = null }
variable "ami_type" { default = null }
variable "disk_size" { default = null }
variable "use_custom_launch_template" { default = null }
variable "create_iam_role" { default = null }
variable "iam_role_name" { default = null }
variable "iam_role_use_name_prefix" { default = null }
variable "iam_role_arn" { default = null }
variable "remote_access" { default = null }
variable "launch_template_id" { default = null }
variable "create_launch_template" { default = null }
variable "region" { default = null }
variable "min_size" {
  default  = 1
  nullable = false
}
variable "max_size" {
  default  = 3
  nullable = false
}
variable "desired_size" {
  default  = 1
  nullable = false
}
variable "use_name_prefix" {
  default  = true
  nullable = false
}

locals {
  version    = var.kubernetes_version == null ? var.cluster_version : var.kubernetes_version
  custom_ami = var.ami_id != null && var.ami_id != ""
}

resource "aws_iam_role" "this" {
  count = 1

  name        = var.iam_role_use_name_prefix == false ? var.iam_role_name : null
  name_prefix = var.iam_role_use_name_prefix != false && var.iam_role_name != null ? "${var.iam_role_name}-" : null
}

resource "aws_launch_template" "this" {
  count = 1
}

resource "aws_eks_node_group" "this" {
  count = var.create == false ? 0 : 1

  cluster_name           = var.cluster_name
  node_group_name        = var.use_name_prefix ? null : var.name
  node_group_name_prefix = var.use_name_prefix ? "${var.name}-" : null
  version                = local.custom_ami ? null : local.version
  instance_types         = var.capacity_type == "CAPACITY_BLOCK" ? null : var.instance_types
  capacity_type          = var.capacity_type
  subnet_ids             = var.subnet_ids
  ami_type               = local.custom_ami ? null : var.ami_type
  disk_size              = var.use_custom_launch_template == false ? var.disk_size : null
  node_role_arn          = var.create_iam_role == false ? var.iam_role_arn : aws_iam_role.this[0].arn
  region                 = var.region

  # An empty value says that the module sets none, and null that it is not known.
  launch_template = {
    id = var.use_custom_launch_template == false ? null : var.create_launch_template == false ? var.launch_template_id : aws_launch_template.this[0].id
  }
  remote_access = {
    ec2_ssh_key               = try(var.remote_access.ec2_ssh_key, var.remote_access == null ? null : "")
    source_security_group_ids = try(var.remote_access.source_security_group_ids, null)
  }

  scaling_config {
    desired_size = var.desired_size
    min_size     = var.min_size
    max_size     = var.max_size
  }

  lifecycle { ignore_changes = [scaling_config[0].desired_size] }
}
