package preflight

import (
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

const needsCloud = "only the cloud can tell; add it as a source"

// WithoutCloud returns the checks of a pool that is known only from its nodes. controlPlane is the version that it will have by then.
func WithoutCloud(pool model.Pool, nodes []model.Node, asked, controlPlane model.Version, played Forecast, roll model.Roll) []model.Check {
	pool.Desired = model.Known(pool.Desired.Or(pool.Live.Or(0)))
	settled := model.Passed(model.CheckPoolUnsettled, fmt.Sprintf("%s of %s nodes are ready", pool.Ready, pool.Live))
	if judged := (Pool{Pool: pool, Nodes: nodes}); len(judged.troubles()) > 0 {
		settled = judged.settled()
	}
	checks := []model.Check{offeredWithoutCloud(asked, pool.Version), settled, Reachable(nil, false)}
	if asked != "" {
		skew := checkSkew(asked, controlPlane, pool, clouds.Capabilities{})
		if skew.Status == model.CheckFailed {
			skew.Remedy = "Upgrade the control plane first."
		}
		checks = append(checks, skew)
	}
	return slices.Concat(checks, played.checks(roll), []model.Check{
		model.NotChecked(model.CheckSurgeQuota, needsCloud), model.NotChecked(model.CheckSurgeAddresses, needsCloud),
		model.NotChecked(model.CheckTerraformDownscale, needsCloud),
	})
}

// WithoutCloud returns the checks of a control plane that is known only from a kubeconfig.
func (c ControlPlane) WithoutCloud() []model.Check {
	offered := offeredWithoutCloud(c.Target, c.Cluster.Version)
	if c.Cluster.Version.MinorsBehind(c.Target) > 1 {
		offered = model.Refused(model.CheckVersionUnavailable,
			fmt.Sprintf("%s is more than one minor version after %s", c.Target, c.Cluster.Version),
			fmt.Sprintf("A control plane moves one minor version at a time; check %s first.", c.Cluster.Version.PlusMinors(1)))
	}
	return []model.Check{offered, Reachable(nil, false), c.removedAPIs()}
}

func offeredWithoutCloud(asked, current model.Version) model.Check {
	if asked != "" && asked.Behind(current) && !current.Matches(asked) {
		return model.Refused(model.CheckVersionUnavailable, fmt.Sprintf("%s would be a downgrade from %s", asked, current), "")
	}
	return model.NotChecked(model.CheckVersionUnavailable, needsCloud)
}
