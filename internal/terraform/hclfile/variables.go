package hclfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// IsVarFile reports whether a file of this name holds variables.
func IsVarFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".json"), ".tfvars")
}

// IsAutoVarFile reports whether Terraform reads a file of this name without being told to.
func IsAutoVarFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// ReadVariables returns the assignments in a variables file, in order.
func ReadVariables(path string) ([]*hclsyntax.Attribute, error) {
	text, err := ReadText(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return ParseVariables(path, text)
}

// ParseVariables is ReadVariables for text that is already in memory.
func ParseVariables(path string, text []byte) ([]*hclsyntax.Attribute, error) {
	if IsJSON(path) {
		pairs, err := parseJSONObject(path, text)
		attributes := make([]*hclsyntax.Attribute, len(pairs))
		for i, pair := range pairs {
			attributes[i] = &hclsyntax.Attribute{Name: jsonKey(pair), Expr: jsonExpression(pair.Value, false), NameRange: pair.Key.Range()}
		}
		return attributes, err
	}
	body, err := ParseNative(path, text)
	if err != nil {
		return nil, err
	}
	if len(body.Blocks) > 0 {
		return nil, ErrorAt(body.Blocks[0].TypeRange, "a variables file holds only NAME = VALUE lines, not blocks")
	}
	inOrder := func(a, b *hclsyntax.Attribute) int { return a.NameRange.Start.Byte - b.NameRange.Start.Byte }
	return slices.SortedFunc(maps.Values(body.Attributes), inOrder), nil
}
