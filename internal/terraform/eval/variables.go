package eval

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Assignment is one --var-file, or else one --var.
type Assignment struct {
	File        string
	Name, Value string
}

// input is a value given to a root variable. If a file gave it, it is written at path in term.
type input struct {
	value cty.Value
	from  string
	term  term
	path  []string
}

// readInputs applies the sources in Terraform's order; the last one wins.
func (r *run) readInputs() error {
	r.inputs = map[string]input{}
	automatic, others := varFilesIn(r.root.Dir)
	for _, entry := range r.options.Environ {
		if rest, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			name, text, _ := strings.Cut(rest, "=")
			if err := r.assignText(name, text, "TF_VAR_"+name); err != nil {
				return err
			}
		}
	}
	var assignments []Assignment
	for _, path := range automatic {
		assignments = append(assignments, Assignment{File: path})
	}
	for _, assignment := range append(assignments, r.options.Assignments...) {
		if err := r.assign(assignment); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(r.options.Assignments, func(a Assignment) bool { return a.File != "" }) {
		r.config.UnreadVarFiles = others
	}
	return r.checkInputs()
}

// varFilesIn returns the files that Terraform reads by itself, in order, and
// the others that are in dir or one level down.
func varFilesIn(dir string) (automatic, others []string) {
	entries, _ := os.ReadDir(dir)
	var named []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch name := strings.TrimSuffix(entry.Name(), ".json"); {
		case entry.IsDir():
			if nested, _ := filepath.Glob(filepath.Join(path, "*.tfvars")); len(nested) > 0 && !HasConfig(path) {
				others = append(others, nested...)
			}
		case name == "terraform.tfvars":
			named = append(named, path)
		case strings.HasSuffix(name, ".auto.tfvars"):
			automatic = append(automatic, path)
		case strings.HasSuffix(strings.ToLower(name), ".tfvars"):
			others = append(others, path)
		}
	}
	return append(named, automatic...), others
}

func (r *run) assign(assignment Assignment) error {
	if assignment.File == "" {
		return r.assignText(assignment.Name, assignment.Value, "--var "+assignment.Name)
	}
	r.loader.read[assignment.File] = true
	attributes, err := readVarFile(assignment.File)
	if err != nil {
		return err
	}
	for _, attr := range attributes {
		value, diags := attr.Expr.Value(nil)
		if diags.HasErrors() {
			summary := strings.ToLower(diags[0].Summary)
			return errorAt(attr.NameRange, "the value of %s must be a constant (%s); put text in double quotes", attr.Name, summary)
		}
		r.inputs[attr.Name] = input{value: value, from: PlaceOf(attr.NameRange).String(), term: r.top.term(attr, nil)}
	}
	return nil
}

func readVarFile(path string) ([]*hclsyntax.Attribute, error) {
	text, err := ReadText(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	var attributes []*hclsyntax.Attribute
	if isJSON(path) {
		pairs, err := parseJSONObject(path, text)
		for _, pair := range pairs {
			attr := &hclsyntax.Attribute{Name: jsonKey(pair), Expr: jsonExpression(pair.Value, false), NameRange: pair.Key.Range()}
			attributes = append(attributes, attr)
		}
		return attributes, err
	}
	body, err := ParseNative(path, text)
	if err != nil {
		return nil, err
	}
	if len(body.Blocks) > 0 {
		return nil, errorAt(body.Blocks[0].TypeRange, "a variables file holds only NAME = VALUE lines, not blocks")
	}
	for _, attr := range body.Attributes {
		attributes = append(attributes, attr)
	}
	slices.SortFunc(attributes, func(a, b *hclsyntax.Attribute) int { return a.NameRange.Start.Byte - b.NameRange.Start.Byte })
	return attributes, nil
}

// assignText takes text as a string, or as HCL if the variable has a type that
// is not primitive.
func (r *run) assignText(name, text, from string) error {
	block, declared := r.root.named["var."+name]
	if !declared {
		return nil
	}
	value := cty.StringVal(text)
	if kind, _ := variableType(block); block.Body.Attributes["type"] != nil && !kind.IsPrimitiveType() {
		expr, diags := hclsyntax.ParseExpression([]byte(text), from, hcl.InitialPos)
		if !diags.HasErrors() {
			value, diags = expr.Value(nil)
		}
		if diags.HasErrors() {
			return fmt.Errorf("%s: the value is not a constant in HCL syntax (%s)", from, strings.ToLower(diags[0].Summary))
		}
	}
	r.inputs[name] = input{value: value, from: from}
	return nil
}

// checkInputs refuses a plain value of the wrong type, as Terraform would.
func (r *run) checkInputs() error {
	var wrong []string
	for name, given := range r.inputs {
		block, declared := r.root.named["var."+name]
		if !declared {
			continue
		}
		if kind, _ := variableType(block); !tfvalue.Convert(given.value, kind, nil).IsKnown() {
			wrong = append(wrong, fmt.Sprintf("%s: var.%s needs a %s; fix the value", given.from, name, kind.FriendlyNameForConstraint()))
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("%s", slices.Min(wrong))
	}
	return nil
}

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
