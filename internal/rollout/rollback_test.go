package rollout_test

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/rollback"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// rollBack returns the refs of its steps, without the source.
func (r *rig) rollBack() (refs []string, _ error) {
	ctx := r.t.Context()
	process, view, err := r.read(ctx)
	r.must(err)
	plan, err := rollback.New(ctx, process, view, upgrade.Request{})
	r.must(err)
	err = plan.Run(ctx, "pods crash", func(ctx context.Context, step rollback.Step) error {
		refs = append(refs, strings.TrimPrefix(step.Ref, "cloud/"))
		_, err := r.open().Execute(ctx, step.Plan, upgrade.Approval{Reason: "pods crash"}, nil)
		return err
	})
	return refs, err
}

func TestARolloutIsRolledBackLastStageFirstAndStaysSo(t *testing.T) {
	play(t, "gke", twoStages("", ""), func(r *rig) {
		r.must(r.run(none))
		refs, err := r.colleague().rollBack()
		r.must(err)
		if want := []string{"prod-2/web", "prod-1/web", "prod/web"}; !slices.Equal(refs, want) {
			r.t.Errorf("it took %v, want %v", refs, want)
		}
		job := r.colleague()
		r.wantError(job.run(none), "its rollback", "pods crash")
		job.wantStarted()
		r.wantOn(r.From, r.pool("prod", "web"))
	})
}

func TestTheRollbackOfAnUnfinishedRolloutPausesIt(t *testing.T) {
	play(t, "gke", twoStages("", ""), func(r *rig) {
		r.interruptAt("replacing the nodes")
		_, err := r.colleague().rollBack()
		r.must(err)
		r.wantOn(r.From, r.pool("prod", "web"))
		r.wantError(r.run(none), "paused by", "pods crash")
		r.resume()
		r.wantError(r.run(none), "its rollback")
	})
}

func TestARolloutWithNoWayBackNamesMigrate(t *testing.T) {
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.must(r.run(none))
		refs, err := r.rollBack()
		r.wantError(err, "no way back", "poolguard migrate")
		if refs != nil {
			r.t.Errorf("it took %v", refs)
		}
	})
}

func TestARolloutMovesAddonsAsItsPlanSaysAndTakesThemBack(t *testing.T) {
	play(t, "eks", "{name: test, to: NEXT, stages: [{name: all, clusters: [cloud/prod]}]}", func(r *rig) {
		r.World.Do(func() { ekssim.InstallAddons(r.Cluster) })
		written := func(since int) []string {
			return slices.Compact(sim.Map(r.World.Ledger(sim.Client)[since:], sim.Entry.Subject))
		}
		process, view, err := r.read(r.t.Context())
		r.must(err)
		plan := process.Plan(r.t.Context(), view)
		planned := sim.Map(plan.Stages[0].Steps, func(step rollout.Step) string { return cmp.Or(step.Target.Addon, path.Base(step.Ref)) })
		r.must(r.run(none))
		want := []string{"batch", "web", "vpc-cni", "prod", "batch", "web", "kube-proxy"}
		if !slices.Equal(planned, want) || !slices.Equal(written(0), want) || plan.AddonsThatStay[0].Name != "coredns" {
			r.t.Fatalf("it planned %v beside %v, and wrote %v; want %v", planned, plan.AddonsThatStay, written(0), want)
		}

		writes := len(r.World.Ledger(sim.Client))
		_, err = r.colleague().rollBack()
		r.must(err)
		if want := []string{"web", "batch", "kube-proxy", "prod", "vpc-cni"}; !slices.Equal(written(writes), want) {
			r.t.Errorf("the rollback wrote %v, want %v", written(writes), want)
		}
	})
}

func TestARolloutsRollbackAlsoUndoesTheAddonUpdatesBeforeItsFirstMove(t *testing.T) {
	play(t, "eks", "{name: test, to: NEXT, addons: default, stages: [{name: all, clusters: [cloud/prod]}]}", func(r *rig) {
		r.World.Do(func() { ekssim.InstallAddons(r.Cluster) })
		versions := func() (found []string) {
			r.World.Do(func() { found = sim.Map(r.Cluster.Addons, func(one *sim.Addon) string { return one.Version }) })
			return found
		}
		before := versions()
		r.must(r.run(none))
		_, err := r.colleague().rollBack()
		r.must(err)
		if after := versions(); !slices.Equal(after, before) {
			r.t.Errorf("the add-ons are on %v, want %v", after, before)
		}
	})
}
