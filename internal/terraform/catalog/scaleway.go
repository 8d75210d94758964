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
		Fixed: append(
			fixed(Fixed{}, "name", "cluster_id", "container_runtime", "placement_group_id", "root_volume_type", "root_volume_size_in_gb",
				"public_ip_disabled", "zone", "region"),
			Fixed{Path: "node_type", InPlace: sameNodeType},
		),
		Behaviour: tfmodel.Behaviour{
			MatchedBy: tfmodel.ByNodeLabel, CountUnsentIfAutoscaled: true, IgnoresPatch: true,
			BelowMin: tfmodel.BoundsUndocumented, AboveMax: tfmodel.BoundsUndocumented,
		},
	}},
	clusters: []Cluster{{
		Type: "scaleway_k8s_cluster", Cloud: "scaleway", Name: "name", Version: "version",
		Fixed: slices.Concat(
			fixed(Fixed{}, "cni", "pod_cidr", "service_cidr", "service_dns_ip", "region", "project_id"),
			fixed(Fixed{InPlace: firstSet}, "private_network_id"),
			fixed(Fixed{Compare: Cleared}, "private_network_id"),
			fixed(Fixed{InPlace: sameOffer}, "type"),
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
