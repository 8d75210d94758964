# terraform-aws-modules/eks/aws//modules/self-managed-node-group

variable "create" { default = true }
variable "name" { default = "" }
variable "cluster_name" { default = null }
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

resource "aws_autoscaling_group" "this" {
  count = var.create == false ? 0 : 1

  name             = var.use_name_prefix ? null : var.name
  name_prefix      = var.use_name_prefix ? "${var.name}-" : null
  desired_capacity = var.desired_size
  min_size         = var.min_size
  max_size         = var.max_size
  tags             = ["kubernetes.io/cluster", try("kubernetes.io/cluster/${var.cluster_name}", "")]

  lifecycle { ignore_changes = [desired_capacity] }
}
