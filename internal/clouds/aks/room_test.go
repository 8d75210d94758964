package aks_test

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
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
