package upgrade_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// edited is a cloud whose reads of a pool pass through a function.
type edited struct {
	clouds.Writer
	edit func(*model.Pool)
}

func (e edited) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	pool, err := e.Writer.ReadPool(ctx, known)
	e.edit(&pool)
	return pool, err
}

func TestAFreezeThatEndsWhileWePlanIsNotSavedAsTheOriginalBounds(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		original, other := r.Truth().Bounds, r.colleague()
		other.freeze()
		thawed := false
		r.Cloud = edited{r.Cloud, func(*model.Pool) {
			if !thawed {
				thawed = true
				other.do(other.planAction(upgrade.ActionThaw))
			}
		}}
		plan := r.plan(r.planRequest(upgrade.Request{Action: upgrade.ActionFreeze, Accept: []model.CheckID{model.CheckPoolUnsettled}}))
		// The run's first look is the read after that which its first record rests on.
		var first *record.Record
		r.Cloud = edited{r.Client.Writer, func(*model.Pool) {
			if first == nil {
				first, _ = r.disk.Last(record.SubjectOf(r.pool).Key())
			}
		}}
		r.do(plan, nil)
		want(r, "the first record's bounds", first.Saved, original)
	})
}

func TestAFreezeThatTheAutoscalerRefusesIsNotCalledOne(t *testing.T) {
	run(t, "ibm-vpc", cloudtest.Spec{}, func(r *rig) {
		r.Cloud = edited{r.Cloud, func(pool *model.Pool) {
			if pool.Min == pool.Max {
				pool.BoundsRefused, pool.StateDetail = true, "quota"
			}
		}}
		result, err := r.try(r.plan(r.planAction(upgrade.ActionFreeze)))
		r.wantError(err, "the freeze does not hold: quota", "poolguard abort")
		want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
	})
}

func TestAPlanThatWaitedIsCheckedAgain(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		plan := r.planUpgrade(upgrade.Request{})
		r.colleague().upgrade()
		writes := r.Writes()
		time.Sleep(time.Minute)
		want(r, "outcome", r.do(plan, nil).Outcome, upgrade.OutcomeNothing)
		want(r, "writes", r.Writes(), writes)
	})
}

func TestAPlansAgeCountsFromItsFirstRead(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		stall := sync.OnceFunc(func() {
			r.colleague().upgrade()
			time.Sleep(time.Minute)
		})
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call != "review access" {
				return sim.Fault{}
			}
			r.Cluster.SetHook(nil)
			return sim.Fault{After: stall}
		})
		plan := r.planUpgrade(upgrade.Request{})
		writes := r.Writes()
		want(r, "the plan saw work to do", plan.Nothing, "")
		want(r, "outcome", r.do(plan, nil).Outcome, upgrade.OutcomeNothing)
		want(r, "writes", r.Writes(), writes)
	})
}
