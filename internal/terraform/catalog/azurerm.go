package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

var azurerm = provider{
	kinds: []Kind{
		aksPool(Kind{
			Type: "azurerm_kubernetes_cluster_node_pool", Cluster: "kubernetes_cluster_id", Prefix: "name_prefix",
			// Its upgrade_settings do not plan one at a time.
			Fixed: slices.Concat(
				fixed(Fixed{InPlace: betweenLinuxImages}, "os_sku"),
				within("upgrade_settings", fixed(Fixed{Compare: Cleared}, "drain_timeout_in_minutes", "undrainable_node_behavior")),
			),
			InPlace: []string{
				"upgrade_settings.0.max_surge", "upgrade_settings.0.max_unavailable", "upgrade_settings.0.node_soak_duration_in_minutes",
			},
		}),
		aksPool(Kind{
			Type: "azurerm_kubernetes_cluster", Inline: "default_node_pool", IDInfix: "/agentPools/", Cluster: "name",
			Fixed: slices.Concat(
				fixed(Fixed{InPlace: afterFailedRotation}, "name"),
				fixed(Fixed{Hidden: true, InPlace: betweenLinuxImages}, "os_sku"),
				fixed(Fixed{Hidden: true, Default: "false"}, "only_critical_addons_enabled"),
			),
			Behaviour: tfmodel.Behaviour{InCluster: true, RefusesCount: true, Resend: tfmodel.ResendAlways},
		}),
	},
	clusters: []Cluster{{
		Type: "azurerm_kubernetes_cluster", Cloud: "aks", Name: "name", Version: "kubernetes_version",
		Fixed: slices.Concat(
			fixed(Fixed{InPlace: sameLocation}, "location", "edge_zone"),
			within("network_profile",
				fixed(Fixed{InPlace: kubenetToOverlay}, "network_plugin"),
				fixed(Fixed{InPlace: firstSetOrToCilium}, "network_policy", "network_data_plane"),
			),
		),
		InPlace: []string{"identity", "network_profile.0.advanced_networking"},
	}},
}

func aksPool(k Kind) Kind {
	k.Cloud, k.Provider, k.ID, k.Name = "aks", "azurerm", "id", "name"
	k.Count, k.Min, k.Max, k.Version = "node_count", "min_count", "max_count", "orchestrator_version"
	k.AutoscalingFlags = []string{"auto_scaling_enabled", "enable_auto_scaling"}
	k.Fixed = append(k.Fixed, fixed(Fixed{Hidden: true}, "vm_size", "zones", "max_pods", "os_disk_size_gb", "os_disk_type",
		"vnet_subnet_id", "pod_subnet_id", "fips_enabled", "host_encryption_enabled", "kubelet_disk_type", "node_public_ip_enabled",
		"snapshot_id", "ultra_ssd_enabled", "kubelet_config", "linux_os_config")...)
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

// firstSetOrToCilium also knows the data plane's name in version 3 of the provider.
func firstSetOrToCilium(t Transition) bool {
	return firstSet(t) || cmp.Or(t.New, t.Argument("network_profile.0.ebpf_data_plane")) == "cilium"
}
