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
	outcome, known := tfvalue.Shallow(marked).Bool()
	if known && outcome != b.taken {
		return cty.DynamicVal, nil
	}
	value, diags := b.Expression.Value(ctx)
	if length, _ := tfvalue.Shallow(value).Len(); !known && length > longTuple {
		// The result is unknown anyway, and finding its type would take quadratic time.
		return cty.DynamicVal, diags
	}
	return value, diags
}

// unwrap returns the expression inside parentheses, "${}" and the nodes of this file.
func unwrap(expr hclsyntax.Expression) hclsyntax.Expression {
	for {
		switch outer := expr.(type) {
		case *hclsyntax.ParenthesesExpr:
			expr = outer.Expression
		case *hclsyntax.TemplateWrapExpr:
			expr = outer.Wrapped
		case *condition:
			expr = outer.Expression
		case branch:
			expr = outer.Expression
		case metered:
			expr = outer.Expression
		default:
			return expr
		}
	}
}

// use is what is done with a value, which decides what it costs.
type use uint8

const (
	looped use = iota
	copied
	// passed is copied into a function, which may convert a tuple to a list first.
	passed
)

// metered is an expression whose value is paid for from the budget before it is used.
type metered struct {
	*hclsyntax.ParenthesesExpr
	budget *budget
	use    use
}

func (l *Loader) meter(expr *hclsyntax.Expression, use use) {
	if _, done := (*expr).(metered); !done {
		*expr = metered{wrap(*expr), &l.budget, use}
	}
}

func (l *Loader) meterAll(exprs []hclsyntax.Expression, use use) {
	for i := range exprs {
		l.meter(&exprs[i], use)
	}
}

// longTuple is the length from which cty's quadratic conversion of a tuple matters.
const longTuple = 256

func (m metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if m.budget.current.exceeded {
		return cty.DynamicVal, nil
	}
	value, diags := m.Expression.Value(ctx)
	length, _ := tfvalue.Shallow(value).Len()
	if m.use == looped {
		m.budget.spend(length)
	} else {
		m.budget.spendOn(value)
	}
	if m.use == passed && length > longTuple && value.Type().IsTupleType() && !m.budget.current.exceeded {
		list, ok := tfvalue.AsList(value)
		if ok {
			return list, diags
		}
		m.budget.spend(length * length / longTuple)
	}
	if m.budget.current.exceeded {
		return cty.DynamicVal, nil
	}
	return value, diags
}
