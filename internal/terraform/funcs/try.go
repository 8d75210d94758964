package funcs

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

var closureParameter = function.Parameter{Type: customdecode.ExpressionClosureType}

// tryFunc differs from HCL's in returning an object that is only partly known,
// so that one unknown field does not make the others unknown.
var tryFunc = newFunction(1, func(args []cty.Value) (cty.Value, error) {
	for _, arg := range args {
		if value, ok := tryEvaluate(arg); ok {
			return value, nil
		}
	}
	return cty.NilVal, errors.New("no expression succeeded")
}, closureParameter)

var canFunc = newFunction(1, func(args []cty.Value) (cty.Value, error) {
	value, ok := tryEvaluate(args[0])
	if ok && !value.IsKnown() {
		return cty.UnknownVal(cty.Bool).WithSameMarks(value), nil
	}
	return cty.BoolVal(ok), nil
}, closureParameter)

// tryEvaluate evaluates a closure. It fails only where Terraform's would: an
// attribute that is missing from an open object is merely unknown.
func tryEvaluate(arg cty.Value) (cty.Value, bool) {
	closure := customdecode.ExpressionClosureFromVal(arg)
	value, diags := closure.Value()
	if !diags.HasErrors() {
		return value, true
	}
	for _, traversal := range closure.Expression.Variables() {
		if reachesOpenObject(traversal, closure.EvalContext, strings.Contains(diags[0].Error(), "Unsupported attribute")) {
			return tfvalue.Unknown(tfvalue.Cause{Text: "it reads an attribute that only the provider knows"}), true
		}
	}
	return cty.NilVal, false
}

// reachesOpenObject reports whether a reference fails at an open object
// or, if an attribute was missing further on, yields one.
func reachesOpenObject(traversal hcl.Traversal, ctx *hcl.EvalContext, attributeMissing bool) bool {
	value, diags := traversal[:1].TraverseAbs(ctx)
	if diags.HasErrors() {
		return false
	}
	for _, step := range traversal[1:] {
		next, diags := step.TraversalStep(value)
		if diags.HasErrors() {
			return tfvalue.IsOpen(value.Type())
		}
		value = next
	}
	return attributeMissing && containsOpenObject(value.Type())
}

// containsOpenObject reports whether a type is a resource's, or its instances'.
func containsOpenObject(kind cty.Type) bool {
	switch {
	case tfvalue.IsOpen(kind):
		return true
	case kind.IsCollectionType():
		return tfvalue.IsOpen(kind.ElementType())
	case kind.IsTupleType():
		return slices.ContainsFunc(kind.TupleElementTypes(), tfvalue.IsOpen)
	case kind.IsObjectType():
		for _, attribute := range kind.AttributeTypes() {
			if tfvalue.IsOpen(attribute) {
				return true
			}
		}
	}
	return false
}
