package eval

import (
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Origin is where a value is written.
type Origin struct {
	Range hcl.Range
	// Key is set if that is an entry of a map or an object.
	Key string
	// Literal is the number or the string that gives the value, if the user can edit it.
	Literal hcl.Range
}

// term is an expression with all that it needs to be evaluated, and the place that names it.
type term struct {
	scope *scope
	expr  hclsyntax.Expression
	names *bindings
	Origin
}

// element says that a value is the one at a key of a collection.
type element struct {
	collection term
	key        string
}

// maxTraceSteps ends the search in values that refer to one another.
const maxTraceSteps = 100

func (s *scope) term(attr *hclsyntax.Attribute, names *bindings) term {
	return term{scope: s, expr: attr.Expr, names: names, Origin: Origin{Range: attr.NameRange}}
}

func (t term) with(expr hclsyntax.Expression) term {
	t.expr = expr
	return t
}

// value is cached where it can be, since every instance of a resource traces the same collections.
func (t term) value() cty.Value {
	if t.names != nil {
		return t.scope.eval(t.expr, t.names)
	}
	value, ok := t.scope.traced[t.expr]
	if !ok {
		value = t.scope.eval(t.expr, nil)
		if t.scope.traced == nil {
			t.scope.traced = map[hclsyntax.Expression]cty.Value{}
		}
		t.scope.traced[t.expr] = value
	}
	return value
}

// definition follows references, keys and indexes back to the expression that gives the value.
func (t term) definition() term {
	found := t
	var path []string
	for range maxTraceSteps {
		next, rest, ok := t.step(path)
		if !ok {
			break
		}
		t, path = next, rest
		if len(path) == 0 {
			found = t
		}
	}
	return found
}

// step returns a term and a path in it that give the same value as path does in t.
func (t term) step(path []string) (term, []string, bool) {
	switch expr := unwrap(t.expr).(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return t.stepToReference(append(stepNames(expr.Traversal), path...))
	case *hclsyntax.RelativeTraversalExpr:
		return t.with(expr.Source), append(stepNames(expr.Traversal), path...), true
	case *hclsyntax.IndexExpr:
		key, ok := tfvalue.Shallow(t.with(expr.Key).value()).Text()
		return t.with(expr.Collection), slices.Concat([]string{key}, path), ok
	case *hclsyntax.ConditionalExpr:
		outcome, known := tfvalue.Shallow(t.with(unwrap(expr.Condition)).value()).Bool()
		if outcome {
			return t.with(unwrap(expr.TrueResult)), path, true
		}
		return t.with(unwrap(expr.FalseResult)), path, known
	case *hclsyntax.FunctionCallExpr:
		return t.stepIntoCall(expr, path)
	}
	if len(path) == 0 {
		return t, nil, false
	}
	member, ok := t.members()[path[0]]
	return member, path[1:], ok
}

func stepNames(traversal hcl.Traversal) []string {
	names := make([]string, len(traversal))
	for i, step := range traversal {
		names[i] = stepName(step)
	}
	return names
}

func (t term) stepToReference(path []string) (term, []string, bool) {
	if bound := t.names.find(path[0]); bound != nil {
		return bound.stepToElement(path[1:])
	}
	if len(path) < 2 {
		return t, nil, false
	}
	s, kind, name, rest := t.scope, path[0], path[1], path[2:]
	var attr *hclsyntax.Attribute
	switch block := s.module.named[kind+"."+name]; {
	case kind == "local":
		attr = s.module.locals[name]
	case block == nil || kind == "module" || kind == "component":
		return t, nil, false
	case kind == "var":
		return s.stepToVariable(name, rest)
	case len(rest) > 0:
		attr, rest = block.Body.Attributes[rest[len(rest)-1]], nil
	}
	if attr == nil {
		return t, nil, false
	}
	return s.term(attr, nil), rest, true
}

func (s *scope) stepToVariable(name string, path []string) (term, []string, bool) {
	if s.parent != nil && s.caller.isComponent() {
		if given, ok := s.givenInputs().values[name]; ok {
			return given.term, slices.Concat(given.path, path), true
		}
	} else if attr := s.caller.attribute(name); attr != nil && s.parent != nil {
		return s.parent.term(attr, s.caller.names), path, true
	}
	if given, ok := s.run.inputs[name]; ok && s.parent == nil {
		return given.term, slices.Concat(given.path, path), given.term.expr != nil
	}
	attr := s.module.named["var."+name].Body.Attributes["default"]
	if attr == nil {
		return term{}, nil, false
	}
	return s.term(attr, nil), path, true
}

func (b *bindings) stepToElement(path []string) (term, []string, bool) {
	if b.from == nil {
		return term{}, nil, false
	}
	if b.isPair {
		if len(path) == 0 || path[0] != "value" {
			return term{}, nil, false
		}
		path = path[1:]
	}
	return b.from.collection, slices.Concat([]string{b.from.key}, path), true
}

func (t term) stepIntoCall(call *hclsyntax.FunctionCallExpr, path []string) (term, []string, bool) {
	if call.ExpandFinal || len(call.Args) == 0 {
		return t, nil, false
	}
	switch call.Name {
	case "tomap", "tolist", "tonumber", "tostring":
		return t.with(call.Args[0]), path, true
	case "try", "coalesce":
		for _, arg := range call.Args {
			value := t.with(arg).value()
			if value.IsKnown() && (call.Name == "try" || !value.IsNull()) {
				return t.with(arg), path, true
			}
			if !value.IsKnown() && !tfvalue.Failed(value) {
				break
			}
		}
	case "lookup":
		return t.stepIntoLookup(call.Args, path)
	case "merge":
		for _, arg := range slices.Backward(call.Args) {
			if len(path) > 0 && t.with(arg).mayHave(path[0]) {
				return t.with(arg), path, true
			}
		}
	}
	return t, nil, false
}

func (t term) stepIntoLookup(args []hclsyntax.Expression, path []string) (term, []string, bool) {
	if len(args) < 2 {
		return t, nil, false
	}
	key, ok := tfvalue.Shallow(t.with(args[1]).value()).Text()
	if ok && len(args) > 2 && !t.with(args[0]).mayHave(key) {
		return t.with(args[2]), path, true
	}
	return t.with(args[0]), slices.Concat([]string{key}, path), ok
}

func (t term) mayHave(key string) bool {
	_, diags := hcl.Index(t.value(), cty.StringVal(key), nil)
	return !diags.HasErrors()
}

// members returns the terms in a collection that is written out or built by a for expression.
func (t term) members() map[string]term {
	if members, ok := t.scope.members[t.expr]; ok && t.names == nil {
		return members
	}
	members := map[string]term{}
	switch expr := unwrap(t.expr).(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range expr.Items {
			if key, ok := t.keyText(item.KeyExpr); ok {
				members[key] = term{t.scope, item.ValueExpr, t.names, Origin{Range: item.KeyExpr.Range(), Key: key}}
			}
		}
	case *hclsyntax.TupleConsExpr:
		for i, item := range expr.Exprs {
			members[strconv.Itoa(i)] = term{t.scope, item, t.names, Origin{Range: item.Range()}}
		}
	case *hclsyntax.ForExpr:
		t.addResults(members, expr)
	}
	if t.names == nil {
		if t.scope.members == nil {
			t.scope.members = map[hclsyntax.Expression]map[string]term{}
		}
		t.scope.members[t.expr] = members
	}
	return members
}

func (t term) keyText(key hclsyntax.Expression) (string, bool) {
	if name := hcl.ExprAsKeyword(key); name != "" {
		return name, true
	}
	return tfvalue.Shallow(t.scope.eval(key, t.names)).Text()
}

func (t term) addResults(members map[string]term, loop *hclsyntax.ForExpr) {
	source := t.with(unwrap(loop.CollExpr))
	collection := tfvalue.Shallow(source.value())
	size, ok := collection.Len()
	if !ok || loop.Group || !t.scope.run.loader.budget.spendApart(size) {
		return
	}
	for key, value := range collection.Raw().Elements() {
		keyText, _ := tfvalue.Shallow(key).Text()
		names := &bindings{name: loop.KeyVar, value: key, outer: t.names}
		names = &bindings{name: loop.ValVar, value: value, outer: names, from: &element{source, keyText}}
		if loop.CondExpr != nil && !tfvalue.Shallow(t.scope.eval(loop.CondExpr, names)).True() {
			continue
		}
		resultKey := strconv.Itoa(len(members))
		if loop.KeyExpr != nil {
			resultKey, _ = tfvalue.Shallow(t.scope.eval(loop.KeyExpr, names)).Text()
		}
		members[resultKey] = term{t.scope, loop.ValExpr, names, Origin{Range: loop.ValExpr.Range()}}
	}
}

// origin is where an argument's value is written, in the code that the user can edit.
func (t term) origin() Origin {
	found := t.definition()
	if found.scope.vendored && !found.isInput(t.scope.run) {
		return Origin{Range: found.scope.editableRange(found.Range)}
	}
	found.Literal = found.literal()
	return found.Origin
}

// literal is zero for a term that is computed.
func (t term) literal() hcl.Range {
	expr := unwrap(t.expr)
	template, isTemplate := expr.(*hclsyntax.TemplateExpr)
	if _, isLiteral := expr.(*hclsyntax.LiteralValueExpr); isLiteral || (isTemplate && template.IsStringLiteral()) {
		return expr.Range()
	}
	return hcl.Range{}
}

// Sources returns the places from which an argument takes its value, in whole or in part.
func (b Block) Sources(name string) []hcl.Range {
	var sources []hcl.Range
	for _, t := range b.termsBehind(name) {
		sources = append(sources, t.expr.Range())
	}
	return sources
}

// Ingredients returns what is known of the values that an argument is made from, even if it is unknown itself.
func (b Block) Ingredients(name string) []string {
	var known []string
	for _, t := range b.termsBehind(name) {
		known = append(known, tfvalue.Of(t.value()).Strings()...)
	}
	return known
}

// KeyIngredients is Ingredients for the count and for_each of the resource, and of the calls that lead to it.
func (i *Instance) KeyIngredients() []string {
	var known []string
	for block := i.Block; block.syntax != nil && block.scope != nil; block = block.scope.caller {
		known = slices.Concat(known, block.Ingredients("count"), block.Ingredients("for_each"))
	}
	return known
}

func (b Block) termsBehind(name string) []term {
	t, ok := b.termOf(name)
	if !ok {
		return nil
	}
	var terms []term
	for pending := []term{t}; len(pending) > 0 && len(terms) < maxTraceSteps; pending = pending[1:] {
		found := pending[0].definition()
		if slices.ContainsFunc(terms, func(seen term) bool { return seen.expr.Range() == found.expr.Range() }) {
			continue
		}
		terms = append(terms, found)
		for _, traversal := range found.expr.Variables() {
			pending = append(pending, found.with(&hclsyntax.ScopeTraversalExpr{Traversal: traversal, SrcRange: traversal.SourceRange()}))
		}
	}
	return terms
}

// isInput reports whether the term is written in a variables file, which is the user's own wherever it is used.
func (t term) isInput(r *run) bool { return r.loader.read[t.Range.Filename] }
