package catalog

import (
	"regexp"
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// ZoneAttachment is the resource that gives a classic IBM pool one of its
// zones. Its id is CLUSTER/POOL/ZONE.
const ZoneAttachment = "ibm_container_worker_pool_zone_attachment"

// BoundsConfigMap holds the bounds of the pools whose resource has none.
const BoundsConfigMap = "iks-ca-configmap"

// WritesBounds reports whether a type can write the ConfigMap named BoundsConfigMap.
func WritesBounds(resourceType string) bool {
	return slices.Contains([]string{"kubernetes_config_map_v1_data", "kubernetes_config_map_v1", "kubernetes_config_map"}, resourceType)
}

var ibmClusterID = regexp.MustCompile(`^([0-9a-z]{20}|[0-9a-f]{32})$`)

var ibm = provider{
	kinds: []Kind{
		ibmPool(Kind{
			Type: "ibm_container_vpc_worker_pool", Count: "worker_count",
			Fixed: fixed(Fixed{}, "cluster", "flavor", "worker_pool_name", "vpc_id",
				"resource_group_id", "secondary_storage", "host_pool_id"),
		}),
		ibmPool(Kind{
			Type: "ibm_container_worker_pool", Count: "size_per_zone",
			Fixed: fixed(Fixed{}, "cluster", "machine_type", "worker_pool_name", "hardware", "disk_encryption"),
		}),
		ibmDefaultPool(Kind{Type: "ibm_container_vpc_cluster", Count: "worker_count", Zones: "zones"}),
		ibmDefaultPool(Kind{Type: "ibm_container_cluster", Count: "default_pool_size"}),
	},
	// Their versions are judged with their default pools.
	clusters: []Cluster{
		{
			Type: "ibm_container_vpc_cluster", Cloud: "ibm", Name: "name",
			Fixed: fixed(Fixed{}, "name", "vpc_id", "resource_group_id", "pod_subnet", "service_subnet", "network_plugin"),
		},
		{
			Type: "ibm_container_cluster", Cloud: "ibm", Name: "name",
			Fixed: fixed(Fixed{}, "name", "datacenter", "pod_subnet", "service_subnet",
				"public_service_endpoint", "private_service_endpoint"),
		},
	},
}

func ibmPool(k Kind) Kind {
	k.Cloud, k.Provider, k.ID = "ibm", "ibm", "worker_pool_id"
	k.BoundsInConfigMap = true
	k.Name, k.Cluster, k.OpaqueCluster = "worker_pool_name", "cluster", ibmClusterID
	k.InPlace = append(k.InPlace, "labels", "taints", "operating_system", "entitlement", "import_on_create")
	k.PerZone, k.Zones = true, "zones"
	// Only a state has this flag.
	k.AutoscalingFlags, k.FlagOptional = []string{"autoscale_enabled"}, true
	k.KeptOnDelete = Flag{"orphan_on_delete", "true"}
	k.Behaviour = tfmodel.Behaviour{BoundsElsewhere: true, SuppressesCount: true}
	k.Older = []Release{{Before: "1.54.0", Behaviour: tfmodel.Behaviour{BoundsElsewhere: true}}}
	return k
}

func ibmDefaultPool(k Kind) Kind {
	k.Cloud, k.Provider, k.BoundsInConfigMap = "ibm", "ibm", true
	k.FixedName, k.Cluster, k.Version = "default", "name", "kube_version"
	k.InPlace = append(k.InPlace, "tags", "taints", "labels", "worker_labels", "operating_system", "entitlement", "wait_till",
		"force_delete_storage", "kms_config", "image_security_enforcement")
	k.DefaultCount, k.PerZone = 1, true
	k.UpdateAll, k.WaitForEach = []string{"update_all_workers", "patch_version", "retry_patch_version"}, "wait_for_worker_update"
	older := tfmodel.Behaviour{BoundsElsewhere: true, InCluster: true, IgnoresPatch: true, VersionOfCluster: true}
	k.Older = []Release{{Before: "1.62.0", Behaviour: older}}
	k.Behaviour = older
	k.Behaviour.CountAtCreationOnly = true
	return k
}
