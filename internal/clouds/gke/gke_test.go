package gke_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
	"github.com/poolguard/poolguard/internal/transport"
)

var uneven = cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{3, 5, 3}, Min: 3, Max: 18}}}

func TestUnevenZonesAreFrozenByTheirTotalAndTheirFormIsRestored(t *testing.T) {
	cloudtest.Run(t, "gke", uneven, func(b *cloudtest.Bench) {
		pool := b.Read()
		saved, _ := pool.Bounds()
		cloudtest.Equal(b, "saved", saved, model.Bounds{Set: true, Min: 3, Max: 18, PerZone: true, Policy: "BALANCED"})
		cloudtest.Equal(b, "what Terraform reads", pool.TerraformCount, model.Known(9))
		b.Apply(model.Write{Kind: model.WriteSize, Bounds: b.Client.BoundsFor(pool, 11, 11)})
		cloudtest.Equal(b, "frozen", b.Truth().Bounds, model.Bounds{Set: true, Min: 11, Max: 11, Policy: "BALANCED"})
		b.Apply(model.Write{Kind: model.WriteSize, Bounds: saved})
		cloudtest.Equal(b, "restored", b.Truth().Bounds, saved)
	})
}

func TestASizeThatWouldLevelTheLargestZoneIsRefused(t *testing.T) {
	cloudtest.Run(t, "gke", uneven, func(b *cloudtest.Bench) {
		bounds, _ := b.Read().Bounds()
		resize := func(n int) model.Write {
			return model.Write{Kind: model.WriteSize, Bounds: bounds, Desired: model.Known(n)}
		}
		b.WantError(b.Send(resize(12)), transport.Conflict, "one zone")
		b.WantError(b.Send(resize(16)), transport.Rejected, "15 or 18")
		cloudtest.Equal(b, "desired", b.Apply(resize(15)).Desired, model.Known(15))
	})
}

func TestADeniedComputeReadIsUnknownAndNotZero(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Refuse("instanceGroupManagers.aggregatedList", http.StatusForbidden)
		cloudtest.Equal(b, "desired", b.Listed().Desired, model.Count{})
		b.Refuse("instanceGroupManagers.get", http.StatusForbidden)
		b.WantError(b.Send(model.Write{Kind: model.WriteSize}), transport.Denied, "compute.instanceGroupManagers.get")
	})
}

func TestAnotherPoolsRollMakesThisOneWait(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers"}, {Name: "workers-2"}}}, func(b *cloudtest.Bench) {
		b.World.ForeignRoll(b.Cluster.Pools[1], b.To)
		cloudtest.Equal(b, "for a write", b.Read().State, model.StateBusy)
		cloudtest.Equal(b, "on the dashboard", b.Listed().State, model.StateReady)
		cloudtest.Equal(b, "its own roll", b.Progress(model.Target{}).State, clouds.RollIdle)
	})
}

func TestACancelledRollIsDoneButNotReached(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		target := model.Target{Version: b.To}
		b.Must(b.Send(model.Write{Kind: model.WriteRoll, Target: target}))
		pool := b.Apply(model.Write{Kind: model.WriteCancel})
		progress := b.Progress(target)
		cloudtest.Equal(b, "version", pool.Version, b.To)
		cloudtest.Equal(b, "roll", progress.State, clouds.RollFailed)
		cloudtest.Equal(b, "outdated", len(progress.Outdated), 6)
		offer, err := b.Client.UpgradeTargets(b.T.Context(), pool)
		b.Must(err)
		cloudtest.Equal(b, "offered again", offer.Pool[0], b.To)
	})
}

func TestARollIsNotStartedOnBoundsThatChangedSinceTheRead(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		pool := b.Read()
		b.World.Apply(b.Pool, &model.Bounds{Set: true, Min: 1, Max: 9}, model.Count{})
		b.Settled()
		b.WantError(b.Client.Send(b.T.Context(), pool, cloudtest.Roll(b.To)), transport.Conflict)
	})
}

func TestAutopilotAndAutoscaledBlueGreenAreRefused(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		freeze := model.Write{Kind: model.WriteSize, Bounds: b.Client.BoundsFor(b.Read(), 6, 6)}
		b.World.Do(func() {
			b.Pool.SetSetting("upgradeSettings", `{"strategy":"BLUE_GREEN","blueGreenSettings":{"autoscaledRolloutPolicy":{}}}`)
		})
		cloudtest.Equal(b, "final", b.Check("roll-strategy", model.Target{}).Final, true)
		b.WantError(b.Send(freeze), transport.Unsupported, "blue-green")
		b.World.Do(func() { b.Cluster.Kind = "autopilot" })
		b.WantError(b.Send(freeze), transport.Unsupported, "Autopilot")
	})
}

func answerWith(b *cloudtest.Bench, suffix string, status int, body string) {
	base := b.Env.Base
	b.Env.Base = transport.Func(func(r *http.Request) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, suffix) {
			return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
		}
		return base.RoundTrip(r)
	})
	b.Reopen()
}

func TestMissingZonesMakeTheListingPartial(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		answerWith(b, "/clusters", http.StatusOK, `{"missingZones":["us-east1-b"]}`)
		b.WantError(b.ListError(), transport.Unavailable, "us-east1-b")
	})
}

func TestAQuota403IsThrottlingAndNotAMissingPermission(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		answerWith(b, "-grp", http.StatusForbidden, `{"error":{"errors":[{"reason":"rateLimitExceeded"}]}}`)
		_, err := b.Client.ReadPool(b.T.Context(), b.Known())
		b.WantError(err, transport.Throttled)
	})
}

func TestGcloudsLoginAndProjectAreFoundWithoutARestart(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.WindowsFile(".config/gcloud/configurations/config_default", "[core]\nproject = "+gkesim.Project+"\n")
		b.Source.TokenEnv = ""
		b.Source.Projects = nil
		b.Source.AuthEndpoint = b.Account.Address + gkesim.TokenPath
		b.Env.ReadOnly = true
		b.Reopen()
		b.WantError(b.ListError(), transport.LoggedOut, "gcloud auth application-default login")
		const file = ".config/gcloud/application_default_credentials.json"
		b.WindowsFile(file, strings.Replace(gkesim.Credentials(b.Account), b.Account.Secret, "revoked", 1))
		b.WantError(b.ListError(), transport.LoggedOut, "refused")
		b.WindowsFile(file, gkesim.Credentials(b.Account))
		b.Must(b.ListError())
		cloudtest.Equal(b, "project", b.Provider.Detect(b.Env, true)[0].Projects[0], gkesim.Project)
	})
}
