package catalog

import (
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var ionos = provider{
	kinds: []Kind{{
		Type: "ionoscloud_k8s_node_pool", Cloud: "ionos", Provider: "ionoscloud",
		ID: "id", Name: "name", Cluster: "k8s_cluster_id", OpaqueCluster: alwaysID,
		Count: "node_count", Version: "k8s_version",
		AutoscalingBlock: "auto_scaling", Min: "auto_scaling.0.min_node_count", Max: "auto_scaling.0.max_node_count",
		AllowReplace: "allow_replace",
		InPlace:      []string{"labels", "annotations", "maintenance_window", "lans", "public_ips", "server_type"},
		Fixed: slices.Concat(
			fixed(Fixed{Guarded: true}, "name", "cpu_family", "availability_zone", "cores_count",
				"ram_size", "storage_size", "storage_type"),
			fixed(Fixed{Since: "6.7.24"}, "datacenter_id", "k8s_cluster_id"),
			fixed(Fixed{}, "location"),
		),
		Behaviour: tfmodel.Behaviour{
			Resend: tfmodel.ResendAlways, BoundsOnEveryUpdate: true, IgnoresPatch: true,
			BelowMin: tfmodel.BoundsFails, AboveMax: tfmodel.BoundsFails,
		},
	}},
	clusters: []Cluster{{
		Type: "ionoscloud_k8s_cluster", Cloud: "ionos", Name: "name", Version: "k8s_version", AllowReplace: "allow_replace",
		InPlace: []string{"name", "maintenance_window", "api_subnet_allow_list", "s3_buckets", "allow_replace"},
		Fixed: slices.Concat(
			fixed(Fixed{Guarded: true}, "nat_gateway_ip", "node_subnet", "location"),
			fixed(Fixed{Guarded: true, Default: "true"}, "public"),
		),
	}},
}
