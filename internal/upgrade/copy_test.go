package upgrade_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func TestARecordThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		r.freeze()
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call == "get configmap" {
				return sim.Fault{Status: http.StatusServiceUnavailable}
			}
			return sim.Fault{}
		})
		_, err := r.colleague().planRequest(upgrade.Request{Action: upgrade.ActionUpgrade, Target: model.Target{Version: r.To}})
		r.wantError(err, "record of "+r.pool.Ref+" cannot be read", "try again")
	})
}

func TestADoubtfulRecordNeedsAPersonsWord(t *testing.T) {
	for name, forgery := range map[string]func(*record.Record){
		"holds 40 nodes":  func(f *record.Record) { f.Hold = 40 },
		"holds 41 nodes":  func(f *record.Record) { f.SizeToRestore = 41 },
		"holds 46 nodes":  func(f *record.Record) { f.Sized, f.Headroom = false, 40 },
		"a minimum of 40": func(f *record.Record) { f.Saved.Min, f.Saved.Max = 40, 40 },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "gke", cloudtest.Spec{}, func(r *rig) {
				r.interruptIn(model.PhaseVerify, func() {})
				r.forge(forgery)
				second, writes := r.colleague(), r.Writes()
				plan := r.plan(second.planAction(upgrade.ActionAbort))
				_, err := second.try(plan)
				r.wantError(err, name, "--yes does not give")
				want(r, "writes", r.Writes(), writes)

				result, _ := second.tryConfirmed(plan) // 41 nodes end above the maximum, which is an error of its own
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
		_, err := second.try(r.plan(second.planAction(upgrade.ActionResume)))
		r.wantError(err, "version-unavailable", "cannot be accepted")
	})
}

func TestADamagedRecordIsReplacedOnlyByAJournalThatKnowsThePool(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		r.interruptIn(model.PhaseVerify, func() {})
		r.setSharedText(`{"version":1,"run":`)
		_, err := r.colleague().planAction(upgrade.ActionResume)
		r.wantError(err, "cannot be used", "kubectl -n kube-system get configmap "+r.key())

		held := r.Truth().Bounds
		r.apply(model.Bounds{Set: true, Min: 7, Max: 7}, model.Known(7))
		doubt := r.plan(r.planAction(upgrade.ActionResume)).ConfirmReason
		want(r, "a doubt names the unknown bounds", strings.Contains(doubt, "7..7"), true)

		r.apply(held, model.Known(6))
		plan := r.plan(r.planAction(upgrade.ActionResume))
		r.wantLine(plan.Warnings, "damaged", "journal replaces it")
		r.do(plan, nil)
		r.wantUpgraded(r.Pool, before)
		want(r, "the cluster's last word", r.sharedRecord().Outcome, record.Upgraded)
	})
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

func TestAClosedRecordThatWasDeletedIsPutBack(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.upgrade()
		r.World.Do(func() { delete(r.Cluster.ConfigMaps, r.key()) })
		want(r, "outcome", r.resume().Outcome, upgrade.OutcomeNothing)
		want(r, "the cluster's last word", r.sharedRecord().Outcome, record.Upgraded)
	})
}

func TestAClaimAloneDoesNotReplaceADamagedRecord(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		r.freeze()
		r.setSharedText("damaged")
		want(r, "outcome", r.resume().Outcome, upgrade.OutcomeNothing)
		var text string
		r.World.Do(func() { text = r.Cluster.ConfigMaps[r.key()].Data["record.json"] })
		want(r, "the cluster's copy", text, "damaged")
	})
}
