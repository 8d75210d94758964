package catalog

import (
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var linode = provider{
	kinds: []Kind{
		lkePool(Kind{
			Type: "linode_lke_node_pool", ID: "id", Cluster: "cluster_id", OpaqueCluster: alwaysID, Count: "node_count",
			Fixed: fixed(Fixed{}, "type", "disk_encryption", "cluster_id"),
		}),
		lkePool(Kind{
			Type: "linode_lke_cluster", Inline: "pool", InlineID: "id", InlineIndependent: true, Cluster: "label", Count: "count",
			Fixed:     fixed(Fixed{Hidden: true}, "type", "disk_encryption"),
			Behaviour: tfmodel.Behaviour{InCluster: true, Resend: tfmodel.ResendAlways},
		}),
	},
	clusters: []Cluster{{
		Type: "linode_lke_cluster", Cloud: "linode", Name: "label", Version: "k8s_version",
		InPlace: []string{"label", "tags", "control_plane", "external_pool_tags"},
		Fixed:   fixed(Fixed{}, "region", "tier", "apl_enabled"),
	}},
}

func lkePool(k Kind) Kind {
	k.Cloud, k.Provider, k.Name = "linode", "linode", "label"
	k.InPlace = append(k.InPlace, "label", "tags", "labels", "taint", "firewall_id", "k8s_version", "update_strategy")
	k.AutoscalingBlock, k.Min, k.Max = "autoscaler", "autoscaler.0.min", "autoscaler.0.max"
	k.Behaviour.MatchedBy, k.Behaviour.CountOptional = tfmodel.ByNodePoolID, true
	k.Behaviour.BelowMin, k.Behaviour.AboveMax = tfmodel.BoundsUndocumented, tfmodel.BoundsUndocumented
	return k
}
