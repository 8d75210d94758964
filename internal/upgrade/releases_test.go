package upgrade_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// Each sample is what a release stored at the point to which `reach` brings the simulated cloud.
func TestWhatEarlierReleasesStoredIsCarriedOn(t *testing.T) {
	withNodePool := twoPools
	withNodePool.NodePools = []string{"apps"}
	scenes := map[string]struct {
		cloud         string
		spec          cloudtest.Spec
		reach, finish func(*rig)
	}{
		"upgrade": {"gke", cloudtest.Spec{}, func(r *rig) { r.interruptIn(model.PhaseWatch, func() {}) }, func(r *rig) {
			want(r, "outcome", r.resume().Outcome, upgrade.OutcomeUpgraded)
			want(r, "the report has both commands", len(r.sharedRecord().Log.Sessions), 2)
		}},
		"freeze": {"eks", cloudtest.Spec{}, func(r *rig) { r.freeze() }, func(r *rig) {
			want(r, "outcome", r.do(r.planAction(upgrade.ActionThaw)).Outcome, upgrade.OutcomeThawed)
		}},
		"scale": {"ionos", cloudtest.Spec{}, (*rig).raiseMaximum, func(r *rig) {
			r.freeze()
			r.do(r.planAction(upgrade.ActionThaw))
			want(r, "the first run", record.RunsOf(r.sharedRecord())[0].Kind, record.KindScale)
		}},
		"cluster":   {"ionos", twoPools, (*rig).interruptCluster, (*rig).finishCluster},
		"nodepools": {"eks", withNodePool, (*rig).interruptCluster, (*rig).finishCluster},
	}
	samples, err := filepath.Glob("testdata/*-release/*.txtar")
	if err != nil || len(samples) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, sample := range samples {
		scene := scenes[strings.TrimSuffix(filepath.Base(sample), ".txtar")]
		for _, machine := range []string{"the same machine", "another machine"} {
			t.Run(sample+" on "+machine, func(t *testing.T) {
				run(t, scene.cloud, scene.spec, func(r *rig) {
					stateDir, before := r.T.TempDir(), r.Truth().Bounds
					r.Local = store.NewDisk(stateDir)
					scene.reach(r)
					r.Must(r.PutStored(sample, stateDir))
					if machine == "another machine" {
						r = r.colleague()
					}
					scene.finish(r)
					want(r, "minimum", r.Truth().Bounds.Min, before.Min)
					want(r, "the record is open", r.sharedRecord().Open(), false)
				})
			})
		}
	}
}

func (r *rig) raiseMaximum() {
	r.do(r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: upgrade.ScaleRequest{Max: model.Known(9)}}))
}

func (r *rig) interruptCluster() {
	ctx, cancel := context.WithCancel(r.ctx())
	defer cancel()
	r.once(model.PhaseWatch, cancel)
	_, err := r.Start(ctx, r.planCluster(), upgrade.Approval{}, r.observe).Wait()
	r.wantError(err, "interrupted")
}

func (r *rig) finishCluster() {
	r.do(r.planClusterAction(upgrade.ActionResume))
	for _, pool := range r.Cluster.Pools {
		for _, version := range r.World.Snapshot(pool).Versions {
			want(r, "a node of "+pool.Name, version.Short(), r.Next.Short())
		}
		want(r, pool.Name+" has a budget of ours", pool.NodePool != nil && len(pool.NodePool.Budgets) > 1, false)
	}
}
