package eval

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Condition names a truth value that may be unknown. Two that are equal are true
// together. The zero Condition names none.
type Condition struct {
	subject string
	negated bool
}

// TrueWhen returns the condition under which an argument is true.
func (b Block) TrueWhen(name string) Condition {
	t, ok := b.termOf(name)
	if !ok {
		return Condition{}
	}
	if picks := t.picks(func(value tfvalue.Value) bool { return value.Known() && !value.True() }); picks != (Condition{}) {
		return picks.not()
	}
	return t.condition(maxTraceSteps)
}

// NullWhen returns a condition under which an argument is null.
func (b Block) NullWhen(name string) Condition {
	t, ok := b.termOf(name)
	if !ok {
		return Condition{}
	}
	return t.picks(tfvalue.Value.Null)
}

// PresentWhen returns the condition without which a dynamic block generates nothing.
func (b Block) PresentWhen(kind string) Condition {
	if b.syntax == nil {
		return Condition{}
	}
	for _, nested := range b.syntax.Body.Blocks {
		t, ok := b.scope.block(nested, b.names).termOf("for_each")
		if ok && nested.Type == "dynamic" && generatedType(nested) == kind {
			return t.picks(isEmpty).not()
		}
	}
	return Condition{}
}

func isEmpty(value tfvalue.Value) bool {
	n, ok := value.Len()
	return ok && n == 0
}

func (b Block) termOf(name string) (term, bool) {
	if attr := b.attribute(name); attr != nil {
		return b.scope.term(attr, b.names).definition(), true
	}
	if b.written == nil {
		return term{}, false
	}
	member, ok := b.written.definition().members()[name]
	if !ok {
		return term{}, false
	}
	return member.definition(), true
}

func (c Condition) not() Condition {
	c.negated = c.subject != "" && !c.negated
	return c
}

// picks returns the condition under which a conditional takes a branch that passes the test.
func (t term) picks(test func(tfvalue.Value) bool) Condition {
	choice, ok := unwrap(t.expr).(*hclsyntax.ConditionalExpr)
	if !ok {
		return Condition{}
	}
	condition := t.with(unwrap(choice.Condition)).condition(maxTraceSteps)
	switch {
	case test(tfvalue.Of(t.with(unwrap(choice.TrueResult)).value())):
		return condition
	case test(tfvalue.Of(t.with(unwrap(choice.FalseResult)).value())):
		return condition.not()
	}
	return Condition{}
}

// condition reduces !x, x == true and x != false to x.
func (t term) condition(stepsLeft int) Condition {
	if stepsLeft == 0 {
		return Condition{}
	}
	t = t.definition()
	switch expr := unwrap(t.expr).(type) {
	case *hclsyntax.UnaryOpExpr:
		return t.with(expr.Val).condition(stepsLeft - 1).not()
	case *hclsyntax.BinaryOpExpr:
		literal, ok := unwrap(expr.RHS).(*hclsyntax.LiteralValueExpr)
		if !ok || (expr.Op != hclsyntax.OpEqual && expr.Op != hclsyntax.OpNotEqual) {
			break
		}
		left := t.with(unwrap(expr.LHS)).condition(stepsLeft - 1)
		if literal.Val.Type() != cty.Bool {
			left.subject += "==" + t.with(literal).text()
		}
		if literal.Val.RawEquals(cty.False) == (expr.Op == hclsyntax.OpEqual) {
			return left.not()
		}
		return left
	}
	if hclfile.IsJSON(t.expr.Range().Filename) {
		return Condition{}
	}
	return Condition{subject: t.scope.prefix + t.text()}
}

func (t term) text() string {
	return strings.Join(strings.Fields(t.scope.run.loader.text(unwrap(t.expr).Range())), " ")
}
