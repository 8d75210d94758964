package hclfile

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// JSON files are turned into the native syntax tree, so that one evaluator
// serves both.

// TopLevelLabels gives the number of labels of each block at the top of a Terraform file.
var TopLevelLabels = map[string]int{
	"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "provider": 1,
	"locals": 0, "terraform": 0, "moved": 0, "removed": 0,
}

var nestedLabels = map[string]int{"dynamic": 1, "backend": 1}

// bareArguments names, by block type, the strings that hold an expression
// without ${} around it.
var bareArguments = map[string]map[string]bool{
	"variable": {"type": true},
	"moved":    {"from": true, "to": true},
	"removed":  {"from": true},
	"dynamic":  {"iterator": true},
}

func parseJSONObject(path string, text []byte) ([]hcl.KeyValuePair, error) {
	if err := checkDepth(path, text); err != nil {
		return nil, err
	}
	root, diags := hcljson.ParseExpression(text, path)
	if diags.HasErrors() {
		return nil, syntaxError(path, diags)
	}
	pairs, diags := hcl.ExprMap(root)
	if diags.HasErrors() {
		return nil, ErrorAt(root.Range(), "must hold one JSON object")
	}
	return pairs, nil
}

func parseJSON(path string, text []byte) (*hclsyntax.Body, error) {
	pairs, err := parseJSONObject(path, text)
	if err != nil {
		return nil, err
	}
	body := &hclsyntax.Body{}
	for _, pair := range pairs {
		name := jsonKey(pair)
		if labels, ok := TopLevelLabels[name]; ok {
			body.Blocks = append(body.Blocks, jsonBlocks(name, nil, labels, pair)...)
		}
	}
	return body, nil
}

func jsonKey(pair hcl.KeyValuePair) string {
	key, _ := LiteralString(pair.Key)
	return key
}

// jsonBlocks reads an object, or a list of them, as blocks with labelsLeft more labels.
func jsonBlocks(kind string, labels []string, labelsLeft int, pair hcl.KeyValuePair) (blocks hclsyntax.Blocks) {
	if items, diags := hcl.ExprList(pair.Value); !diags.HasErrors() {
		for _, item := range items {
			blocks = append(blocks, jsonBlocks(kind, labels, labelsLeft, hcl.KeyValuePair{Key: item, Value: item})...)
		}
		return blocks
	}
	pairs, diags := hcl.ExprMap(pair.Value)
	if diags.HasErrors() {
		return nil
	}
	if labelsLeft == 0 {
		return hclsyntax.Blocks{{
			Type: kind, Labels: labels, Body: jsonBody(kind, pairs),
			TypeRange: pair.Key.StartRange(), CloseBraceRange: pair.Value.Range(),
		}}
	}
	for _, inner := range pairs {
		longer := slices.Concat(labels, []string{jsonKey(inner)})
		blocks = append(blocks, jsonBlocks(kind, longer, labelsLeft-1, inner)...)
	}
	return blocks
}

// jsonBody offers each object both as an argument and as a block: only a
// provider's schema could say which it is, and the reader knows what it wants.
func jsonBody(kind string, pairs []hcl.KeyValuePair) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for _, pair := range pairs {
		name := jsonKey(pair)
		if name == "//" {
			continue
		}
		expr := jsonExpression(pair.Value, kind != "variable")
		if text, ok := LiteralString(pair.Value); ok && bareArguments[kind][name] {
			at := pair.Value.Range()
			if parsed, diags := hclsyntax.ParseExpression([]byte(text), at.Filename, at.Start); !diags.HasErrors() {
				expr = parsed
			}
		}
		body.Attributes[name] = &hclsyntax.Attribute{
			Name: name, Expr: expr, NameRange: pair.Key.Range(), SrcRange: hcl.RangeBetween(pair.Key.Range(), pair.Value.Range()),
		}
		if kind != "locals" && kind != "variable" && kind != "module" && kind != "output" {
			body.Blocks = append(body.Blocks, jsonBlocks(name, nil, nestedLabels[name], pair)...)
		}
	}
	return body
}

func jsonExpression(expr hcl.Expression, templates bool) hclsyntax.Expression {
	at := expr.Range()
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, jsonExpression(item, templates))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: jsonExpression(pair.Key, templates), ValueExpr: jsonExpression(pair.Value, templates),
			})
		}
		return object
	}
	value, _ := expr.Value(nil)
	if templates && value.Type() == cty.String {
		if template, ok := ParseTemplate(value.AsString(), at); ok {
			return template
		}
		value = cty.DynamicVal
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}
}

// LiteralString is the value of an expression that is a constant string.
func LiteralString(expr hcl.Expression) (string, bool) {
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return "", false
	}
	return value.AsString(), true
}
