package eval

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/model"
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
	unknownKeys *tfvalue.Cause

	values     map[string]cty.Value
	expansions map[string]*expansion
	calls      map[string]*moduleCall
}

var cycleCause = tfvalue.Cause{Text: "it depends on itself"}

const (
	// maxChain bounds how many values may wait on one another.
	maxChain = 5000
	// maxValueSize stops values that double at each step of a chain.
	maxValueSize = 2 * MaxFileBytes
)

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
	failed := func(reason string) cty.Value {
		return tfvalue.Unknown(tfvalue.Cause{Text: "the expression at " + PlaceOf(s.editableRange(expr.Range())).String() + " fails: " + reason})
	}
	if s.run.depth >= maxChain {
		return failed("too many values depend on one another")
	}
	s.run.depth++
	defer func() {
		s.run.depth--
		// cty panics on operations that a value's type does not allow.
		if panicked := recover(); panicked != nil {
			result = failed("its types do not fit")
		}
	}()
	ctx := s.context(expr, names)
	s.run.loader.iterations = 0
	value, diags := expr.Value(ctx)
	switch {
	case s.run.loader.iterations > MaxIterations:
		return failed(fmt.Sprintf("it loops more than the limit of %d times", MaxIterations))
	case oversized(value):
		return failed("its value is too large")
	case diags.HasErrors() && (!value.IsKnown() || !value.CanIterateElements()):
		// Only the summary: a detail may quote a sensitive value.
		return failed(strings.ToLower(diags[0].Summary))
	}
	return value
}

func oversized(marked cty.Value) bool {
	value, _ := marked.Unmark()
	switch kind := value.Type(); {
	case !value.IsKnown() || value.IsNull():
		return false
	case kind == cty.String:
		return len(value.AsString()) > maxValueSize
	case kind.IsListType() || kind.IsTupleType():
		return value.LengthInt() > 10*MaxInstances
	}
	return false
}

// context holds just the values that expr refers to.
func (s *scope) context(expr hclsyntax.Expression, names *bindings) *hcl.EvalContext {
	needs := s.run.loader.analyse(expr)
	s.run.declareFunctions(needs.functions)
	ctx := s.run.base.NewChild()
	ctx.Variables = make(map[string]cty.Value, len(needs.roots))
	for _, root := range needs.roots {
		if value, ok := names.lookup(root.name); ok {
			ctx.Variables[root.name] = value
		} else {
			ctx.Variables[root.name] = s.resolve(root)
		}
	}
	return ctx
}

func (s *scope) resolve(ref *reference) cty.Value {
	kind, name, _ := strings.Cut(ref.address, ".")
	switch {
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
		return cty.StringVal(cmp.Or(s.run.options.Workspace, "default"))
	case s.module.named[ref.address] == nil:
		return tfvalue.Unknown(tfvalue.Cause{Text: ref.address + " is not declared"})
	case kind == "module":
		return s.cached(ref.key, func() cty.Value { return s.moduleValue(ref) })
	}
	return s.cached(ref.key, func() cty.Value { return s.resourceValue(ref) })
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
	for s.parent.vendored {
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

func (s *scope) callSilences() []model.Silence {
	var silences []model.Silence
	for ; s.parent != nil; s = s.parent {
		silences = append(silences, s.run.loader.silencesIn(s.caller.syntax.Range())...)
	}
	return silences
}

// origin follows plain references back to where a value is written.
func (s *scope) origin(attr *hclsyntax.Attribute) hcl.Range {
	for range MaxModuleDepth {
		expr := attr.Expr
		if wrapped, ok := expr.(*hclsyntax.TemplateWrapExpr); ok {
			expr = wrapped.Wrapped
		}
		plain, ok := expr.(*hclsyntax.ScopeTraversalExpr)
		if !ok || len(plain.Traversal) < 2 {
			break
		}
		next, where := s.definition(plain.Traversal)
		if next == nil {
			break
		}
		attr, s = next, where
	}
	return s.editableRange(attr.NameRange)
}

// definition is the argument that gives a reference its value, and its scope.
func (s *scope) definition(traversal hcl.Traversal) (*hclsyntax.Attribute, *scope) {
	kind, name := traversal.RootName(), stepName(traversal[1])
	block := s.module.named[kind+"."+name]
	switch {
	case kind == "local":
		return s.module.locals[name], s
	case block == nil || kind == "module":
		return nil, nil
	case kind != "var":
		return block.Body.Attributes[stepName(traversal[len(traversal)-1])], s
	case s.parent != nil && s.caller.syntax.Body.Attributes[name] != nil:
		return s.caller.syntax.Body.Attributes[name], s.parent
	}
	if given, ok := s.run.inputs[name]; ok && s.parent == nil {
		return given.attr, s
	}
	return block.Body.Attributes["default"], s
}
