package catalog

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var azurerm = provider{
	kinds: []Kind{
		aksPool(Kind{
			Type: "azurerm_kubernetes_cluster_node_pool", Cluster: "kubernetes_cluster_id", Prefix: "name_prefix",
			Fixed: slices.Concat(
				fixed(Fixed{}, "name", "kubernetes_cluster_id", "eviction_policy", "spot_max_price",
					"windows_profile.0.outbound_nat_enabled"),
				fixed(Fixed{Default: "Linux"}, "os_type"),
				fixed(Fixed{Default: "Regular"}, "priority"),
				fixed(Fixed{InPlace: betweenLinuxImages}, "os_sku"),
				fixed(Fixed{Compare: BlockAdded}, "windows_profile"),
			),
		}),
		aksPool(Kind{
			Type: "azurerm_kubernetes_cluster", Inline: "default_node_pool", IDInfix: "/agentPools/", Cluster: "name",
			Fixed: slices.Concat(
				fixed(Fixed{InPlace: afterFailedRotation}, "name"),
				fixed(Fixed{}, "type"),
				fixed(Fixed{Hidden: true, Default: "false"}, "only_critical_addons_enabled"),
			),
			Behaviour: tfmodel.Behaviour{InCluster: true, RefusesCount: true, Resend: tfmodel.ResendAlways},
		}),
	},
	clusters: []Cluster{{
		Type: "azurerm_kubernetes_cluster", Cloud: "aks", Name: "name", Version: "kubernetes_version",
		Fixed: slices.Concat(
			fixed(Fixed{}, "name", "resource_group_name", "dns_prefix", "dns_prefix_private_cluster", "disk_encryption_set_id",
				"node_resource_group", "private_dns_zone_id", "windows_profile.0.admin_username"),
			fixed(Fixed{InPlace: sameLocation}, "location", "edge_zone"),
			fixed(Fixed{Default: "false"}, "private_cluster_enabled"),
			fixed(Fixed{Default: "true"}, "role_based_access_control_enabled"),
			fixed(Fixed{InPlace: switchedOn}, "oidc_issuer_enabled"),
			fixed(Fixed{Compare: Cleared}, "api_server_access_profile.0.subnet_id"),
			fixed(Fixed{Compare: BlockRemoved}, "windows_profile.0.gmsa"),
			within("kubelet_identity", fixed(Fixed{}, "client_id", "object_id", "user_assigned_identity_id")),
			within("linux_profile", fixed(Fixed{}, "admin_username", "ssh_key.0.key_data")),
			within("network_profile",
				fixed(Fixed{}, "network_mode", "dns_service_ip", "service_cidr", "service_cidrs", "load_balancer_sku", "ip_versions"),
				fixed(Fixed{InPlace: kubenetToOverlay}, "network_plugin"),
				fixed(Fixed{Compare: Cleared}, "network_plugin_mode"),
				fixed(Fixed{InPlace: firstSetOrToCilium}, "network_policy", "network_data_plane"),
				fixed(Fixed{InPlace: firstSet}, "pod_cidr", "pod_cidrs"),
			),
		),
	}},
}

func aksPool(k Kind) Kind {
	k.Cloud, k.Provider, k.ID, k.Name = "aks", "azurerm", "id", "name"
	k.Count, k.Min, k.Max, k.Version = "node_count", "min_count", "max_count", "orchestrator_version"
	k.AutoscalingFlags = []string{"auto_scaling_enabled", "enable_auto_scaling"}
	k.Fixed = slices.Concat(k.Fixed,
		fixed(Fixed{}, "gpu_instance", "gpu_driver", "host_group_id", "capacity_reservation_group_id", "proximity_placement_group_id",
			"node_public_ip_prefix_id"),
		within("upgrade_settings", fixed(Fixed{Compare: Cleared}, "drain_timeout_in_minutes", "undrainable_node_behavior")),
		fixed(Fixed{Hidden: true}, "vm_size", "zones", "max_pods", "os_disk_size_gb", "os_disk_type", "vnet_subnet_id", "pod_subnet_id",
			"fips_enabled", "host_encryption_enabled", "kubelet_disk_type", "node_public_ip_enabled", "snapshot_id", "ultra_ssd_enabled"),
		fixed(Fixed{Hidden: true, Compare: BlockAddedOrRemoved}, "kubelet_config", "linux_os_config"),
	)
	k.Behaviour.CountOptional = true
	return k
}

func betweenLinuxImages(t Transition) bool {
	migrates := func(sku string) bool { return strings.HasPrefix(sku, "Ubuntu") || strings.HasPrefix(sku, "AzureLinux") }
	return migrates(t.Old) && migrates(t.New)
}

// afterFailedRotation knows a default pool that still has its temporary name.
func afterFailedRotation(t Transition) bool {
	return t.Old == t.Argument("temporary_name_for_rotation")
}

func kubenetToOverlay(t Transition) bool {
	return t.Old == "kubenet" && t.New == "azure" && strings.EqualFold(t.Argument("network_profile.0.network_plugin_mode"), "overlay")
}

func firstSetOrToCilium(t Transition) bool { return firstSet(t) || t.New == "cilium" }
