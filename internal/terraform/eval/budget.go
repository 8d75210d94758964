package eval

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// The budget of one evaluation, in steps. A step is one turn of a loop, one
// element of a value that is built or passed to a function, or 16 bytes of text.
const (
	MaxSteps             = 2_000_000
	MaxStepsInExpression = MaxSteps / 2
	// freeSteps is what any expression may take, so that plain ones stay known after a costly one.
	freeSteps = 64
)

var overBudget = tfvalue.Unknown(tfvalue.Cause{Text: "it takes more work or memory than the evaluation budget allows"})

// budget bounds the work and the memory that a configuration can ask for.
type budget struct {
	spent int
	// current is the share of the expression that is being evaluated.
	current share
	// refused holds the first expressions that did not fit.
	refused []model.Place
}

type share struct {
	left     int
	exceeded bool
}

// begin starts an expression, and returns the share of the one around it for end.
func (b *budget) begin() share {
	outer := b.current
	b.current = share{left: max(min(MaxSteps-b.spent, MaxStepsInExpression), freeSteps)}
	return outer
}

// end reports whether the expression stayed within its share.
func (b *budget) end(outer share) bool {
	fits := !b.current.exceeded
	b.current = outer
	return fits
}

// spend reports whether the current expression may take so many more steps.
func (b *budget) spend(steps int) bool {
	if b.current.exceeded || steps > b.current.left {
		b.current.exceeded = true
		return false
	}
	b.current.left -= steps
	b.spent += steps
	return true
}

// spendOn is spend for the size of a value.
func (b *budget) spendOn(value cty.Value) {
	if b.current.exceeded {
		return
	}
	size := tfvalue.Size(value, b.current.left)
	if size > b.current.left {
		// Finding that out may have taken all the steps that were left.
		b.spent += b.current.left
	}
	b.spend(size)
}

// spendApart is spend for work outside any expression.
func (b *budget) spendApart(steps int) bool {
	outer := b.begin()
	b.spend(steps)
	return b.end(outer)
}

// afford returns a value that is about to be walked whole, or an unknown one if it is too large for that.
func (b *budget) afford(value cty.Value, at model.Place) cty.Value {
	outer := b.begin()
	b.spendOn(value)
	if b.end(outer) {
		return value
	}
	return b.refuse(at)
}

func (b *budget) refuse(at model.Place) cty.Value {
	const placesKept = 10
	if len(b.refused) < placesKept && !slices.Contains(b.refused, at) {
		b.refused = append(b.refused, at)
	}
	return overBudget
}

// RenewBudget gives the next evaluation a whole budget. It returns the places
// whose values were left unknown for lack of one since the last call.
func (l *Loader) RenewBudget() []model.Place {
	refused := l.budget.refused
	l.budget = budget{}
	return refused
}
