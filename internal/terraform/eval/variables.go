package eval

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

func (s *scope) variable(name string) cty.Value {
	block, declared := s.module.named["var."+name]
	if !declared {
		return unknownBecause(Cause{Text: "var." + name + " is not declared"})
	}
	declaration := s.block(block, nil)
	value, given := s.givenValue(name)
	if nullable, known := declaration.Attr("nullable").Bool(); given && known && !nullable && value.IsNull() {
		given = false
	}
	if !given {
		value, given = declaration.marked("default")
	}
	switch {
	case !given && s.parent == nil:
		value = unknownBecause(Cause{Text: "var." + name + " has no value", Variable: name})
	case !given:
		value = unknownBecause(Cause{Text: s.prefix + "var." + name + " is given no value"})
	default:
		kind, defaults := variableType(block)
		value = conform(value, kind, defaults)
	}
	return s.markIfSensitive(block, value)
}

func (s *scope) givenValue(name string) (cty.Value, bool) {
	if s.parent != nil {
		return s.caller.marked(name)
	}
	given, ok := s.run.inputs[name]
	return given.value, ok
}

// bareTypes are the quoted and the unparameterised types of Terraform 0.11.
var bareTypes = map[string]cty.Type{
	"string": cty.String, "list": cty.List(cty.DynamicPseudoType), "map": cty.Map(cty.DynamicPseudoType),
}

func variableType(block *hclsyntax.Block) (cty.Type, *typeexpr.Defaults) {
	attr, ok := block.Body.Attributes["type"]
	if !ok {
		return cty.DynamicPseudoType, nil
	}
	if kind, ok := bareTypes[hcl.ExprAsKeyword(attr.Expr)+literalArgument(block.Body, "type")]; ok {
		return kind, nil
	}
	kind, defaults, diags := typeexpr.TypeConstraintWithDefaults(attr.Expr)
	if diags.HasErrors() {
		return cty.DynamicPseudoType, nil
	}
	return kind, defaults
}

var misfit = unknownBecause(Cause{Text: "a value does not fit its variable's type"})

// conform converts a value to a type and fills in optional attributes. Unlike
// cty's conversion it works piece by piece: a bad field spoils only itself, and
// the cost is linear in the size of a collection.
func conform(marked cty.Value, kind cty.Type, defaults *typeexpr.Defaults) cty.Value {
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
		if value = converted; err != nil {
			value = misfit
		}
	case !value.CanIterateElements(), isKeyed(value.Type()) != isKeyed(kind):
		value = misfit
	case kind.IsObjectType():
		value = conformObject(value, kind, defaults)
	case kind.IsMapType():
		value = conformMap(value, kind.ElementType(), childDefaults(defaults, ""))
	default:
		value = conformSequence(value, kind, defaults)
	}
	return value.WithMarks(marks)
}

func childDefaults(defaults *typeexpr.Defaults, key string) *typeexpr.Defaults {
	if defaults == nil {
		return nil
	}
	return defaults.Children[key]
}

func conformObject(value cty.Value, kind cty.Type, defaults *typeexpr.Defaults) cty.Value {
	given := value.AsValueMap()
	attributes := make(map[string]cty.Value, len(kind.AttributeTypes()))
	for name, attributeType := range kind.AttributeTypes() {
		attribute, present := given[name]
		switch {
		case !present && isOpen(value.Type()):
			attribute = cty.DynamicVal
		case !present && !kind.AttributeOptional(name):
			attribute = misfit
		case !present || attribute.IsNull():
			attribute = cty.NullVal(cty.DynamicPseudoType)
			if defaults != nil {
				if fallback, ok := defaults.DefaultValues[name]; ok {
					attribute = fallback
				}
			}
		}
		attributes[name] = conform(attribute, attributeType, childDefaults(defaults, name))
	}
	return cty.ObjectVal(attributes)
}

func conformMap(value cty.Value, elementType cty.Type, defaults *typeexpr.Defaults) cty.Value {
	elements := value.AsValueMap()
	if len(elements) == 0 {
		return cty.MapValEmpty(elementType.WithoutOptionalAttributesDeep())
	}
	for key, element := range elements {
		elements[key] = conform(element, elementType, defaults)
	}
	if object := cty.ObjectVal(elements); !uniform(object) {
		return object
	}
	return cty.MapVal(elements)
}

func conformSequence(value cty.Value, kind cty.Type, defaults *typeexpr.Defaults) cty.Value {
	elements := value.AsValueSlice()
	if kind.IsTupleType() {
		if len(elements) != kind.Length() {
			return misfit
		}
		for i, element := range elements {
			elements[i] = conform(element, kind.TupleElementType(i), childDefaults(defaults, strconv.Itoa(i)))
		}
		return cty.TupleVal(elements)
	}
	for i, element := range elements {
		elements[i] = conform(element, kind.ElementType(), childDefaults(defaults, ""))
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
		return misfit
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
