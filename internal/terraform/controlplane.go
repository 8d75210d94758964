package terraform

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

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
		if _, namesake := pinned[key]; namesake || key.name == "" || value.Secret || setting.Ignored {
			pinned[key] = nil
		} else {
			pinned[key] = &model.PinnedVersion{Setting: setting, Version: model.Version(version)}
		}
	}
	for i := range pools {
		pools[i].ControlPlane = pinned[cluster{pools[i].Cloud, pools[i].ClusterName}]
	}
}
