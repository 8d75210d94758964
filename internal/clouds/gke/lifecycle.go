package gke

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func (c *client) Lifecycle(ctx context.Context, cluster model.Cluster) (lifecycle model.Lifecycle, err error) {
	offered, offerErr := c.controlPlaneVersions(ctx, cluster)
	if offerErr == nil {
		lifecycle.SetNext(cluster.Version, cloudkit.NextMinor(cluster.Version, offered...))
	}
	info, err := present(c.locations.Clusters.FetchClusterUpgradeInfo(string(cluster.ID)).Context(ctx).Do())
	if err != nil {
		return lifecycle, cmp.Or(offerErr, c.explain("read the upgrade info of "+cluster.Name, "container.clusters.get", err))
	}
	lifecycle.EndOfSupport = cloudkit.Day(info.EndOfStandardSupportTimestamp)
	lifecycle.EndOfExtendedSupport = cloudkit.Day(info.EndOfExtendedSupportTimestamp)
	lifecycle.AutoUpgradeDetail = strings.Join(slices.Concat(info.AutoUpgradeStatus, info.PausedReason), ", ")
	switch status := info.AutoUpgradeStatus; {
	case slices.Contains(status, "UPGRADE_PAUSED"), slices.Contains(status, "MINOR_UPGRADE_PAUSED"):
		lifecycle.AutoUpgrade = model.AutoUpgradePaused
	case slices.Contains(status, "ACTIVE"):
		lifecycle.AutoUpgrade = model.AutoUpgradeOn
	}
	return lifecycle, offerErr
}

func (c *client) controlPlaneVersions(ctx context.Context, known model.Cluster) ([]model.Version, error) {
	cluster, err := c.getCluster(ctx, known)
	if err != nil {
		return nil, err
	}
	offered, err := c.versions.Get(ctx, c.serverConfig(known))
	if err != nil {
		return nil, err
	}
	if channel := channelVersions(offered, cluster); channel != nil {
		return channel, nil
	}
	return versions(offered.ValidMasterVersions), nil
}
