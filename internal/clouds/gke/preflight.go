package gke

import (
	"context"
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	checkStrategy model.CheckID = "roll-strategy"
	checkSoak     model.CheckID = "control-plane-soak"
)

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	strategy := strategyCheck(pool)
	if _, err := c.newestRoll(ctx, pool); transport.ClassOf(err) == transport.Denied {
		strategy = model.Refused(checkStrategy, "the roll could not be followed: "+err.Error(), "")
	}
	blocked := func(emulated model.Version) bool { return emulated.MinorsBehind(upgrade.Target.Version) > 0 }
	return append([]model.Check{strategy, c.soakCheck(ctx, pool.Cluster, blocked)}, c.roomChecks(ctx, pool, upgrade)...)
}

func (c *client) PreflightControlPlane(ctx context.Context, cluster model.Cluster, _ []model.Pool, to model.Version) []model.Check {
	blocked := func(model.Version) bool { return cluster.Version.MinorsBehind(to) > 0 }
	return []model.Check{c.soakCheck(ctx, cluster, blocked)}
}

func strategyCheck(pool model.Pool) model.Check {
	switch pool.RollStrategy {
	case surge:
		return model.Passed(checkStrategy, "new nodes are added before old ones go")
	case blueGreen:
		return model.Warning(checkStrategy, "a blue-green roll doubles the pool, and then soaks for an hour or more",
			"make sure that the quota has room")
	case autoscaledBlueGreen:
		return model.Refused(checkStrategy, "an autoscaled blue-green roll needs the autoscaler, which a freeze would stop",
			"use the surge or the standard blue-green strategy")
	case shortLived:
		const message = "a short-lived upgrade replaces no node: each keeps its version until it expires, within seven days"
		return model.Refused(checkStrategy, message, "upgrade this pool with gcloud, without a freeze")
	case inPlace:
		return model.Warning(checkStrategy, "the strategy ("+inPlace+") may remove nodes before it adds new ones",
			"set maxSurge to 1 or more and maxUnavailable to 0")
	}
	return model.NotChecked(checkStrategy, fmt.Sprintf("poolguard does not know the strategy %q", pool.RollStrategy))
}

// soakCheck is about a two-step upgrade, during which the control plane emulates its previous minor version.
func (c *client) soakCheck(ctx context.Context, cluster model.Cluster, blocked func(emulated model.Version) bool) model.Check {
	found, err := c.getCluster(ctx, cluster)
	if err != nil {
		return model.NotChecked(checkSoak, err.Error())
	}
	emulated := model.Version(found.CurrentEmulatedVersion)
	if emulated.MinorsBehind(model.Version(found.CurrentMasterVersion)) <= 0 || !blocked(emulated) {
		return model.Passed(checkSoak, "no two-step upgrade of the control plane is in the way")
	}
	message := fmt.Sprintf("the control plane still emulates %s, and GKE refuses this upgrade until that ends, within seven days", emulated)
	remedy := fmt.Sprintf("wait, or give up the rollback with `gcloud container clusters complete-control-plane-upgrade %s --location %s`",
		model.ShellWord(cluster.Name), model.ShellWord(cluster.Region))
	return model.Refused(checkSoak, message, remedy)
}
