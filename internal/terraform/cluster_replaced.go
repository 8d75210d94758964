package terraform

import (
	"cmp"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// followClusters marks the pools that have resources of their own as replaced
// where the apply replaces their cluster.
func (l ledger) followClusters(pools []model.Declared, instances []*eval.Instance) {
	for _, instance := range instances {
		kind, record := catalog.KindOf(instance.Type), l.state.At(instance.Address)
		if kind == nil || len(kind.ClusterFixed) == 0 || record == nil || instance.Modelled() {
			continue
		}
		want := view{kind: kind, resource: instance.Block, lifecycle: instance.Lifecycle(), loader: l.loader}.whole()
		was := view{kind: kind, resource: eval.BlockOf(record.Value()), loader: l.loader}.whole()
		var found difference
		if found.compareCluster(want, was); len(found.changes) == 0 {
			continue
		}
		for i := range pools {
			if d := &pools[i]; d.Fate == model.FateKept && was.holds(d) {
				d.Fate, d.Changes, d.Guard = model.FateReplaced, found.changes, cmp.Or(d.Guard, guardOf(want.lifecycle))
			}
		}
	}
}

// holds reports whether a pool lies in the cluster that a state recorded.
func (v view) holds(d *model.Declared) bool {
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
