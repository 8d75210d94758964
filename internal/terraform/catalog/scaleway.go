package catalog

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var scaleway = provider{
	kinds: []Kind{{
		Type: "scaleway_k8s_pool", Cloud: "scaleway", Provider: "scaleway",
		ID: "id", Name: "name", Cluster: "cluster_id", OpaqueCluster: alwaysID,
		Count: "size", RecordedCount: "current_size", Min: "min_size", Max: "max_size", AutoscalingFlags: []string{"autoscaling"},
		Version: "version",
		InPlace: []string{"tags", "autohealing", "kubelet_args", "upgrade_policy", "wait_for_pool_ready"},
		Fixed: slices.Concat(
			fixed(Fixed{}, "name", "cluster_id", "placement_group_id", "root_volume_type", "root_volume_size_in_gb", "zone", "region"),
			fixed(Fixed{Compare: Cleared}, "placement_group_id"),
			fixed(Fixed{Default: "containerd"}, "container_runtime"),
			fixed(Fixed{Default: "false"}, "public_ip_disabled"),
			fixed(Fixed{InPlace: sameNodeType}, "node_type"),
		),
		Behaviour: tfmodel.Behaviour{
			MatchedBy: tfmodel.ByNodeLabel, CountUnsentIfAutoscaled: true, IgnoresPatch: true,
			BelowMin: tfmodel.BoundsUndocumented, AboveMax: tfmodel.BoundsUndocumented,
		},
	}},
	clusters: []Cluster{{
		Type: "scaleway_k8s_cluster", Cloud: "scaleway", Name: "name", Version: "version",
		InPlace: []string{
			"name", "description", "tags", "autoscaler_config", "auto_upgrade", "feature_gates", "admission_plugins",
			"apiserver_cert_sans", "open_id_connect_config", "delete_additional_resources",
		},
		Fixed: slices.Concat(
			fixed(Fixed{}, "cni", "pod_cidr", "service_cidr", "service_dns_ip", "region", "project_id"),
			fixed(Fixed{InPlace: firstSet}, "private_network_id"),
			fixed(Fixed{Compare: Cleared}, "private_network_id"),
			fixed(Fixed{Unclear: sameOffer}, "type"),
		),
	}},
}

// sameNodeType knows that the API answers dev1_m for DEV1-M.
func sameNodeType(t Transition) bool {
	return strings.EqualFold(strings.ReplaceAll(t.Old, "-", "_"), strings.ReplaceAll(t.New, "-", "_"))
}

// sameOffer is false between Kapsule and Kosmos, between which the API never migrates a cluster.
func sameOffer(t Transition) bool {
	return t.Old == "" || strings.HasPrefix(t.Old, "multicloud") == strings.HasPrefix(t.New, "multicloud")
}
