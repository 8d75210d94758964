package catalog

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var digitalOcean = provider{
	kinds: []Kind{
		doksPool(Kind{
			Type: "digitalocean_kubernetes_node_pool", ID: "id", Cluster: "cluster_id", OpaqueCluster: alwaysID,
			Fixed: fixed(Fixed{}, "cluster_id"),
		}),
		doksPool(Kind{
			Type: "digitalocean_kubernetes_cluster", Inline: "node_pool", InlineID: "id", Cluster: "name",
			Behaviour: tfmodel.Behaviour{InCluster: true},
		}),
	},
	clusters: []Cluster{{
		Type: "digitalocean_kubernetes_cluster", Cloud: "digitalocean", Name: "name", Version: "version",
		InPlace: []string{
			"name", "tags", "auto_upgrade", "surge_upgrade", "ha", "maintenance_policy", "registry_integration",
			"control_plane_firewall", "cluster_autoscaler_configuration", "routing_agent",
			"destroy_all_associated_resources", "kubeconfig_expire_seconds",
		},
		Fixed: append(
			fixed(Fixed{}, "region", "vpc_uuid", "worker_subnet_uuid", "cluster_subnet", "service_subnet", "isolated_workers"),
			Fixed{Path: "version", InPlace: isUpgrade},
		),
	}},
}

func isUpgrade(t Transition) bool {
	old, wanted := model.Version(t.Old), model.Version(t.New)
	return !old.Valid() || !wanted.Valid() || wanted.Compare(old) >= 0
}

func doksPool(k Kind) Kind {
	k.Cloud, k.Provider, k.Name = "digitalocean", "digitalocean", "name"
	k.InPlace = append(k.InPlace, "name", "tags", "labels", "taint")
	k.Count, k.RecordedCount = "node_count", "actual_node_count"
	k.Min, k.Max, k.AutoscalingFlags = "min_nodes", "max_nodes", []string{"auto_scale"}
	k.Fixed = append(k.Fixed, fixed(Fixed{}, "size", "gpu_partition_mode")...)
	b := &k.Behaviour
	b.MatchedBy, b.Resend = tfmodel.ByNodeLabel, tfmodel.ResendAlways
	b.CountOptional, b.DowngradeReplacesCluster = true, true
	b.BelowMin, b.AboveMax = tfmodel.BoundsUndocumented, tfmodel.BoundsUndocumented
	return k
}
