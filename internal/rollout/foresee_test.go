package rollout_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// The plan's steps are compared with what the simulated cloud and cluster were sent, and not with the run's own events.
func TestARunWritesToWhatItsPlanNamedInThatOrder(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod], exclude: [cloud/prod/spared]}\n"
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			play(t, cloud, text, func(r *rig) {
				r.World.Do(func() {
					r.Cluster.AddNodePool("apps", 2)
					r.Cluster.AddNodePool("empty", 0)
					r.Cluster.AddNodePool("spared", 2)
				})
				plan := r.plan()
				var planned []string
				for _, step := range plan.Stages[0].Steps {
					planned = append(planned, path.Base(step.Ref))
				}
				r.must(r.run(none))
				var written []string
				for _, write := range r.World.Ledger(sim.Client) {
					written = append(written, write.Subject())
				}
				written = slices.Compact(written)
				if !slices.Equal(written, planned) {
					t.Errorf("it wrote to %q, and the plan has %q", written, planned)
				}
			})
		})
	}
}

func (r *rig) plan() *rollout.Plan {
	process, view, err := r.read(r.t.Context())
	r.must(err)
	return process.Plan(r.t.Context(), view)
}

func TestThePlanAndTheStatusSayThatAnExcludedNodePoolStaysPaused(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod], exclude: [cloud/prod/spared]}\n"
	const advice = "its drift stays paused until `poolguard thaw cloud/prod/spared`"
	play(t, "eks", text, func(r *rig) {
		r.World.Do(func() { r.Cluster.AddNodePool("spared", 2) })
		if plan := fmt.Sprint(r.plan().Stages); !strings.Contains(plan, advice) {
			t.Errorf("the plan is %s", plan)
		}
		r.must(r.run(none))
		if status := r.status(); status.State != rollout.Done || !strings.Contains(fmt.Sprint(status.Stages), advice) {
			t.Errorf("the status is %v", status)
		}
	})
}

func TestANodePoolThatThePlanDidNotNameIsNotWritten(t *testing.T) {
	play(t, "eks", "name: k\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod]}\n", func(r *rig) {
		r.when("Upgrade cloud/prod/web", func() { r.World.Do(func() { r.Cluster.AddNodePool("late", 2) }) })
		r.wantError(r.run(none), "cloud/prod/late was not listed when the plan was made")
		if r.World.Snapshot(r.Pool).ClusterVersion == r.Next || len(r.pool("prod", "late").NodePool.Budgets) != 1 {
			t.Error("the control plane has moved, or the NodePool was patched")
		}
		r.must(r.run(none))
		r.wantStanding("prod/late", rollout.Done)
	})
}

func TestOnlyThePoolsOfAClusterAPIClusterAreUpgraded(t *testing.T) {
	play(t, "capi", "name: k\nto: 'TO'\nstages:\n- {name: all, clusters: [cloud/prod]}\n", func(r *rig) {
		r.wantSteps("prod/batch ready", "prod/web ready")
		if warnings := fmt.Sprint(r.plan().Warnings); !strings.Contains(warnings, "only the pools of cloud/prod are upgraded") {
			t.Errorf("the warnings are %s", warnings)
		}
		r.must(r.run(none))
		r.wantOn(r.To, r.pool("prod", "web"))
	})
}

func TestAnExcludedPoolIsNotCalledUnmanaged(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod], exclude: [cloud/prod/web]}\n"
	play(t, "ionos", text, func(r *rig) {
		plan := fmt.Sprint(r.plan())
		if strings.Contains(plan, "neither frozen nor upgraded") || !strings.Contains(plan, "cloud/prod/web is excluded, and stays on") {
			t.Errorf("the plan is %s", plan)
		}
	})
}

func TestAFailureDoesNotCallAPoolFrozenOnceItsRunIsAborted(t *testing.T) {
	play(t, "gke", "name: k\nto: 'TO'\nstages:\n- {name: all, pools: [cloud/prod/web]}\n", func(r *rig) {
		r.World.FailRoll(r.pool("prod", "web"), 1)
		r.wantError(r.run(none), "stays frozen")
		r.command(upgrade.ActionAbort, "prod/web", "")
		if reason := r.status().Stages[0].Reason; strings.Contains(reason, "stays frozen") || !strings.Contains(reason, "aborted") {
			t.Errorf("the stage says: %s", reason)
		}
	})
}

func TestAPlanFromThePollHasTheChecksOfAFreshRead(t *testing.T) {
	for _, cloud := range cloudtest.All {
		t.Run(cloud, func(t *testing.T) {
			play(t, cloud, "name: k\nto: 'TO'\nstages:\n- {name: all, pools: [cloud/prod/web], headroom: 2}\n", func(r *rig) {
				opened := r.open()
				pool, err := opened.FindPool(r.t.Context(), "cloud/prod/web", app.ToRead)
				r.must(err)
				fresh, err := opened.Preflight(r.t.Context(), upgrade.Request{
					Pool: pool, Target: model.Target{Version: r.To.Minor()}, Headroom: 2,
				})
				r.must(err)
				if got := r.plan().Stages[0].Steps[0].Checks; !slices.Equal(got, fresh.Checks) {
					t.Errorf("the plan has\n%v\nand a fresh read gives\n%v", got, fresh.Checks)
				}
			})
		})
	}
}

func TestAnUnfinishedRolloutOfTheSecondReleaseIsFinished(t *testing.T) {
	play(t, "eks", "name: old\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod]}\n", func(r *rig) {
		r.World.Do(func() { r.Cluster.AddNodePool("apps", 2) })
		r.interruptAt("upgrade the control plane to")
		r.must(r.PutStored("testdata/second-release/unfinished.txtar", r.stateDir))
		r.must(r.run(none))
		r.wantOn(r.Next, r.pool("prod", "web"))
		r.wantStanding("prod/apps", rollout.Done)
	})
}
