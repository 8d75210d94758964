package catalog

import (
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var google = provider{
	kinds: []Kind{
		gkePool(Kind{
			Type: "google_container_node_pool", Cluster: "cluster",
			KeptOnDelete: Flag{"deletion_policy", "ABANDON"},
		}),
		gkePool(Kind{
			Type: "google_container_cluster", Inline: "node_pool", IDInfix: "/nodePools/", Cluster: "name",
			KeptOnDelete:  Flag{"deletion_policy", "ABANDON"},
			Behaviour:     tfmodel.Behaviour{InCluster: true},
			NoImplicit:    []string{"remove_default_node_pool", "enable_autopilot"},
			DropsImplicit: "remove_default_node_pool",
			Implicit: &Kind{
				Type: "google_container_cluster", Cloud: "gke", Provider: "google",
				ID: "id", IDInfix: "/nodePools/", FixedName: "default-pool", Cluster: "name",
				Region: "location", Project: "project", ProviderProject: "project", Version: "node_version",
				KeptOnDelete: Flag{"deletion_policy", "ABANDON"},
				Behaviour:    tfmodel.Behaviour{InCluster: true, BoundsElsewhere: true},
			},
		}),
	},
	clusters: []Cluster{{
		// It has a minimum version only, which never asks for a downgrade.
		Type: "google_container_cluster", Cloud: "gke", Name: "name", Region: "location", Project: "project",
		Fixed: slices.Concat(
			gkeNodeConfig,
			fixed(Fixed{InPlace: datapathUnspecified}, "datapath_provider"),
			fixed(Fixed{InPlace: onlyAdds}, "enable_k8s_beta_apis.0.enabled_apis"),
			fixed(Fixed{InPlace: leftOut},
				"private_cluster_config.0.private_endpoint_subnetwork", "confidential_nodes.0.confidential_instance_type"),
		),
		InPlace: []string{"maintenance_policy"},
	}},
	renewing: map[string][]string{"google_service_account": {"account_id"}},
}

var gkeNodeConfig = within("node_config",
	fixed(Fixed{Compare: AsScopes}, "oauth_scopes"),
	fixed(Fixed{InPlace: leftOut}, "confidential_nodes.0.confidential_instance_type"),
)

func datapathUnspecified(t Transition) bool {
	return t.Old == "" && t.New == "DATAPATH_PROVIDER_UNSPECIFIED"
}

func gkePool(k Kind) Kind {
	k.Cloud, k.Provider, k.ID = "gke", "google", "id"
	k.Name, k.Prefix = "name", "name_prefix"
	k.Region, k.Project, k.ProviderProject = "location", "project", "project"
	k.Count, k.Initial, k.DriftFlag = "node_count", "initial_node_count", "ignore_node_count_changes"
	k.PerZone, k.Zones, k.Version = true, "node_locations", "version"
	k.AutoscalingBlock = "autoscaling"
	k.Min, k.Max = "autoscaling.0.min_node_count", "autoscaling.0.max_node_count"
	k.TotalMin, k.TotalMax = "autoscaling.0.total_min_node_count", "autoscaling.0.total_max_node_count"
	k.Fixed = gkeNodeConfig
	k.Behaviour.CountOptional, k.Behaviour.StartsEmpty = true, true
	return k
}
