package eks

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// rollback holds for control planes by AWS's manual. Whether a group goes back a minor version any later is not known.
var rollback = clouds.Rollback{Possible: true, MinorWindow: 7 * 24 * time.Hour}

// PreflightRollback implements clouds.Rollbacks.
func (c *client) PreflightRollback(ctx context.Context, subject model.Pool, to model.Target) (model.Target, []model.Check) {
	if subject.Kind() != model.SubjectControlPlane {
		return to, []model.Check{model.Passed(model.CheckAutoUpgrade, "EKS upgrades no node group by itself")}
	}
	r, err := c.region(ctx, subject.Cluster.Region)
	if err != nil {
		return to, []model.Check{cloudkit.AutoUpgradeUnknown(err)}
	}
	return to, []model.Check{r.supportCheck(ctx, subject.Cluster, to.Version), r.rollbackReadiness(ctx, subject.Cluster)}
}

// supportCheck is about a version that has left standard support.
func (r *region) supportCheck(ctx context.Context, cluster model.Cluster, to model.Version) model.Check {
	versions, versionsErr := r.versions.Get(ctx, r.supported())
	found, err := r.describeCluster(ctx, cluster.Name)
	if err := cmp.Or(err, versionsErr); err != nil {
		return cloudkit.AutoUpgradeUnknown(err)
	}
	allowsExtended := found.UpgradePolicy != nil && found.UpgradePolicy.SupportType == types.SupportTypeExtended
	switch {
	case !slices.Contains(versions.offered, to):
		return model.Refused(model.CheckRollback, "EKS no longer supports "+string(to), clouds.MigrateInstead)
	case slices.Contains(versions.standard, to):
		return model.Passed(model.CheckAutoUpgrade, string(to)+" is in standard support")
	case allowsExtended:
		return model.Warning(model.CheckAutoUpgrade, string(to)+" is in extended support, which costs more", "")
	}
	return model.Failed(model.CheckAutoUpgrade,
		string(to)+" has left standard support, so EKS would refuse it or upgrade the cluster again",
		"Run `aws eks update-cluster-config --upgrade-policy supportType=EXTENDED`, which costs more.")
}

// mendedByEarlierSteps matches the insights on nodes and add-ons, which cannot pass before those have gone back.
var mendedByEarlierSteps = regexp.MustCompile(`(?i)kubelet|kube-proxy|add-?on`)

// rollbackReadiness counts an unknown verdict as a failure, as EKS does.
func (r *region) rollbackReadiness(ctx context.Context, cluster model.Cluster) model.Check {
	all, err := r.insights(ctx, cluster, &types.InsightsFilter{Categories: []types.Category{types.CategoryRollbackReadiness}})
	if err != nil {
		return model.NotChecked(checkInsights, err.Error())
	}
	for _, one := range all {
		blocks := one.status == types.InsightStatusValueError || one.status == types.InsightStatusValueUnknown
		if blocks && !mendedByEarlierSteps.MatchString(one.name) {
			return model.Failed(checkInsights, fmt.Sprintf("EKS reports: %s is %s (%s)", one.name, one.status, one.reason),
				"see "+one.describe+"; EKS refuses the control plane's rollback until that passes")
		}
	}
	return model.Passed(checkInsights, "no insight blocks the rollback, apart from any on nodes and add-ons")
}
