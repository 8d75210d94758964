package eks_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/transport"
)

func bounds(low, high int) model.Write {
	return model.Write{Kind: model.WriteSize, Bounds: model.Bounds{Set: true, Min: low, Max: high}}
}

func TestDesiredComesFromTheAutoScalingGroupAndAWriteCorrectsALowCopy(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.SetDemand(b.Pool, 7)
		b.World.Autoscale(b.Pool)
		pool := b.Read()
		cloudtest.Equal(b, "desired", pool.Desired, model.Known(7))
		cloudtest.Equal(b, "what Terraform reads", pool.TerraformCount, model.Known(6))
		b.Must(b.Send(bounds(7, 10)))
		cloudtest.Equal(b, "once they agree", b.Read().TerraformCount, model.Count{})
		cloudtest.Equal(b, "size", b.Truth().Desired(), 7)
	})
}

func TestACopyAboveTheAutoScalingGroupsSizeIsWaitedOut(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.SetDemand(b.Pool, 5)
		b.World.Autoscale(b.Pool)
		cloudtest.Equal(b, "state", b.Read().State, model.StateBusy)
		cloudtest.Equal(b, "desired", b.Settled().Desired, model.Known(5))
	})
}

func TestWithoutTheAutoScalingGroupTheSizeIsInDoubtAndNothingIsWritten(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Refuse("DescribeAutoScalingGroups", http.StatusForbidden)
		pool := b.Listed()
		cloudtest.Equal(b, "desired", pool.Desired, model.Known(6))
		cloudtest.Equal(b, "live", pool.Live, model.Count{})
		b.WantError(b.Send(bounds(6, 6)), transport.Denied, "autoscaling:DescribeAutoScalingGroups")
		cloudtest.Equal(b, "writes", b.Writes(), 0)
	})
}

func TestAMinimumAboveTheSizeTakesTheSizeAlongInOneRequest(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "desired", b.Apply(bounds(8, 10)).Desired, model.Known(8))
		cloudtest.Equal(b, "writes", b.Writes(), 1)
	})
}

func TestNewBoundsCarryNoSizeSoANodeAddedMeanwhileStays(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		pool, write := b.Read(), bounds(6, 10)
		write.Desired = pool.Desired
		b.World.SetDemand(b.Pool, 7)
		b.World.Autoscale(b.Pool)
		b.Must(b.Client.Send(b.T.Context(), pool, write))
		cloudtest.Equal(b, "desired", b.Truth().Desired(), 7)
	})
}

func TestAWriteSentTwiceWithItsTokenIsAppliedOnce(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		write := model.Write{Kind: model.WriteRoll, Token: "once", Target: model.Target{Version: b.To}}
		b.Must(b.Send(write))
		b.Must(b.Send(write))
		cloudtest.Equal(b, "writes", b.Writes(), 1)
		cloudtest.Equal(b, "state", b.Listed().State, model.StateUpgrading)
	})
}

func TestAnImageRollKeepsTheVersionAndIsJudgedByTheRelease(t *testing.T) {
	spec := cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Image: ekssim.OlderImage("1.32")}}}
	cloudtest.Run(t, "eks", spec, func(b *cloudtest.Bench) {
		target := model.Target{Image: model.LatestImage}
		cloudtest.Equal(b, "newer image", b.Listed().NewerImage, ekssim.LatestImage(b.From))
		cloudtest.Equal(b, "reached before", b.Progress(target).Reached, false)
		pool := b.Apply(model.Write{Kind: model.WriteRoll, Target: target})
		cloudtest.Equal(b, "version", pool.Version, b.From)
		cloudtest.Equal(b, "newer image", pool.NewerImage, "")
		cloudtest.Equal(b, "reached after", b.Progress(target).Reached, true)
	})
}

func TestTheLatestImageIsRefusedWhereItCannotBeLookedUp(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Refuse("GetParameter", http.StatusForbidden)
		check := b.Check("node-image", model.Target{Image: model.LatestImage})
		cloudtest.Equal(b, check.Message, check.Final && strings.Contains(check.Message, "ssm:GetParameter"), true)
	})
}

func TestACustomImageMovesOnlyByItsLaunchTemplate(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		roll := model.Write{Kind: model.WriteRoll, Target: model.Target{TemplateVersion: "4"}}
		b.WantError(b.Send(roll), transport.Unsupported, "without a launch template")
		b.World.Do(func() {
			b.Pool.SetSetting("amiType", `"CUSTOM"`)
			b.Pool.Release.Template = "3"
		})
		b.WantError(b.Send(cloudtest.Roll(b.To)), transport.Unsupported, "--launch-template-version")
		cloudtest.Equal(b, "template", b.Apply(roll).TemplateVersion, "4")
		cloudtest.Equal(b, "reached", b.Progress(roll.Target).Reached, true)
	})
}

func TestActiveAfterABlockedDrainIsAFailure(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.BlockDrains(b.Pool, true)
		target := model.Target{Version: b.To}
		cloudtest.Equal(b, "state", b.Apply(model.Write{Kind: model.WriteRoll, Target: target}).State, model.StateReady)
		progress := b.Progress(target)
		cloudtest.Equal(b, "roll", progress.State, clouds.RollFailed)
		cloudtest.Equal(b, progress.Message, strings.Contains(progress.Message, "PodEvictionFailure"), true)
	})
}

func TestTheControlPlaneChecksReadInsightsAndGroupVersions(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Cluster.DeprecatedAPIs = []sim.DeprecatedAPI{{Resource: "flowschemas", RemovedIn: b.Next}} })
		b.Env.ReadOnly = true
		b.Reopen()
		b.WantCheck(b.CheckControlPlane("groups-behind", b.Next), model.CheckFailed, "workers")
		b.WantCheck(b.CheckControlPlane(model.CheckRemovedAPIs, b.Next), model.CheckFailed, "describe-insight")
	})
}

func TestANamesakeOfTheListedGroupIsNotRead(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		known := b.Known()
		b.World.Do(func() { b.Pool.ID = sim.UUID(99) })
		_, err := b.Client.ReadPool(b.T.Context(), known)
		b.WantError(err, transport.NotFound, "replaced")
	})
}

func TestAProfileIsFoundOnceItIsWrittenAndBeatsTheEnvironment(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Variables["AWS_ACCESS_KEY_ID"] = "WRONG"
		b.WindowsFile(".aws/config", "[profile prod]\nregion = eu-west-1\n[sso-session corp]\n[profile sso]\nsso_session = corp\n")
		b.Source.Profile, b.Source.Regions = "staging", nil
		b.Reopen()
		b.WantError(b.ListError(), transport.LoggedOut, `"staging"`)
		const keys = "aws_access_key_id = " + ekssim.AccessKey + "\naws_secret_access_key = s\n"
		b.WindowsFile(".aws/credentials", "[staging]\nregion = eu-west-1\n"+keys)
		b.Must(b.ListError())
		cloudtest.Equal(b, "sources for init", len(b.Provider.Detect(b.Env, true)), 4)
		b.Source.Profile = "sso"
		b.Reopen()
		cloudtest.Equal(b, "login", strings.Join(b.Client.Login().Command, " "), "aws sso login --profile sso")
	})
}

func TestNoCredentialsAsksNoMetadataService(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		clear(b.Variables)
		b.WantError(b.ListError(), transport.LoggedOut, "instanceMetadata")
	})
}

func TestEachRegionIsListed(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{Clusters: 1}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Account.Clusters[1].Region, b.Account.Clusters[1].Name = "us-east-1", "prod" })
		b.Source.Regions = []string{"eu-west-1", "us-east-1"}
		b.Reopen()
		pools, err := b.Client.Pools(b.T.Context())
		b.Must(err)
		cloudtest.Equal(b, "two namesakes", len(pools) == 2 && pools[0].Cluster.ID != pools[1].Cluster.ID, true)
	})
}
