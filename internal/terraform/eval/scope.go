package eval

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// scope is one instance of a module. It computes each value on first use.
type scope struct {
	run    *run
	module *Module
	parent *scope
	// caller is the module block in the parent, with its instance's bindings.
	caller Block
	// prefix starts every address in the scope; key names it in the manifest.
	prefix, key string
	vendored    bool
	// version is the one that the call to a stand-in asks for.
	version     string
	unknownKeys *tfvalue.Cause

	values     map[string]cty.Value
	expansions map[string]*expansion
	calls      map[string]*moduleCall
	inputs     *Inputs
	// traced and members keep what the search for origins has worked out.
	traced  map[hclsyntax.Expression]cty.Value
	members map[hclsyntax.Expression]map[string]term
}

var cycleCause = tfvalue.Cause{Text: "it depends on itself"}

// maxChain bounds how many values may wait on one another.
const maxChain = 5000

func (s *scope) cached(key string, compute func() cty.Value) cty.Value {
	if value, ok := s.values[key]; ok {
		return value
	}
	if s.values == nil {
		s.values = map[string]cty.Value{}
	}
	s.values[key] = cycleValue
	value := compute()
	s.values[key] = value
	return value
}

var cycleValue = tfvalue.Unknown(cycleCause)

// eval returns an expression's value. What fails in it is unknown.
func (s *scope) eval(expr hclsyntax.Expression, names *bindings) (result cty.Value) {
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
		expr = template.Parts[0]
	}
	if literal, ok := expr.(*hclsyntax.LiteralValueExpr); ok {
		return literal.Val
	}
	if s.run.depth >= maxChain {
		return s.failure(expr, "too many values depend on one another")
	}
	needs, budget := s.run.loader.analyse(expr), &s.run.loader.budget
	s.run.depth++
	outer := budget.current
	defer func() {
		s.run.depth--
		budget.current = outer
		// cty panics on operations that a value's type does not allow.
		if panicked := recover(); panicked != nil {
			result = s.failure(expr, "its types do not fit")
		}
	}()
	ctx := s.context(needs, names)
	budget.begin()
	value, diags := expr.Value(ctx)
	if needs.builds {
		budget.spendOn(value)
	}
	switch {
	case budget.current.exceeded:
		return budget.refuse(s.placeOf(expr.Range()))
	case diags.HasErrors() && (!value.IsKnown() || !value.CanIterateElements()):
		// Only the summary: a detail may quote a sensitive value.
		return s.failure(expr, strings.ToLower(diags[0].Summary))
	case !value.IsKnown() && len(tfvalue.Causes(value)) == 0:
		return withCausesOf(ctx, value)
	}
	return value
}

func (s *scope) placeOf(r hcl.Range) model.Place { return hclfile.PlaceOf(s.editableRange(r)) }

func (s *scope) failure(expr hclsyntax.Expression, reason string) cty.Value {
	return tfvalue.Unknown(tfvalue.Cause{Text: "the expression at " + s.placeOf(expr.Range()).String() + " fails: " + reason, Failed: true})
}

// withCausesOf explains an unknown value by the unknown ones that its expression
// refers to. HCL drops the marks of an unknown key, for one.
func withCausesOf(ctx *hcl.EvalContext, value cty.Value) cty.Value {
	for _, root := range ctx.Variables {
		if root.IsMarked() || !root.IsKnown() || root.IsNull() || !root.Type().IsObjectType() {
			continue
		}
		for _, member := range root.Elements() {
			for _, cause := range tfvalue.Causes(member) {
				if !member.IsKnown() && !cause.Replaced {
					value = value.Mark(cause)
				}
			}
		}
	}
	return value
}

// context holds just the values that an expression refers to.
func (s *scope) context(needs *analysis, names *bindings) *hcl.EvalContext {
	s.run.declareFunctions(needs.functions)
	ctx := s.run.base.NewChild()
	ctx.Variables = make(map[string]cty.Value, len(needs.roots))
	for _, root := range needs.roots {
		if bound := names.find(root.name); bound != nil {
			ctx.Variables[root.name] = bound.value
		} else if s.run.defines(root.name) {
			ctx.Variables[root.name] = s.resolve(root)
		}
	}
	return ctx
}

// defines is false for a name that a dialect is known not to have. Using it is an error, which try() catches.
func (r *run) defines(name string) bool {
	return r.dialect == nil || name == "local" || slices.Contains(r.dialect.Globals, name)
}

func (s *scope) resolve(ref *reference) cty.Value {
	kind, name, _ := strings.Cut(ref.address, ".")
	switch {
	case s.run.dialect != nil && kind != "local":
		return s.cached(kind, func() cty.Value { return s.run.dialect.Global(kind) })
	case len(ref.members) > 0:
		members := make(map[string]cty.Value, len(ref.members))
		for _, member := range ref.members {
			members[member.name] = s.resolve(member)
		}
		return cty.ObjectVal(members)
	case kind == "var":
		return s.cached(ref.address, func() cty.Value { return s.variable(name) })
	case kind == "local" && s.module.locals[name] != nil:
		return s.cached(ref.address, func() cty.Value { return s.eval(s.module.locals[name].Expr, nil) })
	case kind == "path":
		return s.path(name)
	case ref.address == "terraform.workspace", ref.address == "tofu.workspace":
		return s.run.workspace()
	case s.module.named[ref.address] == nil:
		return tfvalue.Unknown(tfvalue.Cause{Text: ref.address + " is not declared"})
	case kind == "module", kind == "component":
		return s.cached(ref.key, func() cty.Value { return s.moduleValue(ref) })
	}
	return s.cached(ref.key, func() cty.Value { return s.resourceValue(ref) })
}

func (r *run) workspace() cty.Value {
	if r.options.Workspace == "" {
		return cty.UnknownVal(cty.String).RefineNotNull().Mark(tfvalue.Cause{Text: "no workspace is selected", Workspace: true})
	}
	return cty.StringVal(r.options.Workspace)
}

// path answers as Terraform would if it ran in the root module's directory.
func (s *scope) path(name string) cty.Value {
	root, err := filepath.Abs(s.run.root.Dir)
	if err != nil {
		return cty.DynamicVal
	}
	switch name {
	case "root":
		return cty.StringVal(".")
	case "cwd":
		return cty.StringVal(filepath.ToSlash(root))
	case "module":
		dir, _ := filepath.Abs(s.module.Dir)
		if relative, err := filepath.Rel(root, dir); err == nil {
			return cty.StringVal(filepath.ToSlash(relative))
		}
	}
	return cty.DynamicVal
}

// vendorEntry is the scope through which the user's own code calls vendored code,
// or nil if this is the user's own.
func (s *scope) vendorEntry() *scope {
	if !s.vendored {
		return nil
	}
	for s.parent != nil && s.parent.vendored {
		s = s.parent
	}
	return s
}

// editableRange moves a range in vendored code to the call that the user can edit.
func (s *scope) editableRange(r hcl.Range) hcl.Range {
	if entry := s.vendorEntry(); entry != nil {
		return entry.caller.syntax.TypeRange
	}
	return r
}

func (s *scope) callSilences() []tfmodel.Silence {
	var silences []tfmodel.Silence
	for ; s.parent != nil; s = s.parent {
		silences = append(silences, s.run.loader.silencesIn(s.caller.syntax.Range())...)
	}
	if unit := s.run.options.Unit; unit != nil {
		silences = append(silences, unit.Silences...)
	}
	return silences
}
