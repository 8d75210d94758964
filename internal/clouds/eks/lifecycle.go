package eks

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func (c *client) Lifecycle(ctx context.Context, cluster model.Cluster) (lifecycle model.Lifecycle, err error) {
	r, err := c.region(ctx, cluster.Region)
	if err != nil {
		return lifecycle, err
	}
	found, err := r.describeCluster(ctx, cluster.Name)
	if err != nil {
		return lifecycle, err
	}
	if policy := found.UpgradePolicy; policy != nil {
		lifecycle.AutoUpgrade, lifecycle.AutoUpgradeDetail = autoUpgrade(policy.SupportType)
	}
	versions, err := r.versions.Get(ctx, r.supported())
	if err != nil {
		return lifecycle, err
	}
	lifecycle.SetNext(cluster.Version, cloudkit.NextMinor(cluster.Version, versions.offered...))
	for _, info := range versions.described {
		if aws.ToString(info.ClusterVersion) == string(cluster.Version) {
			lifecycle.EndOfSupport = aws.ToTime(info.EndOfStandardSupportDate)
			lifecycle.EndOfExtendedSupport = aws.ToTime(info.EndOfExtendedSupportDate)
		}
	}
	return lifecycle, nil
}

func autoUpgrade(support types.SupportType) (setting model.AutoUpgrade, detail string) {
	switch support {
	case types.SupportTypeStandard:
		return model.AutoUpgradeEndOfSupport, "EKS upgrades the control plane when standard support ends"
	case types.SupportTypeExtended:
		return model.AutoUpgradeEndOfSupport, "EKS upgrades the control plane when extended support ends"
	}
	return "", string(support)
}
