package catalog

import (
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

const (
	azapiCluster = "azapi_resource:microsoft.containerservice/managedclusters"
	azapiPool    = azapiCluster + "/agentpools"
)

// isGeneric reports whether a resource type can be anything that its type argument names.
func isGeneric(resourceType string) bool {
	return resourceType == "azapi_resource" || resourceType == "azapi_update_resource"
}

// The arguments with which a configuration tells azapi what replaces a resource:
// paths into its body, and a value of any kind.
const (
	TriggerPaths  = "replace_triggers_refs"
	TriggerValues = "replace_triggers_external_values"
)

// The provider sends the body as it is written. It replaces a resource when its id or one of its triggers changes.
var azapi = provider{
	kinds: []Kind{
		agentPool("body.properties.", Kind{Type: azapiPool, Cluster: "parent_id", Fixed: fixed(Fixed{}, "name", "parent_id")}),
		agentPool("", Kind{
			Type: azapiCluster, Inline: "body.properties.agentPoolProfiles", IDInfix: "/agentPools/", Cluster: "name",
			InlineIndependent: true, Behaviour: tfmodel.Behaviour{InCluster: true},
		}),
	},
	clusters: []Cluster{{
		Type: azapiCluster, Cloud: "aks", Name: "name", Version: "body.properties.kubernetesVersion",
		Fixed:   append(fixed(Fixed{}, "name", "parent_id"), Fixed{Path: "location", InPlace: sameLocation}),
		InPlace: azapiInPlace,
	}},
}

// The type's API version changes in place, and another API type is another kind.
var azapiInPlace = []string{
	"type", "body", "sensitive_body", "sensitive_body_version", "tags", "identity", "locks", "retry", TriggerPaths,
	"response_export_values", "schema_validation_enabled", "ignore_casing", "ignore_missing_property", "ignore_null_property",
	"create_headers", "read_headers", "update_headers", "delete_headers",
}

func agentPool(properties string, k Kind) Kind {
	k.Cloud, k.Provider, k.ID, k.Name = "aks", "azapi", "id", "name"
	k.Count, k.Min, k.Max = properties+"count", properties+"minCount", properties+"maxCount"
	k.Version = properties + "orchestratorVersion"
	k.AutoscalingFlags, k.FlagOptional = []string{properties + "enableAutoScaling"}, true
	k.InPlace = azapiInPlace
	k.Behaviour.CountOptional = true
	k.Behaviour.BelowMin, k.Behaviour.AboveMax = tfmodel.BoundsUndocumented, tfmodel.BoundsUndocumented
	return k
}
