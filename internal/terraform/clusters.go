package terraform

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// lostCluster is a cluster that the apply replaces or destroys.
type lostCluster struct {
	kind *catalog.Cluster
	// was is the cluster as the state or the plan recorded it.
	was     view
	fate    tfmodel.Fate
	changes []tfmodel.Change
	guard   string
}

// lostClusters compares the state's clusters with the configuration's.
func (m stateMatcher) lostClusters(instances []*eval.Instance, unread *unreadParts) []lostCluster {
	var lost []lostCluster
	declared := map[*state.Resource]bool{}
	for _, instance := range instances {
		kind, record := catalog.ClusterOf(instanceType(instance)), m.state.At(instance.Address)
		if kind == nil || record == nil {
			continue
		}
		declared[record] = true
		want, was := m.viewOfInstance(instance), m.viewOf(eval.BlockOf(record.Value()))
		var found difference
		found.compareCluster(kind, want, was)
		if instance.Modelled() {
			found.keepExplicit(kind.Region, kind.Project)
		}
		if record.Tainted {
			found.changes = append(found.changes, clusterChange("the taint on "+record.Address, want))
		}
		if len(found.changes) > 0 {
			guard := cmp.Or(guardOf(want.lifecycle), found.guard(want, kind.AllowReplace))
			lost = append(lost, lostCluster{kind, was, tfmodel.FateReplaced, found.changes, guard})
		}
	}
	for _, record := range m.state.Resources {
		kind := catalog.ClusterOf(recordType(record))
		if kind != nil && !declared[record] && !m.inUnreadPart(record, unread) {
			was := m.viewOf(eval.BlockOf(record.Value()))
			removal := clusterChange("the removal of "+record.Address, was)
			lost = append(lost, lostCluster{kind: kind, was: was, fate: tfmodel.FateDestroyed, changes: []tfmodel.Change{removal}})
		}
	}
	return lost
}

// plannedClusterLosses lists the clusters that a plan deletes.
func (r *root) plannedClusterLosses(plan *state.Plan) []lostCluster {
	var lost []lostCluster
	for _, change := range plan.Changes {
		kind := catalog.ClusterOf(changeType(change))
		if kind == nil || (change.Fate != tfmodel.FateReplaced && change.Fate != tfmodel.FateDestroyed) {
			continue
		}
		was := r.viewOf(eval.BlockOf(change.Before()))
		changes := poolChange{change: change}.forced(nil, true)
		if len(changes) == 0 {
			changes = []tfmodel.Change{clusterChange("the planned deletion of "+change.Address, was)}
		}
		lost = append(lost, lostCluster{kind: kind, was: was, fate: change.Fate, changes: changes})
	}
	return lost
}

func clusterChange(event string, at view) tfmodel.Change {
	return tfmodel.Change{Setting: tfmodel.Setting{Name: event, Place: hclfile.PlaceOf(at.pool.Range())}, TakesCluster: true, IsEvent: true}
}

// markLostWithCluster marks the pools that go because their cluster does, whatever their own resources say.
func markLostWithCluster(pools []tfmodel.Declared, lost []lostCluster) {
	for _, cluster := range lost {
		if kind := catalog.KindOf(cluster.kind.Type); kind != nil && cluster.was.has(kind.KeptOnDelete) {
			continue
		}
		for i := range pools {
			d := &pools[i]
			survivesAlone := d.Fate == tfmodel.FateKept || d.KeptBy != ""
			if !survivesAlone || !cluster.contains(d) {
				continue
			}
			if d.Fate != tfmodel.FateDestroyed {
				d.Fate = cluster.fate
			}
			d.Changes, d.KeptBy = cluster.changes, ""
			d.Guard = cmp.Or(d.Guard, cluster.guard)
		}
	}
}

func (c lostCluster) contains(d *tfmodel.Declared) bool {
	if d.Cloud != c.kind.Cloud {
		return false
	}
	if d.ClusterID != "" {
		return sameValues([]string{string(d.ClusterID)}, []string{c.was.text("id")})
	}
	agrees := func(pool, path string) bool { return pool == "" || c.was.text(path) == "" || pool == c.was.text(path) }
	sameName := d.ClusterName != "" && d.ClusterName == c.was.text(c.kind.Name)
	return sameName && agrees(d.Region, c.kind.Region) && agrees(d.Project, c.kind.Project)
}

// declaredClusters lists the clusters that have a resource of their own and a known name.
func (r *root) declaredClusters(instances []*eval.Instance) []tfmodel.DeclaredCluster {
	var clusters []tfmodel.DeclaredCluster
	for _, instance := range instances {
		kind := catalog.ClusterOf(instanceType(instance))
		if kind == nil {
			continue
		}
		v := r.viewOfInstance(instance)
		cluster := tfmodel.DeclaredCluster{Cloud: kind.Cloud, Name: v.text(kind.Name)}
		cluster.Region, cluster.Project = v.text(kind.Region), v.text(kind.Project)
		setting, value := v.setting(kind.Version)
		if version, _ := value.Text(); version != "" && !value.Secret && !setting.Ignored {
			cluster.Version = &tfmodel.PinnedVersion{Setting: setting, Version: model.Version(version)}
		}
		if cluster.Name != "" {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// addControlPlanes gives each pool the version that its cluster's resource pins.
func addControlPlanes(pools []tfmodel.Declared, clusters []tfmodel.DeclaredCluster) {
	type key struct {
		cloud model.Cloud
		name  string
	}
	pinned := map[key]*tfmodel.PinnedVersion{}
	for _, cluster := range clusters {
		// Of two clusters with one name, neither is known to be the pool's.
		if _, sameName := pinned[key{cluster.Cloud, cluster.Name}]; sameName {
			cluster.Version = nil
		}
		pinned[key{cluster.Cloud, cluster.Name}] = cluster.Version
	}
	for i := range pools {
		pools[i].ControlPlane = pinned[key{pools[i].Cloud, pools[i].ClusterName}]
	}
}

func hasImplicitPool(kind *catalog.Kind, instance *eval.Instance) bool {
	return kind.Implicit != nil && !slices.ContainsFunc(kind.NoImplicit, func(name string) bool {
		value := instance.Attr(name)
		return value.True() || !value.Known()
	})
}

// droppedImplicit returns the recorded pool as destroyed, if it is a cluster's
// implicit one and the wanted cluster now asks to remove it.
func (r *root) droppedImplicit(was, cluster view, address string) (tfmodel.Declared, bool) {
	k := was.kind
	if k.DropsImplicit == "" || was.text(k.Name) != k.Implicit.FixedName || was.resourceView().value(k.DropsImplicit).True() {
		return tfmodel.Declared{}, false
	}
	setting, drops := cluster.setting(k.DropsImplicit)
	if !drops.True() || setting.Ignored {
		return tfmodel.Declared{}, false
	}
	d := r.destroyedAlone(was, address)
	d.Place, d.Changes = setting.Place, []tfmodel.Change{{Setting: setting, Was: "false"}}
	return d, true
}
