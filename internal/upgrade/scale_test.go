package upgrade_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func (r *rig) planScale(request upgrade.ScaleRequest) *upgrade.Plan {
	r.T.Helper()
	return r.plan(r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: request}))
}

// failWrites gives the first so many writes to the pool a fault, whichever API takes them.
func (r *rig) failWrites(n int, fault sim.Fault) {
	hook := func(request sim.Request) sim.Fault {
		ofPool := request.Write && request.Call != "applyRBACAndGetKubeconfig" &&
			request.Call != "create lease" && request.Call != "update lease"
		if !ofPool || n == 0 {
			return sim.Fault{}
		}
		n--
		return fault
	}
	r.Account.SetHook(hook)
	r.Cluster.SetHook(hook)
}

func (r *rig) answers() []record.Answer {
	history, err := r.disk.History()
	r.Must(err)
	return sim.Map(history, func(e record.Entry) record.Answer { return e.Answer })
}

func (r *rig) wantNoShrink() {
	r.T.Helper()
	want(r, "a write shrank the pool", slices.ContainsFunc(r.World.Ledger(sim.Client), sim.Entry.Shrank), false)
}

func TestAScaleWhoseReplyIsLostIsLookedUp(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		r.failWrites(10, sim.Fault{LoseReply: true})
		r.do(r.planScale(upgrade.ScaleRequest{Max: model.Known(12)}), nil)
		want(r, "maximum", r.Truth().Bounds.Max, 12)
		want(r, "the history has one write, unanswered", slices.Equal(r.answers(), []record.Answer{record.AnswerUnknown}), true)
	})
}

func TestAScaleThatNeverArrivedIsSentAgain(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		r.failWrites(1, sim.Fault{Status: http.StatusBadGateway})
		r.do(r.planScale(upgrade.ScaleRequest{Max: model.Known(12)}), nil)
		want(r, "maximum", r.Truth().Bounds.Max, 12)
		want(r, "the history has both", slices.Equal(r.answers(), []record.Answer{record.AnswerUnknown, record.AnswerAccepted}), true)
	})
}

func TestAScaleOfBoundsAndSizeSurvivesLosingEveryReply(t *testing.T) {
	runOn(t, []string{"ionos", "eks", "gke"}, func(r *rig) {
		r.failWrites(10, sim.Fault{LoseReply: true})
		plan := r.planScale(upgrade.ScaleRequest{Desired: model.Known(12), Max: model.Known(14)})
		r.do(plan, nil)
		want(r, "size", r.Truth().Desired(), 12)
		want(r, "maximum", r.Truth().Bounds.Max, 14)
		want(r, "writes", r.Writes(), len(plan.Writes))
	})
}

func TestAScaleGivesUpOnACloudThatNeverTakesIt(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.failWrites(1000, sim.Fault{Status: http.StatusBadGateway})
		result, err := r.try(r.planScale(upgrade.ScaleRequest{Max: model.Known(12)}))
		r.wantError(err, "502", "may have been changed")
		want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
	})
}

func TestNewBoundsKeepANodeThatArrivesMeanwhile(t *testing.T) {
	for _, moment := range []string{"after the plan", "before the write"} {
		t.Run(moment, func(t *testing.T) {
			runOn(t, cloudtest.Clouds, func(r *rig) {
				size, plan := r.Truth().Desired(), r.planScale(upgrade.ScaleRequest{Max: model.Known(12)})
				if moment == "after the plan" {
					r.growByOne()
				} else {
					r.failWrites(1, sim.Fault{Before: r.growByOne})
				}
				r.do(plan, nil)
				want(r, "size", r.Truth().Desired(), size+1)
				want(r, "maximum", r.Truth().Bounds.Max, 12)
				r.wantNoShrink()
			})
		})
	}
}

func TestASizeThatThePoolHasOutgrownIsNotSent(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		plan := r.planScale(upgrade.ScaleRequest{Desired: model.Known(7), AllowShrink: true})
		r.growByOne()
		r.growByOne()
		_, err := r.try(plan)
		r.wantError(err, "was not changed", "needs --allow-shrink")
		want(r, "writes", r.Writes(), 0)
	})
}

func TestAShrinkIsConfirmedForTheSizeThatWasShown(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		request := upgrade.ScaleRequest{Desired: model.Known(4)}
		_, err := r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: request})
		r.wantError(err, "--allow-shrink")

		request.AllowShrink = true
		plan := r.planScale(request)
		r.growByOne()
		_, err = r.try(plan)
		r.wantError(err, "grown to 7 nodes since you confirmed")
		r.wantNoShrink()
	})
}

func TestAPoolWithAnOpenRecordIsNotScaled(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		r.freeze()
		_, err := r.colleague().planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: upgrade.ScaleRequest{Max: model.Known(12)}})
		r.wantError(err, "has an unfinished run", "poolguard thaw")
	})
}

func TestOnlyAShrinkIsWarnedOfDisruptionBudgets(t *testing.T) {
	runOn(t, []string{"eks"}, func(r *rig) {
		size := r.Truth().Desired()
		warnsAt := func(desired int) bool {
			plan := r.planScale(upgrade.ScaleRequest{Desired: model.Known(desired), Min: model.Known(1), AllowShrink: true})
			return strings.Contains(strings.Join(plan.Warnings, " "), "does not honour disruption budgets")
		}
		want(r, "a growth is warned", warnsAt(size+1), false)
		want(r, "a shrink is warned", warnsAt(size-1), true)
	})
}
