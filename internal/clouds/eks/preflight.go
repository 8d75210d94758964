package eks

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	checkImage        model.CheckID = "node-image"
	checkHealth       model.CheckID = "group-health"
	checkStrategy     model.CheckID = "roll-strategy"
	checkInsights     model.CheckID = "upgrade-insights"
	checkGroupsBehind model.CheckID = "groups-behind"
)

const lastAmazonLinux2 model.Version = "1.32"

func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	r, err := c.region(ctx, pool.Cluster.Region)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	versions, err := r.versions.Get(ctx, r.supported())
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	supported := versions.offered
	targets := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(pool.Cluster.Version, supported...), Catalog: supported}
	for _, version := range cloudkit.Newer(pool.Version, append([]model.Version{pool.Cluster.Version}, supported...)...) {
		if pool.Cluster.Version.MinorsBehind(version) <= 1 {
			targets.Pool = append(targets.Pool, version)
		}
	}
	targets.Image, _ = r.latestImage(ctx, pool.ImageType, pool.Version) // preflight explains its absence
	return targets, nil
}

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	target := upgrade.Target
	health := model.Passed(checkHealth, "EKS reports no health issue")
	if pool.State == model.StateDegraded {
		health = model.Failed(checkHealth, "the group is "+pool.StateDetail, "fix that first; `aws eks describe-nodegroup` has the details")
	}
	strategy := model.Passed(checkStrategy, "new nodes are added before old ones go")
	if pool.RollStrategy == string(types.NodegroupUpdateStrategiesMinimal) {
		strategy = model.Warning(checkStrategy, "the MINIMAL strategy cordons every node, and removes one before it adds one",
			"set the group's update strategy to DEFAULT, or make room in another pool")
	}
	return append([]model.Check{c.imageCheck(ctx, pool, target), health, strategy}, c.roomChecks(ctx, pool, upgrade)...)
}

func (c *client) imageCheck(ctx context.Context, pool model.Pool, target model.Target) model.Check {
	if err := checkTarget(pool, target); err != nil {
		return model.Refused(checkImage, err.Error(), "")
	}
	if strings.HasPrefix(pool.ImageType, "AL2_") && lastAmazonLinux2.MinorsBehind(versionFor(pool, target)) > 0 {
		return model.Refused(checkImage, "EKS has no Amazon Linux 2 image after Kubernetes "+string(lastAmazonLinux2),
			"move the pods to a new AL2023 or Bottlerocket node group")
	}
	r, err := c.region(ctx, pool.Cluster.Region)
	if err != nil {
		return model.NotChecked(checkImage, err.Error())
	}
	listUpdates := func() ([]types.Update, error) { return r.updates(ctx, pool.Cluster.Name, &pool.Name) }
	if _, err := c.updatesAllowed.Get(ctx, pool.Cluster.ID, instancesAge, listUpdates); transport.ClassOf(err) == transport.Denied {
		return model.Refused(checkImage, "the roll could not be followed: "+err.Error(), "")
	}
	if target.Image == model.LatestImage {
		if _, err := r.latestImage(ctx, pool.ImageType, versionFor(pool, target)); err != nil {
			return model.Refused(checkImage, err.Error(), "name the release with --image ID")
		}
	}
	if target.Image != "" && target.Image != model.LatestImage && !target.Rollback && compareReleases(target.Image, pool.Image) < 0 {
		return model.Warning(checkImage, target.Image+" is older than the group's "+pool.Image+", and EKS may refuse to go back",
			"if it does, `"+model.Program+" abort` restores the bounds")
	}
	return model.Passed(checkImage, "the group's kind of image takes this change")
}

func (c *client) PreflightControlPlane(ctx context.Context, cluster model.Cluster, _ []model.Pool, to model.Version) []model.Check {
	r, err := c.region(ctx, cluster.Region)
	if err != nil {
		return []model.Check{model.NotChecked(checkGroupsBehind, err.Error()), model.NotChecked(model.CheckRemovedAPIs, err.Error())}
	}
	return append([]model.Check{r.groupsBehind(ctx, cluster)}, r.insightChecks(ctx, cluster, to.Minor())...)
}

func (r *region) groupsBehind(ctx context.Context, cluster model.Cluster) model.Check {
	groups, err := r.groups(ctx, cluster.Name)
	if err != nil {
		return model.NotChecked(checkGroupsBehind, err.Error())
	}
	var behind []string
	for _, group := range groups {
		if model.Version(aws.ToString(group.Version)).MinorsBehind(cluster.Version) > 0 {
			behind = append(behind, aws.ToString(group.NodegroupName))
		}
	}
	if behind != nil {
		message := "EKS wants every node group at the control plane's version first, and these are older: " + strings.Join(behind, ", ")
		return model.Failed(checkGroupsBehind, message, "upgrade them to "+string(cluster.Version)).UntilPoolsAreLevel()
	}
	return model.Passed(checkGroupsBehind, "every node group is at the control plane's version")
}
