package catalog

import (
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var oci = provider{
	kinds: []Kind{{
		Type: "oci_containerengine_node_pool", Cloud: "oci", Provider: "oci",
		ID: "id", Name: "name", Cluster: "cluster_id", OpaqueCluster: alwaysID,
		Count: "node_config_details.0.size", Version: "kubernetes_version",
		Fixed: fixed(Fixed{}, "cluster_id", "compartment_id", "node_image_id", "node_image_name",
			"node_config_details.0.compute_cluster_id",
			"node_config_details.0.node_pool_pod_network_option_details.0.cni_type"),
		// The bounds are flags of the cluster autoscaler.
		Behaviour: tfmodel.Behaviour{MatchedBy: tfmodel.ByNodePoolID, BoundsElsewhere: true},
	}},
	clusters: []Cluster{{
		Type: "oci_containerengine_cluster", Cloud: "oci", Name: "name", Version: "kubernetes_version",
		Fixed: slices.Concat(
			fixed(Fixed{}, "compartment_id", "vcn_id", "kms_key_id", "cluster_pod_network_options.0.cni_type"),
			fixed(Fixed{InPlace: firstSet}, "endpoint_config.0.subnet_id"),
			within("options", fixed(Fixed{}, "ip_families", "service_lb_subnet_ids",
				"kubernetes_network_config.0.pods_cidr", "kubernetes_network_config.0.services_cidr")),
		),
	}},
}
