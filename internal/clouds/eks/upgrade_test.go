package eks_test

import (
	"fmt"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/transport"
)

func TestAmazonLinux2IsRefusedAVersionThatHasNoSuchImage(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.Set("amiType", `"AL2_x86_64"`)
		b.WantCheck(b.Check("node-image", model.Target{Version: "1.32"}), model.CheckPassed)
		b.WantRefused(b.Check("node-image", model.Target{Version: "1.33"}), "AL2023", "Bottlerocket")
		b.WantError(b.Send(cloudtest.Roll("1.33")), transport.Rejected)
	})
}

func TestEveryUpgradeInsightCounts(t *testing.T) {
	cloudtest.BothWays(t, "eks", cloudtest.Spec{UpToDate: true}, ekssim.InsightsBlockUpgrades, func(b *cloudtest.Bench, enforced bool) {
		b.World.Do(func() { b.Account.PageSize = 2 })
		b.WantCheck(b.CheckControlPlane("upgrade-insights", b.Next), model.CheckPassed)
		for _, step := range []struct {
			status string
			want   model.CheckStatus
		}{{"UNKNOWN", model.CheckNotChecked}, {"WARNING", model.CheckWarning}, {"ERROR", model.CheckFailed}} {
			b.World.Do(func() { b.Cluster.Notes["Cluster health issues"] = step.status })
			b.WantCheck(b.CheckControlPlane("upgrade-insights", b.Next), step.want, "Cluster health issues")
		}
		cloudtest.Equal(b, "refused, since force is never sent", b.Send(cloudtest.UpgradeControlPlane(b.Next)) != nil, enforced)
	})
}

func TestARollThatMayNotLaunchInstancesNamesThePermissions(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Pool.Release.Template, b.Account.Lacks = "3", ekssim.RunInstances })
		b.WantError(b.Send(cloudtest.Roll(b.To)), transport.Denied, "ec2:RunInstances", "ec2:CreateTags")
	})
}

func TestAProfileThatNeedsAnMFACodeIsToldToExportItsCredentials(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		b.WindowsFile(".aws/config", "[profile prod]\nrole_arn = arn:role\nsource_profile = me\nmfa_serial = arn:mfa\n")
		b.Source.Profile = "prod"
		b.Reopen()
		b.WantError(b.ListError(), transport.LoggedOut, "MFA", "aws configure export-credentials --profile prod")
	})
}

func TestAFailedControlPlaneUpgradeHasItsErrors(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{UpToDate: true}, func(b *cloudtest.Bench) {
		b.World.FailControlPlane(b.Cluster)
		b.Apply(cloudtest.UpgradeControlPlane(b.Next))
		cluster, err := b.Client.ReadCluster(b.T.Context(), b.Known().Cluster)
		b.Must(err)
		b.WantWords(cluster.FailedUpgrade.Message, "did not become healthy")
	})
}

func TestExtendedSupportWarnsAndStaysOnOffer(t *testing.T) {
	cloudtest.Run(t, "eks", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Version: "1.30"}}}, func(b *cloudtest.Bench) {
		cloudtest.Equal(b, "in standard support", b.Read().Cluster.OutOfSupport, false)
		b.World.Do(func() { b.Cluster.Version = "1.30" })
		targets, err := b.Client.UpgradeTargets(b.T.Context(), b.Read())
		b.Must(err)
		cloudtest.Equal(b, "on offer", fmt.Sprint(targets.ControlPlane), "[1.31]")
		b.World.Do(func() { b.Cluster.Version = "1.31" })
		cloudtest.Equal(b, "out of standard support", b.Read().Cluster.OutOfSupport, true)
	})
}

func TestANewLaunchTemplateAloneKeepsTheImage(t *testing.T) {
	older := ekssim.OlderImage("1.32")
	cloudtest.Run(t, "eks", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Image: older}}}, func(b *cloudtest.Bench) {
		b.World.Do(func() { b.Pool.Release.Template = "3" })
		pool := b.Apply(model.Write{Kind: model.WriteRoll, Target: model.Target{TemplateVersion: "4"}})
		cloudtest.Equal(b, "image", pool.Image, older)
		cloudtest.Equal(b, "the machine type, which only the instances tell", pool.MachineType, "m6i.xlarge")
	})
}

func TestAnOlderImageWarns(t *testing.T) {
	cloudtest.BothWays(t, "eks", cloudtest.Spec{}, ekssim.OlderImagesAreRefused, func(b *cloudtest.Bench, refused bool) {
		target := model.Target{Image: ekssim.OlderImage(b.From)}
		b.WantCheck(b.Check("node-image", target), model.CheckWarning, "older")
		cloudtest.Equal(b, "refused", b.Send(model.Write{Kind: model.WriteRoll, Target: target}) != nil, refused)
	})
}
