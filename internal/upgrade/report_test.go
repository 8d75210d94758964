package upgrade_test

import (
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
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
