package upgrade_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func (r *rig) refuseReads(status int) {
	r.Account.SetHook(func(sim.Request) sim.Fault { return sim.Fault{Status: status} })
}

func TestAPermanentErrorFailsARunInAnyPhase(t *testing.T) {
	for _, phase := range []model.Phase{model.PhaseControlPlane, model.PhasePools, model.PhaseWatch} {
		for cause, befall := range map[string]func(*rig){
			"403": func(r *rig) { r.refuseReads(http.StatusForbidden) },
			"404": func(r *rig) {
				r.World.Do(func() { r.Account.Clusters = nil })
				r.Cluster.SetOutage(true)
			},
		} {
			t.Run(string(phase)+" "+cause, func(t *testing.T) {
				run(t, "ionos", twoPools, func(r *rig) {
					r = r.within(time.Hour)
					plan := r.planCluster()
					r.once(phase, func() { befall(r) })
					result, err := r.try(plan)
					r.wantError(err, cause)
					want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
				})
			})
		}
	}
}

func TestAbortClosesTheRecordOfADeletedPool(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		r.interruptIn(model.PhaseVerify, func() {})
		r.World.Do(func() { r.Cluster.Pools = nil })
		want(r, "outcome", r.do(r.planAction(upgrade.ActionAbort)).Outcome, upgrade.OutcomeAborted)
		want(r, "a record is open", r.journal().Open() || r.sharedRecord().Open(), false)
	})
}

func TestWatchEndsAtItsTimeoutIfTheLoginExpiresFirst(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		began := time.Now()
		_, err := r.within(time.Hour).watch(func() { r.Account.ExpireCredentials(true) })
		want(r, "class", transport.ClassOf(err), transport.LoggedOut)
		want(r, "waited", time.Since(began).Round(10*time.Second), time.Minute)
	})
}

func TestANewLoginInTheKubeconfigRevivesTheLease(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		before, path := r.Truth(), filepath.Join(r.T.TempDir(), "kubeconfig")
		logIn := func() { r.Must(os.WriteFile(path, sim.Kubeconfig(r.Cluster), 0o600)) }
		logIn()
		r.Clusters = kube.NewConnector(kube.Options{
			Base: r.Env.Base, Kubeconfig: kube.NewKubeconfig(path, ""), ClusterContexts: map[string]string{"prod": "prod"},
		})
		r = r.within(time.Hour)
		r.once(model.PhaseWatch, func() {
			r.World.Do(func() { r.Cluster.Token = "simulated-token-after-a-login" })
			time.AfterFunc(5*time.Minute, logIn)
		})
		r.upgrade()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAPauseIsReportedAgainWhenItsCauseChanges(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.once(model.PhaseWatch, func() {
			r.refuseReads(http.StatusServiceUnavailable)
			time.AfterFunc(time.Minute, func() { r.refuseReads(http.StatusUnauthorized) })
			time.AfterFunc(100*time.Second, func() { r.Account.SetHook(nil) }) // before the run gives the login up
		})
		r.upgrade()
		r.wantEvent(progress.EventPaused, "does not answer", "503")
		r.wantEvent(progress.EventPaused, "refuses the login", "401")
	})
}

func TestASilentClusterIsNamedBeforeItsTimeout(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		var silentSince time.Time
		r.once(model.PhaseWatch, func() {
			silentSince = time.Now()
			r.Cluster.SetLatency(time.Minute)
			time.AfterFunc(20*time.Second, func() { r.Cluster.SetLatency(0) })
		})
		r.upgrade()
		i := slices.IndexFunc(r.events, func(e progress.Event) bool { return strings.Contains(e.Message, "waiting for the cluster's") })
		want(r, "the wait was named within 20 s", i >= 0 && r.events[i].At.Sub(silentSince) < 20*time.Second, true)
	})
}

// withStuckPods returns an operator whose evictions leave every pod terminating, overdue from the start.
func (r *rig) withStuckPods(nodesReady func() bool) *rig {
	var evicted atomic.Bool
	return r.behindProxy(func(p passage) (*http.Response, error) {
		switch {
		case strings.HasSuffix(p.URL.Path, "/eviction"):
			evicted.Store(true)
			return p.answer(http.StatusCreated, "{}")
		case p.lists("pods") && evicted.Load():
			return p.rewrite(`"ownerReferences"`, `"deletionTimestamp":"1999-01-01T00:00:00Z",$0`)
		case p.lists("nodes") && !nodesReady():
			return p.rewrite(`("unschedulable":true[^}]*\},"status":\{[^]]*"type":"Ready","status":)"True"`, `$1"Unknown"`)
		}
		return p.forward()
	})
}

func TestAPodStuckTerminatingIsNamedAndAnInterruptNamesTheCordonedNode(t *testing.T) {
	run(t, "ibm-vpc", cloudtest.Spec{}, func(r *rig) {
		node := r.Account.Traits.Node(r.Pool.Machines[0]).Name
		r = r.withStuckPods(func() bool { return true }).within(12 * time.Minute)
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantEvent(progress.EventStalled, "pod apps/workers-app-", "stuck terminating")
		r.wantEvent(progress.EventStalled, "node "+node+" has been held up for")
		r.wantError(err, "node "+node+" may be left cordoned")
	})
}

func TestAPodLongOverdueOnADeadNodeDoesNotHoldADrain(t *testing.T) {
	run(t, "ibm-vpc", smallPool, func(r *rig) {
		before := r.Truth()
		r = r.withStuckPods(func() bool { return false }).within(time.Hour)
		r.upgrade()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestTheHistoryHasEveryCordonEvictionAndUncordon(t *testing.T) {
	run(t, "ibm-classic", smallPool, func(r *rig) {
		r.once(model.PhaseUpgrade, func() {
			r.World.BlockDrains(r.Pool, true)
			time.AfterFunc(time.Minute, func() { r.World.BlockDrains(r.Pool, false) })
		})
		r.upgrade()
		history, err := r.disk.History()
		r.Must(err)
		accepted := map[string]int{}
		for _, entry := range history {
			verb, _, _ := strings.Cut(entry.Step, " ")
			accepted[verb]++
			want(r, entry.Step, entry.Answer, record.AnswerAccepted)
		}
		want(r, "cordons, evictions and uncordons", [3]int{accepted["cordon"], accepted["evict"], accepted["uncordon"]}, [3]int{2, 4, 2})
	})
}

func TestAClusterRunsReportNamesWhatItLeftAndItsProgressHasAnEstimate(t *testing.T) {
	spec := twoPools
	spot := sim.PoolSpec{Name: "spot", Sizes: []int{2}, Labels: map[string]string{"karpenter.sh/nodepool": "spot"}}
	spec.Pools = append(slices.Clone(spec.Pools), spot)
	run(t, "eks", spec, func(r *rig) {
		r.wantLine(r.do(r.planCluster(), nil).Notes, "did not upgrade 2 nodes of spot")
		r.wantEstimateInPool(1, 2)
	})
}

// dropPolls makes the cloud silent for a while in every period.
func (r *rig) dropPolls(length, period time.Duration) {
	began := time.Now()
	r.Account.SetHook(func(sim.Request) sim.Fault {
		if time.Since(began)%period > period-length {
			return sim.Fault{Status: http.StatusServiceUnavailable}
		}
		return sim.Fault{}
	})
}

func TestAFlakyCloudDoesNotKeepAFailedRollFromBeingReported(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r = r.within(time.Hour)
		r.World.FailRoll(r.Pool, 1)
		r.once(model.PhaseWatch, func() { r.dropPolls(3*time.Second, 7*time.Second) })
		result, _ := r.try(r.planUpgrade(upgrade.Request{}))
		want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
	})
}

func TestShortOutagesDoNotRestartAWait(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r = r.within(time.Hour)
		r.on = func(event progress.Event) {
			if event.Phase == model.PhaseFreeze && event.Kind == progress.EventWrite {
				r.World.SetReady(r.Pool, 0, false)
				r.dropPolls(8*time.Second, 200*time.Second)
			}
		}
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantError(err, "nodes are ready after 30m")
	})
}

func TestARunStopsOnALoginThatCannotComeBack(t *testing.T) {
	runOn(t, []string{"ionos", "eks", "capi"}, func(r *rig) {
		r = r.within(time.Hour)
		r.once(model.PhaseWatch, func() {
			r.Account.ExpireCredentials(true)
			r.Cluster.Records().ExpireCredentials(true)
		})
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantError(err, "the login stays refused", "poolguard resume")
	})
}
