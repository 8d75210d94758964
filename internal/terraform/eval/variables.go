package eval

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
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

// readInputs applies the sources in Terraform's order; the last one wins. One
// that cannot be read is a problem, and leaves unknown whatever it may set.
func (r *run) readInputs() {
	r.inputs = map[string]input{}
	var files []string
	if !r.root.standIn {
		files = autoVarFiles(r.root.Dir)
	}
	if unit := r.options.Unit; unit != nil {
		maps.Copy(r.inputs, unit.Inputs.values)
		r.otherInputs = unit.Inputs.rest
		if unit.Dir != r.root.Dir {
			files = append(files, autoVarFiles(unit.Dir)...)
		}
		files = append(files, unit.VarFiles...)
	}
	for _, entry := range r.options.Environ {
		if rest, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			name, text, _ := strings.Cut(rest, "=")
			r.assignText(name, text, "TF_VAR_"+name)
		}
	}
	for _, path := range files {
		r.assignFile(path)
	}
	if unit := r.options.Unit; unit != nil && unit.Overrides {
		r.inputs = Inputs{values: r.inputs}.With(unit.Inputs, nil).values
	}
	for _, assignment := range r.options.Assignments {
		if assignment.File != "" {
			r.assignFile(assignment.File)
		} else {
			r.assignText(assignment.Name, assignment.Value, "--var "+assignment.Name)
		}
	}
	r.checkInputs()
}

// autoVarFiles returns the files that Terraform reads by itself, in order.
func autoVarFiles(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var first, rest []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir() || !hclfile.IsAutoVarFile(name):
			continue
		case strings.HasPrefix(name, "terraform.tfvars"):
			first = append(first, filepath.Join(dir, name))
		default:
			rest = append(rest, filepath.Join(dir, name))
		}
	}
	return append(first, rest...)
}

func (r *run) assignFile(path string) {
	r.loader.read[path] = true
	if r.loader.excluded(path) {
		r.forgetInputs(path + " may set it, and is excluded")
		return
	}
	attributes, err := r.loader.variablesIn(path)
	if err != nil {
		r.config.Problems = append(r.config.Problems, err)
		r.forgetInputs(path + " may set it, and cannot be read")
	}
	for _, attr := range attributes {
		value, problem := r.constant(attr.Expr)
		if problem != "" {
			const reason = "the value of %s must be a constant (%s); put text in double quotes"
			r.config.Problems = append(r.config.Problems, hclfile.ErrorAt(attr.NameRange, reason, attr.Name, problem))
		}
		r.inputs[attr.Name] = input{value: value, from: hclfile.PlaceOf(attr.NameRange).String(), term: r.top.term(attr, nil)}
	}
}

func (l *Loader) variablesIn(path string) ([]*hclsyntax.Attribute, error) {
	text, err := l.ReadText(path)
	if err != nil {
		return nil, err
	}
	return hclfile.ParseVariables(path, text)
}

// forgetInputs makes every variable unknown that no later source sets.
func (r *run) forgetInputs(reason string) {
	clear(r.inputs)
	r.otherInputs = &tfvalue.Cause{Text: reason}
}

// constant evaluates an expression that may refer to nothing, or says why it cannot.
func (r *run) constant(expr hclsyntax.Expression) (value cty.Value, problem string) {
	needs := r.loader.analyse(expr)
	switch {
	case len(needs.roots) > 0:
		problem = "variables not allowed"
	case len(needs.functions) > 0:
		problem = "function calls not allowed"
	default:
		value = r.top.eval(expr, nil)
		if !tfvalue.Failed(value) {
			return value, ""
		}
		problem = "it cannot be evaluated"
	}
	return tfvalue.Unknown(tfvalue.Cause{Text: "its value is not a constant"}), problem
}

// assignText takes text as a string, or as HCL if the variable has a type that
// is not primitive.
func (r *run) assignText(name, text, from string) {
	block, declared := r.root.named["var."+name]
	if !declared {
		return
	}
	value, problem := cty.StringVal(text), ""
	if kind, _ := variableType(block); block.Body.Attributes["type"] != nil && !kind.IsPrimitiveType() {
		expr, diags := hclsyntax.ParseExpression([]byte(text), from, hcl.InitialPos)
		if diags.HasErrors() {
			value, problem = cty.DynamicVal, strings.ToLower(diags[0].Summary)
		} else {
			value, problem = r.constant(expr)
		}
	}
	if problem != "" {
		r.config.Problems = append(r.config.Problems, fmt.Errorf("%s: the value is not a constant in HCL syntax (%s)", from, problem))
	}
	r.inputs[name] = input{value: value, from: from}
}

// checkInputs reports a plain value of the wrong type, which Terraform would refuse.
func (r *run) checkInputs() {
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		given, block := r.inputs[name], r.root.named["var."+name]
		// Terragrunt passes its inputs as text, which fits more types.
		if block == nil || given.from == "" || !given.value.IsKnown() {
			continue
		}
		if kind, _ := variableType(block); !tfvalue.Convert(given.value, kind, nil).IsKnown() {
			err := fmt.Errorf("%s: var.%s needs a %s; fix the value", given.from, name, kind.FriendlyNameForConstraint())
			r.config.Problems = append(r.config.Problems, err)
		}
	}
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
	if s.parent == nil {
		s.run.config.Used[name] = s.run.sourceOf(name, given, declaration)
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
		if kind != cty.DynamicPseudoType {
			value = s.run.loader.budget.afford(value, s.placeOf(block.TypeRange))
		}
		value = tfvalue.Convert(value, kind, defaults)
	}
	return s.markIfSensitive(block, value)
}

func (r *run) sourceOf(name string, given bool, declaration Block) ValueSource {
	switch {
	case given && hclfile.IsVarFile(r.inputs[name].term.Range.Filename):
		return FromFile
	case given:
		return FromCaller
	case declaration.Declares("default"):
		return FromDefault
	}
	return Unset
}

func (s *scope) givenValue(name string) (cty.Value, bool) {
	if s.parent != nil && s.caller.isComponent() {
		return s.givenInputs().value(name)
	}
	if s.parent != nil {
		return s.caller.marked(name)
	}
	if given, ok := s.run.inputs[name]; ok {
		return given.value, true
	}
	if cause := s.run.otherInputs; cause != nil {
		return tfvalue.Unknown(tfvalue.Cause{Text: "var." + name + " is unknown: " + cause.Text}), true
	}
	if file, ok := s.run.options.Unread[name]; ok {
		return tfvalue.Unknown(tfvalue.Cause{Text: "var." + name + " is set in " + file + ", which is not read", Variable: name}), true
	}
	return cty.NilVal, false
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
