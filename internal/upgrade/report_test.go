package upgrade_test

import (
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func TestNoOldNodeShowsOnceTheRollHasEnded(t *testing.T) {
	isOld := func(node progress.Node) bool {
		return node.Stage == progress.NodeWaiting || node.Stage == progress.NodeDraining
	}
	runOn(t, cloudtest.Clouds, func(r *rig) {
		size := r.Truth().Desired()
		r.upgrade()
		first := slices.IndexFunc(r.events, func(event progress.Event) bool { return event.Phase == model.PhaseRestore })
		for _, event := range r.events[first:] {
			want(r, "nodes replaced", event.Done, size)
			want(r, "an old node shows", slices.ContainsFunc(event.Nodes, isOld), false)
		}
	})
}

func TestAShrinkAfterTheRestoreIsNotTheRunsLowestSize(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		size := r.Truth().Desired()
		r.World.SetDemand(r.Pool, size)
		r.Account.SetHook(func(sim.Request) sim.Fault {
			if r.Truth().Bounds.Min < size && r.Truth().Versions[0].Matches(r.To) {
				r.World.SetDemand(r.Pool, 0)
				r.World.Autoscale(r.Pool)
			}
			return sim.Fault{}
		})
		result := r.upgrade()
		want(r, "the autoscaler has acted", r.Truth().Desired() < size, true)
		want(r, "lowest size", result.LowestDesired, model.Known(size))
	})
}

func TestAPoolThatIsOnTheTargetAndScalingNeedsNoUpgrade(t *testing.T) {
	for _, cloud := range cloudtest.All {
		run(t, cloud, cloudtest.Spec{UpToDate: true}, func(r *rig) {
			r.World.SetDemand(r.Pool, r.Truth().Desired()+1)
			r.World.Autoscale(r.Pool)
			r.wantLine([]string{cloud + r.planUpgrade(upgrade.Request{}).Nothing}, "already")
		})
	}
}
