package upgrade_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// misanswered returns an operator whose every write takes effect and is answered with status. With 0, it is delivered twice.
func (r *rig) misanswered(status int) *rig {
	return r.behindProxy(func(p passage) (*http.Response, error) {
		if p.changesPool() {
			p.deliver()
		}
		if p.changesPool() && status != 0 {
			return p.answer(status, `{"message":"no"}`)
		}
		return p.forward()
	}).within(time.Hour)
}

func forEachMisanswer(t *testing.T, spec cloudtest.Spec, test func(*rig)) {
	for _, cloud := range cloudtest.Clouds {
		for _, status := range []int{0, 403, 409, 429} {
			t.Run(fmt.Sprint(cloud, " ", status), func(t *testing.T) {
				run(t, cloud, spec, func(r *rig) { test(r.misanswered(status)) })
			})
		}
	}
}

var smallPool = cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{2}, Min: 1, Max: 4}}}

func TestAnUpgradeWhoseWritesTakeEffectDespiteErrorsRestoresTheBounds(t *testing.T) {
	forEachMisanswer(t, smallPool, func(r *rig) {
		before := r.Truth()
		result := r.upgrade()
		r.wantUpgraded(r.Pool, before)
		want(r, "saved bounds", *result.Saved, before.Bounds)
		want(r, "the history calls a write refused", slices.Contains(r.answers(), record.AnswerRefused), false)
	})
}

func TestFreezeThawAndScaleLookAfterAnError(t *testing.T) {
	forEachMisanswer(t, smallPool, func(r *rig) {
		original := r.Truth().Bounds
		r.freeze()
		r.do(r.planAction(upgrade.ActionThaw))
		want(r, "bounds", r.Truth().Bounds, original)
		want(r, "outcome", r.do(r.planScale(upgrade.ScaleRequest{Max: model.Known(6)}), nil).Outcome, upgrade.OutcomeScaled)
		want(r, "maximum", r.Truth().Bounds.Max, 6)
	})
}

func TestAControlPlaneIsLookedAtAfterAnError(t *testing.T) {
	spec := smallPool
	spec.UpToDate = true
	forEachMisanswer(t, spec, func(r *rig) {
		want(r, "outcome", r.do(r.planCluster(), nil).Outcome, upgrade.OutcomeUpgraded)
		want(r, "control plane", r.Truth().ClusterVersion, r.Next)
	})
}

func TestAWriteThatArrivesLateIsNotSentAgain(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		original, sent := r.Truth().Bounds, 0
		r = r.behindProxy(func(p passage) (*http.Response, error) {
			if !p.changesPool() {
				return p.forward()
			}
			sent++
			p.Request = p.Clone(context.Background())
			time.AfterFunc(2*r.Refresh, p.deliver)
			return p.answer(http.StatusConflict, "{}")
		}).within(time.Hour)
		r.freeze()
		r.do(r.planAction(upgrade.ActionThaw))
		want(r, "bounds", r.Truth().Bounds, original)
		want(r, "requests", sent, r.Writes())
	})
}

func TestAFailingWriteBacksOffAndThenFailsTheRun(t *testing.T) {
	for _, status := range []int{http.StatusConflict, http.StatusInternalServerError} {
		run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
			attempts, began := 0, time.Now()
			r = r.behindProxy(func(p passage) (*http.Response, error) {
				if !p.changesPool() || !bytes.Contains(p.body, []byte("k8sVersion")) {
					return p.forward()
				}
				attempts++
				return p.answer(status, `{"messages":[{"message":"the backend is unwell"}]}`)
			}).within(time.Hour)
			result, err := r.try(r.planUpgrade(upgrade.Request{}))
			r.wantError(err, "the backend is unwell", "poolguard resume")
			want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
			want(r, "gave up after half an hour", time.Since(began).Round(10*time.Minute), 30*time.Minute)
			want(r, fmt.Sprint(attempts, " attempts are few"), attempts < 30, true)
			want(r, "still frozen", r.Truth().Bounds.Set, false)
		})
	}
}

func TestAFreezeThatNeverTakesEffectLeavesNoOpenRecord(t *testing.T) {
	for _, status := range []int{http.StatusAccepted, http.StatusForbidden} {
		run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
			var poolReply string
			r = r.behindProxy(func(p passage) (*http.Response, error) {
				if p.changesPool() {
					return p.answer(status, poolReply)
				}
				return p.forward()
			}).within(time.Hour)
			poolReply = fmt.Sprintf(`{"id":%q,"metadata":{"state":"ACTIVE"},"properties":{"name":"workers","nodeCount":5}}`, r.pool.ID)
			result, err := r.try(r.plan(r.planAction(upgrade.ActionFreeze)))
			r.wantError(err, "was not changed")
			want(r, "outcome", result.Outcome, upgrade.OutcomeRefused)
			want(r, "the record is open", r.sharedRecord().Open(), false)
		})
	}
}

func TestARepeatedScaleKeepsItsIdempotencyToken(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		var bodies []string
		r = r.behindProxy(func(p passage) (*http.Response, error) {
			if p.changesPool() {
				bodies = append(bodies, string(p.body))
			}
			if p.changesPool() && len(bodies) == 1 {
				return nil, io.ErrUnexpectedEOF
			}
			return p.forward()
		})
		r.do(r.planScale(upgrade.ScaleRequest{Max: model.Known(12)}), nil)
		want(r, "requests", len(bodies), 2)
		want(r, "the repeat", bodies[1], bodies[0])
	})
}

func TestALongRetryAfterIsNamedAndObeyed(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		began := time.Now()
		r.failFirstWrite(sim.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Hour})
		r.freeze()
		r.wantEvent(progress.EventNotice, "pause of 1h0m0s")
		want(r, "the write waited", r.World.Ledger(sim.Client)[0].At.Sub(began) >= time.Hour, true)
	})
}

// failFirstWrite gives the cloud's first write a fault.
func (r *rig) failFirstWrite(fault sim.Fault) {
	r.Account.SetHook(func(request sim.Request) sim.Fault {
		if !request.Write {
			return sim.Fault{}
		}
		r.Account.SetHook(nil)
		return fault
	})
}
