package capi

import (
	"context"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

const kubeadmRefusal = "with kubeadm, Cluster API makes no Machine of an older minor version than the control plane's"

func usesKubeadm(pool model.Pool) bool { return pool.Bootstrap == "KubeadmConfigTemplate" }

func rollbackOf(pool model.Pool) clouds.Rollback {
	switch {
	case pool.TopologyName != "":
		return clouds.Rollback{Refusal: "a ClusterClass takes no lower version"}
	case usesKubeadm(pool):
		return clouds.Rollback{Possible: true, Refusal: kubeadmRefusal}
	}
	return clouds.Rollback{Possible: true}
}

// PreflightRollback implements clouds.Rollbacks.
func (c *client) PreflightRollback(ctx context.Context, pool model.Pool, to model.Target) (model.Target, []model.Check) {
	redo := model.Passed(model.CheckAutoUpgrade, "nothing is known to upgrade it again")
	if tool := pool.GitOps.Tool; tool != "" {
		redo = model.Failed(model.CheckAutoUpgrade, tool+" manages it, so a sync would upgrade it again",
			"Revert the upgrade in Git, or "+pool.GitOps.Pause+", and accept this.")
	}
	return to, []model.Check{c.wayBack(ctx, pool, to), redo}
}

func (c *client) wayBack(ctx context.Context, pool model.Pool, to model.Target) model.Check {
	if usesKubeadm(pool) && to.Version.MinorsBehind(pool.Cluster.Version) > 0 {
		return model.Refused(model.CheckRollback, kubeadmRefusal, clouds.MigrateInstead)
	}
	read, err := c.read(ctx, pool)
	if err != nil {
		return model.NotChecked(model.CheckRollback, err.Error())
	}
	return templateCheck(ctx, read, model.Target{MachineTemplate: to.MachineTemplate})
}
