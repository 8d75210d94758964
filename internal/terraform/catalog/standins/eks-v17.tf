# terraform-aws-modules/eks/aws//modules/node_groups, up to version 17

variable "cluster_name" {}
variable "node_groups" { default = {} }
variable "node_groups_defaults" { default = {} }

resource "aws_eks_node_group" "workers" {
  for_each = { for key, group in var.node_groups : key => merge(var.node_groups_defaults, group) }

  cluster_name           = var.cluster_name
  node_group_name        = try(each.value.name, null)
  node_group_name_prefix = try(each.value.name_prefix, "${var.cluster_name}-${each.key}")
  name_is_guessed        = true
  version                = try(each.value.version, null)
  subnet_ids             = try(each.value.subnets, null)
  capacity_type          = try(each.value.capacity_type, null)
  ami_type               = try(each.value.ami_type, null)
  instance_types         = try(each.value.set_instance_types_on_lt, false) ? null : try(each.value.instance_types, null)
  node_role_arn          = try(each.value.iam_role_arn, null)

  scaling_config {
    desired_size = try(each.value.desired_capacity, 1)
    min_size     = try(each.value.min_capacity, 1)
    max_size     = try(each.value.max_capacity, 3)
  }

  lifecycle { ignore_changes = [scaling_config[0].desired_size] }
}
