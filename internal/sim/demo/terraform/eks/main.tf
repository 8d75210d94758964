terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

locals {
  groups = {
    checkout = { min = 2, max = 6 }
    general  = { min = 2, max = 10 }
    search   = { min = 4, max = 8 } # raised for the sale
  }
}

resource "aws_eks_node_group" "shop" {
  for_each        = local.groups
  cluster_name    = "shop"
  node_group_name = each.key
  node_role_arn   = "arn:aws:iam::123456789012:role/shop-nodes"
  subnet_ids      = ["subnet-0a1b2c3d"]

  scaling_config {
    desired_size = each.value.min
    min_size     = each.value.min
    max_size     = each.value.max
  }

  lifecycle {
    ignore_changes = [scaling_config[0].desired_size]
  }
}

resource "aws_eks_addon" "cni" {
  cluster_name  = "shop"
  addon_name    = "vpc-cni"
  addon_version = "v1.19.2-eksbuild.9"
}
