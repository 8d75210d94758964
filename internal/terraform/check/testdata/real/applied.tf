# What the aws provider applies to moto. Each @NAME@ is a value that the test changes.
# Each group names an SSH key, since moto makes one up otherwise, and every plan then replaces the group.

locals {
  k8s   = "@K8S@"
  fixed = @FIXED@
  tags  = { team = "shop" }
}

resource "aws_vpc" "shop" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "nodes" {
  for_each = { b = "10.0.2.0/24", a = "10.0.1.0/24" }

  vpc_id            = aws_vpc.shop.id
  cidr_block        = each.value
  availability_zone = "eu-west-1${each.key}"
}

resource "aws_eks_cluster" "shop" {
  name     = "shop"
  version  = local.k8s
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  tags     = local.tags

  vpc_config {
    subnet_ids = [for subnet in aws_subnet.nodes : subnet.id]
  }
}

resource "aws_eks_node_group" "web" {
  cluster_name    = aws_eks_cluster.shop.name
  node_group_name = "web"
  version         = aws_eks_cluster.shop.version
  node_role_arn   = "arn:aws:iam::123456789012:role/nodes"
  subnet_ids      = [aws_subnet.nodes["b"].id, aws_subnet.nodes["a"].id]
  instance_types  = ["m6i.large", "m5.large"]
  labels          = local.tags

  remote_access {
    ec2_ssh_key = "ops"
  }

  scaling_config {
    desired_size = @DESIRED@
    min_size     = @MIN@
    max_size     = @MAX@
  }

  taint {
    key    = "dedicated"
    effect = "NO_SCHEDULE"
  }
}

resource "aws_eks_node_group" "fixed" {
  cluster_name           = aws_eks_cluster.shop.name
  node_group_name_prefix = "fixed-"
  node_role_arn          = "arn:aws:iam::123456789012:role/nodes"
  subnet_ids             = [aws_subnet.nodes["a"].id]
  capacity_type          = "SPOT"
  disk_size              = "50"

  remote_access {
    ec2_ssh_key = "ops"
  }

  scaling_config {
    desired_size = local.fixed
    min_size     = local.fixed
    max_size     = local.fixed
  }
}
