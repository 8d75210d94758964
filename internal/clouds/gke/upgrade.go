package gke

import (
	"context"
	"slices"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// The ways in which GKE replaces nodes. The last two are our own words.
const (
	surge               = "SURGE"
	blueGreen           = "BLUE_GREEN"
	shortLived          = "SHORT_LIVED"
	autoscaledBlueGreen = "BLUE_GREEN, autoscaled"
	inPlace             = "SURGE, with nodes unavailable"
)

var knownStrategies = []string{surge, blueGreen, shortLived, autoscaledBlueGreen, inPlace}

func strategy(pool *container.NodePool) string {
	switch settings := pool.UpgradeSettings; {
	case settings == nil:
		return surge
	case settings.Strategy == blueGreen && settings.BlueGreenSettings != nil && settings.BlueGreenSettings.AutoscaledRolloutPolicy != nil:
		return autoscaledBlueGreen
	case !slices.Contains([]string{"", "NODE_POOL_UPDATE_STRATEGY_UNSPECIFIED", surge}, settings.Strategy):
		return settings.Strategy
	case settings.MaxUnavailable > 0:
		return inPlace
	}
	return surge
}

func (c *client) serverConfig(cluster model.Cluster) cloudkit.Lookup[string, *container.ServerConfig] {
	location := locationOf(cluster)
	fetch := func(ctx context.Context) (*container.ServerConfig, error) {
		found, err := present(c.locations.GetServerConfig(location).Context(ctx).Do())
		if err == nil {
			err = cloudkit.Fields{
				"validMasterVersions": len(found.ValidMasterVersions) > 0, "validNodeVersions": len(found.ValidNodeVersions) > 0,
			}.Require("the server config")
		}
		return found, c.explain("list GKE versions", "container.clusters.list", err)
	}
	return cloudkit.Lookup[string, *container.ServerConfig]{Key: location, Fetch: fetch}
}

func versions(names []string) []model.Version {
	converted := make([]model.Version, len(names))
	for i, name := range names {
		converted[i] = model.Version(name)
	}
	return converted
}

// channelVersions is nil for a cluster that is in no release channel.
func channelVersions(offered *container.ServerConfig, cluster *container.Cluster) []model.Version {
	for _, channel := range offered.Channels {
		if cluster.ReleaseChannel != nil && channel.Channel == cluster.ReleaseChannel.Channel {
			return versions(channel.ValidVersions)
		}
	}
	return nil
}

// newerChannels holds, for each release channel, those whose patches its clusters may run too.
var newerChannels = map[string][]string{"REGULAR": {"RAPID"}, "STABLE": {"REGULAR", "RAPID"}, "EXTENDED": {"REGULAR", "RAPID"}}

func newerChannelsVersions(offered *container.ServerConfig, cluster *container.Cluster) (all []model.Version) {
	for _, channel := range offered.Channels {
		if cluster.ReleaseChannel != nil && slices.Contains(newerChannels[cluster.ReleaseChannel.Channel], channel.Channel) {
			all = append(all, versions(channel.ValidVersions)...)
		}
	}
	return all
}

func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	cluster, err := c.getCluster(ctx, pool.Cluster)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	offered, err := c.versions.Get(ctx, c.serverConfig(pool.Cluster))
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	masters := versions(offered.ValidMasterVersions)
	nodes := versions(offered.ValidNodeVersions)
	if channel := channelVersions(offered, cluster); channel != nil {
		masters, nodes = channel, channel
	}
	running := model.Version(cluster.CurrentMasterVersion)
	targets := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(running, masters...), Catalog: masters}
	targets.Pool = slices.DeleteFunc(cloudkit.Newer(pool.Version, append(nodes, running)...), func(v model.Version) bool {
		return v.Compare(running) > 0 && !slices.Contains(targets.ControlPlane, v)
	})
	targets.ByFullName = slices.DeleteFunc(newerChannelsVersions(offered, cluster), func(v model.Version) bool {
		return running.MinorsBehind(v) != 0 || slices.Contains(masters, v)
	})
	// After a failed roll the pool may name a version that some nodes lack.
	if roll, _ := c.newestRoll(ctx, pool); roll != nil && roll.Error != nil {
		targets.Pool = slices.Insert(targets.Pool, 0, pool.Version)
	}
	return targets, nil
}
