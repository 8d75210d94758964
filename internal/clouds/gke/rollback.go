package gke

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// nodeSkew is by how many minor versions a pool may trail its control plane.
const nodeSkew = 2

func rollbackOf(subject model.Pool) clouds.Rollback {
	if subject.Kind() == model.SubjectControlPlane {
		// Only a two-step upgrade could go back a minor version, and poolguard sends none.
		return clouds.Rollback{Possible: true, Refusal: "GKE takes a control plane back only within its minor version"}
	}
	return clouds.Rollback{Possible: true}
}

// revertRoll undoes an upgrade that has not ended. A downgrade would do nothing to such a pool, as this does nothing to any other.
func (c *client) revertRoll(pool model.Pool) cloudkit.Request {
	body := &container.RollbackNodePoolUpgradeRequest{RespectPdb: true}
	return c.request("POST nodePools/"+pool.Name+":rollback", body, func(ctx context.Context) (*container.Operation, error) {
		return c.locations.Clusters.NodePools.Rollback(string(pool.ID), body).Context(ctx).Do()
	})
}

// PreflightRollback implements clouds.Rollbacks.
func (c *client) PreflightRollback(ctx context.Context, subject model.Pool, to model.Target) (model.Target, []model.Check) {
	return to, []model.Check{c.wayBack(ctx, subject, to.Version), c.autoUpgradeCheck(ctx, subject, to.Version)}
}

func (c *client) wayBack(ctx context.Context, subject model.Pool, to model.Version) model.Check {
	offered, err := c.versions.Get(ctx, c.serverConfig(subject.Cluster))
	if err != nil {
		return model.NotChecked(model.CheckRollback, err.Error())
	}
	valid := offered.ValidNodeVersions
	if subject.Kind() == model.SubjectControlPlane {
		valid = offered.ValidMasterVersions
	}
	isInChannel := slices.ContainsFunc(offered.Channels, func(channel *container.ReleaseChannelConfig) bool {
		return slices.Contains(channel.ValidVersions, string(to))
	})
	isValid := isInChannel || slices.Contains(valid, string(to))
	switch {
	case to.MinorsBehind(subject.Cluster.Version) > nodeSkew:
		message := fmt.Sprintf("%s is more than %d minor versions behind the control plane", to, nodeSkew)
		return model.Refused(model.CheckRollback, message, clouds.MigrateInstead)
	case !isValid:
		// Its list is for new pools and upgrades, and says nothing certain of a roll that is undone.
		return model.Failed(model.CheckRollback, "GKE no longer offers "+string(to)+", and may refuse it", clouds.MigrateInstead)
	}
	return model.Passed(model.CheckRollback, "GKE still offers "+string(to))
}

func (c *client) autoUpgradeCheck(ctx context.Context, subject model.Pool, to model.Version) model.Check {
	const id = model.CheckAutoUpgrade
	if subject.Kind() != model.SubjectControlPlane {
		pool, err := c.getPool(ctx, subject)
		if err != nil {
			return cloudkit.AutoUpgradeUnknown(err)
		}
		if pool.Management == nil || !pool.Management.AutoUpgrade {
			return model.Passed(id, "the pool's auto-upgrade is off")
		}
	}
	reasons, err := c.whyUpgradesPause(ctx, subject)
	if err != nil {
		return cloudkit.AutoUpgradeUnknown(c.explain("read the upgrade info", "container.clusters.get", err))
	}
	// A closed maintenance window pauses them too, but only for hours.
	isMinor := to.MinorsBehind(subject.Cluster.Version) > 0
	if slices.Contains(reasons, "MAINTENANCE_EXCLUSION_NO_UPGRADES") ||
		(subject.Kind() != model.SubjectControlPlane && slices.Contains(reasons, "MAINTENANCE_EXCLUSION_NO_MINOR_UPGRADES") && isMinor) {
		return model.Passed(id, "a maintenance exclusion holds GKE's own upgrades back")
	}
	return model.Failed(id, "GKE upgrades it by itself, and may redo this upgrade",
		"Add a maintenance exclusion with `gcloud container clusters update --add-maintenance-exclusion-end`.")
}

func (c *client) whyUpgradesPause(ctx context.Context, subject model.Pool) ([]string, error) {
	if subject.Kind() == model.SubjectControlPlane {
		info, err := present(c.locations.Clusters.FetchClusterUpgradeInfo(string(subject.Cluster.ID)).Context(ctx).Do())
		return cmp.Or(info, &container.ClusterUpgradeInfo{}).PausedReason, err
	}
	info, err := present(c.locations.Clusters.NodePools.FetchNodePoolUpgradeInfo(string(subject.ID)).Context(ctx).Do())
	return cmp.Or(info, &container.NodePoolUpgradeInfo{}).PausedReason, err
}
