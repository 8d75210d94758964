package catalog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	poolType = regexp.MustCompile(`_(node_?(pool|group)s?|machine_?pool)(_v\d+)?$|^kops_instance_group$|` +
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
	look := lookOf(typeKey)
	if look == likePool || look == unrelated {
		return "", look == likePool
	}
	if i := slices.IndexFunc(inlinePools, declares); i >= 0 {
		return inlinePools[i], true
	}
	return "", look == likeKubernetesCluster && declares("node_count")
}

// look is what a resource type's name suggests.
type look uint8

const (
	unrelated look = iota
	likePool
	likeCluster
	likeKubernetesCluster
)

// looks caches lookOf, which is asked about every resource in an estate.
var looks sync.Map

func lookOf(typeKey string) look {
	if cached, ok := looks.Load(typeKey); ok {
		return cached.(look)
	}
	found := classify(typeKey)
	looks.Store(typeKey, found)
	return found
}

func classify(typeKey string) look {
	switch {
	case kinds[typeKey] != nil || clusters[typeKey] != nil || otherService.MatchString(typeKey):
		return unrelated
	case strings.HasSuffix(typeKey, "clusters/agentpools") || poolType.MatchString(typeKey):
		return likePool
	case kubernetesCluster.MatchString(typeKey):
		return likeKubernetesCluster
	case clusterType.MatchString(typeKey):
		return likeCluster
	}
	return unrelated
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
