package state

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// toValue converts decoded JSON. unknown and sensitive are trees of the same
// shape, with true where they apply.
func toValue(wire, unknown, sensitive any) cty.Value {
	value := cty.NullVal(cty.DynamicPseudoType)
	switch wire := wire.(type) {
	case string:
		value = cty.StringVal(wire)
	case float64:
		value = cty.NumberFloatVal(wire)
	case bool:
		value = cty.BoolVal(wire)
	case []any:
		items := make([]cty.Value, len(wire))
		for i, item := range wire {
			items[i] = toValue(item, element(unknown, i), element(sensitive, i))
		}
		value = cty.TupleVal(items)
	case map[string]any:
		value = toObject(wire, unknown, sensitive)
	}
	if unknown == true {
		value = cty.DynamicVal
	}
	if sensitive == true {
		return tfvalue.Secret(value)
	}
	return value
}

func toObject(wire map[string]any, unknown, sensitive any) cty.Value {
	unknowns, _ := unknown.(map[string]any)
	sensitives, _ := sensitive.(map[string]any)
	attributes := make(map[string]cty.Value, len(wire))
	// A plan leaves an unknown attribute out of its object.
	for name, flag := range unknowns {
		if flag == true {
			attributes[name] = cty.DynamicVal
		}
	}
	for name, attribute := range wire {
		attributes[name] = toValue(attribute, unknowns[name], sensitives[name])
	}
	return cty.ObjectVal(attributes)
}

func element(tree any, i int) any {
	if items, ok := tree.([]any); ok && i < len(items) {
		return items[i]
	}
	return nil
}
