package upgrade

import (
	"cmp"
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// planScale plans a change of size or bounds.
func (e *Engine) planScale(ctx context.Context, plan *Plan, state poolState) error {
	if err := state.refuseNewChange(); err != nil {
		return err
	}
	pool := plan.Pool
	write, err := machine.ScaleWrite(pool, plan.Can, plan.request.Scale)
	if err != nil {
		return withCostOfShrink(ctx, plan, state, err)
	}
	if machine.Shows(pool, write) {
		plan.Nothing = plan.Ref + " is that way already"
		return nil
	}
	if pool.State.InFlight() && !plan.Can.WriteDuringRoll {
		return fmt.Errorf("%s is %s, and the cloud takes no write now; try again when that has ended", plan.Ref, pool.State)
	}
	if err := state.boundsInUncheckedCluster(); err != nil && write.Bounds.Set {
		return err
	}
	if plan.Can.SizePerZone && !pool.HasBounds(write.Bounds) && write.Desired.IsKnown() {
		boundsAlone := model.Write{Kind: model.WriteSize, Bounds: write.Bounds, AllowShrink: write.AllowShrink}
		pool, err = plan.expect(e.Cloud, pool, "set the bounds", boundsAlone)
		if err != nil {
			return err
		}
	}
	pool, err = plan.expect(e.Cloud, pool, machine.WhyScale, write)
	if err != nil {
		return err
	}
	plan.job, plan.After, plan.Shrinks = jobScale, pool.Sizes(), write.AllowShrink
	e.explainScale(plan, pool, write)
	if pool.Desired.Below(plan.Pool.Desired) {
		forecastShrink(ctx, plan, state, pool.Desired.Or(0))
	}
	plan.warnOfGitOpsSync()
	if plan.Shrinks {
		plan.checkRecordsAreRead()
		return nil
	}
	plan.warnIfUnshared()
	return nil
}

// withCostOfShrink adds what a shrink would strand to its refusal, if --allow-shrink is all that the request lacks.
func withCostOfShrink(ctx context.Context, plan *Plan, state poolState, refusal error) error {
	allowed := plan.request.Scale
	allowed.AllowShrink = true
	write, err := machine.ScaleWrite(plan.Pool, plan.Can, allowed)
	if err != nil || !write.Desired.Below(plan.Pool.Desired) {
		return refusal
	}
	forecaster, err := forecasterOf(ctx, plan, state, nil)
	if err != nil {
		return refusal
	}
	size := write.Desired.Or(0)
	return fmt.Errorf("%w\n%s", refusal, forecaster.Resize(size).ShrinkCost(plan.Pool.CurrentSize(), size))
}

func (e *Engine) explainScale(plan *Plan, after model.Pool, write model.Write) {
	before := plan.Pool
	if write.Desired.IsKnown() {
		e.warnOfResize(plan)
	}
	switch {
	case after.Desired.Below(before.Desired):
		removed := model.Plural(before.Desired.Or(0)-after.Desired.Or(0), "node")
		risk := cmp.Or(plan.Can.ShrinkWarning, "The cloud chooses which, and may not wait for disruption budgets.")
		plan.warnf("This removes %s. %s", removed, risk)
	case after.Max.Below(after.Desired):
		plan.warnf("The pool is above the new maximum. It will keep its nodes until the autoscaler finds them unneeded.")
	case write.AllowShrink:
		plan.warnf("Every zone will get the same size, so the largest will lose nodes.")
	case after.Desired.Below(after.Min) && !plan.Can.GrowsToMinimum:
		plan.warnf("This cloud does not grow a pool to its minimum, so no node will be added.")
	case before.Desired.Below(after.Desired) && after.Min.Below(after.Desired):
		plan.notef("The autoscaler may remove idle nodes again; raise --min to keep them.")
	}
	if before.Autoscaling == model.Off && !write.Bounds.Pinned() {
		plan.warnf("An autoscaler may then move this pool, down to %s.", model.Plural(write.Bounds.Min, "node"))
	}
}
