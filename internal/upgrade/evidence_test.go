package upgrade_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// withWrongContext returns an operator whose kubeconfig leads to a cluster with pools of the same names.
func (r *rig) withWrongContext() (*rig, *sim.Cluster) {
	twin := r.Account.Clusters[1]
	return r.behindProxy(func(p passage) (*http.Response, error) {
		if !p.toCloud {
			p.Request = p.Clone(p.Context())
			p.URL.Host = strings.TrimPrefix(twin.Address, "https://")
			p.Header.Set("Authorization", "Bearer "+twin.Token)
		}
		return p.forward()
	}), twin
}

func TestNothingIsWrittenThroughAContextThatLeadsToAnotherCluster(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			run(t, cloud, cloudtest.Spec{Clusters: 1}, func(r *rig) {
				r, twin := r.withWrongContext()
				cluster := r.cluster()
				cluster.Cluster, cluster.Pools = r.pool.Cluster, []model.Pool{r.pool}
				target := model.Target{Version: r.To}
				for _, request := range []upgrade.Request{
					{
						Action: upgrade.ActionUpgrade, Target: target,
						Accept: []model.CheckID{model.CheckClusterUnreachable, model.CheckPoolUnsettled},
					},
					{Action: upgrade.ActionUpgrade, Target: target, Cluster: &cluster},
					{Action: upgrade.ActionFreeze},
					{Action: upgrade.ActionScale, Scale: upgrade.ScaleRequest{Max: model.Known(12)}},
				} {
					_, err := r.planRequest(request)
					r.wantError(err, "belongs to another cluster")
				}
				want(r, "writes to the other cluster", twin.Traffic().Writes, 0)
				want(r, "writes to the pool", r.Writes(), 0)
			})
		})
	}
}

// wantDrainedFirst fails if a worker still has its pods when a request names it.
func (r *rig) wantDrainedFirst(p passage) {
	r.World.Do(func() {
		for _, m := range r.Pool.Machines {
			if p.changesPool() && strings.Contains(p.URL.Path+string(p.body), m.ID) {
				want(r, m.ID+" was drained before its replacement", m.Cordoned && m.Evicted != 0, true)
			}
		}
	})
}

func TestAWorkerWhoseNodeHasNoProviderIDIsDrained(t *testing.T) {
	runOn(t, []string{"ibm-vpc", "ibm-classic"}, func(r *rig) {
		before := r.Truth()
		r = r.behindProxy(func(p passage) (*http.Response, error) {
			r.wantDrainedFirst(p)
			if p.lists("nodes") {
				return p.rewrite(`"providerID":"[^"]*"`, `"providerID":""`)
			}
			return p.forward()
		})
		r.upgrade()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAWorkerWithoutANodeIsReplacedOnlyIfThatWasAccepted(t *testing.T) {
	run(t, "ibm-vpc", cloudtest.Spec{}, func(r *rig) {
		before, lost := r.Truth(), r.Pool.Machines[0]
		unsettled := upgrade.Request{Accept: []model.CheckID{model.CheckPoolUnsettled}}
		plan := r.planUpgrade(unsettled)
		r.World.Do(func() { lost.Registered = false })
		r.wantError(r.planUpgrade(unsettled).Refusal(), "--accept node-missing", lost.ID)

		_, err := r.within(time.Hour).try(plan)
		r.wantError(err, lost.ID, "cannot be drained", "--accept node-missing")
		want(r, "the worker's state", lost.State, model.MachineRunning)

		r.do(r.planRequest(upgrade.Request{Action: upgrade.ActionResume, Accept: []model.CheckID{"node-missing"}}))
		r.wantUpgraded(r.Pool, before)
	})
}

func TestOneFalseReplyToAnyReadChangesNothing(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		for status, body := range map[int]string{http.StatusOK: "{}", http.StatusNotFound: "<html>Not Found</html>"} {
			t.Run(fmt.Sprint(cloud, " ", status), func(t *testing.T) {
				run(t, cloud, smallPool, func(r *rig) {
					before := r.Truth()
					var reads atomic.Int32
					var running atomic.Bool
					r = r.behindProxy(func(p passage) (*http.Response, error) {
						lies := running.Load() && p.Method == http.MethodGet && reads.Add(1)%23 == 0
						if lies {
							return p.answer(status, body)
						}
						return p.forward()
					}).within(time.Hour)
					r.once(model.PhaseFreeze, func() { running.Store(true) })
					result := r.upgrade()
					r.wantUpgraded(r.Pool, before)
					want(r, "size", r.Truth().Desired(), before.Desired())
					want(r, "notes", strings.Join(result.Notes, "; "), "")
				})
			})
		}
	}
}

func TestACloudThatDropsEveryFourthReadDoesNotHoldUpTheRun(t *testing.T) {
	run(t, "gke", smallPool, func(r *rig) {
		before := r.Truth()
		var reads atomic.Int32
		var running atomic.Bool
		r = r.behindProxy(func(p passage) (*http.Response, error) {
			if !running.Load() || !strings.HasSuffix(p.URL.Path, "/clusters/prod") {
				return p.forward()
			}
			if reads.Add(1)%4 == 0 {
				return p.answer(http.StatusNotFound, "<html>Not Found</html>")
			}
			return p.forward()
		}).within(time.Hour)
		r.once(model.PhaseVerify, func() { running.Store(true) })
		r.upgrade()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestThePlanNamesPodsThatWillNotComeBack(t *testing.T) {
	for replacement, words := range map[string]string{
		`"ownerReferences":[]},"spec":{`: "it has no controller, and will not come back; also Pod apps/workers-app-",
		`$0"volumes":[{"emptyDir":{}}],`: "emptyDir data will be deleted with apps/workers-app-",
	} {
		runOn(t, cloudtest.All, func(r *rig) {
			r = r.behindProxy(func(p passage) (*http.Response, error) {
				if p.lists("pods") {
					return p.rewrite(`"ownerReferences":\[[^]]*"ReplicaSet"[^]]*\]\},"spec":\{`, replacement)
				}
				return p.forward()
			})
			plan, isForGood := r.planUpgrade(upgrade.Request{}), strings.Contains(words, "no controller")
			r.wantLine([]string{checkOf(plan, model.CheckPodsLost).Message}, words)
			want(r, "the upgrade is refused", plan.Refusal() != nil, isForGood)
			want(r, "the forecast is harmful", plan.Forecast.Harmful(), isForGood)
			if !r.Capabilities(r.Read()).SetDesired {
				return
			}
			smaller := upgrade.ScaleRequest{Desired: model.Known(r.Truth().Desired() - 2), AllowShrink: true}
			shrink := r.plan(r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: smaller}))
			want(r, "the shrink is refused", shrink.Refusal() != nil, isForGood)
		})
	}
}

func TestARunListsOnlyItsPoolsNodesAndPreflightListsPodsOnce(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		var allNodes, pods atomic.Int32
		r = r.behindProxy(func(p passage) (*http.Response, error) {
			if p.lists("nodes") && !strings.HasSuffix(p.URL.Query().Get("labelSelector"), "=workers") {
				allNodes.Add(1)
			}
			if p.lists("pods") {
				pods.Add(1)
			}
			return p.forward()
		})
		plan := r.planUpgrade(upgrade.Request{})
		want(r, "lists of pods", pods.Load(), 1)
		want(r, "lists of all nodes, for the forecast", allNodes.Swap(0), 1)
		r.do(plan, nil)
		want(r, "lists of all nodes", allNodes.Load(), 0)
	})
}

func TestAControlPlaneIsNotUpgradedOnOldChecks(t *testing.T) {
	useRemovedAPI := func(r *rig) {
		r.World.Do(func() {
			cronJobs := sim.DeprecatedAPI{Group: "batch", Version: "v1beta1", Resource: "cronjobs", RemovedIn: r.Next.Minor()}
			r.Cluster.DeprecatedAPIs = []sim.DeprecatedAPI{cronJobs}
		})
		time.Sleep(time.Minute)
	}
	for moment, arrange := range map[string]func(*rig){
		"at the prompt":    useRemovedAPI,
		"before the write": func(r *rig) { r.once(model.PhaseControlPlane, func() { useRemovedAPI(r) }) },
	} {
		t.Run(moment, func(t *testing.T) {
			run(t, "ionos", twoPools, func(r *rig) {
				plan := r.planCluster()
				arrange(r)
				_, err := r.try(plan)
				r.wantError(err, "things have changed", "removed-apis")
				want(r, "writes", r.Writes(), 0)
			})
		})
	}
}

func TestAnUnknownStateBlocksNewChangesButNotAThaw(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		original := r.Truth().Bounds
		r.freeze()
		r.Cloud = edited{r.Cloud, func(pool *model.Pool) { pool.State, pool.StateDetail = model.StateUnknown, "LEVITATING" }}
		plan := r.planUpgrade(upgrade.Request{Accept: []model.CheckID{model.CheckPoolUnsettled}})
		r.wantError(plan.Refusal(), "LEVITATING", "cannot be accepted")
		r.do(r.planAction(upgrade.ActionThaw))
		want(r, "bounds", r.Truth().Bounds, original)

		_, err := r.planAction(upgrade.ActionFreeze)
		r.wantError(err, "LEVITATING")
		_, err = r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: upgrade.ScaleRequest{Max: model.Known(12)}})
		r.wantError(err, "LEVITATING")
	})
}
