package terraform

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
)

func hasImplicitPool(kind *catalog.Kind, instance *eval.Instance) bool {
	return kind.Implicit != nil && !slices.ContainsFunc(kind.NoImplicit, func(name string) bool {
		value := instance.Attr(name)
		return value.True() || !value.Known()
	})
}

// droppedImplicit returns the recorded pool as destroyed, if it is a cluster's
// implicit one and the wanted cluster newly asks to be rid of that.
func (r *root) droppedImplicit(was, cluster view, address string) (model.Declared, bool) {
	k := was.kind
	if k.DropsImplicit == "" || was.text(k.Name) != k.Implicit.FixedName || was.whole().value(k.DropsImplicit).True() {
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
