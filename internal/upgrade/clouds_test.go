package upgrade_test

import (
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// These tests run the engine against the ways in which single clouds fail.

var firstAndLast = cloudtest.Spec{UpToDate: true, Pools: []sim.PoolSpec{{Name: "workers"}, {Name: "zeta"}}}

func TestAFailedControlPlaneFailsTheRunAtOnceAndResumeSendsItAgain(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			run(t, cloud, firstAndLast, func(r *rig) {
				before, started := r.Truth(), time.Now()
				r.World.FailControlPlane(r.Cluster)
				_, err := r.try(r.planCluster())
				r.wantError(err, "the control plane's upgrade failed")
				if cloud == "aks" || cloud == "eks" || cloud == "gke" {
					r.wantError(err, "did not become healthy")
				}
				want(r, "it failed within two minutes", time.Since(started) < 2*time.Minute, true)
				want(r, "writes", r.Writes(), 1)

				r.do(r.planClusterAction(upgrade.ActionResume))
				want(r, "control plane", r.Truth().ClusterVersion, r.Next)
				r.To = r.Next
				r.wantUpgraded(r.Pool, before)
			})
		})
	}
}

func TestANewRunDoesNotTakeAFailedControlPlaneForUpgraded(t *testing.T) {
	run(t, "aks", firstAndLast, func(r *rig) {
		r.World.FailControlPlane(r.Cluster)
		r.Apply(cloudtest.UpgradeControlPlane(r.Next))
		r.wantError(r.planCluster().Refusal(), "the control plane is failed")
	})
}

func TestWhatACloudWouldRefuseForTheLastPoolStopsTheControlPlane(t *testing.T) {
	setting := func(name, value string) func(*sim.Pool) { return func(p *sim.Pool) { p.SetSetting(name, value) } }
	for name, test := range map[string]struct {
		cloud  string
		change func(*sim.Pool)
		words  string
	}{
		"Amazon Linux 2":     {"eks", setting("amiType", `"AL2_x86_64"`), "no Amazon Linux 2 image"},
		"a custom image":     {"eks", setting("amiType", `"CUSTOM"`), "custom image"},
		"Windows 2019":       {"aks", setting("osSKU", `"Windows2019"`), "no Windows2019 image"},
		"short-lived nodes":  {"gke", setting("upgradeSettings", `{"strategy":"SHORT_LIVED"}`), "replaces no node"},
		"a new GKE strategy": {"gke", setting("upgradeSettings", `{"strategy":"SIDEWAYS"}`), "SIDEWAYS"},
		"a new EKS strategy": {"eks", setting("updateConfig", `{"updateStrategy":"SIDEWAYS"}`), "SIDEWAYS"},
		"too few addresses":  {"ionos", setting("publicIps", `["192.0.2.1"]`), "reserved addresses"},
		"no rebalancing":     {"ibm-vpc", func(p *sim.Pool) { p.NoRefill = true }, "rebalancing is off"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.cloud, firstAndLast, func(r *rig) {
				r.World.Answer(ibmsim.RebalancingOffIsOmitted, false)
				r.World.Do(func() { test.change(r.Cluster.Pool("zeta")) })
				_, err := r.try(r.planCluster())
				r.wantError(err, "zeta", test.words)
				want(r, "writes", r.Writes(), 0)
			})
		})
	}
}

func TestAStoppedPoolIsSkippedByAClusterRunAndTakesNoChange(t *testing.T) {
	run(t, "aks", firstAndLast, func(r *rig) {
		r.World.Stop(r.Pool)
		_, err := r.planAction(upgrade.ActionFreeze)
		r.wantError(err, "stopped")
		_, err = r.planRequest(upgrade.Request{Action: upgrade.ActionScale, Scale: upgrade.ScaleRequest{Max: model.Known(12)}})
		r.wantError(err, "stopped")

		other := r.Cluster.Pools[1]
		before := r.World.Snapshot(other)
		r.wantLine(r.do(r.planCluster(), nil).Notes, "workers is stopped")
		want(r, "the stopped pool's version", r.Truth().Release.Version, r.To)
		r.To = r.Next
		r.wantUpgraded(other, before)
	})
}

func TestAnUpgradeDoesNotStartDeallocatedMachines(t *testing.T) {
	run(t, "aks", cloudtest.Spec{}, func(r *rig) {
		r.Set("scaleDownMode", `"Deallocate"`)
		r.World.SetDemand(r.Pool, 3)
		time.Sleep(time.Hour)
		before := r.Truth()
		plan := r.planUpgrade(upgrade.Request{})
		want(r, "frozen size", plan.Hold, model.Known(3))
		r.do(plan, nil)
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAbortSaysWhatItDoesToABlueGreenRoll(t *testing.T) {
	interruptAndAbort := func(r *rig, inPhase func() bool) (*upgrade.Plan, upgrade.Result) {
		bounds := r.Truth().Bounds
		r.Set("upgradeSettings", `{"strategy":"BLUE_GREEN"}`)
		r.World.Do(func() { r.World.Pace.Drain, r.World.Pace.Delete = time.Minute, time.Minute })
		r.interruptIn(model.PhaseWatch, func() {})
		r.Eventually("the roll reaches the phase", inPhase)
		plan := r.plan(r.planAction(upgrade.ActionAbort))
		result := r.do(plan, nil)
		want(r, "bounds", r.Truth().Bounds, bounds)
		return plan, result
	}
	run(t, "gke", cloudtest.Spec{}, func(r *rig) {
		plan, result := interruptAndAbort(r, func() bool { return r.Truth().Cordoned > 0 })
		r.wantLine(plan.Warnings, "only pauses", "rolled back")
		r.wantLine(result.Notes, "rolled back")
	})
	run(t, "gke", cloudtest.Spec{}, func(r *rig) {
		plan, _ := interruptAndAbort(r, func() bool { return r.Progress(model.Target{Version: r.To}).CannotCancel })
		r.wantLine(plan.Warnings, "too far along to be cancelled")
		want(r, "the roll was waited out", r.Progress(model.Target{Version: r.To}).Reached, true)
	})
}

func TestAResumedRollThatReplacesNoNodeNamesTheMaintenanceWindow(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{}, func(r *rig) {
		r.World.Answer(ionossim.ResendingDoesNotRestartARoll, true)
		r.World.FailRoll(r.Pool, 2)
		_, err := r.try(r.planUpgrade(upgrade.Request{}))
		r.wantError(err, "FAILED_UPDATING")
		_, err = r.try(r.plan(r.planAction(upgrade.ActionResume)))
		r.wantError(err, "Wednesday 03:30", "poolguard abort")
	})
}

func TestAPoolWithEqualBoundsIsUpgradedAndKeepsThem(t *testing.T) {
	run(t, "ionos", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{3}, Min: 3, Max: 3}}}, func(r *rig) {
		before := r.Truth()
		r.upgrade()
		r.wantUpgraded(r.Pool, before)
	})
}

func TestAStateThatWeDoNotKnowStillLetsAbortAndThawRestore(t *testing.T) {
	for _, test := range []struct{ cloud, call, known string }{
		{"ionos", "K8sNodepoolsFindById", `"ACTIVE"`},
		{"eks", "DescribeNodegroup", `"ACTIVE"`},
		{"eks", "DescribeUpdate", `"Successful"`},
		{"gke", "clusters.get", `"RUNNING"`},
		{"gke", "operations.list", `"DONE"`},
		{"ibm-vpc", "getWorkers", `"deployed"`},
		{"aks", "ManagedClusters_Get", `"Succeeded"`},
	} {
		for _, action := range []upgrade.Action{upgrade.ActionThaw, upgrade.ActionAbort} {
			t.Run(test.cloud+" "+test.call+" "+string(action), func(t *testing.T) {
				run(t, test.cloud, cloudtest.Spec{}, func(r *rig) {
					bounds := r.Truth().Bounds
					r.freeze()
					r.Rewrite(test.call, test.known, `"HOVERING"`)
					r.Cloud = r.Client.Writer
					r = r.within(time.Hour)
					r.wantError(r.planUpgrade(upgrade.Request{}).Refusal(), "HOVERING")
					r.do(r.planAction(action))
					want(r, "bounds", r.Truth().Bounds, bounds)
				})
			})
		}
	}
}
