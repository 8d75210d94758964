package rollout

import (
	"slices"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// fleetIndex finds members in a snapshot by their ids.
type fleetIndex struct {
	clusters map[[2]string]*fleet.Cluster
	rows     map[[2]string]*model.Row
}

func indexFleet(snapshot *fleet.Snapshot) fleetIndex {
	index := fleetIndex{clusters: map[[2]string]*fleet.Cluster{}, rows: map[[2]string]*model.Row{}}
	for _, cluster := range snapshot.Clusters {
		index.clusters[[2]string{cluster.Source, string(cluster.ID)}] = cluster
	}
	for _, row := range snapshot.Rows {
		index.rows[[2]string{row.Source, string(row.ID)}] = row
	}
	return index
}

func (f fleetIndex) cluster(member state.Cluster) *fleet.Cluster {
	return f.clusterOf(member.Subject())
}

func (f fleetIndex) clusterOf(subject model.Pool) *fleet.Cluster {
	return f.clusters[[2]string{subject.Source, string(subject.Cluster.ID)}]
}

// row is nil for a control plane.
func (f fleetIndex) row(member model.Pool) *model.Row {
	return f.rows[[2]string{member.Source, string(member.ID)}]
}

// withOwnContext names a member's management cluster as this machine's kubeconfig does.
func (f fleetIndex) withOwnContext(member state.Cluster) state.Cluster {
	if listed := f.cluster(member); listed != nil {
		member.Identity.Management = listed.Management
	}
	return member
}

func (f fleetIndex) abortOf(subject model.Pool) *model.Abort {
	row, cluster := f.row(subject), f.clusterOf(subject)
	switch {
	case row != nil:
		return row.Abort
	case cluster != nil && subject.Ref == cluster.Ref:
		return cluster.Abort
	}
	return nil
}

// behind returns a version of a pool, of one of its nodes or of a control plane that is older than target.
func (f fleetIndex) behind(subject model.Pool, target model.Version) (model.Version, bool) {
	row, cluster := f.row(subject), f.clusterOf(subject)
	if cluster != nil && subject.Ref == cluster.Ref {
		return cluster.Version, cluster.Version.Behind(target)
	}
	if row == nil {
		return "", false
	}
	for _, node := range row.Nodes {
		if !row.Parks(node) && node.Version.Behind(target) {
			return model.Version(node.Version.Short()), true
		}
	}
	return row.Version, row.Version.Behind(target)
}

// runOf returns the unfinished run that the last poll showed on a pool or a control plane, or nil.
func (f fleetIndex) runOf(subject model.Pool) *model.RunSummary {
	row, cluster := f.row(subject), f.clusterOf(subject)
	switch {
	case row != nil:
		return row.Run
	case cluster != nil && subject.Ref == cluster.Ref:
		return cluster.Run
	}
	return nil
}

// named is a member as the engine takes it: with these pools, and with all the cloud's others, whose names decide those of the NodePools.
func (f fleetIndex) named(member state.Cluster, pools []state.Pool) *subject.Cluster {
	cluster := &subject.Cluster{Cluster: member.Identity, Source: member.Source, Cloud: member.Cloud, Ref: member.Ref}
	for _, pool := range pools {
		cluster.Pools = append(cluster.Pools, member.SubjectOf(pool))
	}
	if listed := f.cluster(member); listed != nil {
		for _, row := range listed.Rows[:listed.CloudPools] {
			if !slices.ContainsFunc(pools, func(pool state.Pool) bool { return pool.ID == row.ID }) {
				cluster.OtherPools = append(cluster.OtherPools, row.Pool)
			}
		}
	}
	return cluster
}

// Listed returns a member with those of its pools that still exist, and the NodePools that follow it. It is nil for one that is gone.
func (v *View) Listed(member state.Cluster) (_ *subject.Cluster, nodePools []model.Pool) {
	listed := indexFleet(v.Snapshot)
	if listed.cluster(member) == nil {
		return nil, nil
	}
	member = listed.withOwnContext(member)
	pools := slices.DeleteFunc(slices.Clone(member.Pools), func(pool state.Pool) bool { return listed.row(member.SubjectOf(pool)) == nil })
	for _, row := range listed.allNodePoolsOf(member) {
		nodePools = append(nodePools, row.Pool)
	}
	return listed.named(member, pools), nodePools
}
