package aks_test

import (
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/akssim"
)

func TestFlatAzureCNINeedsAnAddressForEveryPod(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Account.Room.Addresses = model.Known(30) })
		b.Set("maxPods", "30")
		b.SetOnCluster("networkProfile", `{"networkPlugin":"azure"}`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckFailed, "needs 31")
		b.SetOnCluster("networkProfile", `{"networkPlugin":"azure","networkPluginMode":"overlay"}`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckPassed)
	})
}

func TestTheRollAndNewNodesFollowThePoolsSettings(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("upgradeSettings", `{"maxSurge":"33%","drainTimeoutInMinutes":45}`)
		b.Set("nodeTaints", `["dedicated=batch:NoSchedule"]`)
		pool := b.Read()
		roll := b.Client.Capabilities(pool).Roll
		b.WantWords(roll.String()+roll.WhenBlocked(), "2 nodes at a time, with 2 surge nodes", "after 45 minutes the cloud fails it")
		cloudtest.Equal(b, "the taint", pool.NodeTaints[0], model.Taint{Key: "dedicated", Value: "batch", Effect: "NoSchedule"})
		cloudtest.Equal(b, "the label", pool.NodeLabels["team"], "platform")
	})
}

func TestANodeAlsoNeedsAddressesOfThePodSubnet(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Account.Room.Addresses = model.Known(15) })
		b.Set("maxPods", "32")
		b.Set("podSubnetID", `"`+akssim.PodSubnetID+`"`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckFailed, "subnet pods", "needs 16")
		b.Set("podIPAllocationMode", `"StaticBlock"`)
		b.WantCheck(b.Check(model.CheckSurgeAddresses, model.Target{Version: b.To}), model.CheckFailed, "needs 48")
	})
}

func TestOnlyASurgeThatAKSInsistsOnFailsForLackOfRoom(t *testing.T) {
	for _, test := range []struct {
		version  model.Version
		settings string
		free     int
		want     model.CheckStatus
	}{
		{"1.32.1", `{"maxSurge":"3"}`, 1, model.CheckFailed},
		{"1.35.1", `{"maxSurge":"3"}`, 1, model.CheckWarning},
		{"1.32.1", `{"maxSurge":"3","maxUnavailable":"1"}`, 0, model.CheckWarning},
		{"1.32.1", `{}`, 1, model.CheckWarning},
		{"1.32.1", `{}`, 0, model.CheckFailed},
	} {
		cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.World.Do(func() { b.Account.Room.Addresses = model.Known(test.free) })
			b.Set("upgradeSettings", test.settings)
			pool := b.Read()
			pool.Version, pool.Desired, pool.Live = test.version, model.Known(30), model.Known(30)
			checks := b.Client.Preflight(b.T.Context(), pool, clouds.PoolUpgrade{ControlPlane: "1.36.0"})
			i := slices.IndexFunc(checks, func(check model.Check) bool { return check.ID == model.CheckSurgeAddresses })
			b.WantCheck(checks[i], test.want)
		})
	}
}

func TestASurgeComesBeforeUnavailableNodes(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("upgradeSettings", `{"maxSurge":"50%","maxUnavailable":"1"}`)
		b.WantWords(b.Client.Capabilities(b.Read()).Roll.String(), "3 nodes at a time, with 3 surge nodes")
		b.Set("upgradeSettings", `{"maxSurge":"0","maxUnavailable":"1"}`)
		b.WantWords(b.Client.Capabilities(b.Read()).Roll.String(), "1 node at a time, with no surge node")
	})
}

func TestTheEndOfABlockedDrainFollowsThePoolAndItsCluster(t *testing.T) {
	cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("upgradeSettings", `{"undrainableNodeBehavior":"Cordon"}`)
		b.SetOnCluster("upgradeSettings", `{"overrideSettings":{"forceUpgrade":true,"until":"1999-01-01T00:00:00Z"}}`)
		b.WantWords(b.Client.Capabilities(b.Read()).Roll.WhenBlocked(), "leaves it cordoned")
		b.SetOnCluster("upgradeSettings", `{"overrideSettings":{"forceUpgrade":true,"until":"2999-01-01T00:00:00Z"}}`)
		b.WantWords(b.Client.Capabilities(b.Read()).Roll.WhenBlocked(), "whatever the budget says")
		b.WantCheck(b.Check("roll-strategy", model.Target{}), model.CheckWarning, "force-upgrade")
	})
}

func TestOnlyAChannelThatMovesTheVersionCountsAsOn(t *testing.T) {
	channels := map[string]model.AutoUpgrade{"node-image": model.AutoUpgradeEndOfSupport, "stable": model.AutoUpgradeOn}
	for channel, want := range channels {
		cloudtest.Run(t, "aks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
			b.SetOnCluster("autoUpgradeProfile", `{"upgradeChannel":"`+channel+`"}`)
			lifecycle, err := b.Client.Writer.(clouds.Lifecycles).Lifecycle(b.T.Context(), b.Read().Cluster)
			b.Must(err)
			cloudtest.Equal(b, channel, lifecycle.AutoUpgrade, want)
		})
	}
}
