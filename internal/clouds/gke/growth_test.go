package gke_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func TestAnEmptyPoolMayGrowInTheMiddleOfARead(t *testing.T) {
	empty := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{0}, Max: 4}}}
	cloudtest.Run(t, "gke", empty, func(b *cloudtest.Bench) {
		b.Known()
		b.World.SetDemand(b.Pool, 1)
		b.Account.SetHook(func(r sim.Request) sim.Fault {
			if r.Call == "instanceGroupManagers.get" {
				b.World.Autoscale(b.Pool)
			}
			return sim.Fault{}
		})
		cloudtest.Equal(b, "desired", b.Read().Desired, model.Known(1))
	})
}
