package upgrade_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// busyPools are configured with a count of 3, and the autoscaler has grown them.
var busyPools = cloudtest.Spec{Pools: []sim.PoolSpec{
	{Name: "workers-0", Sizes: []int{4}, Min: 3, Max: 7},
	{Name: "workers-1", Sizes: []int{5}, Min: 3, Max: 7},
}}

func TestTerraformsRequestCutsBusyPoolsToTheConfiguredCount(t *testing.T) {
	run(t, "ionos", busyPools, func(r *rig) {
		for _, pool := range r.Cluster.Pools {
			body := fmt.Sprintf(`{"properties":{"nodeCount":3,"k8sVersion":%q,"autoScaling":{"minNodeCount":3,"maxNodeCount":7}}}`, r.To)
			address := fmt.Sprintf("%s/cloudapi/v6/k8s/%s/nodepools/%s", r.Account.Address, r.Cluster.ID, pool.ID)
			request, err := http.NewRequestWithContext(r.ctx(), http.MethodPut, address, strings.NewReader(body))
			r.Must(err)
			request.Header.Set("Authorization", "Bearer "+r.Account.Secret)
			response, err := r.Env.Base.RoundTrip(request)
			r.Must(err)
			r.Must(response.Body.Close())
			want(r, "status", response.StatusCode, http.StatusAccepted)

			r.Eventually("the roll ends", func() bool { return !r.World.Snapshot(pool).Busy })
			want(r, "lowest size of "+pool.Name, r.World.Snapshot(pool).Lowest, sim.Lows{Desired: 3, Live: 3})
		}
	})
}

func TestAnUpgradeKeepsBusyPoolsWholeAgainstTheAutoscaler(t *testing.T) {
	spec := busyPools
	spec.Pace = sim.DefaultPace()
	spec.Pace.ScaleDown = 5 * spec.Pace.Operation
	run(t, "ionos", spec, func(r *rig) {
		for i, size := range []int{4, 5} {
			pool := r.Cluster.Pools[i]
			before := r.World.Snapshot(pool)
			listed, err := r.Client.Find(r.ctx(), pool.Name)
			r.Must(err)
			r.pool = listed
			r.World.SetDemand(pool, 0)
			var lowest sim.Lows
			r.on = func(event progress.Event) {
				if event.Phase == model.PhaseVerify || event.Phase == model.PhaseUpgrade || event.Phase == model.PhaseWatch {
					r.World.Autoscale(pool)
				}
				if event.Kind == progress.EventWrite {
					lowest = r.World.Snapshot(pool).Lowest
				}
			}
			result := r.upgrade()

			want(r, "lowest size of "+pool.Name+" up to the last write", lowest, sim.Lows{Desired: size, Live: size})
			want(r, "restored", result.Restored, true)
			want(r, "bounds", before.Bounds, model.Bounds{Set: true, Min: 3, Max: 7})
			r.Eventually("the autoscaler has its way, once the bounds are restored", func() bool {
				now := r.World.Snapshot(pool)
				return now.Desired() == 3 && now.Cordoned == 0
			})
			r.wantUpgraded(pool, before)
		}
	})
}
