package terraform

import (
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/state"
)

// These give the catalog's key for a resource of a configuration, a state and a plan.

func instanceType(instance *eval.Instance) string {
	return catalog.TypeKey(instance.Type, func() string { return typeArgument(instance.Block) })
}

func recordType(record *state.Resource) string {
	return catalog.TypeKey(record.Type, func() string { return typeArgument(eval.BlockOf(record.Value())) })
}

func changeType(change state.Change) string {
	return catalog.TypeKey(change.Type, func() string { return typeArgument(eval.BlockOf(change.Latest())) })
}

func typeArgument(resource eval.Block) string {
	value := resource.Attr("type")
	if text, ok := value.Text(); ok {
		return text
	}
	// The API version at the end may be all that is unknown.
	return value.Prefix()
}
