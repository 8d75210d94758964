package upgrade_test

import (
	"sync"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
)

func TestAWriteIsHeldBackAfterAStall(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.Local = &stallingDisk{Disk: r.disk, stall: func() {
			r.growByOne()
			time.Sleep(time.Minute)
		}}
		want(r, "hold", r.freeze().Hold, model.Known(6))
		want(r, "lowest size", r.Truth().Lowest.Desired, 5)
		for _, write := range r.World.Ledger(sim.Client) {
			want(r, "a write shrank the pool", write.Shrank(), false)
		}
	})
}

// stallingDisk stalls once, between the last read and the write.
type stallingDisk struct {
	*store.Disk
	stall func()
}

func (d *stallingDisk) Log(entry record.Entry) error {
	if stall := d.stall; stall != nil {
		d.stall = nil
		stall()
	}
	return d.Disk.Log(entry)
}

// AKS is read once more within Send, after the engine has checked the Lease.
func TestAWriteThatStallsUntilTheLeaseLapsesIsNotFinished(t *testing.T) {
	run(t, "aks", cloudtest.Spec{}, func(r *rig) {
		var back time.Time
		stall := sync.OnceFunc(func() {
			r.Cluster.SetOutage(true)
			back = time.Now().Add(time.Minute)
			time.AfterFunc(time.Minute, func() { r.Cluster.SetOutage(false) })
			time.Sleep(store.LeaseLength + time.Second)
		})
		r.Account.SetHook(func(request sim.Request) sim.Fault {
			if request.Call == "AgentPools_Get" {
				return sim.Fault{After: stall}
			}
			return sim.Fault{}
		})
		r.freeze()
		want(r, "the write waited for the Lease", !back.IsZero() && !r.World.Ledger(sim.Client)[0].At.Before(back), true)
	})
}
