package upgrade_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func TestAColleagueIsRefusedUntilTheLeaseLapses(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		before, second := r.Truth(), r.colleague()
		r.dieIn(model.PhaseWatch)
		_, err := second.planAction(upgrade.ActionResume)
		r.wantError(err, "oncall@first", "holds its Lease", "try again in")
		_, err = second.planAction(upgrade.ActionAbort)
		r.wantError(err, "holds its Lease")

		time.Sleep(store.LeaseLength)
		plan := r.plan(second.planAction(upgrade.ActionResume))
		r.wantLine(plan.Warnings, "comes from the cluster", before.Bounds.String())
		second.do(plan, nil)
		r.wantUpgraded(r.Pool, before)

		writes := r.Writes()
		want(r, "outcome of the first one's return", r.resume().Outcome, upgrade.OutcomeNothing)
		want(r, "writes", r.Writes(), writes)
		want(r, "the stale journal", r.journal().Outcome, record.Superseded)
	})
}

func TestADeadHolderOnTheSameMachineIsNoObstacle(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		r.dieIn(model.PhaseWatch)
		_, err := r.colleague().planAction(upgrade.ActionResume)
		r.wantError(err, "holds its Lease")
		r.resume()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestALiveHolderOnTheSameMachineIsOne(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		var err error
		r.once(model.PhaseWatch, func() { _, err = r.planAction(upgrade.ActionAbort) })
		r.upgrade()
		want(r, "refused by the lock", errors.Is(err, store.ErrLocked), true)
	})
}

func TestALapsedLeaseThatNobodyTookIsTakenAgain(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before, writesMeanwhile := r.Truth(), -1
		r.once(model.PhaseWatch, func() {
			r.Cluster.SetOutage(true)
			writes := r.Writes()
			time.AfterFunc(10*store.LeaseLength, func() {
				writesMeanwhile = r.Writes() - writes
				r.Cluster.SetOutage(false)
			})
		})
		r.upgrade()
		want(r, "writes without the Lease", writesMeanwhile, 0)
		r.wantEvent(progress.EventPaused, "the cluster does not answer")
		r.wantEvent(progress.EventResumed, "answering again")
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAHolderThatLostTheLeaseStopsWriting(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		before, second, writes := r.Truth(), r.colleague(), 0
		r, cutOff := r.withOwnNetwork()
		r.once(model.PhaseUpgrade, func() {
			cutOff.Store(true)
			time.Sleep(store.LeaseLength + time.Second)
			second.do(second.planAction(upgrade.ActionAbort))
			writes = r.Writes()
			cutOff.Store(false)
		})
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		want(r, "taken over", errors.Is(err, store.ErrTakenOver), true)
		want(r, "writes", r.Writes(), writes)
		want(r, "bounds", r.Truth().Bounds, before.Bounds)
		want(r, "the cluster's last word", r.sharedRecord().Outcome, record.Aborted)
	})
}

func TestAnInterruptJustAsTheLeaseIsTakenDoesNotHang(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.ctx())
		defer cancel()
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call == "create lease" {
				return sim.Fault{After: cancel}
			}
			return sim.Fault{}
		})
		_, err := r.runUpgrade(ctx, nil)
		want(r, "interrupted", errors.Is(err, context.Canceled), true)
		want(r, "writes", r.Writes(), 0)
	})
}

func TestWithoutPermissionInKubeSystemTheRunSaysWhatIsLost(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		r.World.ForbidWrites(r.Cluster, true)
		check := checkOf(r.planUpgrade(upgrade.Request{}), model.CheckHandover)
		want(r, "status", check.Status, model.CheckWarning)
		r.wantLine([]string{check.Message}, "create leases", "cannot resume it")

		r.interruptIn(model.PhaseWatch, func() {})
		r.wantEvent(progress.EventNotice, "only this machine is sure to be able to resume", "3..7")
		r.resume()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestARunThatTheClusterNeverSawDoesNotOutliveAColleagues(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		original, second := r.Truth().Bounds, r.colleague()
		ctx, cancel := context.WithCancel(r.ctx())
		defer cancel()
		// The first operator sleeps through a colleague's freeze, and wakes with only the cloud in reach.
		r, cutOff := r.withOwnNetwork()
		r.Local = &sleepyDisk{Disk: r.disk, sleep: func() {
			cutOff.Store(true)
			time.Sleep(store.LeaseLength + time.Second)
			second.do(second.planRequest(upgrade.Request{Action: upgrade.ActionFreeze, AllowGrowth: true}))
			r.Cluster.SetOutage(true)
			cutOff.Store(false)
			time.AfterFunc(time.Minute, cancel)
		}}
		_, err := r.runUpgrade(ctx, r.observe)
		r.wantError(err, "interrupted")
		want(r, "the bounds in its journal", r.journal().Saved, original)

		r.Cluster.SetOutage(false)
		second.do(second.planAction(upgrade.ActionThaw))
		want(r, "outcome of its return", r.resume().Outcome, upgrade.OutcomeNothing)
		want(r, "bounds", r.Truth().Bounds, original)
	})
}

func TestNothingToDoSaysThatAColleaguesRunMayBeOutOfSight(t *testing.T) {
	run(t, "gke", cloudtest.Spec{}, func(r *rig) {
		r.interruptIn(model.PhaseWatch, func() {})
		time.Sleep(time.Hour) // the cloud ends the roll, and the pool stays frozen
		r.Cluster.SetOutage(true)
		second := r.colleague()
		_, err := second.planRequest(upgrade.Request{Action: upgrade.ActionUpgrade, Target: model.Target{Version: r.To}})
		r.wantError(err, "already", "may still be frozen")
		want(r, "it is an outage", transport.IsOutage(err), true)
		accepted := []model.CheckID{model.CheckClusterUnreachable}
		ofCluster := second.planUpgrade(upgrade.Request{Cluster: new(second.cluster()), Accept: accepted})
		r.wantLine([]string{ofCluster.Nothing}, "already", "may still be frozen")
	})
}

func TestOnlyItsOwnerOrAnAcceptTakesAFreezeOver(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.freeze()
		r.Must(r.planUpgrade(upgrade.Request{}).Refusal())
		r.wantError(r.colleague().planUpgrade(upgrade.Request{}).Refusal(), "a freeze by oncall@first", "--accept pool-frozen")
		r.wantError(r.planCluster().Refusal(), "pool-frozen")
	})
}

func TestNoUpgradeAndNoShrinkStartsWhereAFreezeCouldNotBeSeen(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if strings.Contains(request.Call, "configmap") {
				return sim.Fault{Status: http.StatusForbidden}
			}
			return sim.Fault{}
		})
		scale := func(size int) *upgrade.Plan {
			request := upgrade.ScaleRequest{Desired: model.Known(size), AllowShrink: true}
			return r.plan(r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: request}))
		}
		r.wantError(r.planUpgrade(upgrade.Request{}).Refusal(), "cluster-unreachable", "records cannot be read")
		r.wantError(scale(4).Refusal(), "cluster-unreachable")
		r.Must(scale(6).Refusal())
	})
}

func TestAnAbortNamesWhoBeganTheRunAndWhatItLeftBehind(t *testing.T) {
	run(t, "gke", cloudtest.Spec{}, func(r *rig) {
		r.World.FailRoll(r.Pool, 1)
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantError(err, "the roll failed")
		second := r.colleague()
		r.World.FailRoll(r.Pool, 1)
		_, err = second.try(r.plan(second.planAction(upgrade.ActionResume)))
		r.wantError(err, "the roll failed")
		plan := r.plan(second.planAction(upgrade.ActionAbort))
		r.wantLine(plan.Notes, "an upgrade to", "by oncall@first")
		second.do(plan, nil)
		r.wantLine([]string{r.sharedRecord().Log.Behind}, "nodes still on "+r.From.Short())
	})
}
