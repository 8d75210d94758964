package gke

import (
	"context"
	"slices"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const checkStrategy model.CheckID = "roll-strategy"

// The ways in which GKE replaces nodes. The last two are our own words.
const (
	surge               = "SURGE"
	blueGreen           = "BLUE_GREEN"
	autoscaledBlueGreen = "BLUE_GREEN, autoscaled"
	inPlace             = "SURGE, with nodes unavailable"
)

func strategy(pool *container.NodePool) string {
	switch settings := pool.UpgradeSettings; {
	case settings == nil:
		return surge
	case settings.Strategy == blueGreen && settings.BlueGreenSettings != nil && settings.BlueGreenSettings.AutoscaledRolloutPolicy != nil:
		return autoscaledBlueGreen
	case settings.Strategy != "" && settings.Strategy != surge:
		return settings.Strategy
	case settings.MaxUnavailable > 0:
		return inPlace
	}
	return surge
}

func (c *client) serverConfig(cluster model.Cluster) cloudkit.Lookup[string, *container.ServerConfig] {
	location := locationOf(cluster)
	return cloudkit.Lookup[string, *container.ServerConfig]{Key: location, Fetch: func(ctx context.Context) (*container.ServerConfig, error) {
		found, err := present(c.locations.GetServerConfig(location).Context(ctx).Do())
		if err == nil {
			err = cloudkit.Fields{
				"validMasterVersions": len(found.ValidMasterVersions) > 0, "validNodeVersions": len(found.ValidNodeVersions) > 0,
			}.Require("the server config")
		}
		return found, c.explain("list GKE versions", "container.clusters.list", err)
	}}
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

func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	cluster, err := c.getCluster(ctx, pool.Cluster)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	offered, err := c.versions.Get(ctx, c.serverConfig(pool.Cluster))
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	masters, nodes := versions(offered.ValidMasterVersions), versions(offered.ValidNodeVersions)
	if channel := channelVersions(offered, cluster); channel != nil {
		masters, nodes = channel, channel
	}
	running := model.Version(cluster.CurrentMasterVersion)
	offer := clouds.UpgradeTargets{ControlPlane: cloudkit.NextMinor(running, masters...)}
	offer.Pool = slices.DeleteFunc(cloudkit.Newer(pool.Version, append(nodes, running)...), func(v model.Version) bool {
		return v.Compare(running) > 0 && !slices.Contains(offer.ControlPlane, v)
	})
	// After a failed roll the pool may name a version that some nodes lack.
	if roll, _ := c.newestRoll(ctx, pool); roll != nil && roll.Error != nil {
		offer.Pool = slices.Insert(offer.Pool, 0, pool.Version)
	}
	return offer, nil
}

func (c *client) Preflight(ctx context.Context, pool model.Pool, _ clouds.PoolUpgrade) []model.Check {
	if _, err := c.newestRoll(ctx, pool); transport.ClassOf(err) == transport.Denied {
		return []model.Check{model.Refused(checkStrategy, "the roll could not be followed: "+err.Error(), "")}
	}
	return []model.Check{strategyCheck(pool)}
}

func strategyCheck(pool model.Pool) model.Check {
	switch pool.RollStrategy {
	case surge:
		return model.Passed(checkStrategy, "new nodes are added before old ones go")
	case blueGreen:
		return model.Warning(checkStrategy, "a blue-green roll doubles the pool, and then soaks for an hour or more", "make sure that the quota has room")
	case autoscaledBlueGreen:
		return model.Refused(checkStrategy, "an autoscaled blue-green roll needs the autoscaler, which a freeze would stop", "use the surge or the standard blue-green strategy")
	}
	return model.Warning(checkStrategy, "the strategy ("+pool.RollStrategy+") may remove nodes before it adds new ones", "set maxSurge to 1 or more and maxUnavailable to 0")
}

func (*client) PreflightControlPlane(context.Context, model.Cluster, []model.Pool, model.Version) []model.Check {
	return nil
}
