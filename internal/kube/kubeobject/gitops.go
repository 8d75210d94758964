package kubeobject

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/poolguard/poolguard/internal/model"
)

// gitOpsTool is a controller that puts back what Git declares.
type gitOpsTool struct {
	name, fieldManager string
	// mark is the label or annotation that it puts on its objects.
	mark          string
	pause, ignore string
}

var gitOpsTools = []gitOpsTool{
	{
		name: "Argo CD", fieldManager: "argocd-controller", mark: "argocd.argoproj.io/tracking-id",
		pause:  "turn off the Application's automated sync",
		ignore: "list the field under the Application's ignoreDifferences, and set the sync option RespectIgnoreDifferences=true",
	},
	{
		name: "Flux", fieldManager: "kustomize-controller", mark: "kustomize.toolkit.fluxcd.io/name",
		pause:  "annotate the object with kustomize.toolkit.fluxcd.io/reconcile=disabled",
		ignore: "list the field under the Kustomization's spec.ignore",
	},
	{
		name: "Flux", fieldManager: "helm-controller", mark: "helm.toolkit.fluxcd.io/name",
		pause:  "have the chart annotate the object with helm.toolkit.fluxcd.io/driftDetection=disabled",
		ignore: "list the field under the HelmRelease's driftDetection.ignore",
	},
}

// Field is the path of a field, as in {"spec", "replicas"}.
type Field []string

// GitOpsOf says whether Argo CD or Flux manages an object, and which of two fields it is known to set.
// size is the pool's size, and freeze what a freeze writes. Either may be nil.
func GitOpsOf(object Object, size, freeze Field) model.GitOps {
	for _, tool := range gitOpsTools {
		if !tool.manages(object) {
			continue
		}
		return model.GitOps{
			Tool: tool.name, Pause: tool.pause, Ignore: tool.ignore,
			SetsSize: tool.sets(object, size), UndoesFreeze: tool.sets(object, freeze),
		}
	}
	return model.GitOps{}
}

func (t gitOpsTool) manages(object Object) bool {
	for _, entry := range object.ManagedFields {
		if entry.Manager == t.fieldManager {
			return true
		}
	}
	return object.Labels[t.mark] != "" || object.Annotations[t.mark] != ""
}

// sets can miss a field: its ownership moves to whoever last changed the value, and only a client-side apply keeps a copy.
func (t gitOpsTool) sets(object Object, field Field) bool {
	if field == nil {
		return false
	}
	return object.IsOwnedBy(t.fieldManager, field) || has([]byte(object.Annotations[corev1.LastAppliedConfigAnnotation]), field)
}

// IsOwnedBy reports whether the object's managedFields give a field to a manager.
func (o Object) IsOwnedBy(manager string, field Field) bool {
	owned := slices.Clone(field)
	for i, name := range field {
		owned[i] = "f:" + name
	}
	for _, entry := range o.ManagedFields {
		if entry.Manager == manager && entry.FieldsV1 != nil && has(entry.FieldsV1.GetRawBytes(), owned) {
			return true
		}
	}
	return false
}

func has(text []byte, field Field) bool {
	var document map[string]any
	if err := json.Unmarshal(text, &document); err != nil {
		return false
	}
	_, found, _ := unstructured.NestedFieldNoCopy(document, field...) // a path that leads through a scalar is not found
	return found
}
