package rollout_test

import (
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
		r.must(r.run(rollout.Options{}))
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
