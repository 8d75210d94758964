package ibm_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/transport"
)

func replace(b *cloudtest.Bench, nth int) model.Write {
	return model.Write{Kind: model.WriteReplace, Machine: b.Read().Machines[nth].ID, Target: model.Target{Version: b.To}}
}

func entries(b *cloudtest.Bench) (text string) {
	b.World.Do(func() { text = b.Cluster.ConfigMaps[ibmsim.ConfigMapName].Data[ibmsim.PoolsKey] })
	return text
}

func setEntries(b *cloudtest.Bench, text string) {
	b.World.Do(func() { b.Cluster.ConfigMaps[ibmsim.ConfigMapName].Data[ibmsim.PoolsKey] = text })
}

func TestAFreezeHoldsTheLargestZoneAndKeepsAutoscalingOn(t *testing.T) {
	spec := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{4, 1}, Min: 2, Max: 10}}}
	cloudtest.Run(t, "ibm-vpc", spec, func(b *cloudtest.Bench) {
		pool := b.Read()
		cloudtest.Equal(b, "desired", pool.Desired, model.Known(5))
		cloudtest.Equal(b, "what Terraform reads", pool.TerraformCount, model.Known(2))
		b.Must(b.Send(model.Write{Kind: model.WriteSize, Bounds: b.Client.BoundsFor(pool, 5, 5)}))
		cloudtest.Equal(b, "until it is acknowledged", b.Read().State, model.StateBusy)
		b.Settled()
		cloudtest.Equal(b, "bounds", b.Truth().Bounds, model.Bounds{Set: true, PerZone: true, Min: 8, Max: 8})
	})
}

func TestAnEntryNamedByIDIsChangedAndEverythingElseSurvives(t *testing.T) {
	cloudtest.Run(t, "ibm-classic", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		const other = `{"name": "gone",   "minSize": 2, "maxSize": 9, "enabled": false, "note": "keep"}`
		setEntries(b, `[`+other+`, {"name":"`+string(b.Known().ID)+`","minSize":1,"maxSize":5,"enabled":true,"tier":"gold"}]`)
		pool := b.Apply(model.Write{Kind: model.WriteSize, Bounds: b.Client.BoundsFor(b.Read(), 6, 6)})
		cloudtest.Equal(b, "minimum", pool.Min, model.Known(6))
		text := entries(b)
		b.WantWords(text, other, `"tier":"gold"`)
		cloudtest.Equal(b, "entries in "+text, strings.Count(text, `"name"`), 2)
	})
}

func TestUnreadableBoundsAreUnknownAndNotAutoscalingOff(t *testing.T) {
	for name, spoil := range map[string]func(*cloudtest.Bench){
		"outage":    func(b *cloudtest.Bench) { b.Cluster.SetOutage(true) },
		"malformed": func(b *cloudtest.Bench) { setEntries(b, "[{") },
	} {
		t.Run(name, func(t *testing.T) {
			cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
				spoil(b)
				pool := b.Listed()
				_, known := pool.Bounds()
				cloudtest.Equal(b, "autoscaling", pool.Autoscaling, model.On)
				cloudtest.Equal(b, "bounds known", known, false)
			})
		})
	}
}

func TestBoundsThatTheAddOnRefusedStopReplacements(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		useOldAddOn(b)
		pool := b.Apply(model.Write{Kind: model.WriteSize, Bounds: model.Bounds{Set: true, PerZone: true, Max: 10}})
		cloudtest.Equal(b, "state", pool.State, model.StateFailed)
		b.WantError(b.Send(replace(b, 0)), transport.Rejected, "FAILED")
	})
}

func TestAWorkerThatWouldNotComeBackIsNotReplaced(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Pool.NoRefill = true })
		cloudtest.Equal(b, "final", b.Check("worker-returns", model.Target{Version: b.To}).Final, true)
		b.WantError(b.Send(replace(b, 0)), transport.Rejected, "rebalancing")
		cloudtest.Equal(b, "writes", b.Writes(), 0)
	})
}

func TestWorkersAreReplacedOneAtATime(t *testing.T) {
	for cloud, keepsID := range map[string]bool{"ibm-vpc": false, "ibm-classic": true} {
		t.Run(cloud, func(t *testing.T) {
			cloudtest.Run(t, cloud, cloudtest.Spec{}, func(b *cloudtest.Bench) {
				first, second := replace(b, 0), replace(b, 1)
				b.Must(b.Send(first))
				b.WantError(b.Send(second), transport.Busy)
				pool := b.Settled()
				sameID := slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.ID == first.Machine })
				cloudtest.Equal(b, "same id", sameID, keepsID)
				cloudtest.Equal(b, "outdated", len(b.Progress(first.Target).Outdated), 5)
				cloudtest.Equal(b, "the pool's version is its oldest", pool.Version, b.From)
			})
		})
	}
}

func TestAWorkerIsNotReplacedForAVersionThatItWouldNotGet(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		write := replace(b, 0)
		write.Target.Version = b.Next
		b.WantError(b.Send(write), transport.Rejected, "master's version")
	})
}

func TestReadOnlyModeFetchesNoKubeconfig(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Env.ReadOnly = true
		b.Reopen()
		_, err := b.Client.Access(b.T.Context(), b.Known().Cluster)
		b.WantError(err, transport.ReadOnly, "ibmcloud ks cluster config")
		cloudtest.Equal(b, "writes", b.Account.Traffic().Writes, 0)
	})
}

func TestAnErrorShowsIBMsDescriptionAndTheRole(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Refuse("replaceWorker", http.StatusForbidden)
		b.WantError(b.Send(replace(b, 0)), transport.Denied, "E0403", "Operator")
	})
}

func TestAnAddOnThatStopsBelowTheTargetFailsPreflight(t *testing.T) {
	cloudtest.Run(t, "ibm-vpc", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		useOldAddOn(b)
		cloudtest.Equal(b, "1.34", b.Check("autoscaler-addon", model.Target{Version: "1.34.1"}).Status, model.CheckPassed)
		cloudtest.Equal(b, "1.35", b.Check("autoscaler-addon", model.Target{Version: "1.35.0"}).Status, model.CheckFailed)
	})
}

func TestTheCLIsLoginIsRefreshed(t *testing.T) {
	cloudtest.Run(t, "ibm-classic", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.WindowsFile(".bluemix/config.json", "{}")
		b.Source.APIKeyEnv = ""
		b.Reopen()
		b.WantError(b.ListError(), transport.LoggedOut, "ibmcloud login")
		b.WindowsFile(".bluemix/config.json", "{\n\"IAMToken\": \"Bearer old\", \"IAMRefreshToken\": \""+b.Account.Secret+"\"}")
		b.Must(b.ListError())
	})
}

func TestAWorkerHasItsPrivateAddressInEitherShape(t *testing.T) {
	cloudtest.Run(t, "ibm-classic", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "from its interfaces", b.Read().Machines[0].Address, "10.240.0.1")
		b.Rewrite("getWorkers", `"networkInterfaces":`, `"networkInformation":{"privateIP":"10.1.2.3"},"none":`)
		cloudtest.Equal(b, "from its network information", b.Read().Machines[0].Address, "10.1.2.3")
	})
}
