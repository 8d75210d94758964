package upgrade_test

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

var twoPools = cloudtest.Spec{UpToDate: true, Pools: []sim.PoolSpec{{Name: "a"}, {Name: "b"}}}

func (r *rig) cluster() subject.Cluster {
	pools, err := r.Client.Pools(r.ctx())
	r.Must(err)
	ref := r.pool.Source + "/prod"
	return subject.Cluster{Cluster: pools[0].Cluster, Source: r.pool.Source, Cloud: r.pool.Cloud, Ref: ref, Pools: pools}
}

func (r *rig) planCluster() *upgrade.Plan {
	r.T.Helper()
	target := model.Target{Version: model.Version(r.Next.Short())}
	return r.plan(r.planRequest(upgrade.Request{Action: upgrade.ActionUpgrade, Cluster: new(r.cluster()), Target: target}))
}

func TestRemovedAPIsStopAControlPlanesUpgrade(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			run(t, cloud, twoPools, func(r *rig) {
				use := func(removedIn model.Version) {
					r.World.Do(func() {
						cronJobs := sim.DeprecatedAPI{Group: "batch", Version: "v1beta1", Resource: "cronjobs", RemovedIn: removedIn}
						r.Cluster.DeprecatedAPIs = []sim.DeprecatedAPI{cronJobs}
					})
				}
				use("1.99")
				want(r, "a use that a later version ends", checkOf(r.planCluster(), model.CheckRemovedAPIs).Status, model.CheckPassed)

				use(model.Version(r.Next.Short()[:len("1.34")]))
				plan := r.planCluster()
				_, err := r.try(plan)
				r.wantError(err, "--accept removed-apis")
				want(r, "writes", r.Writes(), 0)

				plan = plan.WithAccepted(model.CheckRemovedAPIs)
				want(r, "pools done", len(r.do(plan, nil).Pools), 2)
				want(r, "control plane", r.Truth().ClusterVersion, r.Next)
			})
		})
	}
}

func TestRemovedAPIsThatCannotBeReadAreNotChecked(t *testing.T) {
	run(t, "ionos", twoPools, func(r *rig) {
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call == "metrics" {
				return sim.Fault{Status: http.StatusForbidden}
			}
			return sim.Fault{}
		})
		want(r, "status", checkOf(r.planCluster(), model.CheckRemovedAPIs).Status, model.CheckNotChecked)
	})
}

func TestAClusterRunStopsAtTheFirstFailureAndIsResumedAsAWhole(t *testing.T) {
	run(t, "gke", twoPools, func(r *rig) {
		before := r.Truth()
		r.World.FailRoll(r.Pool, 1)
		_, err := r.try(r.planCluster())
		r.wantError(err, "pool a: the roll failed", "0 of 2 pools done", "resume --cluster")
		for _, write := range r.World.Ledger(sim.Client) {
			want(r, "the second pool was written", write.Pool == r.Cluster.Pools[1], false)
		}

		second := r.colleague()
		second.do(second.planClusterAction(upgrade.ActionResume))
		r.To = r.Next
		for _, pool := range r.Cluster.Pools {
			r.wantUpgraded(pool, before)
		}
	})
}

func TestAnOutageBetweenTwoPoolsOnlyPausesAClusterRun(t *testing.T) {
	run(t, "eks", twoPools, func(r *rig) {
		r.once(model.PhasePools, func() {
			r.Account.SetOutage(true)
			time.AfterFunc(20*time.Minute, func() { r.Account.SetOutage(false) })
		})
		want(r, "outcome", r.do(r.planCluster(), nil).Outcome, upgrade.OutcomeUpgraded)
	})
}

func TestAConfirmationCoversNoDoubtThatComesLater(t *testing.T) {
	run(t, "eks", twoPools, func(r *rig) {
		r.colleague().freeze()
		plan := r.planCluster().WithAccepted(model.CheckPoolFrozen)
		r.once(model.PhaseControlPlane, func() { r.forge(func(f *record.Record) { f.Hold = 40 }) })
		_, err := r.tryConfirmed(plan)
		r.wantError(err, "holds 40 nodes")
		want(r, "size", r.Truth().Desired(), 6)
	})
}

func TestNoPoolIsHeldBeforeTheClustersCopyNamesIt(t *testing.T) {
	run(t, "eks", twoPools, func(r *rig) {
		key := string(record.Subject{Cloud: r.pool.Cloud, Cluster: r.pool.Cluster}.Key())
		var back time.Time
		r.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call != "update configmap" || !strings.HasSuffix(request.Path, key) || r.Truth().ClusterVersion != r.Next {
				return sim.Fault{}
			}
			back = cmp.Or(back, time.Now().Add(time.Minute))
			if time.Now().Before(back) {
				return sim.Fault{Status: http.StatusServiceUnavailable}
			}
			return sim.Fault{}
		})
		r.do(r.planCluster(), nil)
		firstOfAPool := r.World.Ledger(sim.Client)[1]
		want(r, "the first pool waited for the copy", !back.IsZero() && !firstOfAPool.At.Before(back), true)
	})
}

func TestAClustersRunWritesToWhatItsPlanForesawInThatOrder(t *testing.T) {
	spec := twoPools
	spec.NodePools = []string{"apps", "jobs"}
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			run(t, cloud, spec, func(r *rig) {
				plan := r.planCluster()
				r.do(plan, nil)
				foreseen := sim.Map(plan.Steps, func(step sequence.Step) string { return path.Base(step.Subject.Ref) })
				written := slices.Compact(sim.Map(r.World.Ledger(sim.Client), sim.Entry.Subject))
				want(r, "the plan", strings.Join(foreseen, " "), "apps jobs prod a b apps jobs")
				want(r, "the writes", strings.Join(written, " "), strings.Join(foreseen, " "))
			})
		})
	}
}

func TestAResumedRollbackShowsTheControlPlanesMove(t *testing.T) {
	run(t, "eks", twoPools, func(r *rig) {
		r.do(r.planCluster(), nil)
		first := r.plan(r.planClusterAction(upgrade.ActionRollback))
		ctx, cancel := context.WithCancel(r.ctx())
		defer cancel()
		r.once(model.PhaseUpgrade, cancel)
		_, err := r.Start(ctx, first, upgrade.Approval{}, r.observe).Wait()
		r.wantError(err, "interrupted")

		resumed := r.plan(r.planClusterAction(upgrade.ActionRollback))
		want(r, "the control plane's version", resumed.After.Version, first.After.Version)
		want(r, "its writes", len(resumed.Writes), len(first.Writes))
		want(r, "it moves", resumed.After.Version != resumed.Before.Version, true)
	})
}
