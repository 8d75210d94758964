package aks

import (
	"context"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Lifecycle has no end of support, since only the manual of AKS gives the dates.
func (c *client) Lifecycle(ctx context.Context, cluster model.Cluster) (lifecycle model.Lifecycle, err error) {
	item, err := c.getCluster(ctx, cluster)
	if err != nil {
		return lifecycle, err
	}
	channel := item.Properties.AutoUpgradeProfile.UpgradeChannel
	lifecycle.AutoUpgradeDetail = "channel " + channel
	switch strings.ToLower(channel) {
	case "", "none":
		// Whatever the channel, AKS upgrades a cluster that is about to fall four minor versions behind.
		lifecycle.AutoUpgrade = model.AutoUpgradeEndOfSupport
		lifecycle.AutoUpgradeDetail = "no channel; the node OS has a channel of its own"
	case "node-image":
		lifecycle.AutoUpgrade = model.AutoUpgradeEndOfSupport
	case "patch", "stable", "rapid":
		lifecycle.AutoUpgrade = model.AutoUpgradeOn
	}
	targets, err := c.UpgradeTargets(ctx, model.Pool{Cluster: cluster})
	if err == nil {
		lifecycle.SetNext(cluster.Version, targets.ControlPlane)
	}
	return lifecycle, err
}
