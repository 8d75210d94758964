package ionos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

// A pool's nodes cost a request each, so a poll reuses the lists of pools at
// rest and reads only so many new ones.
const (
	nodeListAge      = time.Minute
	nodeListsPerPoll = 60
)

func (c *client) List(ctx context.Context, yield func(clouds.Listing)) error {
	found, err := read(c, "list IONOS clusters", childrenOf[clusterProperties](""), func(api *service) (*sdk.APIResponse, error) {
		return raw(api.K8sGet(ctx).Execute())
	})
	if err != nil {
		return err
	}
	var nodeLists atomic.Int32
	items, err := found.sound()
	_ = parallel.Each(items, func(_ int, item resource[clusterProperties]) error {
		yield(c.listCluster(ctx, toCluster(item), &nodeLists))
		return nil
	})
	return c.explain("list IONOS clusters", err)
}

func (c *client) listCluster(ctx context.Context, cluster model.Cluster, nodeLists *atomic.Int32) clouds.Listing {
	doing := "list the pools of " + cluster.Name
	found, err := read(c, doing, childrenOf[poolProperties](string(cluster.ID)), func(api *service) (*sdk.APIResponse, error) {
		return raw(api.K8sNodepoolsGet(ctx, string(cluster.ID)).Execute())
	})
	if err != nil {
		return clouds.Listing{Cluster: cluster, Err: err}
	}
	items, err := found.sound()
	pools := make([]model.Pool, len(items))
	_ = parallel.Each(items, func(i int, item resource[poolProperties]) error {
		pools[i] = toPool(cluster, item, c.recentMachines(ctx, cluster, item, nodeLists))
		return nil
	})
	return clouds.Listing{Cluster: cluster, Pools: pools, Err: c.explain(doing, err)}
}

// nodeList is a pool's machines, and what the pool looked like when they were read.
type nodeList struct {
	machines []model.Machine
	poolWas  string
}

var errNotThisPoll = errors.New("this poll has read enough node lists")

// recentMachines returns nil where the machines are not known.
func (c *client) recentMachines(
	ctx context.Context, cluster model.Cluster, item resource[poolProperties], nodeLists *atomic.Int32,
) []model.Machine {
	id := model.PoolID(item.ID)
	poolIs := fmt.Sprint(item.Metadata, item.Properties.NodeCount)
	fetched := false
	fetch := func() (nodeList, error) {
		if nodeLists.Add(1) > nodeListsPerPoll {
			return nodeList{}, errNotThisPoll
		}
		fetched = true
		machines, err := c.machines(ctx, cluster, id)
		return nodeList{machines: machines, poolWas: poolIs}, cmp.Or(err, checkHasNodes(item, machines))
	}
	list, err := c.nodes.Get(ctx, id, nodeListAge, fetch)
	atRest := list.poolWas == poolIs && item.Metadata.State == "ACTIVE" && cloudkit.Running(list.machines) == item.Properties.NodeCount
	if err == nil && !fetched && !atRest {
		list, _ = c.nodes.Get(ctx, id, 0, fetch)
	}
	return list.machines
}

func (c *client) machines(ctx context.Context, cluster model.Cluster, pool model.PoolID) ([]model.Machine, error) {
	doing := "list a pool's nodes in " + cluster.Name
	found, err := read(c, doing, childrenOf[nodeProperties](string(pool)), func(api *service) (*sdk.APIResponse, error) {
		return raw(api.K8sNodepoolsNodesGet(ctx, string(cluster.ID), string(pool)).Execute())
	})
	if err != nil {
		return nil, err
	}
	nodes, err := found.sound()
	if err != nil {
		return nil, c.explain(doing, err)
	}
	machines := make([]model.Machine, len(nodes))
	for i, node := range nodes {
		machines[i] = model.Machine{
			ID: node.ID, Name: node.Properties.Name, Address: node.Properties.PrivateIP,
			Version: node.Properties.K8sVersion, State: machineState(node.Metadata.State), StateDetail: node.Metadata.State,
		}
	}
	return machines, nil
}

// checkHasNodes does not believe an empty list for a pool that runs, which keeps at least one node.
func checkHasNodes(item resource[poolProperties], machines []model.Machine) error {
	runs := slices.Contains([]string{"ACTIVE", "UPDATING", "MAINTENANCE", "BUSY"}, item.Metadata.State)
	if runs && len(machines) == 0 && item.Properties.NodeCount.Or(0) > 0 {
		return cloudkit.Unexpected("pool %s is %s, but its list of nodes is empty", item.Properties.Name, item.Metadata.State)
	}
	return nil
}

func (c *client) getCluster(ctx context.Context, known model.Cluster) (resource[clusterProperties], error) {
	return read(c, "read cluster "+known.Name, is[clusterProperties](string(known.ID)), func(api *service) (*sdk.APIResponse, error) {
		return raw(api.K8sFindByClusterId(ctx, string(known.ID)).Execute())
	})
}

func (c *client) getPool(ctx context.Context, known model.Pool) (resource[poolProperties], error) {
	return read(c, "read pool "+known.Name, is[poolProperties](string(known.ID)), func(api *service) (*sdk.APIResponse, error) {
		return raw(api.K8sNodepoolsFindById(ctx, string(known.Cluster.ID), string(known.ID)).Execute())
	})
}

func (c *client) ReadCluster(ctx context.Context, known model.Cluster) (model.Cluster, error) {
	item, err := c.getCluster(ctx, known)
	return toCluster(item), err
}

func (c *client) ReadPool(ctx context.Context, known model.Pool) (model.Pool, error) {
	cluster, err := c.ReadCluster(ctx, known.Cluster)
	if err != nil {
		return model.Pool{}, err
	}
	machines, err := c.machines(ctx, cluster, known.ID)
	if err != nil {
		return model.Pool{}, err
	}
	item, err := c.getPool(ctx, known)
	if err != nil {
		return model.Pool{}, err
	}
	if err = checkHasNodes(item, machines); err != nil {
		return model.Pool{}, err
	}
	return toPool(cluster, item, machines), nil
}

func toCluster(item resource[clusterProperties]) model.Cluster {
	return model.Cluster{
		ID: model.ClusterID(item.ID), Name: item.Properties.Name, Region: item.Properties.Location,
		Version: item.Properties.K8sVersion, State: state(item.Metadata.State), StateDetail: item.Metadata.State,
	}
}

func toPool(cluster model.Cluster, item resource[poolProperties], machines []model.Machine) model.Pool {
	p := item.Properties
	pool := model.Pool{
		ID: model.PoolID(item.ID), Cloud: cloud, Cluster: cluster, Name: p.Name, Version: p.K8sVersion,
		MachineType: fmt.Sprintf("%d cores, %d GB", p.CoresCount, p.RAMSize/1024),
		State:       state(item.Metadata.State), StateDetail: item.Metadata.State,
		Autoscaling: model.SwitchOf(p.AutoScaling.MaxNodeCount.Or(0) > 0),
		Size:        model.Size{Desired: p.NodeCount, Live: cloudkit.Running(machines)},
		Zones:       []model.Zone{{Name: p.AvailabilityZone, Desired: p.NodeCount}},
		Machines:    machines, Groups: []string{item.ID},
		NodeLabels: cloudkit.Labels(p.Labels), NodeTaints: p.Taints,
	}
	if pool.Autoscaling == model.On {
		pool.Min, pool.Max = p.AutoScaling.MinNodeCount, p.AutoScaling.MaxNodeCount
	}
	if window := p.MaintenanceWindow; window.DayOfTheWeek != "" {
		pool.MaintenanceWindow = window.DayOfTheWeek + " " + window.Time
	}
	cloudkit.NoteUnknownStates(&pool)
	// UPDATING stands for a resize and for a roll; only the nodes tell which.
	if item.Metadata.State == "UPDATING" && cloudkit.Behind(machines, pool.Version) != nil {
		pool.State = model.StateUpgrading
	}
	if pool.State == model.StateReady && cluster.State.InFlight() {
		pool.State, pool.StateDetail = model.StateBusy, "cluster "+cluster.StateDetail
	}
	return pool
}

func state(word string) model.State {
	switch word {
	case "ACTIVE":
		return model.StateReady
	case "MAINTENANCE":
		return model.StateUpgrading
	case "DEPLOYING", "UPDATING", "BUSY", "DESTROYING", "HIBERNATING":
		return model.StateBusy
	case "SUSPENDED", "TERMINATED", "INACTIVE":
		return model.StateStopped
	}
	if strings.HasPrefix(word, "FAILED") {
		return model.StateFailed
	}
	return model.StateUnknown
}

func machineState(word string) model.MachineState {
	switch {
	case word == "READY":
		return model.MachineRunning
	case word == "TERMINATING":
		return model.MachineLeaving
	case strings.HasPrefix(word, "FAILED"):
		return model.MachineFailed
	case slices.Contains([]string{"PROVISIONING", "PROVISIONED", "REBUILDING", "BUSY"}, word):
		return model.MachineStarting
	}
	return model.MachineUnknown
}
