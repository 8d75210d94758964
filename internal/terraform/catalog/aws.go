package catalog

import (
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
			Fixed:   fixed(Fixed{Compare: InOrder}, "instance_types"),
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
			Behaviour: tfmodel.Behaviour{
				CountOptional: true, EqualBoundsFix: true, NamedByGroup: true,
				BelowMin: tfmodel.BoundsClamped, AboveMax: tfmodel.BoundsClamped,
			},
		},
	},
	clusters: []Cluster{{
		Type: "aws_eks_cluster", Cloud: "eks", Name: "name", Region: "region", Version: "version",
		// The switches of Auto Mode plan only together.
		InPlace: []string{"compute_config.0.enabled", "kubernetes_network_config.0.elastic_load_balancing", "storage_config"},
	}},
	renewing: map[string][]string{
		"aws_launch_template": {"name", "name_prefix"},
		"aws_iam_role":        {"name", "name_prefix"},
		"aws_subnet":          {"cidr_block", "availability_zone"},
	},
}
