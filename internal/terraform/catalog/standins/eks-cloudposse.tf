# cloudposse/eks-node-group/aws

variable "enabled" { default = null }
variable "context" { default = null }
variable "namespace" { default = null }
variable "environment" { default = null }
variable "stage" { default = null }
variable "name" { default = null }
variable "attributes" { default = [] }
variable "cluster_name" {}
variable "desired_size" {}
variable "min_size" {}
variable "max_size" {}
variable "kubernetes_version" { default = [] }
variable "create_before_destroy" { default = true }
variable "subnet_ids" { default = null }
variable "instance_types" { default = ["t3.medium"] }
variable "node_role_arn" { default = [] }
variable "ami_image_id" { default = [] }
variable "capacity_type" { default = null }
variable "ami_type" { default = null }
variable "replace_node_group_on_version_update" { default = null }

locals {
  label = lower(join("-", compact(concat([var.namespace, var.environment, var.stage, var.name], var.attributes, ["workers"]))))
  # A context can reorder and extend the label, so the name is then left unknown.
  name = var.context == null ? local.label : label_from_context()
}

# Its other keepers are arguments that replace a group by themselves.
resource "random_pet" "cbd" {
  count = 1

  keepers = {
    "(computed)" = null
    version      = var.replace_node_group_on_version_update == true ? try(var.kubernetes_version[0], null) : null
  }
}

resource "aws_eks_node_group" "cbd" {
  count = var.enabled != false && var.create_before_destroy ? 1 : 0

  cluster_name           = var.cluster_name
  node_group_name        = "${local.name}-${random_pet.cbd[0].id}"
  node_group_name_prefix = "${local.name}-"
  version                = try(var.kubernetes_version[0], null)

  name_is_guessed = true

  subnet_ids     = var.subnet_ids
  instance_types = var.instance_types
  capacity_type  = var.capacity_type
  ami_type       = length(var.ami_image_id) == 0 ? var.ami_type : null
  node_role_arn  = try(var.node_role_arn[0], null)

  scaling_config {
    desired_size = var.desired_size
    min_size     = var.min_size
    max_size     = var.max_size
  }

  lifecycle { ignore_changes = [scaling_config[0].desired_size] }
}

resource "aws_eks_node_group" "default" {
  count = var.enabled != false && !var.create_before_destroy ? 1 : 0

  cluster_name    = var.cluster_name
  node_group_name = local.name
  version         = try(var.kubernetes_version[0], null)

  name_is_guessed = true

  subnet_ids     = var.subnet_ids
  instance_types = var.instance_types
  capacity_type  = var.capacity_type
  ami_type       = length(var.ami_image_id) == 0 ? var.ami_type : null
  node_role_arn  = try(var.node_role_arn[0], null)

  scaling_config {
    desired_size = var.desired_size
    min_size     = var.min_size
    max_size     = var.max_size
  }

  lifecycle { ignore_changes = [scaling_config[0].desired_size] }
}
