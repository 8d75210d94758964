package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

func (s *scope) variable(name string) cty.Value {
	block, declared := s.module.named["var."+name]
	if !declared {
		return tfvalue.Unknown(tfvalue.Cause{Text: "var." + name + " is not declared"})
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
		value = tfvalue.Unknown(tfvalue.Cause{Text: "var." + name + " has no value", Variable: name})
	case !given:
		value = tfvalue.Unknown(tfvalue.Cause{Text: s.prefix + "var." + name + " is given no value"})
	default:
		kind, defaults := variableType(block)
		value = tfvalue.Convert(value, kind, defaults)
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
