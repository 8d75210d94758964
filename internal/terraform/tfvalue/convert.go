package tfvalue

import (
	"strconv"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var typeMismatch = Unknown(Cause{Text: "a value does not fit its variable's type"})

// Convert converts a value to a type and fills in optional attributes. Unlike
// cty's conversion it works piece by piece: only a bad field becomes unknown, and
// the cost is linear in the size of a collection.
func Convert(marked cty.Value, kind cty.Type, defaults *typeexpr.Defaults) cty.Value {
	value, marks := marked.Unmark()
	switch {
	case kind == cty.DynamicPseudoType:
		return marked
	case !value.IsKnown() && value.Type() == cty.DynamicPseudoType:
		value = cty.UnknownVal(kind.WithoutOptionalAttributesDeep())
	case value.IsNull():
		value = cty.NullVal(kind.WithoutOptionalAttributesDeep())
	case !value.IsKnown(), kind.IsPrimitiveType():
		converted, err := convert.Convert(value, kind)
		if err != nil {
			return typeMismatch.WithMarks(marks)
		}
		value = converted
	case !value.CanIterateElements(), IsKeyed(value.Type()) != IsKeyed(kind):
		value = typeMismatch
	case kind.IsObjectType():
		value = convertObject(value, kind, defaults)
	case kind.IsMapType():
		value = convertMap(value, kind.ElementType(), childDefaults(defaults, ""))
	default:
		value = convertSequence(value, kind, defaults)
	}
	return value.WithMarks(marks)
}

func childDefaults(defaults *typeexpr.Defaults, key string) *typeexpr.Defaults {
	if defaults == nil {
		return nil
	}
	return defaults.Children[key]
}

func convertObject(value cty.Value, kind cty.Type, defaults *typeexpr.Defaults) cty.Value {
	given := value.AsValueMap()
	attributes := make(map[string]cty.Value, len(kind.AttributeTypes()))
	for name, attributeType := range kind.AttributeTypes() {
		attribute, present := given[name]
		switch {
		case !present && IsOpen(value.Type()):
			attribute = cty.DynamicVal
		case !present && !kind.AttributeOptional(name):
			attribute = typeMismatch
		case !present || attribute.IsNull():
			attribute = cty.NullVal(cty.DynamicPseudoType)
			if defaults != nil {
				if fallback, ok := defaults.DefaultValues[name]; ok {
					attribute = fallback
				}
			}
		}
		attributes[name] = Convert(attribute, attributeType, childDefaults(defaults, name))
	}
	return cty.ObjectVal(attributes)
}

func convertMap(value cty.Value, elementType cty.Type, defaults *typeexpr.Defaults) cty.Value {
	elements := value.AsValueMap()
	if len(elements) == 0 {
		return cty.MapValEmpty(elementType.WithoutOptionalAttributesDeep())
	}
	for key, element := range elements {
		elements[key] = Convert(element, elementType, defaults)
	}
	if object := cty.ObjectVal(elements); !uniform(object) {
		return object
	}
	return cty.MapVal(elements)
}

func convertSequence(value cty.Value, kind cty.Type, defaults *typeexpr.Defaults) cty.Value {
	elements := value.AsValueSlice()
	if kind.IsTupleType() {
		if len(elements) != kind.Length() {
			return typeMismatch
		}
		for i, element := range elements {
			elements[i] = Convert(element, kind.TupleElementType(i), childDefaults(defaults, strconv.Itoa(i)))
		}
		return cty.TupleVal(elements)
	}
	for i, element := range elements {
		elements[i] = Convert(element, kind.ElementType(), childDefaults(defaults, ""))
	}
	tuple := cty.TupleVal(elements)
	switch {
	case len(elements) == 0 && kind.IsSetType():
		return cty.SetValEmpty(kind.ElementType().WithoutOptionalAttributesDeep())
	case len(elements) == 0:
		return cty.ListValEmpty(kind.ElementType().WithoutOptionalAttributesDeep())
	case uniform(tuple) && kind.IsSetType():
		return cty.SetVal(elements)
	case uniform(tuple):
		return cty.ListVal(elements)
	case kind.IsSetType():
		if set, err := convert.Convert(tuple, kind); err == nil {
			return set
		}
		return typeMismatch
	}
	return tuple
}

// uniform reports whether the elements of an object or a tuple share one type.
func uniform(collection cty.Value) bool {
	first := cty.NilType
	for _, element := range collection.Elements() {
		if first == cty.NilType {
			first = element.Type()
		} else if !element.Type().Equals(first) {
			return false
		}
	}
	return true
}
