package aks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	checkStrategy         model.CheckID = "roll-strategy"
	checkImage            model.CheckID = "node-image"
	checkConditional      model.CheckID = "conditional-write"
	checkControlPlaneOnly model.CheckID = "control-plane-only"
	checkReconcile        model.CheckID = "pool-reconcile"
)

// lastVersions holds the last Kubernetes version of each OS SKU whose end Microsoft has announced.
var lastVersions = map[string]model.Version{"Windows2019": "1.32", "Windows2022": "1.36", "Ubuntu2204": "1.36"}

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	checks := []model.Check{strategyCheck(pool), imageCheck(pool, upgrade.Target.Version), c.conditionalCheck(ctx, pool)}
	return append(checks, c.roomChecks(ctx, pool, upgrade)...)
}

func strategyCheck(pool model.Pool) model.Check {
	switch {
	case pool.RollStrategy == spot:
		return model.Warning(checkStrategy, "AKS removes spot nodes with no surge and no drain, so disruption budgets do not protect them",
			"add --headroom, and make sure that the pods can be stopped at once")
	case pool.DrainEnd == model.DrainSkipped:
		return model.Warning(checkStrategy, "the cluster's force-upgrade override is on, so AKS disregards disruption budgets",
			"switch it off with `az aks update --disable-force-upgrade`, unless the pods can be stopped at once")
	case pool.RollStrategy == noSurge:
		return model.Warning(checkStrategy, "this pool removes a node before it adds the next", "add --headroom")
	}
	return model.Passed(checkStrategy, "new nodes are added before old ones go")
}

func imageCheck(pool model.Pool, to model.Version) model.Check {
	last := lastVersions[pool.ImageType]
	if last.MinorsBehind(to) > 0 {
		message := fmt.Sprintf("AKS has no %s image after Kubernetes %s", pool.ImageType, last)
		return model.Refused(checkImage, message, "move the pool to a newer OS SKU first")
	}
	return model.Passed(checkImage, "no end of the pool's OS is known that rules this out")
}

func (c *client) conditionalCheck(ctx context.Context, pool model.Pool) model.Check {
	sendsETags, err := c.sendsETags.Get(ctx, pool.Cluster.ID, 30*time.Second, func() (bool, error) {
		var now poolResource
		err := c.rest.Get(ctx, c.url(string(pool.ID)), &now)
		err = cmp.Or(err, cloudkit.SameObject(string(pool.ID), now.ID))
		return now.Properties.ETag != "", c.explain("read pool "+pool.Name, "agentPools/read", err)
	})
	switch {
	case err != nil:
		return model.NotChecked(checkConditional, err.Error())
	case !sendsETags:
		return model.Warning(checkConditional, "AKS sent no eTag, so a write can undo a change that is made at the same moment",
			"upgrade while the pool's load is steady")
	}
	return model.Passed(checkConditional, "writes are sent under the pool's eTag")
}

func (c *client) PreflightControlPlane(ctx context.Context, cluster model.Cluster, pools []model.Pool, to model.Version) []model.Check {
	item, err := c.getCluster(ctx, cluster)
	if err != nil {
		return []model.Check{model.NotChecked(checkControlPlaneOnly, err.Error()), reconcileCheck(pools)}
	}
	return []model.Check{controlPlaneOnlyCheck(item, to), reconcileCheck(pools)}
}

// controlPlaneOnlyCheck looks for the cases in which AKS upgrades a control plane only together with its pools.
func controlPlaneOnlyCheck(cluster managedCluster, to model.Version) model.Check {
	p := cluster.Properties
	// Without long-term support, AKS offers to skip a minor only to leave an unsupported version.
	if p.CurrentKubernetesVersion.MinorsBehind(to) > 1 && p.SupportPlan != "AKSLongTermSupport" {
		return model.Refused(checkControlPlaneOnly, "AKS leaves an unsupported version only by upgrading the whole cluster at once",
			"freeze each pool, and run `az aks upgrade`")
	}
	const remedy = "set the cluster's auto-upgrade channel to none or node-image first"
	switch channel := p.AutoUpgradeProfile.UpgradeChannel; strings.ToLower(channel) {
	case "", "none", "node-image":
		return model.Passed(checkControlPlaneOnly, "no auto-upgrade channel ties the pools to the control plane")
	case "patch", "stable", "rapid":
		message := "under the " + channel + " auto-upgrade channel, AKS does not upgrade a control plane without its pools"
		return model.Refused(checkControlPlaneOnly, message, remedy)
	default:
		return model.Failed(checkControlPlaneOnly, fmt.Sprintf("poolguard does not know the auto-upgrade channel %q", channel), remedy)
	}
}

// reconcileCheck is about what AKS does to pools after a control plane's upgrade, before any is frozen.
func reconcileCheck(pools []model.Pool) model.Check {
	var failed []string
	for _, pool := range pools {
		if pool.State == model.StateFailed {
			failed = append(failed, pool.Name)
		}
	}
	if failed != nil {
		message := "AKS would start the failed operation on " + strings.Join(failed, ", ") + " again, with no freeze"
		return model.Failed(checkReconcile, message, "resume or repair those pools first")
	}
	const message = "AKS reconciles every pool with the control plane, and may reimage nodes before any pool is frozen"
	return model.Warning(checkReconcile, message, "choose a time at which nodes may be drained")
}
