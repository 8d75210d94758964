package terraform

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// lostCluster is a cluster that the apply replaces or destroys. With FateKept, it only may.
type lostCluster struct {
	kind *catalog.Cluster
	// was is the cluster as the state or the plan recorded it.
	was      view
	fate     tfmodel.Fate
	changes  []tfmodel.Change
	guard    string
	address  string
	silences []tfmodel.Silence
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
		found := clusterDifferences(kind, want, was, model.Version(m.providers[catalog.ProviderOf(kind.Type)]))
		if instance.Modelled() {
			found.dropGuesses()
		}
		if record.Tainted {
			found.changes = append(found.changes, clusterChange("the taint on "+record.Address, want))
		}
		cluster := lostCluster{kind: kind, was: was, address: instance.Address, silences: instance.Silences(instance.Block)}
		if len(found.changes) > 0 {
			cluster.fate, cluster.changes = tfmodel.FateReplaced, found.changes
			cluster.guard = cmp.Or(guardOf(want.lifecycle), found.guard(want, kind.AllowReplace))
			lost = append(lost, cluster)
		} else if len(found.unclear) > 0 {
			cluster.fate, cluster.changes = tfmodel.FateKept, found.unclear
			lost = append(lost, cluster)
		}
	}
	for _, record := range m.state.Resources {
		kind := catalog.ClusterOf(recordType(record))
		if kind != nil && !declared[record] && !m.inUnreadPart(record, unread) {
			was := m.viewOf(eval.BlockOf(record.Value()))
			removal := clusterChange("the removal of "+record.Address, was)
			lost = append(lost, lostCluster{
				kind: kind, was: was, address: record.Address, fate: tfmodel.FateDestroyed, changes: []tfmodel.Change{removal},
			})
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
		lost = append(lost, lostCluster{kind: kind, was: was, address: change.Address, fate: change.Fate, changes: changes})
	}
	return lost
}

func clusterChange(event string, at view) tfmodel.Change {
	return tfmodel.Change{Setting: tfmodel.Setting{Name: event, Place: hclfile.PlaceOf(at.pool.Range())}, TakesCluster: true, IsEvent: true}
}

// withLostClusters marks the pools that go because their cluster does, whatever their own resources say.
// A cluster that has no pool here is added by itself. file is the state or the plan.
func (r *root) withLostClusters(pools []tfmodel.Declared, lost []lostCluster, evidence model.Evidence, file string) []tfmodel.Declared {
	for _, cluster := range lost {
		if kind := catalog.KindOf(cluster.kind.Type); kind != nil && cluster.was.has(kind.KeptOnDelete) {
			continue
		}
		if !slices.ContainsFunc(pools, func(d tfmodel.Declared) bool { return cluster.contains(&d) }) {
			whole := cluster.whole()
			whole.Root, whole.Evidence, whole.Place = r.dir, evidence, model.Place{File: file}
			pools = append(pools, whole)
			continue
		}
		for i := range pools {
			if cluster.contains(&pools[i]) {
				cluster.mark(&pools[i])
			}
		}
	}
	return pools
}

func (c lostCluster) whole() tfmodel.Declared {
	d := tfmodel.Declared{
		Address: c.address, ResourceAddress: c.address, Cloud: c.kind.Cloud, Silences: c.silences,
		WholeCluster: true, Fate: tfmodel.FateKept,
	}
	name := c.was.value(c.kind.Name)
	d.ClusterName, d.SecretCluster = c.was.text(c.kind.Name), name.Secret
	d.Region, d.Project = c.was.text(c.kind.Region), c.was.text(c.kind.Project)
	c.mark(&d)
	return d
}

func (c lostCluster) mark(d *tfmodel.Declared) {
	survivesAlone := d.Fate == tfmodel.FateKept || d.KeptBy != ""
	switch {
	case !survivesAlone:
		return
	case c.fate == tfmodel.FateKept:
		// A pool in the cluster's own resource has been compared with it.
		if d.ResourceAddress != c.address || d.WholeCluster {
			d.Unclear = append(d.Unclear, c.changes...)
		}
		return
	case d.Fate != tfmodel.FateDestroyed:
		d.Fate = c.fate
	}
	d.Changes, d.KeptBy = c.changes, ""
	d.Guard = cmp.Or(d.Guard, c.guard)
}

func (c lostCluster) contains(d *tfmodel.Declared) bool {
	if d.Cloud != c.kind.Cloud {
		return false
	}
	if d.ResourceAddress == c.address {
		return true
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
		if cluster := r.viewOfInstance(instance).declareCluster(kind, instance.Address); cluster.Name != "" {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// plannedClusters lists the clusters whose version a plan changes.
func (r *root) plannedClusters(plan *state.Plan) []tfmodel.DeclaredCluster {
	var clusters []tfmodel.DeclaredCluster
	for _, change := range plan.Changes {
		kind := catalog.ClusterOf(changeType(change))
		if kind == nil || !change.Updates {
			continue
		}
		before, after := r.viewOf(eval.BlockOf(change.Before())), r.viewOf(eval.BlockOf(change.After()))
		if before.text(kind.Version) != after.text(kind.Version) {
			clusters = append(clusters, after.declareCluster(kind, change.Address))
		}
	}
	return clusters
}

func (v view) declareCluster(kind *catalog.Cluster, address string) tfmodel.DeclaredCluster {
	cluster := tfmodel.DeclaredCluster{Cloud: kind.Cloud, Name: v.text(kind.Name)}
	cluster.Region, cluster.Project = v.text(kind.Region), v.text(kind.Project)
	setting, value := v.setting(kind.Version)
	if version, _ := value.Text(); version != "" && !value.Secret && !setting.Ignored {
		cluster.Version = &tfmodel.PinnedVersion{Setting: setting, Version: model.Version(version), Address: address}
	}
	return cluster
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

// pinnedAddons lists the add-ons whose cluster, name and version are all known.
func (r *root) pinnedAddons(instances []*eval.Instance, environment string) (pinned []tfmodel.PinnedAddon) {
	for _, instance := range instances {
		if instance.Type != catalog.EKSAddon {
			continue
		}
		resource := r.viewOfInstance(instance)
		setting, value := resource.setting("addon_version")
		version, _ := value.Text()
		one := tfmodel.PinnedAddon{
			Setting: setting, Address: instance.Address, Root: r.dir, Environment: environment,
			Cluster:   tfmodel.DeclaredCluster{Cloud: "eks", Name: resource.text("cluster_name"), Region: resource.text("region")},
			AddonName: resource.text("addon_name"), Version: addon.Version(version), Silences: instance.Silences(instance.Block),
		}
		if version != "" && !value.Secret && setting.Tracked() && one.Cluster.Name != "" && !r.library && !r.Exclude.File(setting.File) {
			pinned = append(pinned, one)
		}
	}
	return pinned
}
