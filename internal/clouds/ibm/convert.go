package ibm

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func (c *client) toCluster(ctx context.Context, item cluster) model.Cluster {
	running, _, _ := strings.Cut(item.MasterKubeVersion, " ")
	converted := model.Cluster{
		ID: model.ClusterID(item.ID), Name: item.Name, Region: item.Region, Project: item.ResourceGroup, Kind: item.Provider,
		ProviderIDPart: item.ID,
		Address:        item.MasterURL, Version: model.Version(running), StateDetail: cmp.Or(item.Lifecycle.MasterState, item.State),
	}
	converted.State = clusterState(converted.StateDetail)
	if strings.Contains(item.MasterKubeVersion, "(pending)") && converted.State != model.StateFailed {
		converted.State = model.StateUpgrading
	}
	offered := c.versions.GetBestEffort(ctx, c.offered(converted)).versions
	converted.OutOfSupport = item.State == "unsupported" || cloudkit.OutOfSupport(converted.Version, offered)
	return converted
}

func clusterState(word string) model.State {
	switch word {
	case "normal", "deployed", "update_cancelled":
		return model.StateReady
	case "warning", "critical", "unsupported":
		return model.StateDegraded
	case "updating":
		return model.StateUpgrading
	case "pending", "requested", "deploying", "deleting", "deleted":
		return model.StateBusy
	case "deploy_failed", "update_failed", "delete_failed", "aborted":
		return model.StateFailed
	}
	return model.StateUnknown
}

// underWay are the states of a worker that is being built or rebuilt. A deployed one counts if it has a pending operation.
var underWay = []string{
	"provision_pending", "provisioning", "provisioned", "deploying", "deployed", "reload_pending", "reloading", "reloaded",
}

func (w worker) state() model.MachineState {
	switch life := w.Lifecycle; {
	case strings.HasSuffix(life.ActualState, "_failed"):
		return model.MachineFailed
	case life.ActualState == "deleting", life.DesiredState == "deleted":
		return model.MachineLeaving
	case life.ActualState == "deployed" && life.PendingOperation == "":
		return model.MachineRunning
	case slices.Contains(underWay, life.ActualState):
		return model.MachineStarting
	}
	return model.MachineUnknown
}

const turnRebalancingOn = "with autoscaling off, resize the pool to its largest zone, which turns it on"

// toPool takes nil workers as unknown, and configErr as the reason for an empty config.
func toPool(cluster model.Cluster, item workerPool, workers []worker, config autoscalerConfig, configErr error) model.Pool {
	pool := model.Pool{
		ID: model.PoolID(item.ID), Cloud: cloud, Cluster: cluster, Name: item.PoolName, MachineType: item.Flavor,
		PerZoneBounds: true, BoundsInCluster: true, Groups: []string{item.PoolName, item.ID}, NodeLabels: cloudkit.Labels(item.Labels),
	}
	desired := 0
	for _, zone := range item.Zones {
		desired += zone.WorkerCount.Or(0)
		pool.Zones = append(pool.Zones, model.Zone{Name: zone.ID, Desired: zone.WorkerCount})
		if cluster.Kind != classic && zone.AutobalanceEnabled == model.Off {
			cause := "automatic rebalancing is off in " + zone.ID + ", so a replaced worker would not come back"
			pool.ReplaceBlocked = cause + "; " + turnRebalancingOn
		}
		if cluster.Kind != classic && zone.AutobalanceEnabled == model.SwitchUnknown {
			pool.ReplaceDoubt = "IBM does not say that automatic rebalancing is on in " + zone.ID +
				", so a replaced worker may not come back"
		}
	}
	pool.Desired = model.Known(desired)
	if perZone, known := item.WorkerCount.Get(); known && perZone*len(item.Zones) != desired {
		pool.TerraformCount = model.Known(perZone * len(item.Zones))
	}
	noteWorkers(&pool, workers)
	bounds := config.bounds(pool)
	pool.Autoscaling = model.SwitchOf(bounds.Set)
	if bounds.Set {
		pool.Min, pool.Max = model.Known(bounds.Min), model.Known(bounds.Max)
	}
	if configErr != nil && item.AutoscaleEnabled {
		pool.Autoscaling, pool.StateDetail = model.On, configErr.Error()
	}
	return pool
}

// noteWorkers derives the pool's version and state, which IBM does not give it.
func noteWorkers(pool *model.Pool, workers []worker) {
	if workers == nil {
		pool.State = model.StateUnknown
		return
	}
	pool.State, pool.Machines = model.StateReady, []model.Machine{}
	for _, w := range workers {
		if w.PoolID == string(pool.ID) {
			version := w.KubeVersion
			pool.Machines = append(pool.Machines, model.Machine{
				ID: w.ID, Address: w.address(), Zone: w.Location, Version: version.Actual, State: w.state(),
				StateDetail: w.Lifecycle.ActualState, Stale: version.Target.Valid() && version.Actual != version.Target,
			})
			if version.Actual.Valid() && (pool.Version == "" || version.Actual.Compare(pool.Version) < 0) {
				pool.Version = version.Actual
			}
		}
	}
	pool.Live = cloudkit.Running(pool.Machines)
	if len(pool.Machines) == 0 {
		pool.Version = pool.Cluster.Version // what its first worker will get
	}
	cloudkit.NoteUnknownStates(pool)
	has := func(states ...model.MachineState) bool {
		return slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return slices.Contains(states, m.State) })
	}
	mixed := slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.Version.Compare(pool.Version) > 0 })
	switch changing := has(model.MachineStarting, model.MachineLeaving); {
	case pool.Cluster.State.InFlight():
		pool.State, pool.StateDetail = model.StateBusy, "master "+pool.Cluster.StateDetail
	case changing && mixed:
		pool.State, pool.StateDetail = model.StateUpgrading, "a worker is being replaced"
	case changing:
		pool.State, pool.StateDetail = model.StateBusy, "a worker is coming or going"
	case has(model.MachineFailed):
		pool.State, pool.StateDetail = model.StateDegraded, "a worker has failed"
	}
}
