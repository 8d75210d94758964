package fleet

import (
	"path"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// trendLength is how many polls a sparkline looks back.
const trendLength = 40

// poolMemory is what one join leaves for the next.
type poolMemory struct {
	serial     int
	trend      []int32
	trendAt    int
	shortSince time.Time
	footprint  footprint
	stillSince time.Time
}

// join builds a cluster's rows from the cloud's view and the cluster's.
func (f *Fleet) join(source *sourceState, c *clusterState, ref string, now time.Time) *Cluster {
	joined := &Cluster{
		Cluster: c.cluster, Source: source.Name, Cloud: source.Cloud, Ref: ref, Address: c.address,
		Answered: c.nodes != nil, WrongCluster: c.wrongCluster, Pending: c.extras.pending, Autoscaler: c.extras.autoscaler,
		Run: f.local.runOf(record.Subject{Cloud: source.Cloud, Cluster: c.cluster}, c.extras.records),
	}
	joined.ListError, joined.Error, joined.PendingError = textOf(c.listErr), textOf(c.nodesErr), textOf(c.extras.pendingErr)
	joined.Inventory, joined.AutoscalerErr = c.inventory, c.extras.autoscalerErr
	joined.Unproven = c.whyUnproven()
	joined.RecordsError = c.recordsError()
	joined.RecordsRead = joined.RecordsError == "" && c.extras.records != nil
	joined.LastUpgrade = f.local.upgradeOf(record.Subject{Cloud: source.Cloud, Cluster: c.cluster}, c.extras.records)
	joined.Abort = f.local.abortOf(record.Subject{Cloud: source.Cloud, Cluster: c.cluster}, c.extras.records)
	if c.lifecycle.version == c.cluster.Version {
		joined.Lifecycle, joined.LifecycleError = c.lifecycle.Lifecycle, textOf(c.lifecycle.err)
		joined.Addons = c.lifecycle.addons
	}
	rows, unmanaged := c.cloudRows()
	joined.CloudPools = len(rows)
	groups := c.claimGroups(rows, now)
	nodePools, unmanaged := c.nodePoolRows(unmanaged)
	rows = append(rows, nodePools...)
	rows = append(rows, c.unmanagedRows(rows, unmanaged, groups)...)
	var labels model.Labels
	if source.Labels != nil {
		labels = source.Labels(c.cluster.Name)
	}
	memory := make(map[model.PoolID]poolMemory, len(rows))
	for _, row := range rows {
		row.Source, row.Cloud, row.Cluster, row.Ref = source.Name, source.Cloud, c.cluster, ref+"/"+row.Name
		row.ClusterError, row.Labels = joined.Error, labels
		row.Run = f.local.runOf(record.SubjectOf(row.Pool), c.extras.records)
		row.LastUpgrade = f.local.upgradeOf(record.SubjectOf(row.Pool), c.extras.records)
		row.Abort = f.local.abortOf(record.SubjectOf(row.Pool), c.extras.records)
		if row.Manager == "" || row.Karpenter != nil { // no other pool can have a record
			row.RecordsError = joined.RecordsError
		}
		row.Frozen = row.Run != nil && row.Run.Damaged == ""
		if row.Frozen {
			row.FrozenSize, row.WasFixed = row.Run.Size, row.Run.Saved.Pinned()
		}
		c.addExtras(row)
		c.addUsage(row)
		memory[row.ID] = c.remember(row, now, &f.serials)
		row.Health = health.Of(row, now)
	}
	c.memory, joined.Rows = memory, rows
	return joined
}

// cloudRows returns a row for each of the cloud's pools, and the nodes that belong to none.
func (c *clusterState) cloudRows() (rows []*model.Row, unmanaged []*model.Node) {
	for _, listed := range c.pools {
		rows = append(rows, c.cloudRow(listed))
	}
	if c.nodes == nil {
		return rows, nil
	}
	return rows, assignNodes(rows, model.MembersOf(c.cloudPools()), c.nodesByName())
}

// assignNodes gives each row its members, and returns the other nodes.
func assignNodes(rows []*model.Row, members model.Members, nodes []*model.Node) (others []*model.Node) {
	ofRow := make([][]*model.Node, len(rows))
	for _, node := range nodes {
		i, isMember := members.Of(*node)
		if !isMember {
			others = append(others, node)
			continue
		}
		ofRow[i] = append(ofRow[i], node)
	}
	for i, row := range rows {
		setNodes(row, ofRow[i])
	}
	return others
}

func (c *clusterState) cloudRow(listed listedPool) *model.Row {
	row := &model.Row{Pool: listed.Pool, ReadAt: listed.readAt, Stale: listed.stale}
	if c.nodes != nil && c.nodesAt.Before(row.ReadAt) {
		row.ReadAt = c.nodesAt
	}
	if c.wrongCluster && row.BoundsInCluster {
		row.Min, row.Max, row.Autoscaling = model.Count{}, model.Count{}, model.SwitchUnknown
	}
	if row.Unrecognized != "" && row.State == model.StateReady {
		row.State = model.StateUnknown
	}
	return row
}

func setNodes(row *model.Row, nodes []*model.Node) {
	row.Nodes = copiesOf(nodes)
	row.Pool = row.WithNodes(row.Nodes)
}

func (c *clusterState) addExtras(row *model.Row) {
	row.AutoscalerHalted = len(row.Autoscaler) > 0 && c.extras.autoscaler != nil && c.extras.autoscaler.Halted
	row.Pending, row.Blockers = c.extras.pendingFor(row), nil
	row.PendingRead = c.extras.pending != nil
	for _, blocker := range c.extras.blockers {
		if slices.ContainsFunc(row.Nodes, func(n model.Node) bool { return n.Name == blocker.Node }) {
			row.Blockers = append(row.Blockers, blocker)
		}
	}
}

// claimGroups gives the autoscaler's groups to the cloud's pools that name
// them, and returns the others.
func (c *clusterState) claimGroups(rows []*model.Row, now time.Time) (unclaimed []model.AutoscalerGroup) {
	status := c.extras.autoscaler
	if status == nil || status.Stale(now) {
		return nil
	}
	owners := make(map[string]*model.Row, len(rows))
	for _, row := range rows {
		owners[row.Name] = row
		for _, name := range row.Groups {
			owners[path.Base(name)] = row
		}
	}
	for _, group := range status.Groups {
		owner := owners[path.Base(group.Name)]
		// AKS does not tell its scale sets, which are named after their pools.
		if named := owners[kube.PoolOfGroup(group.Name)]; owner == nil && named != nil && len(named.Groups) == 0 {
			owner = named
		}
		if owner != nil {
			owner.Autoscaler = append(owner.Autoscaler, group)
		} else {
			unclaimed = append(unclaimed, group)
		}
	}
	return unclaimed
}

func (c *clusterState) remember(row *model.Row, now time.Time, serials *int) poolMemory {
	memory, seen := c.memory[row.ID]
	if !seen {
		memory.serial = *serials
		*serials++
	}
	if live, known := row.Live.Get(); known && !row.Stale && (memory.trendAt != c.listings || memory.trend == nil) {
		// A new slice, since earlier snapshots still show the old one.
		memory.trend = slices.Concat(memory.trend[max(0, len(memory.trend)-trendLength+1):], []int32{int32(live)})
		memory.trendAt = c.listings
	}
	if !row.Live.Below(row.Desired) || row.State == model.StateUpgrading {
		memory.shortSince = time.Time{}
	} else if memory.shortSince.IsZero() {
		memory.shortSince = now
	}
	memory.noteStillness(row, now)
	row.Serial, row.Trend, row.ShortSince = memory.serial, memory.trend, memory.shortSince
	return memory
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
