package gke

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const autopilot = "autopilot"

func (c *client) toCluster(ctx context.Context, project string, item *container.Cluster, all operations) model.Cluster {
	cluster := model.Cluster{
		Name: item.Name, Region: item.Location, Project: project,
		Version: model.Version(item.CurrentMasterVersion), State: state(item.Status), StateDetail: item.Status,
	}
	cluster.ID = model.ClusterID(locationOf(cluster) + "/clusters/" + item.Name)
	if item.Endpoint != "" {
		cluster.Address = "https://" + item.Endpoint
	}
	if item.Autopilot != nil && item.Autopilot.Enabled {
		cluster.Kind = autopilot
	}
	if own := all.in(cluster).on(cluster.Name, "").running(); own != nil {
		cluster.State, cluster.StateDetail = stateDuring(own), own.OperationType
	}
	if operation := all.in(cluster).on(cluster.Name, "").newest(hasUnknownStatus); operation != nil && !cluster.State.InFlight() {
		cluster.State, cluster.StateDetail = model.StateUnknown, operation.Status
	}
	// After a failure the cluster is RUNNING again.
	if upgrade := all.in(cluster).newest(ofType(upgradeMaster)); upgrade != nil && upgrade.Error != nil {
		cluster.FailedUpgrade = model.FailedUpgrade{ID: upgrade.Name, Message: failure(upgrade)}
	}
	if offered := c.versions.GetBestEffort(ctx, c.serverConfig(cluster)); offered != nil {
		supported := append(versions(offered.ValidMasterVersions), channelVersions(offered, item)...)
		cluster.OutOfSupport = cloudkit.OutOfSupport(cluster.Version, supported)
	}
	return cluster
}

func state(status string) model.State {
	switch status {
	case "RUNNING":
		return model.StateReady
	case "PROVISIONING", "RECONCILING", "STOPPING":
		return model.StateBusy
	case "RUNNING_WITH_ERROR", "DEGRADED":
		return model.StateDegraded
	case "ERROR":
		return model.StateFailed
	}
	return model.StateUnknown
}

// toPool takes managersErr as the reason why managers may lack the pool's.
func toPool(cluster model.Cluster, item *container.NodePool, managers groups, managersErr error, all operations) model.Pool {
	pool := model.Pool{
		ID: model.PoolID(string(cluster.ID) + "/nodePools/" + item.Name), Cloud: cloud, Cluster: cluster, Name: item.Name,
		Version: model.Version(item.Version), State: state(item.Status), StateDetail: item.Status, RollStrategy: strategy(item),
	}
	if item.Config != nil {
		pool.MachineType, pool.ImageType = item.Config.MachineType, item.Config.ImageType
	}
	for _, condition := range item.Conditions {
		if condition.CanonicalCode == "RESOURCE_EXHAUSTED" || condition.Code == "GCE_STOCKOUT" || condition.Code == "GCE_QUOTA_EXCEEDED" {
			pool.GrowthBlocked = cmp.Or(condition.Message, condition.Code, condition.CanonicalCode)
		}
	}
	if item.NodeDrainConfig != nil {
		pool.DrainTimeout, _ = time.ParseDuration(item.NodeDrainConfig.PdbTimeoutDuration)
	}
	cloudkit.NoteUnknownStates(&pool)
	if !slices.Contains(knownStrategies, pool.RollStrategy) {
		cloudkit.NoteUnknown(&pool, "upgrade strategy", pool.RollStrategy)
	}
	if operation := all.in(cluster).newest(hasUnknownStatus); operation != nil {
		cloudkit.NoteUnknown(&pool, "operation status", operation.Status)
	}
	noteNewNodes(&pool, item)
	noteSizes(&pool, item, managers)
	noteBounds(&pool, cmp.Or(item.Autoscaling, &container.NodePoolAutoscaling{}))
	if own := all.in(cluster).on(cluster.Name, item.Name).running(); own != nil {
		pool.State, pool.StateDetail = stateDuring(own), own.OperationType
	}
	if pool.State == model.StateUpgrading {
		pool.Surge = int(cmp.Or(item.UpgradeSettings, &container.UpgradeSettings{MaxSurge: 1}).MaxSurge)
	}
	switch {
	case cluster.Kind == autopilot, item.AutopilotConfig != nil && item.AutopilotConfig.Enabled:
		pool.ReadOnly = "Autopilot manages it"
	case managersErr != nil:
		pool.SizeDoubt = managersErr.Error()
	case !pool.Desired.IsKnown():
		pool.SizeDoubt = "the instance group of one of its zones was not found"
	}
	return pool
}

// noteSizes takes each zone's largest group, since a blue-green roll has two.
func noteSizes(pool *model.Pool, item *container.NodePool, managers groups) {
	desired := 0
	live := 0
	complete := len(item.Locations) > 0
	stable := true
	for _, name := range item.Locations {
		zone := model.Zone{Name: name}
		for _, link := range item.InstanceGroupUrls {
			if manager, found := managers[groupPath(link)]; found && zoneOf(link) == name {
				zone.Desired = model.Known(max(zone.Desired.Or(0), manager.TargetSize.Or(0)))
				live += manager.TargetSize.Or(0)
				stable = stable && manager.Status.IsStable
				pool.Groups = append(pool.Groups, strings.Replace(link, "/instanceGroupManagers/", "/instanceGroups/", 1))
			}
		}
		pool.Zones = append(pool.Zones, zone)
		desired += zone.Desired.Or(0)
		complete = complete && zone.Desired.IsKnown()
	}
	if !complete {
		return
	}
	pool.Desired = model.Known(desired)
	pool.LeftoverSurge = live - desired
	if stable {
		pool.Live = model.Known(live)
	}
	if rest := desired % len(pool.Zones); rest != 0 {
		pool.TerraformCount = model.Known(desired - rest)
	}
}

func noteBounds(pool *model.Pool, scaling *container.NodePoolAutoscaling) {
	pool.Autoscaling = model.SwitchOf(scaling.Enabled)
	if !scaling.Enabled {
		return
	}
	if scaling.Autoprovisioned {
		pool.ReadOnly = "node auto-provisioning manages it"
	}
	// Zeros are absent from the JSON, so only a maximum tells the form.
	pool.PerZoneBounds, pool.Policy = scaling.TotalMaxNodeCount == 0, scaling.LocationPolicy
	pool.Min = model.Known(int(scaling.TotalMinNodeCount))
	pool.Max = model.Known(int(scaling.TotalMaxNodeCount))
	if zones := pool.ZoneCount(); pool.PerZoneBounds {
		pool.Min = model.Known(int(scaling.MinNodeCount) * zones)
		pool.Max = model.Known(int(scaling.MaxNodeCount) * zones)
	}
}
