package ibm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// checked is a reply that can tell whether it is whole, and about the cluster that was asked for.
type checked interface {
	check(asked model.Cluster) error
}

// list is a reply in which every item must be sound.
type list[T checked] []T

func (items list[T]) check(asked model.Cluster) error {
	for _, item := range items {
		if err := item.check(asked); err != nil {
			return err
		}
	}
	return nil
}

// checkPoolID relies on IBM beginning a pool's id with its cluster's.
func checkPoolID(asked model.Cluster, id string) error {
	if id != "" && !strings.HasPrefix(id, string(asked.ID)) {
		return cloudkit.Unexpected("pool %s is not in cluster %s", id, asked.Name)
	}
	return nil
}

type cluster struct {
	ID, Name, Region, ResourceGroup, Provider string
	State, MasterKubeVersion, MasterURL       string
	Lifecycle                                 struct{ MasterState string }
}

// checkListed is for an item of a list, which has no lifecycle.
func (c cluster) checkListed() error {
	return cloudkit.Fields{
		"id": c.ID != "", "name": c.Name != "", "provider": c.Provider != "", "state": c.State != "",
		"masterKubeVersion": c.MasterKubeVersion != "",
	}.Require("cluster " + c.Name)
}

func (c cluster) check(asked model.Cluster) error {
	// A master that is not built yet may have no state.
	hasState := c.Lifecycle.MasterState != "" || clusterState(c.State) == model.StateBusy
	lifecycle := cloudkit.Fields{"masterState": hasState}.Require("cluster " + c.Name)
	return cmp.Or(cloudkit.SameObject(string(asked.ID), c.ID), c.checkListed(), lifecycle)
}

type workerPool struct {
	ID, PoolName, Flavor string
	// WorkerCount is per zone, and does not follow the autoscaler.
	WorkerCount      model.Count
	AutoscaleEnabled bool
	Zones            []poolZone
	Labels           map[string]string
}

type poolZone struct {
	ID                 string
	WorkerCount        model.Count
	AutobalanceEnabled model.Switch
}

func (p workerPool) check(asked model.Cluster) error {
	incomplete := slices.ContainsFunc(p.Zones, func(z poolZone) bool { return z.ID == "" || !z.WorkerCount.IsKnown() })
	fields := cloudkit.Fields{"id": p.ID != "", "poolName": p.PoolName != "", "a zone's id or workerCount": !incomplete}
	return cmp.Or(fields.Require("pool "+p.PoolName), checkPoolID(asked, p.ID))
}

type worker struct {
	ID, PoolID, PoolName, Location string
	KubeVersion                    struct{ Actual, Target model.Version }
	Lifecycle                      struct{ ActualState, DesiredState, PendingOperation string }
	// IBM's SDK documents NetworkInterfaces. Its CLI shows NetworkInformation for classic workers.
	NetworkInterfaces []struct {
		IPAddress string
		Primary   bool
	}
	NetworkInformation struct{ PrivateIP string }
}

// address is the private one, which is also the name of the worker's Node.
func (w worker) address() string {
	for _, card := range w.NetworkInterfaces {
		if card.Primary {
			return card.IPAddress
		}
	}
	return w.NetworkInformation.PrivateIP
}

// check allows for a classic worker that is in no pool, and for a new one that has no version yet.
func (w worker) check(asked model.Cluster) error {
	deployed := w.Lifecycle.ActualState == "deployed"
	fields := cloudkit.Fields{
		"id": w.ID != "", "poolID": w.PoolID != "" || w.PoolName == "", "actualState": w.Lifecycle.ActualState != "",
		"kubeVersion.actual": w.KubeVersion.Actual != "" || !deployed, "kubeVersion.target": w.KubeVersion.Target != "" || !deployed,
	}
	return cmp.Or(fields.Require("worker "+w.ID), checkPoolID(asked, w.PoolID))
}

// checkWorkers compares a pool with its cluster's workers. IBM lists a worker from the moment it is ordered.
func checkWorkers(item workerPool, workers []worker) error {
	hasWorkers := slices.ContainsFunc(workers, func(w worker) bool { return w.PoolID == item.ID && w.state() != model.MachineLeaving })
	wantsWorkers := slices.ContainsFunc(item.Zones, func(z poolZone) bool { return z.WorkerCount.Or(0) > 0 })
	switch {
	case hasWorkers && len(item.Zones) == 0:
		return cloudkit.Unexpected("pool %s has workers but no zones", item.PoolName)
	case wantsWorkers && len(workers) == 0:
		return cloudkit.Unexpected("pool %s has a size, but the list of workers is empty", item.PoolName)
	}
	return nil
}
