package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/poolguard/poolguard/internal/terraform/funcs"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// analysis is what an expression needs in order to be evaluated.
type analysis struct {
	roots     []*reference
	functions []string
	// builds means that the expression puts values together, so that its own can be far larger than theirs.
	builds bool
}

// reference is a node in the tree of names that an expression uses: var with
// its members var.a and var.b, and so on.
type reference struct {
	name, address string
	members       []*reference
	// attributes are those read from a resource or a module; whole means that
	// the object itself is passed on.
	attributes []string
	whole      bool
	// key tells apart references that need different attributes.
	key string
}

func (l *Loader) analyse(expr hclsyntax.Expression) *analysis {
	if done, ok := l.analysed[expr]; ok {
		return done
	}
	result := &analysis{}
	// afterIndex holds the attribute that follows x.y[i] or x.y[*], by where x.y starts.
	afterIndex := map[hcl.Pos]string{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			result.functions = append(result.functions, node.Name)
			if !funcs.IsLazy(node.Name) {
				l.meterAll(node.Args, passed)
			}
		case *hclsyntax.TemplateExpr:
			if len(node.Parts) > 1 {
				l.meterAll(node.Parts, copied)
			}
		case *hclfile.Heredoc:
			node.Parse()
		case *hclsyntax.TemplateJoinExpr:
			l.meter(&node.Tuple, copied)
		case *hclsyntax.BinaryOpExpr:
			_, withLiteral := unwrap(node.RHS).(*hclsyntax.LiteralValueExpr)
			if !withLiteral && (node.Op == hclsyntax.OpEqual || node.Op == hclsyntax.OpNotEqual) {
				l.meter(&node.LHS, copied)
			}
		case *hclsyntax.TupleConsExpr:
			result.builds = result.builds || len(node.Exprs) > 0
		case *hclsyntax.ObjectConsExpr:
			result.builds = result.builds || len(node.Items) > 0
		case *hclsyntax.ConditionalExpr:
			shortCircuit(node)
		case *hclsyntax.ForExpr:
			result.builds = true
			l.meter(&node.CollExpr, looped)
		case *hclsyntax.RelativeTraversalExpr:
			if index, ok := node.Source.(*hclsyntax.IndexExpr); ok {
				noteAttribute(afterIndex, index.Collection, node.Traversal)
			}
		case *hclsyntax.SplatExpr:
			if each, ok := node.Each.(*hclsyntax.RelativeTraversalExpr); ok {
				noteAttribute(afterIndex, node.Source, each.Traversal)
			}
		}
		return nil
	})
	for _, traversal := range expr.Variables() {
		result.add(traversal, afterIndex[traversal.SourceRange().Start])
	}
	l.analysed[expr] = result
	return result
}

func noteAttribute(afterIndex map[hcl.Pos]string, source hclsyntax.Expression, rest hcl.Traversal) {
	if plain, ok := source.(*hclsyntax.ScopeTraversalExpr); ok {
		afterIndex[plain.Traversal.SourceRange().Start] = firstAttribute(rest)
	}
}

func (a *analysis) add(traversal hcl.Traversal, afterIndex string) {
	length := 2
	if traversal.RootName() == "data" {
		length = 3
	}
	length = min(length, len(traversal))
	ref := member(&a.roots, "", traversal.RootName())
	for _, step := range traversal[1:length] {
		ref = member(&ref.members, ref.address+".", stepName(step))
	}
	attribute := firstAttribute(traversal[length:])
	if attribute == "" {
		attribute = afterIndex
	}
	if attribute == "" {
		ref.whole = true
	} else if !slices.Contains(ref.attributes, attribute) {
		ref.attributes = append(ref.attributes, attribute)
	}
	ref.key = ref.address + " " + strings.Join(ref.attributes, " ")
	if ref.whole {
		ref.key += " *"
	}
}

func member(siblings *[]*reference, prefix, name string) *reference {
	for _, ref := range *siblings {
		if ref.name == name {
			return ref
		}
	}
	ref := &reference{name: name, address: prefix + name}
	*siblings = append(*siblings, ref)
	return ref
}

func firstAttribute(steps hcl.Traversal) string {
	for _, step := range steps[:min(len(steps), 2)] {
		if attr, ok := step.(hcl.TraverseAttr); ok {
			return attr.Name
		}
	}
	return ""
}

func stepName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseRoot:
		return step.Name
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if key, err := convert.Convert(step.Key, cty.String); err == nil && !key.IsNull() {
			return key.AsString()
		}
	}
	return ""
}
