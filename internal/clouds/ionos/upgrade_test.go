package ionos_test

import (
	"bytes"
	"fmt"
	"maps"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/transport"
)

func TestAPoolWithEqualBoundsKeepsThem(t *testing.T) {
	spec := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{3}, Min: 3, Max: 3}}}
	cloudtest.Run(t, "ionos", spec, func(b *cloudtest.Bench) {
		saved := b.Truth().Bounds
		cloudtest.Equal(b, "the bounds of a freeze", b.Client.BoundsFor(b.Read(), 3, 3), saved)
		b.Apply(model.Write{Kind: model.WriteSize})
		b.Apply(model.Write{Kind: model.WriteSize, Bounds: saved})
		cloudtest.Equal(b, "restored", b.Truth().Bounds, saved)
	})
}

func TestAControlPlaneKeepsItsAllowListAndAuditLog(t *testing.T) {
	cloudtest.BothWays(t, "ionos", cloudtest.Spec{}, ionossim.ClusterPutClearsOmittedFields, func(b *cloudtest.Bench, _ bool) {
		before := maps.Clone(b.Cluster.Settings)
		b.Apply(cloudtest.UpgradeControlPlane(b.Next))
		cloudtest.Equal(b, "other fields", fmt.Sprint(b.Cluster.Settings), fmt.Sprint(before))
	})
}

func TestAnAllowListThatOneReplyLackedIsNotWiped(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		pool, reads := b.Read(), 0
		b.Intercept(func(exchange *cloudtest.Exchange) {
			reads++
			if reads == 1 {
				exchange.Reply = bytes.Replace(exchange.Reply, []byte("apiSubnetAllowList"), []byte("lost"), 1)
			}
		})
		b.WantError(b.Client.Send(b.T.Context(), pool, cloudtest.UpgradeControlPlane(b.Next)), transport.Conflict)
	})
}

func TestAWriteThatMeetsAResizeIsBusyOrKeepsThePoolInFlightUntilItIsApplied(t *testing.T) {
	cloudtest.BothWays(t, "ionos", cloudtest.Spec{}, ionossim.BusyPoolQueuesWrites, func(b *cloudtest.Bench, queued bool) {
		pool := b.Read()
		b.World.SetDemand(b.Pool, 6)
		b.World.Autoscale(b.Pool)
		err := b.Client.Send(b.T.Context(), pool, model.Write{Kind: model.WriteSize})
		if !queued {
			b.WantError(err, transport.Busy)
			return
		}
		b.Must(err)
		cloudtest.Equal(b, "the added node shows, so its loss can be noticed", b.Read().Desired, model.Known(6))
		cloudtest.Equal(b, "autoscaling once at rest", b.Settled().Autoscaling, model.Off)
	})
}

func TestNewBoundsAlwaysCarryTheCount(t *testing.T) {
	cloudtest.BothWays(t, "ionos", cloudtest.Spec{}, ionossim.CountIsOptionalBesideBounds, func(b *cloudtest.Bench, _ bool) {
		pool := b.Apply(model.Write{Kind: model.WriteSize, Bounds: model.Bounds{Set: true, Min: 4, Max: 9}})
		cloudtest.Equal(b, "desired", pool.Desired, model.Known(5))
	})
}

func TestTheSpareAddressIsCountedFromTheHold(t *testing.T) {
	spec := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{3}}}}
	cloudtest.Run(t, "ionos", spec, func(b *cloudtest.Bench) {
		b.Set("publicIps", `["192.0.2.1","192.0.2.2","192.0.2.3","192.0.2.4"]`)
		b.WantCheck(b.CheckUpgrade("spare-address", clouds.PoolUpgrade{Hold: 3}), model.CheckPassed)
		b.WantRefused(b.CheckUpgrade("spare-address", clouds.PoolUpgrade{Hold: 4}), "needs 5")
		b.WantError(b.Send(model.Write{Kind: model.WriteSize, Desired: model.Known(4)}), transport.Rejected, "publicIps")
	})
}

func TestAResentVersionThatReplacesNoNodeIsNotASuccess(t *testing.T) {
	cloudtest.BothWays(t, "ionos", cloudtest.Spec{}, ionossim.ResendingDoesNotRestartARoll, func(b *cloudtest.Bench, ignored bool) {
		b.World.FailRoll(b.Pool, 2)
		b.Apply(cloudtest.Roll(b.To))
		can := b.Client.Capabilities(b.Apply(cloudtest.Roll(b.To)))
		cloudtest.Equal(b, "reached", b.Progress(model.Target{Version: b.To}).Reached, !ignored)
		b.WantWords(can.NoRollAdvice, "Wednesday 03:30", "abort")
	})
}

func TestThePlanTellsOfForcedDrainsAndQuota(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.WantWords(b.Client.Capabilities(b.Read()).RollNote, "an hour", "quota")
	})
}
