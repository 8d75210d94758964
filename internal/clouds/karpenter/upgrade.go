package karpenter

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// The preflight checks of a NodePool.
const (
	CheckDriftBlocked  model.CheckID = "drift-blocked"
	CheckLimitReached  model.CheckID = "limit-reached"
	CheckNodesExpiring model.CheckID = "nodes-expiring"
)

// Checks lists them for --accept.
var Checks = []model.CheckID{CheckDriftBlocked, CheckLimitReached, CheckNodesExpiring}

// UpgradeTargets implements clouds.Upgrader. A new node takes its version from the control plane, so there is no other choice.
func (Client) UpgradeTargets(_ context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	return clouds.UpgradeTargets{Pool: []model.Version{pool.Cluster.Version.Minor()}}, nil
}

// Preflight implements clouds.Upgrader.
func (c Client) Preflight(ctx context.Context, pool model.Pool, _ clouds.PoolUpgrade) []model.Check {
	facts := pool.Karpenter
	expiry := model.Passed(CheckNodesExpiring, "no node expires within a day")
	if warning := facts.ExpiryWarning(time.Now()); warning != "" {
		expiry = model.Warning(CheckNodesExpiring, warning, "Their replacements come on the new version, whenever the NodePool's turn is.")
	}
	return []model.Check{c.driftCheck(ctx, pool), limitCheck(pool), expiry}
}

func (c Client) driftCheck(ctx context.Context, pool model.Pool) model.Check {
	facts, spent, launchFailure := pool.Karpenter, pool.SpentBudget(), ""
	if client, err := c.Clusters.Client(ctx, pool.Cluster); err == nil {
		launchFailure = failedLaunch(newInquiry(ctx, client).allClaims(), time.Now())
	}
	switch {
	case facts.OwnerBlocksDrift:
		return model.Failed(CheckDriftBlocked, ownerBlocksDrift,
			"Remove that budget. If accepted, the run waits until someone does.")
	case spent != "":
		return model.Failed(CheckDriftBlocked, spent,
			"Mend or delete the nodes that are not ready, or raise the budget. If accepted, the run waits until someone does.")
	case launchFailure != "":
		return model.Failed(CheckDriftBlocked, haltsEveryNodePool+launchFailure,
			"Fix that, or delete the NodeClaim. If accepted, the run waits until someone does.")
	case facts.Window != "":
		return model.Warning(CheckDriftBlocked, facts.Window, "The run waits for that, with the NodePool frozen.")
	}
	return model.Passed(CheckDriftBlocked, "its own budgets allow drifted nodes to be replaced")
}

func limitCheck(pool model.Pool) model.Check {
	if noRoom := whyNoReplacementFits(pool); noRoom != "" {
		return model.Failed(CheckLimitReached, noRoom, "First "+raiseLimitAdvice(pool)+". If accepted, the run waits until someone does.")
	}
	if limit, isOver := pool.Karpenter.ExceededLimit(); isOver {
		return model.Warning(CheckLimitReached, "it is over a limit, "+limit.String()+", so a replacement may not start",
			"Raise the limit, or the roll may stall.")
	}
	return model.Passed(CheckLimitReached, "its limits leave room for a replacement")
}

// Progress implements clouds.Upgrader. NodeClaims tell no version, so the caller compares the kubelets with the target.
func (Client) Progress(_ context.Context, pool model.Pool, _ model.Target) (clouds.Progress, error) {
	progress := clouds.Progress{State: clouds.RollIdle, Reached: pool.Karpenter.Drifted == model.Known(0)}
	for _, machine := range pool.Machines {
		if machine.Stale {
			progress.Outdated = append(progress.Outdated, machine.ID)
		}
	}
	if pool.Karpenter.Rolling() {
		progress.State = clouds.RollRunning
	}
	progress.Message = pool.Holdup.Cause
	return progress, nil
}
