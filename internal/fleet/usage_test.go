package fleet

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// showing keeps a pool on screen for a while, and returns its row.
func (r *running) showing(d time.Duration, ref string) *model.Row {
	row := r.after(0, ref)
	for range d / time.Second {
		r.ShowUsage([]ClusterKey{ClusterKeyOf(&row.Pool)})
		row = r.after(time.Second, ref)
	}
	return row
}

func TestRunningPodsAreReadOnlyForClustersOnScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := run(t, cloudtest.New("ionos", cloudtest.Spec{}), cloudtest.New("eks", cloudtest.Spec{}))
		if row := r.after(time.Minute, "ionos/prod/workers"); row.Usage.Read || !row.Ready.IsKnown() {
			t.Errorf("before it is on screen: %+v", row.Usage)
		}
		row := r.showing(time.Second, "ionos/prod/workers")
		if row.Usage.CPU() != model.Known(47) || row.Nodes[0].Usage.Memory() != model.Known(35) {
			t.Errorf("on screen: %+v", row.Usage)
		}
		if other := r.after(0, "eks/prod/workers"); other.Usage.Read {
			t.Error("a cluster that is not on screen was read")
		}
		if row := r.after(time.Minute, "ionos/prod/workers"); row.Usage.CPU().IsKnown() {
			t.Error("a figure that is no longer kept current is still shown")
		}
	})
}

func TestRequestsFollowThePodsWithOrWithoutAWatch(t *testing.T) {
	for _, watchStatus := range []int{0, http.StatusForbidden} {
		synctest.Test(t, func(t *testing.T) {
			fixture := cloudtest.New("ionos", cloudtest.Spec{})
			var watches atomic.Int32
			fixture.Cluster.SetHook(func(request sim.Request) sim.Fault {
				if request.Call != "watch pods" {
					return sim.Fault{}
				}
				watches.Add(1)
				return sim.Fault{Status: watchStatus}
			})
			r := run(t, fixture)
			r.after(time.Second, "workers")
			before := r.showing(5*time.Second, "workers")
			fixture.World.SetDemand(fixture.Pool, 7)
			after := r.showing(4*time.Minute, "workers")
			if after.Live != model.Known(7) || 5*after.Usage.Requested.MilliCPU != 7*before.Usage.Requested.MilliCPU {
				t.Errorf("watch status %d: from %+v to %+v on %s nodes", watchStatus, before.Usage, after.Usage, after.Live)
			}
			if watchStatus == 0 && watches.Load() != 2 {
				t.Errorf("%d watches, where one for running pods and one for pending ones would do", watches.Load())
			}
		})
	}
}
