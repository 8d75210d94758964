package eks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const customImage = string(types.AMITypesCustom)

func (*client) Capabilities(pool model.Pool) clouds.Capabilities {
	note := "EKS adds surge nodes above the maximum, then drains and replaces the old ones."
	if pool.RollStrategy == string(types.NodegroupUpdateStrategiesMinimal) {
		note = "With the MINIMAL strategy EKS removes a node before it adds the next, so the pool runs short."
	}
	return clouds.Capabilities{
		Roll:       rollOf(pool),
		Rollback:   rollback,
		SetDesired: true, MinimumFirst: true, RollMovesBounds: true,
		Removal: clouds.RemovalRefills,
		RemovalNote: "The instance is terminated, and its Auto Scaling group launches another. " +
			"The size is not lowered, since the group might then rebalance its zones and end another node.",
		ShrinkWarning: "EKS chooses which, and does not honour disruption budgets.",
		Images:        pool.ImageType != customImage, Templates: pool.Template != "",
		RollNote: note + " The roll cannot be stopped, and the group takes no write until it ends.",
	}
}

// BoundsFor gives an empty group a maximum of 1, the lowest that EKS takes.
func (*client) BoundsFor(_ model.Pool, minimum, maximum int) model.Bounds {
	return model.Bounds{Set: true, Min: minimum, Max: max(minimum, maximum, 1)}
}

func (c *client) Describe(pool model.Pool, write model.Write) (string, error) {
	return cloudkit.Planner(c.plan).Describe(pool, write)
}

func (c *client) Send(ctx context.Context, pool model.Pool, write model.Write) error {
	return cloudkit.Planner(c.plan).Send(ctx, pool, write, false)
}

func (c *client) plan(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	switch write.Kind {
	case model.WriteSize:
		return c.planSize(pool, write)
	case model.WriteRoll:
		return c.planRoll(pool, write)
	case model.WriteControlPlane:
		return c.planControlPlane(pool, write), cloudkit.VersionOnly("a control plane", write.Target)
	case model.WriteAddon:
		return c.planAddon(pool.Cluster, write), nil
	case model.WriteRemove:
		return c.terminate(pool, write.Machine), nil
	case model.WriteCancel:
		return cloudkit.Request{}, cloudkit.Unsupported("EKS cannot stop a roll: it runs to its end")
	}
	return cloudkit.Request{}, cloudkit.Unsupported("EKS replaces a group's nodes itself")
}

// starter makes a call that starts an update.
type starter func(context.Context, *sdk.Client) (*types.Update, error)

func (c *client) request(pool model.Pool, action, words string, start starter) cloudkit.Request {
	return cloudkit.Request{Line: action + " " + words, Send: func(ctx context.Context) error {
		r, err := c.region(ctx, pool.Cluster.Region)
		if err != nil {
			return err
		}
		update, err := start(ctx, r.eks)
		if err == nil {
			err = checkUpdate(update)
		}
		return c.explain("change "+cmp.Or(pool.Name, pool.Cluster.Name), "eks:"+action, err)
	}}
}

// requestToken makes a write idempotent. Hashing gives any token a length that EKS takes.
func requestToken(write model.Write) *string {
	if write.Token == "" {
		return nil
	}
	return new(fmt.Sprintf("%x", sha256.Sum256([]byte(write.Token))))
}

func (c *client) planSize(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	bounds, size := write.Bounds, write.Desired
	if !bounds.Set {
		return cloudkit.Request{}, cloudkit.Unsupported("an EKS node group always has bounds: set an equal minimum and maximum instead")
	}
	if bounds.Max < 1 || bounds.Max > math.MaxInt32 {
		return cloudkit.Request{}, cloudkit.Rejected("EKS takes no maximum of %d: give 1 or more, within the group's quota", bounds.Max)
	}
	// EKS refuses a minimum above the size, so the size moves with it. A size
	// that stays is left out: the autoscaler may have raised it since the read.
	if !size.IsKnown() && pool.Desired.Below(model.Known(bounds.Min)) {
		size = model.Known(bounds.Min)
	}
	// EKS checks the bounds against its own copy of the size, and may push that
	// copy to the Auto Scaling group. So a copy that is behind is brought up to date.
	behind := pool.TerraformCount.Below(pool.Desired)
	size = cmp.Or(size, pool.Desired)
	if err := cloudkit.CheckSize(bounds, size); err != nil {
		return cloudkit.Request{}, err
	}
	sizes := &types.NodegroupScalingConfig{MinSize: new(int32(bounds.Min)), MaxSize: new(int32(bounds.Max))}
	words := fmt.Sprintf("%s minSize=%d maxSize=%d", pool.Name, bounds.Min, bounds.Max)
	if n, sent := size.Get(); sent && (size != pool.Desired || behind) {
		sizes.DesiredSize = new(int32(n))
		words += " desiredSize=" + strconv.Itoa(n)
	}
	input := &sdk.UpdateNodegroupConfigInput{
		ClusterName: &pool.Cluster.Name, NodegroupName: &pool.Name, ScalingConfig: sizes, ClientRequestToken: requestToken(write),
	}
	start := func(ctx context.Context, api *sdk.Client) (*types.Update, error) {
		out, err := api.UpdateNodegroupConfig(ctx, input)
		return cmp.Or(out, &sdk.UpdateNodegroupConfigOutput{}).Update, err
	}
	return c.request(pool, "UpdateNodegroupConfig", words, start), nil
}

func versionFor(pool model.Pool, target model.Target) model.Version {
	return cmp.Or(target.Version, pool.Version).Minor()
}

// checkTarget refuses what the group's kind of image rules out.
func checkTarget(pool model.Pool, target model.Target) error {
	_, notNumber := strconv.ParseUint(target.TemplateVersion, 10, 32)
	switch {
	case pool.ImageType == customImage && (target.TemplateVersion == "" || target.Image != ""):
		const format = "%s has a custom image, which only its launch template can change: use --launch-template-version"
		return cloudkit.Unsupported(format, pool.Name)
	case target.TemplateVersion != "" && pool.Template == "":
		return cloudkit.Unsupported("%s was made without a launch template and cannot gain one: use --to or --image", pool.Name)
	case target.TemplateVersion != "" && notNumber != nil:
		return cloudkit.Rejected("%q is not a launch template version: give its number", target.TemplateVersion)
	}
	return nil
}

func (c *client) planRoll(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	target, words := write.Target, pool.Name
	input := &sdk.UpdateNodegroupVersionInput{
		ClusterName: &pool.Cluster.Name, NodegroupName: &pool.Name, ClientRequestToken: requestToken(write),
	}
	// Left out, the version could become the cluster's.
	if pool.ImageType != customImage {
		input.Version = new(string(versionFor(pool, target)))
		words += " version=" + *input.Version
	}
	// Left out, the release becomes the newest, which a new launch template alone does not ask for.
	templateOnly := target.Image == "" && target.TemplateVersion != "" && pool.Version.Matches(versionFor(pool, target))
	if templateOnly && pool.ImageType != customImage {
		input.ReleaseVersion = &pool.Image
		words += " releaseVersion=" + pool.Image
	}
	if target.Image != "" && target.Image != model.LatestImage {
		input.ReleaseVersion = &target.Image
		words += " releaseVersion=" + target.Image
	}
	if target.TemplateVersion != "" {
		input.LaunchTemplate = &types.LaunchTemplateSpecification{Id: &pool.Template, Version: &target.TemplateVersion}
		words += " launchTemplate=" + pool.Template + ":" + target.TemplateVersion
	}
	start := func(ctx context.Context, api *sdk.Client) (*types.Update, error) {
		out, err := api.UpdateNodegroupVersion(ctx, input)
		return cmp.Or(out, &sdk.UpdateNodegroupVersionOutput{}).Update, err
	}
	return c.request(pool, "UpdateNodegroupVersion", words, start), checkTarget(pool, target)
}

func (c *client) planControlPlane(pool model.Pool, write model.Write) cloudkit.Request {
	version := string(write.Target.Version.Minor())
	input := &sdk.UpdateClusterVersionInput{Name: &pool.Cluster.Name, Version: &version, ClientRequestToken: requestToken(write)}
	start := func(ctx context.Context, api *sdk.Client) (*types.Update, error) {
		out, err := api.UpdateClusterVersion(ctx, input)
		return cmp.Or(out, &sdk.UpdateClusterVersionOutput{}).Update, err
	}
	return c.request(pool, "UpdateClusterVersion", pool.Cluster.Name+" version="+version, start)
}

func (c *client) terminate(pool model.Pool, instance string) cloudkit.Request {
	const action = "TerminateInstanceInAutoScalingGroup"
	input := &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &instance, ShouldDecrementDesiredCapacity: new(false)}
	return cloudkit.Request{Line: action + " " + instance + " ShouldDecrementDesiredCapacity=false", Send: func(ctx context.Context) error {
		r, err := c.region(ctx, pool.Cluster.Region)
		if err != nil {
			return err
		}
		out, err := r.autoscaling().TerminateInstanceInAutoScalingGroup(ctx, input)
		if err == nil {
			err = cloudkit.Fields{"Activity": out.Activity != nil}.Require("the termination")
		}
		return c.explain("terminate instance "+instance, "autoscaling:"+action, err)
	}}
}
