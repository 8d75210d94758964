package capi

import (
	"context"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// deleteAnnotation puts a Machine first in line for a scale-down. By itself it removes nothing.
const deleteAnnotation = "cluster.x-k8s.io/delete-machine"

func boundsOf(pool model.Pool) model.Bounds {
	bounds, _ := pool.Bounds()
	return bounds
}

// markForDeletion refuses if the scale-down that follows could take another Machine.
func (r reading) markForDeletion(ctx context.Context, id string) error {
	var marked *machine
	for i, object := range r.machines {
		_, isMarked := object.Annotations[deleteAnnotation]
		switch {
		case machineOf(object).ID == id && object.DeletionTimestamp == nil:
			marked = &r.machines[i]
		case object.DeletionTimestamp != nil:
			return transport.Errorf(transport.Busy, "Machine %s is still being deleted", object.Name)
		case isMarked:
			return cloudkit.Rejected("Machine %s has %s too, and might go in its place; remove that annotation",
				object.Name, deleteAnnotation)
		}
	}
	if marked == nil || r.pool.Paused || r.pool.State == model.StateUpgrading {
		return cloudkit.Changed(r.pool)
	}
	patch := kubeobject.PatchOf(marked.Object)
	if marked.Annotations == nil {
		patch.Create("/metadata/annotations")
	}
	patch.Set(kubeobject.KeyPath("/metadata/annotations", deleteAnnotation), "poolguard")
	return r.api.Patch(ctx, r.resource(machines).In(r.pool.Cluster.Project), marked.Name, patch)
}
