package upgrade_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func TestAColleagueIsRefusedUntilTheLeaseLapses(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		before, second := r.Truth(), r.colleague()
		r.dieIn(model.PhaseWatch)
		_, err := second.PlanResume(r.ctx(), r.pool, upgrade.Request{})
		r.wantError(err, "oncall@first", "holds its Lease", "try again in")
		_, err = second.PlanAbort(r.ctx(), r.pool, upgrade.Request{})
		r.wantError(err, "holds its Lease")

		time.Sleep(record.LeaseLength)
		plan := r.plan(second.PlanResume(r.ctx(), r.pool, upgrade.Request{}))
		r.wantLine(plan.Warnings, "comes from the cluster", before.Bounds.String())
		second.do(plan, nil)
		r.wantUpgraded(r.Pool, before)

		writes := r.Writes()
		want(r, "outcome of the first one's return", r.resume().Outcome, upgrade.OutcomeNothing)
		want(r, "writes", r.Writes(), writes)
		journal, err := r.disk.Last(record.Key(r.key()))
		r.Must(err)
		want(r, "the stale journal", journal.Outcome, record.Superseded)
	})
}

func TestADeadHolderOnTheSameMachineIsNoObstacle(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		r.dieIn(model.PhaseWatch)
		_, err := r.colleague().PlanResume(r.ctx(), r.pool, upgrade.Request{})
		r.wantError(err, "holds its Lease")
		r.resume()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestALiveHolderOnTheSameMachineIsOne(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		var err error
		r.once(model.PhaseWatch, func() { _, err = r.PlanAbort(r.ctx(), r.pool, upgrade.Request{}) })
		r.upgrade()
		want(r, "refused by the lock", errors.Is(err, record.ErrLocked), true)
	})
}

func TestALapsedLeaseThatNobodyTookIsTakenAgain(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before, writesMeanwhile := r.Truth(), -1
		r.once(model.PhaseWatch, func() {
			r.Cluster.SetOutage(true)
			writes := r.Writes()
			time.AfterFunc(10*record.LeaseLength, func() {
				writesMeanwhile = r.Writes() - writes
				r.Cluster.SetOutage(false)
			})
		})
		r.upgrade()
		want(r, "writes without the Lease", writesMeanwhile, 0)
		r.wantEvent(upgrade.EventPaused, "the cluster does not answer")
		r.wantEvent(upgrade.EventResumed, "answering again")
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAHolderThatLostTheLeaseStopsWriting(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		before, second, writes := r.Truth(), r.colleague(), 0
		var cutOff atomic.Bool
		network := r.Env.Base
		r.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
			if cutOff.Load() {
				return nil, io.ErrUnexpectedEOF
			}
			return network.RoundTrip(request)
		})
		r = newRig(r.Bench, "first")
		r.once(model.PhaseUpgrade, func() {
			cutOff.Store(true)
			time.Sleep(record.LeaseLength + time.Second)
			second.do(second.PlanAbort(r.ctx(), r.pool, upgrade.Request{}))
			writes = r.Writes()
			cutOff.Store(false)
		})
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		want(r, "taken over", errors.Is(err, record.ErrTakenOver), true)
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
		_, err := r.planUpgrade(upgrade.Request{}).Run(ctx, nil)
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
		r.wantEvent(upgrade.EventNotice, "only this machine can resume", "3..7")
		r.resume()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestARecordThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		r.freeze()
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call == "get configmap" {
				return sim.Fault{Status: http.StatusServiceUnavailable}
			}
			return sim.Fault{}
		})
		_, err := r.colleague().PlanUpgrade(r.ctx(), r.pool, upgrade.Request{Target: model.Target{Version: r.To}})
		r.wantError(err, "record of "+r.pool.Ref+" cannot be read", "try again")
	})
}

func TestADoubtfulRecordNeedsAPersonsWord(t *testing.T) {
	for name, forgery := range map[string]func(*record.Record){
		"holds 40 nodes":  func(f *record.Record) { f.Hold = 40 },
		"holds 41 nodes":  func(f *record.Record) { f.Owed = 41 },
		"holds 46 nodes":  func(f *record.Record) { f.Sized, f.Headroom = false, 40 },
		"a minimum of 40": func(f *record.Record) { f.Saved.Min, f.Saved.Max = 40, 40 },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "gke", cloudtest.Spec{}, func(r *rig) {
				r.interruptIn(model.PhaseVerify, func() {})
				r.forge(forgery)
				second, writes := r.colleague(), r.Writes()
				plan := r.plan(second.PlanAbort(r.ctx(), r.pool, upgrade.Request{}))
				_, err := second.try(plan)
				r.wantError(err, name, "--yes does not give")
				want(r, "writes", r.Writes(), writes)

				plan.Vouch()
				result, _ := second.try(plan) // 41 nodes end above the maximum, which is an error of its own
				want(r, "outcome once vouched for", result.Outcome, upgrade.OutcomeAborted)
			})
		})
	}
}

func TestATargetFromTheClusterIsCheckedAgain(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		r.interruptIn(model.PhaseVerify, func() {})
		r.forge(func(f *record.Record) { f.Target.Version = "1.20" })
		second := r.colleague()
		_, err := second.try(r.plan(second.PlanResume(r.ctx(), r.pool, upgrade.Request{})))
		r.wantError(err, "version-unavailable", "cannot be accepted")
	})
}

func TestADamagedRecordIsReplacedOnlyByAJournalThatKnowsThePool(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		r.interruptIn(model.PhaseVerify, func() {})
		r.setSharedText(`{"version":1,"run":`)
		_, err := r.colleague().PlanResume(r.ctx(), r.pool, upgrade.Request{})
		r.wantError(err, "cannot be used", "kubectl -n kube-system get configmap "+r.key())

		held := r.Truth().Bounds
		r.apply(model.Bounds{Set: true, Min: 7, Max: 7}, model.Known(7))
		doubt := r.plan(r.PlanResume(r.ctx(), r.pool, upgrade.Request{})).Doubt
		want(r, "a doubt names the unknown bounds", strings.Contains(doubt, "7..7"), true)

		r.apply(held, model.Known(6))
		plan := r.plan(r.PlanResume(r.ctx(), r.pool, upgrade.Request{}))
		r.wantLine(plan.Warnings, "damaged", "journal replaces it")
		r.do(plan, nil)
		r.wantUpgraded(r.Pool, before)
		want(r, "the cluster's last word", r.sharedRecord().Outcome, record.Upgraded)
	})
}

func TestAWriteIsHeldBackAfterAStall(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.Local = &stallingDisk{Disk: r.disk, stall: func() {
			r.growByOne()
			time.Sleep(time.Minute)
		}}
		want(r, "hold", r.freeze().Hold, model.Known(6))
		want(r, "lowest size", r.Truth().Lowest.Desired, 5)
		for _, write := range r.World.Ledger(sim.Client) {
			want(r, "a write shrank the pool", write.Shrank(), false)
		}
	})
}

// stallingDisk stalls once, between the last read and the write.
type stallingDisk struct {
	*record.Disk
	stall func()
}

func (d *stallingDisk) Log(entry record.Entry) error {
	if stall := d.stall; stall != nil {
		d.stall = nil
		stall()
	}
	return d.Disk.Log(entry)
}

func TestARecordCannotChooseTheNodeToDrain(t *testing.T) {
	run(t, "ibm-vpc", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers"}, {Name: "database"}}}, func(r *rig) {
		before, victim := r.Truth(), r.Cluster.Pools[1].Machines[0]
		r.interruptIn(model.PhaseWatch, func() {})
		r.forge(func(f *record.Record) {
			f.Replacing = &record.Replacement{Machine: r.Pool.Machines[0].ID, Node: r.Account.Traits.Node(victim).Name}
		})
		r.colleague().resume()
		r.wantUpgraded(r.Pool, before)
		want(r, "the other pool's node was touched", victim.Cordoned || victim.Evicted != 0, false)
	})
}
