package catalog

import (
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var oci = provider{
	kinds: []Kind{{
		Type: "oci_containerengine_node_pool", Cloud: "oci", Provider: "oci",
		ID: "id", Name: "name", Cluster: "cluster_id", OpaqueCluster: alwaysID,
		Count: "node_config_details.0.size", Version: "kubernetes_version",
		// Newer providers than the table's have it.
		Fixed: fixed(Fixed{}, "node_config_details.0.compute_cluster_id"),
		// The bounds are flags of the cluster autoscaler.
		Behaviour: tfmodel.Behaviour{MatchedBy: tfmodel.ByNodePoolID, BoundsElsewhere: true},
	}},
	clusters: []Cluster{{
		Type: "oci_containerengine_cluster", Cloud: "oci", Name: "name", Version: "kubernetes_version",
		Fixed: fixed(Fixed{InPlace: firstSet}, "endpoint_config.0.subnet_id"),
	}},
}
