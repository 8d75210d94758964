package ionos

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	checkSpareAddress model.CheckID = "spare-address"
	checkMaintenance  model.CheckID = "maintenance-window"
)

// maintenanceMargin is both how long maintenance may run and how far ahead we warn.
const maintenanceMargin = 4 * time.Hour

func (c *client) UpgradeTargets(ctx context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	cluster, err := c.getCluster(ctx, pool.Cluster)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	controlPlane := cloudkit.Newer(cluster.Properties.K8sVersion, cluster.Properties.AvailableUpgradeVersions...)
	targets := clouds.UpgradeTargets{ControlPlane: controlPlane}
	if pool.ID == "" {
		return targets, nil
	}
	item, err := c.getPool(ctx, pool)
	if err != nil {
		return clouds.UpgradeTargets{}, err
	}
	viable := slices.DeleteFunc(item.Properties.AvailableUpgradeVersions, func(v model.Version) bool {
		return !slices.Contains(cluster.Properties.ViableNodePoolVersions, v)
	})
	// After a failed roll the pool names a version that some nodes lack.
	oldest := item.Properties.K8sVersion
	for _, machine := range pool.Machines {
		if machine.Version.Valid() && machine.Version.Compare(oldest) < 0 {
			oldest = machine.Version
		}
	}
	targets.Pool = cloudkit.Newer(oldest, slices.Concat(viable, targets.ControlPlane, []model.Version{item.Properties.K8sVersion})...)
	return targets, nil
}

func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	item, err := c.getPool(ctx, pool)
	if err != nil {
		return []model.Check{
			model.NotChecked(checkSpareAddress, err.Error()), model.NotChecked(checkMaintenance, err.Error()),
			model.NotChecked(model.CheckSurgeQuota, err.Error()),
		}
	}
	limits := func() ([]cloudkit.Supply, error) { return c.contractLimits(ctx, item.Properties) }
	room := cloudkit.RoomChecks(cloudkit.DemandOf(pool, upgrade, 1, 1), limits, nil)
	return append([]model.Check{spareAddress(item.Properties, upgrade), maintenance(item.Properties, time.Now())}, room...)
}

func (*client) PreflightControlPlane(context.Context, model.Cluster, []model.Pool, model.Version) []model.Check {
	return nil
}

// spareAddress wants one address more than the pool can have nodes while it is frozen.
func spareAddress(p poolProperties, upgrade clouds.PoolUpgrade) model.Check {
	most := max(p.NodeCount.Or(0), upgrade.Hold)
	if upgrade.AllowGrowth {
		most = max(most, p.AutoScaling.MaxNodeCount.Or(0))
	}
	reserved := len(p.PublicIps)
	if reserved == 0 || reserved > most {
		return model.Passed(checkSpareAddress, "the extra node of the roll can get an address")
	}
	message := fmt.Sprintf("the pool has %d reserved addresses, and the roll needs %d", reserved, most+1)
	if most > p.NodeCount.Or(0) {
		return model.Refused(checkSpareAddress, message, "add addresses to the pool's publicIps, or ask for less headroom or growth")
	}
	return model.Failed(checkSpareAddress, message, "add an address to the pool's publicIps")
}

func maintenance(p poolProperties, now time.Time) model.Check {
	window := p.MaintenanceWindow
	clock, err := time.Parse(time.TimeOnly, strings.TrimSuffix(window.Time, "Z"))
	if err != nil {
		return model.Check{ID: checkMaintenance, Status: model.CheckNotChecked, Message: "the pool names no maintenance window"}
	}
	now = now.UTC()
	for day := -1; day <= 1; day++ {
		start := time.Date(now.Year(), now.Month(), now.Day()+day, clock.Hour(), clock.Minute(), 0, 0, time.UTC)
		if start.Weekday().String() == window.DayOfTheWeek && now.Sub(start).Abs() < maintenanceMargin {
			message := "IONOS may rebuild this pool's nodes for four hours from " + start.Format("Monday 15:04 UTC")
			return model.Warning(checkMaintenance, message, "upgrade outside the maintenance window")
		}
	}
	return model.Passed(checkMaintenance, "no maintenance window is near")
}

// Progress trusts the nodes: the pool shows the new version from the start.
func (*client) Progress(_ context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	version := cmp.Or(target.Version, pool.Version)
	progress := clouds.Progress{State: clouds.RollIdle, Outdated: cloudkit.Behind(pool.Machines, version)}
	asked := pool.Version.Matches(version)
	switch {
	case pool.State == model.StateFailed:
		progress.State, progress.Message = clouds.RollFailed, "IONOS reports "+pool.StateDetail
	case pool.State == model.StateUpgrading, pool.State == model.StateBusy && asked && !target.IsZero():
		progress.State = clouds.RollRunning
	}
	settled := pool.State == model.StateReady && pool.Unrecognized == ""
	progress.Reached = asked && settled && progress.Outdated == nil && cloudkit.AllRunning(pool)
	return progress, nil
}

// Lifecycle has only the next version: the API gives no dates, and no setting for upgrades.
func (c *client) Lifecycle(ctx context.Context, cluster model.Cluster) (lifecycle model.Lifecycle, err error) {
	targets, err := c.UpgradeTargets(ctx, model.Pool{Cluster: cluster})
	if err == nil {
		lifecycle.SetNext(cluster.Version, targets.ControlPlane)
	}
	return lifecycle, err
}
