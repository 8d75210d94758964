package eks

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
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
	checkGroupsBehind model.CheckID = "groups-behind"
)

func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	r, err := c.region(ctx, pool.Cluster.Region)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	supported, err := r.versions.Get(ctx, r.supported())
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	offer := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(pool.Cluster.Version, supported...)}
	for _, version := range cloudkit.Newer(pool.Version, append([]model.Version{pool.Cluster.Version}, supported...)...) {
		if pool.Cluster.Version.MinorsBehind(version) <= 1 {
			offer.Pool = append(offer.Pool, version)
		}
	}
	offer.Image, _ = r.latestImage(ctx, pool.ImageType, pool.Version) // preflight explains its absence
	return offer, nil
}

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	target := upgrade.Target
	health := model.Passed(checkHealth, "EKS reports no health issue")
	if pool.State == model.StateDegraded {
		health = model.Failed(checkHealth, "the group is "+pool.StateDetail, "mend that first; `aws eks describe-nodegroup` has the details")
	}
	strategy := model.Passed(checkStrategy, "new nodes are added before old ones go")
	if pool.RollStrategy == string(types.NodegroupUpdateStrategiesMinimal) {
		strategy = model.Warning(checkStrategy, "the MINIMAL strategy removes a node before it adds one", "add --headroom, or set the group's update strategy to DEFAULT")
	}
	return []model.Check{c.imageCheck(ctx, pool, target), health, strategy}
}

func (c *client) imageCheck(ctx context.Context, pool model.Pool, target model.Target) model.Check {
	if err := checkTarget(pool, target); err != nil {
		return model.Refused(checkImage, err.Error(), "")
	}
	r, err := c.region(ctx, pool.Cluster.Region)
	if err != nil {
		return model.NotChecked(checkImage, err.Error())
	}
	if _, err := r.updates(ctx, pool.Cluster.Name, &pool.Name); transport.ClassOf(err) == transport.Denied {
		return model.Refused(checkImage, "the roll could not be followed: "+err.Error(), "")
	}
	if target.Image == model.LatestImage {
		if _, err := r.latestImage(ctx, pool.ImageType, versionFor(pool, target)); err != nil {
			return model.Refused(checkImage, err.Error(), "name the release with --image ID")
		}
	}
	return model.Passed(checkImage, "the group's kind of image takes this change")
}

func (c *client) PreflightControlPlane(ctx context.Context, cluster model.Cluster, _ []model.Pool, to model.Version) []model.Check {
	r, err := c.region(ctx, cluster.Region)
	if err != nil {
		return []model.Check{model.NotChecked(checkGroupsBehind, err.Error()), model.NotChecked(model.CheckRemovedAPIs, err.Error())}
	}
	return append([]model.Check{r.groupsBehind(ctx, cluster)}, r.removedAPIs(ctx, cluster, to.Minor())...)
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
		return model.Failed(checkGroupsBehind, "EKS wants every node group at the control plane's version first, and these are older: "+strings.Join(behind, ", "), "upgrade them to "+string(cluster.Version))
	}
	return model.Passed(checkGroupsBehind, "every node group is at the control plane's version")
}

// removedAPIs is empty where EKS gives no verdict on this version.
func (r *region) removedAPIs(ctx context.Context, cluster model.Cluster, to model.Version) (verdict []model.Check) {
	filter := &types.InsightsFilter{Categories: []types.Category{types.CategoryUpgradeReadiness}, KubernetesVersions: []string{string(to)}}
	insights, err := collect(func(token *string) (page[types.InsightSummary], error) {
		out, err := r.eks.ListInsights(transport.Reading(ctx), &sdk.ListInsightsInput{ClusterName: &cluster.Name, Filter: filter, NextToken: token})
		if err != nil {
			return page[types.InsightSummary]{}, err
		}
		return page[types.InsightSummary]{items: out.Insights, next: out.NextToken}, nil
	})
	if err != nil {
		return []model.Check{model.NotChecked(model.CheckRemovedAPIs, r.explain("read the upgrade insights", "eks:ListInsights", err).Error())}
	}
	for _, insight := range insights {
		if insight.InsightStatus == nil || !strings.Contains(aws.ToString(insight.Name), "Deprecated APIs") {
			continue
		}
		switch insight.InsightStatus.Status {
		case types.InsightStatusValueError, types.InsightStatusValueWarning:
			return []model.Check{model.Failed(model.CheckRemovedAPIs, "EKS reports: "+aws.ToString(insight.InsightStatus.Reason),
				"move the clients that `aws eks describe-insight --cluster-name "+model.ShellWord(cluster.Name)+" --id "+model.ShellWord(aws.ToString(insight.Id))+"` names to current APIs")}
		case types.InsightStatusValuePassing:
			verdict = []model.Check{model.Passed(model.CheckRemovedAPIs, "EKS has seen no use of an API that "+string(to)+" removes")}
		}
	}
	return verdict
}
