package rollout_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/rollout"
)

func TestNodePoolsFollowTheirControlPlaneOneAtATime(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod], exclude: [cloud/prod/spared]}\n"
	play(t, "eks", text, func(r *rig) {
		r.World.Do(func() {
			for _, name := range []string{"apps", "jobs", "spared"} {
				r.Cluster.AddNodePool(name, 2)
			}
		})
		r.wantSteps("prod/batch ready", "prod/web ready", "prod/apps ready", "prod/jobs ready", "prod/spared ready", "prod ready",
			"prod/batch later", "prod/web later", "prod/apps ready", "prod/jobs ready")
		r.wantStanding("prod/apps", rollout.Waiting)
		r.must(r.run(rollout.Options{}))
		r.wantStanding("prod/apps", rollout.Done)
		r.wantStarted("prod/batch", "prod/web", "prod", "prod/batch", "prod/web", "prod/apps", "prod/jobs")
		r.wantSaid("its drift stays paused")
		time.Sleep(time.Hour)
		bench := &cloudtest.Bench{T: r.t.(*testing.T)}
		for name, isUpgraded := range map[string]bool{"apps": true, "jobs": true, "spared": false} {
			pool := r.pool("prod", name)
			cloudtest.Equal(bench, name+" is upgraded", r.World.Snapshot(pool).Versions[0] == r.Next, isUpgraded)
			cloudtest.Equal(bench, name+" has only its own budget", len(pool.NodePool.Budgets) == 1, isUpgraded)
		}
	})
}

func TestNodePoolsThatTrailAreWorkEvenIfAllElseIsDone(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod], exclude: [cloud/prod/apps]}\n"
	play(t, "eks", text, func(r *rig) {
		r.World.Do(func() { r.Cluster.AddNodePool("apps", 2) })
		r.must(r.run(none))
		r.events, r.text = nil, "name: again\nto: 'NEXT'\nstages:\n- {name: all, clusters: [cloud/prod]}\n"
		r.wantSteps("prod/apps ready")
		r.must(r.run(none))
		r.wantStarted("prod/apps")
	})
}

func TestARolloutThatCannotReachItsPausedNodePoolsIsNotFinished(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\naccept: [cluster-unreachable]\nstages:\n- {name: all, clusters: [cloud/prod]}\n"
	play(t, "eks", text, func(r *rig) {
		r.World.Do(func() { r.Cluster.AddNodePool("apps", 2) })
		ctx, interrupt := context.WithCancel(r.t.Context())
		r.on = func(event rollout.Event) {
			if event.Kind == rollout.EventEnded && event.Ref == "cloud/prod" {
				interrupt()
			}
		}
		r.wantError(r.runUntil(ctx, none), "")
		r.on = nil
		r.Cluster.SetOutage(true)
		r.wantError(r.run(none), "drift may still be paused on its NodePools")
		r.Cluster.SetOutage(false)
		r.must(r.run(none))
		r.wantStanding("prod/apps", rollout.Done)
	})
}

func TestAClusterThatNeverAnswersIsUpgradedIfTheFileAcceptsThat(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\naccept: [cluster-unreachable]\nstages:\n- {name: all, clusters: [cloud/prod]}\n"
	play(t, "eks", text, func(r *rig) {
		r.Cluster.SetOutage(true)
		r.must(r.run(none))
		r.wantOn(r.Next, r.pool("prod", "web"))
		r.wantSaid("nodes outside its pools cannot be named")
	})
}

func TestANodePoolThatIsSelectedAndNotTakenIsNamed(t *testing.T) {
	const text = "name: k\nto: 'NEXT'\nstages:\n- {name: a, clusters: [cloud/prod, cloud/prod-1]}\n- {name: b, pools: ['cloud/prod-2/*']}\n"
	play(t, "eks", text, func(r *rig) {
		r.World.Do(func() {
			for _, cluster := range r.Account.Clusters {
				cluster.AddNodePool("apps", 2)
			}
			r.Cluster.Pools = r.Cluster.NodePools()
		})
		want := []string{
			"cloud/prod/apps is left out: its cluster has no pool of the cloud's, so it needs `poolguard upgrade --cluster`",
			"cloud/prod-2/apps is left out: a NodePool follows its control plane, which this stage does not upgrade; " +
				"if it is behind, use `poolguard upgrade`",
		}
		if got := r.status().Warnings; !slices.Equal(got, want) {
			r.t.Errorf("the warnings are %q, want %q", got, want)
		}
	})
}

// wantSteps takes each step of the first stage as its ref, without the source, and its verdict.
func (r *rig) wantSteps(want ...string) {
	r.t.Helper()
	process, view, err := r.read(r.t.Context())
	r.must(err)
	var got []string
	for _, step := range process.Plan(r.t.Context(), view).Stages[0].Steps {
		got = append(got, strings.TrimPrefix(step.Ref, "cloud/")+" "+step.Verdict())
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the plan has %q, want %q", got, want)
	}
}

func (r *rig) wantStanding(ref string, want rollout.Standing) {
	r.t.Helper()
	members := r.status().Stages[0].Members
	isIt := func(member rollout.MemberStatus) bool { return member.Ref == "cloud/"+ref && member.State == want }
	if !slices.ContainsFunc(members, isIt) {
		r.t.Errorf("%s is not %s in %v", ref, want, members)
	}
}
