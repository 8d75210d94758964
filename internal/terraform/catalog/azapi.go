package catalog

import (
	"github.com/poolguard/poolguard/internal/model"
)

const (
	azapiCluster = "azapi_resource:microsoft.containerservice/managedclusters"
	azapiPool    = azapiCluster + "/agentpools"
)

// isGeneric reports whether a resource type can be anything that its type argument names.
func isGeneric(resourceType string) bool {
	return resourceType == "azapi_resource" || resourceType == "azapi_update_resource"
}

// The provider sends the body as it is written, and replaces a resource only when its id changes.
var azapi = provider{
	kinds: []Kind{
		agentPool("body.properties.", Kind{Type: azapiPool, Cluster: "parent_id", Fixed: fixed(Fixed{}, "name", "parent_id")}),
		agentPool("", Kind{
			Type: azapiCluster, Inline: "body.properties.agentPoolProfiles", IDInfix: "/agentPools/", Cluster: "name",
			InlineIndependent: true, Behaviour: model.Behaviour{InCluster: true},
		}),
	},
	clusters: []Cluster{{
		Type: azapiCluster, Cloud: "aks", Name: "name", Version: "body.properties.kubernetesVersion",
		Fixed: append(fixed(Fixed{}, "name", "parent_id"), Fixed{Path: "location", InPlace: sameLocation}),
	}},
}

func agentPool(properties string, k Kind) Kind {
	k.Cloud, k.Provider, k.ID, k.Name = "aks", "azapi", "id", "name"
	k.Count, k.Min, k.Max = properties+"count", properties+"minCount", properties+"maxCount"
	k.Version = properties + "orchestratorVersion"
	k.AutoscalingFlags, k.FlagOptional = []string{properties + "enableAutoScaling"}, true
	k.Behaviour.CountOptional = true
	k.Behaviour.BelowMin, k.Behaviour.AboveMax = model.BoundsUndocumented, model.BoundsUndocumented
	return k
}
