package upgrade_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func TestForeignBoundsBecomeTheSavedOnesAndTheFloorIsPutBack(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		before := r.Truth()
		foreign := before.Bounds
		foreign.Min, foreign.Max = 4, 12
		r.once(model.PhaseVerify, func() { r.apply(foreign, model.Count{}) })
		result := r.upgrade()

		before.Bounds = foreign
		r.wantUpgraded(r.Pool, before)
		want(r, "saved bounds", *result.Saved, foreign)
		r.wantLine(result.Notes, "someone else changed the bounds", "are now 4..12")
		r.wantEvent(progress.EventWrite, "raise the minimum again")
		ledger := r.World.Ledger()
		next := ledger[slices.IndexFunc(ledger, func(e sim.Entry) bool { return e.By == sim.Foreign })+1].After.Bounds
		want(r, "the next write holds the pool", !next.Set || next.Min == before.Desired(), true)
	})
}

func TestOnlyTheBoundThatSomeoneChangedIsAdopted(t *testing.T) {
	runOn(t, []string{"eks", "aks", "ibm-vpc"}, func(r *rig) {
		original := r.Truth().Bounds
		r.freeze()
		raised := r.Truth().Bounds
		raised.Max, original.Max = 12, 12
		r.apply(raised, model.Count{})
		plan := r.plan(r.planAction(upgrade.ActionThaw))
		r.wantLine(plan.Warnings, "Someone has changed the bounds", original.String())
		r.do(plan, nil)
		want(r, "bounds", r.Truth().Bounds, original)
	})
}

func TestNodesThatAnApplyTookArePutBackBeforeTheRoll(t *testing.T) {
	runOn(t, []string{"ionos", "eks", "gke", "aks"}, func(r *rig) {
		before := r.Truth()
		r.once(model.PhaseVerify, func() { r.apply(before.Bounds, model.Known(4)) })
		result := r.upgrade()
		r.wantUpgraded(r.Pool, before)
		want(r, "size", r.Truth().Desired(), before.Desired())
		r.wantLine(result.Notes, "fell from", "to 4", "not by a write of ours")
	})
}

func TestTheMaximumStaysAtASizeAboveIt(t *testing.T) {
	runOn(t, []string{"ionos", "eks", "gke", "aks"}, func(r *rig) {
		before := r.Truth()
		size := before.Bounds.Max + 2
		result, err := r.try(r.planUpgrade(upgrade.Request{Headroom: size - before.Desired()}))

		remedy := fmt.Sprintf("poolguard scale %s --max %d --allow-shrink", r.pool.Ref, before.Bounds.Max)
		r.wantError(err, remedy)
		r.wantLine(result.Next, remedy)
		want(r, "outcome", result.Outcome, upgrade.OutcomeUpgraded)
		want(r, "restored", result.Restored, false)
		want(r, "size", r.Truth().Desired(), size)
		before.Bounds.Max = size
		r.wantUpgraded(r.Pool, before)
	})
}

// beforeWrite runs f between the last read and the nth write that reaches the cloud.
func (r *rig) beforeWrite(n int, f func()) {
	r.Account.SetHook(func(request sim.Request) sim.Fault {
		if !request.Write {
			return sim.Fault{}
		}
		n--
		if n != 0 {
			return sim.Fault{}
		}
		return sim.Fault{Before: f}
	})
}

func (r *rig) growByOne() {
	r.World.SetDemand(r.Pool, r.Truth().Desired()+1)
	r.World.Autoscale(r.Pool)
}

func TestANodeLostBetweenReadAndWriteIsPutBackAndReported(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		r.beforeWrite(2, r.growByOne) // the floor is up, and the ceiling is about to come down
		result := r.freeze()
		want(r, "a write shrank the pool", slices.ContainsFunc(r.World.Ledger(sim.Client), sim.Entry.Shrank), true)
		want(r, "size", r.Truth().Desired(), 7)
		want(r, "hold", result.Hold, model.Known(7))
		r.wantLine(result.Notes, "grew to 7", "adding the difference again")
	})
}

func TestAnAbortStillPutsBackANodeThatOurWriteCost(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		original := r.Truth().Bounds
		ctx, cancel := context.WithCancel(r.ctx())
		defer cancel()
		r.beforeWrite(2, r.growByOne)
		_, err := r.runUpgrade(ctx, func(event progress.Event) {
			if event.Hold == model.Known(7) { // the write that puts it back has been refused
				cancel()
			} else if event.Kind == progress.EventNotice && r.journal().SizeToRestore > 0 {
				r.Account.SetHook(throttleWrites)
			}
		})
		r.wantError(err, "interrupted")
		want(r, "size before the abort", r.Truth().Desired(), 6)

		r.Account.SetHook(nil)
		r.World.SetDemand(r.Pool, 6) // so that the autoscaler does not do it for us
		r.do(r.planAction(upgrade.ActionAbort))
		writes := r.World.Ledger(sim.Client)
		want(r, "size after the last write", writes[len(writes)-1].After.Desired(), 7)
		want(r, "bounds", r.Truth().Bounds, original)
	})
}

func throttleWrites(request sim.Request) sim.Fault {
	if request.Write {
		return sim.Fault{Status: http.StatusTooManyRequests}
	}
	return sim.Fault{}
}

func TestAStallNamesTheNodeThePodAndTheBudget(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		before := r.Truth()
		r.on = func(event progress.Event) {
			if event.Kind == progress.EventPhase && event.Phase == model.PhaseUpgrade {
				r.World.BlockDrains(r.Pool, true)
			}
			if event.Kind != progress.EventStalled {
				return
			}
			r.World.Do(func() {
				draining := r.Pool.Machines[slices.IndexFunc(r.Pool.Machines, func(m *sim.Machine) bool { return m.Cordoned })]
				pod := fmt.Sprintf("apps/workers-app-%05x", draining.Serial)
				r.wantLine([]string{event.Message}, r.Account.Traits.Node(draining).Name, pod, event.Blockers[0].Budget)
			})
			want(r, "the budget has a name", event.Blockers[0].Budget != "", true)
			r.World.BlockDrains(r.Pool, false)
		}
		r.upgrade()
		r.wantEvent(progress.EventStalled, "budget")
		r.wantUpgraded(r.Pool, before)
	})
}

func TestPendingPodsAreShownAndGrowthCanBeAllowedMidRoll(t *testing.T) {
	run(t, "ibm-vpc", cloudtest.Spec{}, func(r *rig) {
		plan := r.planUpgrade(upgrade.Request{})
		r.Pool.DemandOnceWritten = model.Known(8)
		started := make(chan *upgrade.Run, 1)
		running := sync.OnceValue(func() *upgrade.Run { return <-started })
		r.on = func(event progress.Event) {
			if event.Phase == model.PhaseWatch && event.CanGrow && len(event.Pending) > 0 {
				running().AllowGrowth()
			}
		}
		started <- r.Start(r.ctx(), plan, upgrade.Approval{}, r.observe)
		result, err := running().Wait()
		r.Must(err)
		r.wantEvent(progress.EventPending, "pending while the pool is pinned")
		r.wantEvent(progress.EventWrite, "allow growth")
		want(r, "size", result.After.Desired, model.Known(8))
	})
}

func TestAFailedRollStaysFrozenUntilItIsResumed(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		before := r.Truth()
		r.World.FailRoll(r.Pool, 1)
		r.Pool.DemandOnceWritten = model.Known(0)
		result, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantError(err, "failed", "stays frozen", before.Bounds.String())
		want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
		want(r, "phase in the cluster", r.sharedRecord().Phase, model.PhaseFailed)

		time.Sleep(time.Hour)
		want(r, "lowest size", r.Truth().Lowest.Desired, before.Desired())
		r.World.SetDemand(r.Pool, before.Desired())
		want(r, "outcome", r.colleague().resume().Outcome, upgrade.OutcomeUpgraded)
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAReplacementEndsWhenSomeoneShrinksItsZone(t *testing.T) {
	runOn(t, []string{"ibm-vpc", "ibm-classic"}, func(r *rig) {
		before := r.Truth()
		r.on = func(event progress.Event) {
			if event.Kind == progress.EventWrite && strings.HasPrefix(event.Message, "replace machine") {
				r.on = nil
				r.apply(before.Bounds, model.Known(2))
			}
		}
		result := r.upgrade()
		r.wantLine(result.Notes, "was made smaller while machine")
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAFrozenPoolThatNeedsNoUpgradeIsSaidToStayFrozen(t *testing.T) {
	run(t, "eks", cloudtest.Spec{UpToDate: true}, func(r *rig) {
		r.freeze()
		r.wantLine([]string{r.planUpgrade(upgrade.Request{}).Nothing}, "already", "stays frozen", "poolguard thaw")
	})
}

func TestARestoreDoesNotFightTheAutoscalerOverNodesThatItPutBack(t *testing.T) {
	pace := sim.DefaultPace()
	pace.ScaleDown = pace.Operation / 10
	run(t, "gke", cloudtest.Spec{Pace: pace}, func(r *rig) {
		before := r.Truth()
		r.freeze()
		r.forge(func(f *record.Record) { f.SizeToRestore = 8 })
		r.World.SetDemand(r.Pool, 0)
		second, writes := r.colleague(), r.Writes()
		second.do(second.planAction(upgrade.ActionThaw))
		want(r, "bounds", r.Truth().Bounds, before.Bounds)
		want(r, "writes: the bounds, then the size", r.Writes()-writes, 2)
	})
}
