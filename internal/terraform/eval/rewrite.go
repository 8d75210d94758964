package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// wrap gives a node of ours the unexported methods that HCL needs to walk it.
func wrap(expr hclsyntax.Expression) *hclsyntax.ParenthesesExpr {
	return &hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()}
}

// branch is one result of a conditional, skipped when the condition picks the
// other. HCL would unify the types of both, which is quadratic in the size of a
// map and fails on the partial objects that stand for resources here.
type branch struct {
	*hclsyntax.ParenthesesExpr
	condition *condition
	taken     bool
}

// condition keeps its last value, so that both branches and HCL share one evaluation.
type condition struct {
	*hclsyntax.ParenthesesExpr
	ctx   *hcl.EvalContext
	value cty.Value
	diags hcl.Diagnostics
}

func shortCircuit(node *hclsyntax.ConditionalExpr) {
	if _, done := node.Condition.(*condition); done {
		return
	}
	shared := &condition{ParenthesesExpr: wrap(node.Condition)}
	node.Condition = shared
	node.TrueResult = branch{wrap(node.TrueResult), shared, true}
	node.FalseResult = branch{wrap(node.FalseResult), shared, false}
}

// Value returns the cached value and clears it, since HCL evaluates the condition after both branches.
func (c *condition) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	c.peek(ctx)
	c.ctx = nil
	return c.value, c.diags
}

func (c *condition) peek(ctx *hcl.EvalContext) cty.Value {
	if ctx == nil || c.ctx != ctx {
		c.value, c.diags = c.Expression.Value(ctx)
		c.ctx = ctx
	}
	return c.value
}

func (b branch) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	marked := b.condition.peek(ctx)
	if outcome, known := tfvalue.Shallow(marked).Bool(); known && outcome != b.taken {
		return cty.DynamicVal, nil
	}
	return b.Expression.Value(ctx)
}

// limitedCollection is the collection of a for expression. Nested ones multiply, so all
// those of one expression share a budget.
type limitedCollection struct {
	*hclsyntax.ParenthesesExpr
	iterations *int
}

func (l *Loader) limitIterations(node *hclsyntax.ForExpr) {
	if _, done := node.CollExpr.(limitedCollection); !done {
		node.CollExpr = limitedCollection{wrap(node.CollExpr), &l.iterations}
	}
}

func (m limitedCollection) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if *m.iterations > MaxIterations {
		return cty.DynamicVal, nil
	}
	marked, diags := m.Expression.Value(ctx)
	if collection := tfvalue.Unmarked(marked); collection.IsKnown() && !collection.IsNull() && collection.CanIterateElements() {
		*m.iterations += collection.LengthInt()
	}
	return marked, diags
}
