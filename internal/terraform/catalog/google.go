package catalog

import (
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var google = provider{
	kinds: []Kind{
		gkePool(Kind{
			Type: "google_container_node_pool", Cluster: "cluster",
			Fixed:        fixed(Fixed{}, "cluster", "location", "project"),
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
			fixed(Fixed{}, "name", "location", "project", "initial_node_count", "description", "network", "subnetwork", "networking_mode",
				"cluster_ipv4_cidr", "default_max_pods_per_node", "enable_tpu", "enable_autopilot", "confidential_nodes.0.enabled",
				"master_auth.0.client_certificate_config.0.issue_client_certificate",
				"cluster_autoscaling.0.auto_provisioning_defaults.0.boot_disk_kms_key"),
			fixed(Fixed{Default: "false"}, "enable_kubernetes_alpha"),
			fixed(Fixed{InPlace: datapathUnspecified}, "datapath_provider"),
			fixed(Fixed{InPlace: switchedOn}, "enable_l4_ilb_subsetting", "enable_fqdn_network_policy"),
			within("ip_allocation_policy", fixed(Fixed{},
				"cluster_ipv4_cidr_block", "services_ipv4_cidr_block", "cluster_secondary_range_name", "services_secondary_range_name")),
			within("private_cluster_config", fixed(Fixed{}, "master_ipv4_cidr_block", "private_endpoint_subnetwork")),
			within("user_managed_keys_config", fixed(Fixed{}, "cluster_ca", "etcd_api_ca", "etcd_peer_ca", "aggregation_ca")),
			// Once the default pool is gone, the provider reads this block back from another pool.
			gkeNodeConfig,
		),
	}},
	renewing: map[string][]string{"google_service_account": {"account_id"}},
}

var gkeNodeConfig = within("node_config",
	fixed(Fixed{}, "service_account", "local_ssd_count", "min_cpu_platform", "boot_disk_kms_key", "node_group", "flex_start",
		"enable_confidential_storage", "local_ssd_encryption_mode", "max_run_duration", "local_nvme_ssd_block_config.0.local_ssd_count",
		"secondary_boot_disks.0.disk_image", "host_maintenance_policy.0.maintenance_interval"),
	within("guest_accelerator", fixed(Fixed{}, "type", "count", "gpu_partition_size", "gpu_driver_installation_config.0.gpu_driver_version",
		"gpu_sharing_config.0.gpu_sharing_strategy", "gpu_sharing_config.0.max_shared_clients_per_gpu")),
	within("shielded_instance_config", fixed(Fixed{}, "enable_secure_boot", "enable_integrity_monitoring")),
	within("ephemeral_storage_local_ssd_config", fixed(Fixed{}, "local_ssd_count", "data_cache_count")),
	within("reservation_affinity", fixed(Fixed{}, "consume_reservation_type", "key", "values")),
	within("advanced_machine_features", fixed(Fixed{}, "threads_per_core", "enable_nested_virtualization")),
	fixed(Fixed{Compare: BlockAdded}, "sandbox_config", "sole_tenant_config", "secondary_boot_disks"),
	fixed(Fixed{Compare: AsScopes}, "oauth_scopes"),
	fixed(Fixed{Compare: NewEntries}, "metadata"),
	fixed(Fixed{Default: "false"}, "spot", "preemptible"),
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
	k.Fixed = slices.Concat(k.Fixed,
		fixed(Fixed{}, "name", "name_prefix", "initial_node_count", "max_pods_per_node", "queued_provisioning.0.enabled"),
		within("network_config", fixed(Fixed{}, "pod_range", "pod_ipv4_cidr_block", "create_pod_range", "subnetwork",
			"accelerator_network_profile", "additional_node_network_configs.0.network", "additional_node_network_configs.0.subnetwork",
			"additional_pod_network_configs.0.subnetwork", "additional_pod_network_configs.0.secondary_pod_range")),
		within("placement_policy", fixed(Fixed{}, "type", "policy_name")),
		fixed(Fixed{Compare: BlockAdded}, "placement_policy", "queued_provisioning"),
		gkeNodeConfig,
	)
	k.Behaviour.CountOptional, k.Behaviour.StartsEmpty = true, true
	return k
}
