package catalog

import (
	"maps"
	"regexp"
	"strings"
)

// provider is what is known of one Terraform provider. Each has a file of its own.
type provider struct {
	kinds    []Kind
	clusters []Cluster
	// renewing lists, for resources that pools refer to, the arguments whose change replaces them.
	renewing map[string][]string
}

var random = provider{renewing: map[string][]string{
	"random_id":     {"keepers", "byte_length", "prefix"},
	"random_pet":    {"keepers", "length", "prefix"},
	"random_string": {"keepers", "length"},
}}

var kinds, clusters, renewing = index(ionos, aws, google, ibm, azurerm, azapi, digitalOcean, scaleway, ovh, linode, oci, random)

func index(providers ...provider) (map[string]*Kind, map[string]*Cluster, map[string][]string) {
	kinds, clusters, renewing := map[string]*Kind{}, map[string]*Cluster{}, map[string][]string{}
	for _, p := range providers {
		for _, kind := range p.kinds {
			kinds[kind.Type] = &kind
		}
		for _, cluster := range p.clusters {
			clusters[cluster.Type] = &cluster
		}
		maps.Copy(renewing, p.renewing)
	}
	return kinds, clusters, renewing
}

var alwaysID = regexp.MustCompile(`.`)

// TypeKey is what KindOf and ClusterOf take: the resource type or, for a generic
// resource, that with the API type from its type argument.
func TypeKey(resourceType string, typeArgument func() string) string {
	if !isGeneric(resourceType) {
		return resourceType
	}
	apiType, _, _ := strings.Cut(typeArgument(), "@")
	return resourceType + ":" + strings.ToLower(apiType)
}

// KindOf returns the kind of a resource type, or nil if it declares no pool.
func KindOf(typeKey string) *Kind { return kinds[typeKey] }

// ClusterOf returns the entry of a resource type, or nil if it declares no cluster.
func ClusterOf(typeKey string) *Cluster { return clusters[typeKey] }

// ClusterName is the argument that names a cluster, or empty for a type that is none.
func ClusterName(resourceType string) string {
	if isGeneric(resourceType) {
		return "name"
	}
	if cluster := clusters[resourceType]; cluster != nil {
		return cluster.Name
	}
	return ""
}

// Renewing lists the arguments whose change replaces a resource that pools refer to.
func Renewing(resourceType string) []string { return renewing[resourceType] }

// Wanted reports whether instances of a resource are of any interest. declares
// reports whether the resource has an argument or a block of a name.
func Wanted(resourceType string, declares func(name string) bool) bool {
	if kinds[resourceType] != nil || clusters[resourceType] != nil || isGeneric(resourceType) {
		return true
	}
	if WritesBounds(resourceType) || resourceType == ZoneAttachment || resourceType == EKSAddon {
		return true
	}
	_, isPool := Unchecked(resourceType, declares)
	return isPool
}

// EKSAddon is the resource of a managed add-on.
const EKSAddon = "aws_eks_addon"
