package catalog

import (
	"regexp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

var (
	alwaysID     = regexp.MustCompile(`.`)
	ibmClusterID = regexp.MustCompile(`^([0-9a-z]{20}|[0-9a-f]{32})$`)
)

var kinds = []Kind{
	{
		Type: "ionoscloud_k8s_node_pool", Cloud: "ionos", Provider: "ionoscloud",
		ID: "id", Name: "name", Cluster: "k8s_cluster_id", OpaqueCluster: alwaysID,
		Count: "node_count", Version: "k8s_version",
		AutoscalingBlock: "auto_scaling", Min: "auto_scaling.0.min_node_count", Max: "auto_scaling.0.max_node_count",
		AllowReplace: "allow_replace",
		Fixed: slices.Concat(
			fixed(Fixed{Guarded: true}, "name", "cpu_family", "availability_zone", "cores_count", "ram_size", "storage_size", "storage_type"),
			fixed(Fixed{Since: "6.7.24"}, "datacenter_id", "k8s_cluster_id"),
			fixed(Fixed{}, "location"),
		),
		Behaviour: model.Behaviour{
			Resend: model.ResendAlways, BoundsOnEveryUpdate: true, IgnoresPatch: true,
			BelowMin: model.BoundsFails, AboveMax: model.BoundsFails,
		},
	},
	{
		Type: "aws_eks_node_group", Cloud: "eks", Provider: "aws",
		ID: "arn", Name: "node_group_name", Prefix: "node_group_name_prefix",
		Cluster: "cluster_name", Region: "region", ProviderRegion: "region",
		Count: "scaling_config.0.desired_size", Min: "scaling_config.0.min_size", Max: "scaling_config.0.max_size",
		Version: "version",
		Fixed: slices.Concat(
			fixed(Fixed{}, "cluster_name", "node_group_name", "node_group_name_prefix", "node_role_arn", "subnet_ids",
				"ami_type", "capacity_type", "disk_size", "remote_access.0.ec2_ssh_key",
				"remote_access.0.source_security_group_ids", "launch_template.0.id", "launch_template.0.name"),
			[]Fixed{
				{Path: "instance_types", Compare: InOrder},
				{Path: "launch_template", Compare: BlockAdded},
				{Path: "remote_access", Compare: BlockAddedOrRemoved},
			},
		),
		Behaviour: model.Behaviour{
			Resend: model.ResendWithBounds, EqualBoundsFix: true, IgnoresPatch: true,
			BelowMin: model.BoundsFails, AboveMax: model.BoundsFails,
		},
	},
	{
		Type: "aws_autoscaling_group", Cloud: "eks", Provider: "aws",
		ID: "arn", Name: "name", Prefix: "name_prefix", Region: "region", ProviderRegion: "region",
		Count: "desired_capacity", Min: "min_size", Max: "max_size",
		NodeTags: []string{"tag", "tags"},
		Fixed:    fixed(Fixed{}, "name", "name_prefix"),
		Behaviour: model.Behaviour{
			CountOptional: true, EqualBoundsFix: true, NamedByGroup: true,
			BelowMin: model.BoundsClamped, AboveMax: model.BoundsClamped,
		},
	},
	gkePool(Kind{
		Type: "google_container_node_pool", Cluster: "cluster",
		Fixed: fixed(Fixed{}, "cluster", "location", "project"),
	}),
	gkePool(Kind{
		Type: "google_container_cluster", Inline: "node_pool", IDInfix: "/nodePools/", Cluster: "name",
		ClusterFixed:  fixed(Fixed{}, "name", "location", "project", "initial_node_count"),
		Behaviour:     model.Behaviour{InCluster: true},
		NoImplicit:    []string{"remove_default_node_pool", "enable_autopilot"},
		DropsImplicit: "remove_default_node_pool",
		Implicit: &Kind{
			Type: "google_container_cluster", Cloud: "gke", Provider: "google",
			ID: "id", IDInfix: "/nodePools/", FixedName: "default-pool", Cluster: "name",
			Region: "location", Project: "project", ProviderProject: "project", Version: "node_version",
			Fixed:     fixed(Fixed{}, "name", "location", "project", "initial_node_count"),
			Behaviour: model.Behaviour{InCluster: true, BoundsElsewhere: true},
		},
	}),
	ibmPool(Kind{
		Type: "ibm_container_vpc_worker_pool", Count: "worker_count",
		Fixed: fixed(Fixed{}, "cluster", "flavor", "worker_pool_name", "vpc_id", "resource_group_id", "secondary_storage", "host_pool_id"),
	}),
	ibmPool(Kind{
		Type: "ibm_container_worker_pool", Count: "size_per_zone",
		Fixed: fixed(Fixed{}, "cluster", "machine_type", "worker_pool_name", "hardware", "disk_encryption"),
	}),
	ibmCluster(Kind{
		Type: "ibm_container_vpc_cluster", Count: "worker_count", Zones: "zones",
		ClusterFixed: fixed(Fixed{}, "name", "vpc_id", "resource_group_id", "pod_subnet", "service_subnet", "network_plugin"),
	}),
	ibmCluster(Kind{
		Type: "ibm_container_cluster", Count: "default_pool_size",
		ClusterFixed: fixed(Fixed{}, "name", "datacenter", "pod_subnet", "service_subnet"),
	}),
	aksPool(Kind{
		Type: "azurerm_kubernetes_cluster_node_pool", Cluster: "kubernetes_cluster_id", Prefix: "name_prefix",
		Fixed: slices.Concat(
			fixed(Fixed{}, "name", "kubernetes_cluster_id", "eviction_policy", "spot_max_price", "gpu_instance", "gpu_driver", "host_group_id",
				"capacity_reservation_group_id", "proximity_placement_group_id", "node_public_ip_prefix_id"),
			[]Fixed{{Path: "os_type", Default: "Linux"}, {Path: "priority", Default: "Regular"}, {Path: "windows_profile", Compare: BlockAdded}},
		),
	}),
	aksPool(Kind{
		Type: "azurerm_kubernetes_cluster", Inline: "default_node_pool", IDInfix: "/agentPools/", Cluster: "name",
		Fixed:        fixed(Fixed{Hidden: true}, "name"),
		ClusterFixed: fixed(Fixed{}, "name", "resource_group_name", "dns_prefix"),
		Behaviour:    model.Behaviour{InCluster: true, RefusesCount: true, Resend: model.ResendAlways},
	}),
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
		fixed(Fixed{}, "name", "name_prefix", "initial_node_count", "max_pods_per_node", "node_config.0.service_account",
			"node_config.0.local_ssd_count", "node_config.0.min_cpu_platform", "network_config.0.pod_range",
			"network_config.0.pod_ipv4_cidr_block", "node_config.0.boot_disk_kms_key", "placement_policy.0.type", "queued_provisioning.0.enabled",
			"node_config.0.guest_accelerator.0.type", "node_config.0.guest_accelerator.0.count",
			"node_config.0.shielded_instance_config.0.enable_secure_boot", "node_config.0.shielded_instance_config.0.enable_integrity_monitoring"),
		fixed(Fixed{Compare: NewEntries}, "node_config.0.oauth_scopes", "node_config.0.metadata"),
		fixed(Fixed{Compare: BlockAdded}, "placement_policy"),
		fixed(Fixed{Default: "false"}, "node_config.0.spot", "node_config.0.preemptible"),
	)
	k.Behaviour.CountOptional, k.Behaviour.StartsEmpty = true, true
	return k
}

func ibmPool(k Kind) Kind {
	k.Cloud, k.Provider, k.ID = "ibm", "ibm", "worker_pool_id"
	k.BoundsInConfigMap = true
	k.Name, k.Cluster, k.OpaqueCluster = "worker_pool_name", "cluster", ibmClusterID
	k.PerZone, k.Zones, k.AutoscalingFlags = true, "zones", []string{"autoscale_enabled"}
	k.Behaviour = model.Behaviour{BoundsElsewhere: true, SuppressesCount: true}
	k.Older = []Release{{Before: "1.54.0", Behaviour: model.Behaviour{BoundsElsewhere: true}}}
	return k
}

func ibmCluster(k Kind) Kind {
	k.Cloud, k.Provider, k.BoundsInConfigMap = "ibm", "ibm", true
	k.FixedName, k.Cluster, k.DefaultCount, k.PerZone, k.Version = "default", "name", 1, true, "kube_version"
	k.UpdateAll, k.WaitForEach = []string{"update_all_workers", "patch_version", "retry_patch_version"}, "wait_for_worker_update"
	older := model.Behaviour{BoundsElsewhere: true, InCluster: true, IgnoresPatch: true, VersionOfCluster: true}
	k.Older = []Release{{Before: "1.62.0", Behaviour: older}}
	k.Behaviour = older
	k.Behaviour.CountAtCreationOnly = true
	return k
}

func aksPool(k Kind) Kind {
	k.Cloud, k.Provider, k.ID, k.Name = "aks", "azurerm", "id", "name"
	k.Count, k.Min, k.Max, k.Version = "node_count", "min_count", "max_count", "orchestrator_version"
	k.AutoscalingFlags = []string{"auto_scaling_enabled", "enable_auto_scaling"}
	k.Fixed = append(k.Fixed, fixed(Fixed{Hidden: true}, "vm_size", "zones", "max_pods", "os_disk_size_gb", "os_disk_type",
		"vnet_subnet_id", "pod_subnet_id", "fips_enabled", "host_encryption_enabled", "kubelet_disk_type",
		"node_public_ip_enabled", "snapshot_id", "ultra_ssd_enabled")...)
	k.Fixed = append(k.Fixed, fixed(Fixed{Hidden: true, Compare: BlockAddedOrRemoved}, "kubelet_config", "linux_os_config")...)
	k.Behaviour.CountOptional = true
	return k
}

// NodeMarks are the parts of a tag that show a group's machines to be Kubernetes nodes.
var NodeMarks = []string{"kubernetes.io/cluster", "k8s.io/", "KubernetesCluster", "eks:cluster-name"}

// ClusterTag starts the tag whose end names the cluster of a group's machines.
const ClusterTag = "kubernetes.io/cluster/"

// ZoneAttachment is the resource that gives a classic IBM pool one of its
// zones. Its id is CLUSTER/POOL/ZONE.
const ZoneAttachment = "ibm_container_worker_pool_zone_attachment"

// BoundsConfigMap holds the bounds of the pools whose resource has none.
const BoundsConfigMap = "iks-ca-configmap"

var boundsWriters = map[string]bool{
	"kubernetes_config_map_v1_data": true, "kubernetes_config_map_v1": true, "kubernetes_config_map": true,
}

var renewing = map[string][]string{
	"random_id":              {"keepers", "byte_length"},
	"random_pet":             {"keepers", "length", "prefix"},
	"random_string":          {"keepers", "length"},
	"aws_launch_template":    {"name", "name_prefix"},
	"aws_iam_role":           {"name", "name_prefix"},
	"aws_subnet":             {"cidr_block", "availability_zone"},
	"google_service_account": {"account_id"},
}

var clusters = map[string]bool{
	"ionoscloud_k8s_cluster": true, "aws_eks_cluster": true, "google_container_cluster": true,
	"ibm_container_vpc_cluster": true, "ibm_container_cluster": true, "azurerm_kubernetes_cluster": true,
}

// A GKE cluster has only a minimum version, and an IBM one is itself a kind.
var controlPlanes = map[string]ControlPlane{
	"ionoscloud_k8s_cluster":     {Cloud: "ionos", Version: "k8s_version"},
	"aws_eks_cluster":            {Cloud: "eks", Version: "version"},
	"azurerm_kubernetes_cluster": {Cloud: "aks", Version: "kubernetes_version"},
}

var otherProviders = map[string]string{
	"digitalocean_kubernetes_node_pool": "DigitalOcean", "digitalocean_kubernetes_cluster": "DigitalOcean",
	"scaleway_k8s_pool": "Scaleway", "ovh_cloud_project_kube_nodepool": "OVH",
	"linode_lke_cluster": "Linode", "linode_lke_node_pool": "Linode",
	"oci_containerengine_node_pool": "OCI", "exoscale_sks_nodepool": "Exoscale",
	"vultr_kubernetes_node_pools": "Vultr", "civo_kubernetes_node_pool": "Civo",
	"alicloud_cs_kubernetes_node_pool": "Alibaba Cloud", "yandex_kubernetes_node_group": "Yandex Cloud",
	"awscc_eks_nodegroup": "AWS Cloud Control",
}
