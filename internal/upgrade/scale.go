package upgrade

import (
	"context"
	"errors"
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// ScaleRequest holds the totals to set. An unknown count is left as it is.
type ScaleRequest struct {
	Desired, Min, Max model.Count
	AllowShrink       bool
}

// ErrShrinks marks a scale that removes nodes and was not allowed to.
var ErrShrinks = errors.New("that removes nodes, so it needs --allow-shrink")

// PlanScale plans a change of size or bounds.
func (e *Engine) PlanScale(ctx context.Context, known model.Pool, request ScaleRequest) (*Plan, error) {
	site, err := e.survey(ctx, known)
	if err != nil {
		return nil, err
	}
	if err := site.refuseOpen(); err != nil {
		return nil, err
	}
	pool, plan := site.pool, e.newPlan(ActionScale, site.pool)
	write, err := scaleWrite(pool, plan.Can, request)
	if err != nil {
		return nil, err
	}
	if scaled(pool, write) {
		plan.Nothing = plan.Ref + " is that way already"
		return plan, nil
	}
	if pool.State.InFlight() && !plan.Can.WriteDuringRoll {
		return nil, fmt.Errorf("%s is %s, and the cloud takes no write now; try again when that has ended", plan.Ref, pool.State)
	}
	if bounds, _ := pool.Bounds(); plan.Can.SizePerZone && write.Bounds != bounds && write.Desired.IsKnown() {
		pool, err = plan.expect(e.Cloud, pool, "set the bounds", model.Write{Kind: model.WriteSize, Bounds: write.Bounds, AllowShrink: write.AllowShrink})
	}
	if err == nil {
		pool, err = plan.expect(e.Cloud, pool, "scale the pool", write)
	}
	if err != nil {
		return nil, err
	}
	plan.After, plan.Shrinks = pool.Sizes(), write.AllowShrink
	e.explainScale(plan, pool, write)
	site.warnIfAlone(plan)
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		return e.runScale(ctx, plan, site, request, observer)
	}
	return plan, nil
}

// scaleWrite works out the write for a pool as just read. Its AllowShrink is
// set only if it does shrink.
func scaleWrite(pool model.Pool, can clouds.Capabilities, request ScaleRequest) (model.Write, error) {
	bounds, err := requestedBounds(pool, request)
	if err != nil {
		return model.Write{}, err
	}
	write, current := model.Write{Kind: model.WriteSize, Bounds: bounds}, pool.Desired.Or(0)
	size, asked := request.Desired.Get()
	switch {
	case asked && size != current && !can.SetDesired:
		return write, fmt.Errorf("the size of %s cannot be set: %s", pool.Ref, can.NoDesired)
	case asked && bounds.Set && (size < bounds.Min || size > bounds.Max):
		return write, fmt.Errorf("a size of %d is outside the bounds %s of %s; pass --min or --max as well", size, bounds, pool.Ref)
	case asked && size != current && can.SizePerZone && size%pool.ZoneCount() != 0:
		return write, notPerZone(pool, "--desired", size)
	case !asked && bounds.Set && boundsMoveSize(can):
		size = min(max(current, bounds.Min), bounds.Max)
	case !asked:
		size = current
	}
	if size != current {
		write.Desired = model.Known(size)
	}
	if clouds.RefuseShrink(pool, write, can.SizePerZone) != nil {
		if write.AllowShrink = true; !request.AllowShrink {
			return write, fmt.Errorf("%s has %s, and this sets %s: %w", pool.Ref, model.Plural(current, "node"), pool.Sizes().ChangeTo(pool.After(write).Sizes()), ErrShrinks)
		}
	}
	return write, nil
}

func requestedBounds(pool model.Pool, request ScaleRequest) (model.Bounds, error) {
	bounds, _ := pool.Bounds()
	if !request.Min.IsKnown() && !request.Max.IsKnown() {
		return bounds, nil
	}
	if !bounds.Set && (!request.Min.IsKnown() || !request.Max.IsKnown()) {
		return bounds, fmt.Errorf("%s has no bounds; pass both --min and --max to switch autoscaling on, or --desired to resize it", pool.Ref)
	}
	if !bounds.Set {
		bounds = model.Bounds{Set: true, PerZone: pool.PerZoneBounds, Policy: pool.Policy}
	}
	bounds.Min, bounds.Max = request.Min.Or(bounds.Min), request.Max.Or(bounds.Max)
	switch {
	case bounds.Min > bounds.Max:
		return bounds, fmt.Errorf("a minimum of %d is above the maximum of %d; pass both --min and --max", bounds.Min, bounds.Max)
	case bounds.PerZone && bounds.Min%pool.ZoneCount() != 0:
		return bounds, notPerZone(pool, "--min", bounds.Min)
	case bounds.PerZone && bounds.Max%pool.ZoneCount() != 0:
		return bounds, notPerZone(pool, "--max", bounds.Max)
	}
	return bounds, nil
}

func notPerZone(pool model.Pool, flag string, n int) error {
	zones := pool.ZoneCount()
	return fmt.Errorf("%s %d cannot be shared evenly by the %d zones of %s; use %d or %d", flag, n, zones, pool.Ref, n/zones*zones, roundUp(n, zones))
}

// scaled reports whether the pool shows the whole write.
func scaled(pool model.Pool, write model.Write) bool {
	bounds, _ := pool.Bounds()
	return bounds == write.Bounds && (!write.Desired.IsKnown() || write.Desired == pool.Desired)
}

func (e *Engine) explainScale(plan *Plan, after model.Pool, write model.Write) {
	before := plan.Pool
	if write.Desired.IsKnown() {
		e.warnOfResize(plan)
	}
	switch {
	case after.Desired.Below(before.Desired):
		plan.warnf("This removes %s. The cloud chooses which, and may not wait for disruption budgets.", model.Plural(before.Desired.Or(0)-after.Desired.Or(0), "node"))
	case after.Max.Below(after.Desired):
		plan.warnf("The pool is above the new maximum. It keeps its nodes until the autoscaler finds them unneeded.")
	case write.AllowShrink:
		plan.warnf("Every zone gets the same size, so the largest loses nodes.")
	case after.Desired.Below(after.Min) && !plan.Can.FloorAddsNodes:
		plan.warnf("This cloud does not grow a pool to its minimum, so no node is added.")
	case before.Desired.Below(after.Desired) && after.Min.Below(after.Desired):
		plan.notef("The autoscaler may take idle nodes away again; raise --min to keep them.")
	}
	if before.Autoscaling == model.Off && write.Bounds.Set && !pinned(write.Bounds) {
		plan.warnf("An autoscaler may now move this pool, down to %s.", model.Plural(write.Bounds.Min, "node"))
	}
}
