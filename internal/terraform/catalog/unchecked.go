package catalog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	poolType = regexp.MustCompile(`_(node_?(pool|group)s?|machine_?pool|agentpools)(_v\d+)?$|^kops_instance_group$|` +
		`(kubernetes|k8s|cluster)_(\w+_)?(worker|agent)_?(pool|group)(_v\d+)?$|^spotinst_ocean_(aws|gke|aks|aks_np|gke_import)$`)
	// otherService has groups of nodes that are not Kubernetes nodes.
	otherService = regexp.MustCompile(`_(compute|pcs|elasticache|memorydb|redis|dataproc|emr|mrs|opensearch|elasticsearch|batch)_`)
	clusterType  = regexp.MustCompile(`cluster|kubernetes|k8s|shoot`)
	// kubernetesCluster is a type whose plain node count must be of Kubernetes nodes.
	kubernetesCluster = regexp.MustCompile(`_(kubernetes|k8s|containerinfra)_cluster(_v\d+)?$`)

	inlinePools = []string{
		"node_pools", "node_pool", "nodepools", "nodepool", "default_node_pool", "pools", "pool", "node_groups", "node_group",
		"worker_pools", "worker_pool", "machine_pools", "agent_pool_profile",
	}
)

// Unchecked reports whether a resource that has no Kind looks like a node pool.
// inline names the block or the list that holds its pools, if it is not one itself.
func Unchecked(typeKey string, declares func(name string) bool) (inline string, isPool bool) {
	switch {
	case kinds[typeKey] != nil || clusters[typeKey] != nil:
		return "", false
	case strings.HasSuffix(typeKey, "/agentpools"):
		return "", strings.Contains(typeKey, "cluster")
	case !strings.Contains(typeKey, "_") || otherService.MatchString(typeKey):
		return "", false
	case poolType.MatchString(typeKey):
		return "", true
	case !clusterType.MatchString(typeKey):
		return "", false
	}
	if i := slices.IndexFunc(inlinePools, declares); i >= 0 {
		return inlinePools[i], true
	}
	return "", kubernetesCluster.MatchString(typeKey) && declares("node_count")
}

// providerNames are the names that people know, where the provider's own is another.
var providerNames = map[string]string{
	"exoscale": "Exoscale", "vultr": "Vultr", "civo": "Civo", "stackit": "STACKIT", "opentelekomcloud": "Open Telekom Cloud",
	"alicloud": "Alibaba Cloud", "yandex": "Yandex Cloud", "awscc": "AWS Cloud Control", "openstack": "OpenStack",
}

// UncheckedName says whose pools a resource type declares.
func UncheckedName(resourceType string) string {
	provider, _, _ := strings.Cut(resourceType, "_")
	if name, ok := providerNames[provider]; ok {
		return name
	}
	return resourceType
}
