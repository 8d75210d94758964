package terraform

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// markReplacedWithCluster marks the pools that have resources of their own as replaced
// where the apply replaces their cluster.
func (m stateMatcher) markReplacedWithCluster(pools []model.Declared, instances []*eval.Instance) {
	for _, instance := range instances {
		kind, record := catalog.KindOf(instance.Type), m.state.At(instance.Address)
		if kind == nil || len(kind.ClusterFixed) == 0 || record == nil || instance.Modelled() {
			continue
		}
		want := view{kind: kind, resource: instance.Block, lifecycle: instance.Lifecycle(), loader: m.loader}.resourceView()
		was := view{kind: kind, resource: eval.BlockOf(record.Value()), loader: m.loader}.resourceView()
		var found difference
		found.compareCluster(want, was)
		if len(found.changes) == 0 {
			continue
		}
		for i := range pools {
			d := &pools[i]
			if d.Fate == model.FateKept && was.containsPool(d) {
				d.Fate = model.FateReplaced
				d.Changes = found.changes
				d.Guard = cmp.Or(d.Guard, guardOf(want.lifecycle))
			}
		}
	}
}

// containsPool reports whether a pool is in the cluster that a state recorded.
func (v view) containsPool(d *model.Declared) bool {
	if d.Cloud != v.kind.Cloud {
		return false
	}
	if d.ClusterID != "" {
		return sameValues([]string{string(d.ClusterID)}, []string{v.text("id")})
	}
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	cluster := v.identity()
	return d.ClusterName != "" && d.ClusterName == cluster.ClusterName && agree(d.Region, cluster.Region) && agree(d.Project, cluster.Project)
}

// addControlPlanes gives each pool the version that its cluster's resource pins.
func (r *root) addControlPlanes(pools []model.Declared, instances []*eval.Instance) {
	type cluster struct {
		cloud model.Cloud
		name  string
	}
	pinned := map[cluster]*model.PinnedVersion{}
	for _, instance := range instances {
		plane, ok := catalog.ControlPlaneOf(instance.Type)
		if !ok {
			continue
		}
		v := view{pool: instance.Block, lifecycle: instance.Lifecycle(), loader: r.loader}
		key := cluster{plane.Cloud, v.text("name")}
		setting, value := v.setting(plane.Version)
		version, _ := value.Text()
		// Of two clusters with one name, neither is known to be the pool's.
		if _, sameName := pinned[key]; sameName || key.name == "" || value.Secret || setting.Ignored {
			pinned[key] = nil
		} else {
			pinned[key] = &model.PinnedVersion{Setting: setting, Version: model.Version(version)}
		}
	}
	for i := range pools {
		pools[i].ControlPlane = pinned[cluster{pools[i].Cloud, pools[i].ClusterName}]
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
func (r *root) droppedImplicit(was, cluster view, address string) (model.Declared, bool) {
	k := was.kind
	if k.DropsImplicit == "" || was.text(k.Name) != k.Implicit.FixedName || was.resourceView().value(k.DropsImplicit).True() {
		return model.Declared{}, false
	}
	setting, drops := cluster.setting(k.DropsImplicit)
	if !drops.True() || setting.Ignored {
		return model.Declared{}, false
	}
	d := r.destroyed(was, address)
	// The cluster itself stays.
	d.Behaviour.InCluster = false
	d.Place, d.Changes = setting.Place, []model.Change{{Setting: setting, Was: "false"}}
	return d, true
}
