package eval

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Document is an HCL file of another tool, such as Terragrunt. Its expressions
// have Terraform's functions and its own locals.
type Document struct{ Block }

// Dialect is what a tool adds to the language.
type Dialect struct {
	// Tool is its name, and Dir where relative paths start.
	Tool, Dir string
	Sandbox   hclfile.Sandbox
	Functions map[string]function.Function
	// Globals are the top-level names beside local, and Global returns the value of one.
	Globals []string
	Global  func(name string) cty.Value
}

// Document reads a file. It is parsed once, however many dialects it is read in.
func (l *Loader) Document(path string, dialect Dialect) (*Document, error) {
	body, err := l.documentBody(path)
	if err != nil {
		return nil, err
	}
	return l.document(body, path, dialect), nil
}

func (l *Loader) document(body *hclsyntax.Body, path string, dialect Dialect) *Document {
	module := newModule(dialect.Dir)
	for _, block := range body.Blocks {
		if block.Type == "locals" {
			maps.Copy(module.locals, block.Body.Attributes)
		}
	}
	r := l.newRun(module, Options{Sandbox: dialect.Sandbox})
	r.tool, r.dialect = dialect.Tool, &dialect
	maps.Copy(r.base.Functions, dialect.Functions)
	start := hcl.Range{Filename: path, Start: hcl.InitialPos}
	return &Document{r.top.block(&hclsyntax.Block{Body: body, TypeRange: start}, nil)}
}

func (l *Loader) documentBody(path string) (*hclsyntax.Body, error) {
	l.read[path] = true
	if body, ok := l.documents[path]; ok {
		return body, nil
	}
	text, err := l.ReadText(path)
	if err != nil {
		return nil, err
	}
	body, err := hclfile.ParseDocument(path, text)
	if err != nil {
		return nil, err
	}
	l.keep(path, text)
	l.documents[path] = body
	return body, nil
}

// Locals returns all of the document's locals as an object.
func (d *Document) Locals() cty.Value {
	locals := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(d.scope.module.locals)) {
		locals[name] = d.scope.resolve(&reference{name: name, address: "local." + name})
	}
	return cty.ObjectVal(locals)
}

// Arguments returns the document's top-level arguments as an object.
func (d *Document) Arguments() cty.Value {
	arguments := map[string]cty.Value{}
	for name := range d.syntax.Body.Attributes {
		arguments[name], _ = d.marked(name)
	}
	return cty.ObjectVal(arguments)
}

// Silences returns every poolguard:ignore comment in the document.
func (d *Document) Silences() []tfmodel.Silence {
	var silences []tfmodel.Silence
	for _, comment := range d.scope.run.loader.comments[d.syntax.TypeRange.Filename] {
		silences = append(silences, comment.Silence)
	}
	return silences
}

// Inputs are values for a root module's variables. The zero Inputs has none.
type Inputs struct {
	values map[string]input
	// rest is set where there may be others, which could not be read.
	rest *tfvalue.Cause
}

// UnknownInputs may give any variable any value.
func UnknownInputs(reason string) Inputs { return Inputs{rest: &tfvalue.Cause{Text: reason}} }

// Inputs reads an argument that is a map of variables.
func (b Block) Inputs(name string) Inputs {
	attr := b.attribute(name)
	if attr == nil {
		return Inputs{}
	}
	return b.scope.term(attr, b.names).inputs()
}

// Constants returns the inputs in an object that refers to nothing. files are those in which it is written.
func (l *Loader) Constants(object hclsyntax.Expression, files []string) Inputs {
	for _, file := range files {
		l.read[file] = true
	}
	return term{scope: l.newRun(newModule(""), Options{}).top, expr: object}.inputs()
}

// inputs takes merge() apart, so that an unknown argument leaves the later ones known.
func (t term) inputs() Inputs {
	var all Inputs
	if call, ok := unwrap(t.expr).(*hclsyntax.FunctionCallExpr); ok && call.Name == "merge" && !call.ExpandFinal {
		for _, arg := range call.Args {
			all = all.With(t.with(unwrap(arg)).inputs(), nil)
		}
		return all
	}
	marked := t.value()
	object, marks := marked.Unmark()
	if !object.IsKnown() {
		return Inputs{rest: tfvalue.Of(marked).Cause}
	}
	if object.IsNull() || !tfvalue.IsKeyed(object.Type()) {
		return all
	}
	all.values = map[string]input{}
	for key, value := range object.Elements() {
		all.values[key.AsString()] = input{value: value.WithMarks(marks), term: t, path: []string{key.AsString()}}
	}
	return all
}

// With returns the inputs under stronger ones. combine, if not nil, joins two values of one name.
func (in Inputs) With(stronger Inputs, combine func(weak, strong cty.Value) cty.Value) Inputs {
	merged := Inputs{values: map[string]input{}, rest: stronger.rest}
	if stronger.rest == nil {
		merged.rest = in.rest
		maps.Copy(merged.values, in.values)
	}
	for name, given := range stronger.values {
		weak, both := in.values[name]
		if !both && in.rest != nil {
			weak, both = input{value: tfvalue.Unknown(*in.rest)}, true
		}
		if both && combine != nil {
			given.value = combine(weak.value, given.value)
		}
		merged.values[name] = given
	}
	return merged
}

// Object returns the inputs as one value.
func (in Inputs) Object() cty.Value {
	if in.rest != nil {
		return tfvalue.Unknown(*in.rest)
	}
	values := map[string]cty.Value{}
	for name, given := range in.values {
		values[name] = given.value
	}
	return cty.ObjectVal(values)
}

func (in Inputs) value(name string) (cty.Value, bool) {
	given, ok := in.values[name]
	if !ok && in.rest != nil {
		return tfvalue.Unknown(*in.rest), true
	}
	return given.value, ok
}

// Names lists the variables that are known to be given.
func (in Inputs) Names() []string { return slices.Sorted(maps.Keys(in.values)) }

// Unit is how another tool runs a module as a root module.
type Unit struct {
	// Dir holds variables files that are read beside the module's own.
	Dir    string
	Inputs Inputs
	// Overrides means that Inputs beat the files that Terraform reads by itself.
	Overrides bool
	// VarFiles come after those that Terraform reads by itself.
	VarFiles []string
	// Call is the block with the module's source. Vendored means that the module is not the user's to edit.
	Call     Block
	Vendored bool
	Silences []tfmodel.Silence
}
