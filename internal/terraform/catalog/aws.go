package catalog

import (
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// NodeMarks are the parts of a tag that show a group's machines to be Kubernetes nodes.
var NodeMarks = []string{"kubernetes.io/cluster", "k8s.io/", "KubernetesCluster", "eks:cluster-name"}

// ClusterTag starts the tag whose end names the cluster of a group's machines.
const ClusterTag = "kubernetes.io/cluster/"

var aws = provider{
	kinds: []Kind{
		{
			Type: "aws_eks_node_group", Cloud: "eks", Provider: "aws",
			ID: "arn", Name: "node_group_name", Prefix: "node_group_name_prefix",
			Cluster: "cluster_name", Region: "region", ProviderRegion: "region",
			Count: "scaling_config.0.desired_size", Min: "scaling_config.0.min_size", Max: "scaling_config.0.max_size",
			Version: "version",
			Fixed: slices.Concat(
				fixed(Fixed{}, "cluster_name", "node_group_name", "node_group_name_prefix", "node_role_arn", "subnet_ids",
					"ami_type", "capacity_type", "disk_size", "region"),
				within("remote_access", fixed(Fixed{}, "ec2_ssh_key", "source_security_group_ids")),
				within("launch_template", fixed(Fixed{}, "id", "name")),
				fixed(Fixed{Compare: InOrder}, "instance_types"),
				fixed(Fixed{Compare: BlockAdded}, "launch_template"),
				fixed(Fixed{Compare: BlockAddedOrRemoved}, "remote_access"),
			),
			Behaviour: tfmodel.Behaviour{
				Resend: tfmodel.ResendWithBounds, EqualBoundsFix: true, IgnoresPatch: true,
				BelowMin: tfmodel.BoundsFails, AboveMax: tfmodel.BoundsFails,
			},
		},
		{
			Type: "aws_autoscaling_group", Cloud: "eks", Provider: "aws",
			ID: "arn", Name: "name", Prefix: "name_prefix", Region: "region", ProviderRegion: "region",
			Count: "desired_capacity", Min: "min_size", Max: "max_size",
			NodeTags: []string{"tag", "tags"},
			Fixed:    fixed(Fixed{}, "name", "name_prefix", "region"),
			Behaviour: tfmodel.Behaviour{
				CountOptional: true, EqualBoundsFix: true, NamedByGroup: true,
				BelowMin: tfmodel.BoundsClamped, AboveMax: tfmodel.BoundsClamped,
			},
		},
	},
	clusters: []Cluster{{
		Type: "aws_eks_cluster", Cloud: "eks", Name: "name", Region: "region", Version: "version",
		Fixed: slices.Concat(
			fixed(Fixed{}, "name", "region", "role_arn", "access_config.0.bootstrap_cluster_creator_admin_permissions"),
			fixed(Fixed{Default: "true"}, "bootstrap_self_managed_addons"),
			within("kubernetes_network_config", fixed(Fixed{}, "ip_family", "service_ipv4_cidr")),
			within("outpost_config", fixed(Fixed{}, "control_plane_instance_type", "control_plane_placement.0.group_name")),
			fixed(Fixed{InPlace: firstSet}, "compute_config.0.node_role_arn"),
			fixed(Fixed{Compare: BlockRemoved}, "encryption_config"),
		),
	}},
	renewing: map[string][]string{
		"aws_launch_template": {"name", "name_prefix"},
		"aws_iam_role":        {"name", "name_prefix"},
		"aws_subnet":          {"cidr_block", "availability_zone"},
	},
}
