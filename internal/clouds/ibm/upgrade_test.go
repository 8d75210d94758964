package ibm_test

import (
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/transport"
)

func makeOpenShift(b *cloudtest.Bench) { b.World.Do(func() { ibmsim.MakeOpenShift(b.Cluster) }) }

func TestRebalancingThatIsOffCannotBeAcceptedAndOneThatIsNotToldCan(t *testing.T) {
	cloudtest.BothWays(t, "ibm-vpc", cloudtest.Spec{}, ibmsim.RebalancingOffIsOmitted, func(b *cloudtest.Bench, omitted bool) {
		b.World.Do(func() { b.Pool.NoRefill = true })
		check := b.Check("worker-returns", model.Target{Version: b.To})
		b.WantCheck(check, model.CheckFailed, "rebalancing")
		cloudtest.Equal(b, "cannot be accepted", check.Final, !omitted)
	})
}

func TestAScaleDownThatStopsRebalancingIsNoticed(t *testing.T) {
	cloudtest.BothWays(t, "ibm-vpc", cloudtest.Spec{}, ibmsim.ScaleDownStopsRebalancing, func(b *cloudtest.Bench, stops bool) {
		b.World.SetDemand(b.Pool, 5)
		time.Sleep(time.Hour)
		cloudtest.Equal(b, "refused", b.Check("worker-returns", model.Target{Version: b.To}).Final, stops)
	})
}

func TestAKubeconfigWithoutAUserAsksForOCLoginAndIsNotFetchedAtEachPoll(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		makeOpenShift(b)
		for range 10 {
			_, err := b.Client.Access(b.T.Context(), b.Listed().Cluster)
			b.WantError(err, transport.LoggedOut, "oc login")
			time.Sleep(15 * time.Second)
		}
		cloudtest.Equal(b, "requests that write RBAC", b.Account.Traffic().Writes, 1)
	})
}

func TestBareMetalIsRefusedOnlyOnOpenShift(t *testing.T) {
	spec := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", MachineType: "bx2d.metal.96x384", Sizes: []int{2}}}}
	cloudtest.Run(t, "ibm-vpc", spec, func(b *cloudtest.Bench) {
		b.WantCheck(b.Check("special-workers", model.Target{}), model.CheckPassed)
		makeOpenShift(b)
		b.WantRefused(b.Check("special-workers", model.Target{}), "reload")
	})
}

func TestAMasterMayNotLeaveItsWorkersTooFarBehind(t *testing.T) {
	cloudtest.BothWays(t, "ibm-vpc", cloudtest.Spec{}, ibmsim.OpenShiftSkewIsEnforced, func(b *cloudtest.Bench, enforced bool) {
		b.WantCheck(b.CheckControlPlane("worker-skew", b.Next), model.CheckPassed)
		b.WantRefused(b.CheckControlPlane("worker-skew", "1.35.1"), "workers")
		makeOpenShift(b)
		b.WantRefused(b.CheckControlPlane("worker-skew", "4.19.12"), "1 minor version")
		cloudtest.Equal(b, "refused by IBM", b.Send(cloudtest.UpgradeControlPlane("4.19.12")) != nil, enforced)
	})
}

func TestTheAddOnsRangeIsCheckedOnOpenShiftToo(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		makeOpenShift(b)
		b.WantCheck(b.CheckControlPlane("autoscaler-addon", "4.19.12"), model.CheckPassed)
		useOldAddOn(b)
		b.WantCheck(b.CheckControlPlane("autoscaler-addon", "4.19.12"), model.CheckFailed, "<4.19.0")
	})
}

func useOldAddOn(b *cloudtest.Bench) {
	b.World.Do(func() { b.Cluster.Notes[ibmsim.AddOnNote] = "1.2.4" })
}

func TestAMinimumOfZeroIsRestored(t *testing.T) {
	spec := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{2}, Max: 4}}}
	cloudtest.Run(t, "ibm-vpc", spec, func(b *cloudtest.Bench) {
		saved := b.Truth().Bounds
		b.Apply(model.Write{Kind: model.WriteSize, Bounds: b.Client.BoundsFor(b.Read(), 2, 2)})
		cloudtest.Equal(b, "state", b.Apply(model.Write{Kind: model.WriteSize, Bounds: saved}).State, model.StateReady)
		cloudtest.Equal(b, "bounds", b.Truth().Bounds, saved)
	})
}

func TestAViewerWhoIsDeniedTheKubeconfigIsToldToBringAContext(t *testing.T) {
	cloudtest.BothWays(t, "ibm-vpc", cloudtest.Spec{}, ibmsim.KubeconfigNeedsOperator, func(b *cloudtest.Bench, denied bool) {
		b.World.Do(func() { b.Account.Lacks = "Operator" })
		_, err := b.Client.Access(b.T.Context(), b.Known().Cluster)
		if !denied {
			b.Must(err)
			return
		}
		b.WantError(err, transport.Denied, "clusterContexts", "service access role")
	})
}
