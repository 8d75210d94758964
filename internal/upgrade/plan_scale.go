package upgrade

import (
	"cmp"
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// scalePool plans a change of size or bounds.
func (p *planner) scalePool(ctx context.Context) error {
	if err := p.state.RefuseNewChange(); err != nil {
		return err
	}
	pool := p.Pool
	write, err := operation.ScaleWrite(pool, p.Can, p.request.Scale)
	if err != nil {
		return p.withCostOfShrink(ctx, err)
	}
	if operation.Shows(pool, write) {
		p.Nothing = p.Ref + " is that way already"
		return nil
	}
	if pool.State.InFlight() && !p.Can.WriteDuringRoll {
		return fmt.Errorf("%s is %s, and the cloud takes no write now; try again when that has ended", p.Ref, pool.State)
	}
	if err := p.state.RefuseBoundsInUncheckedCluster(); err != nil && write.Bounds.Set {
		return err
	}
	p.operation = p.beginScale(write)
	previewed, err := p.preview()
	if err != nil {
		return err
	}
	p.explainScale(previewed.After, write)
	if p.After.Desired.Below(pool.Desired) {
		p.forecastShrink(ctx, p.After.Desired.Or(0))
	}
	p.warnOfGitOpsSync()
	if p.Shrinks {
		p.checkRecordsAreRead()
		return nil
	}
	p.warnOfUnreadRecords()
	return nil
}

// beginScale allows a shrink only if the plan shows one.
func (p *planner) beginScale(write model.Write) operation.Scale {
	p.Shrinks = write.AllowShrink
	p.carryOn(record.Record{Kind: record.KindScale, Subject: record.SubjectOf(p.Pool)})
	request := p.request.Scale
	request.AllowShrink = p.Shrinks
	return operation.Scale{Request: request, Confirmed: p.Pool.Desired}
}

// withCostOfShrink adds what a shrink would strand to its refusal, if --allow-shrink is all that the request lacks.
func (p *planner) withCostOfShrink(ctx context.Context, refusal error) error {
	allowed := p.request.Scale
	allowed.AllowShrink = true
	write, err := operation.ScaleWrite(p.Pool, p.Can, allowed)
	if err != nil || !write.Desired.Below(p.Pool.Desired) {
		return refusal
	}
	forecaster, err := p.state.Forecaster(ctx, nil)
	if err != nil {
		return refusal
	}
	size := write.Desired.Or(0)
	return fmt.Errorf("%w\n%s", refusal, forecaster.Resize(size).ShrinkCost(p.Pool.CurrentSize(), size))
}

func (p *Plan) explainScale(after model.Pool, write model.Write) {
	before := p.Pool
	switch {
	case after.Desired.Below(before.Desired):
		removed := model.Plural(before.Desired.Or(0)-after.Desired.Or(0), "node")
		risk := cmp.Or(p.Can.ShrinkWarning, "The cloud chooses which, and may not wait for disruption budgets.")
		p.warnf("This removes %s. %s", removed, risk)
	case after.Max.Below(after.Desired):
		p.warnf("The pool is above the new maximum. It will keep its nodes until the autoscaler finds them unneeded.")
	case write.AllowShrink:
		p.warnf("Every zone will get the same size, so the largest will lose nodes.")
	case after.Desired.Below(after.Min) && !p.Can.GrowsToMinimum:
		p.warnf("This cloud does not grow a pool to its minimum, so no node will be added.")
	case before.Desired.Below(after.Desired) && after.Min.Below(after.Desired):
		p.notef("The autoscaler may remove idle nodes again; raise --min to keep them.")
	}
	if before.Autoscaling == model.Off && !write.Bounds.Pinned() {
		p.warnf("An autoscaler may then move this pool, down to %s.", model.Plural(write.Bounds.Min, "node"))
	}
}

// forecastShrink puts the forecast of a smaller size, and its checks, into a plan.
func (p *Plan) forecastShrink(ctx context.Context, size int) {
	forecaster, err := p.state.Forecaster(ctx, nil)
	if err != nil {
		p.addChecks(preflight.Shrink(preflight.Forecast{Err: err})...)
		return
	}
	p.Forecast = new(forecaster.Resize(size))
	p.Forecast.SafeSize = model.Known(forecaster.SafeSize())
	p.addChecks(preflight.Shrink(preflight.Forecast{Forecast: *p.Forecast})...)
	if p.Forecast.Pods(model.EffectStranded) > 0 {
		p.warnf("%s. The smallest size that strands nothing is %s.", p.Forecast.ShrinkCost(p.Pool.CurrentSize(), size), p.Forecast.SafeSize)
	}
}
