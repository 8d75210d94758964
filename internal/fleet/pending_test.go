package fleet

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/model"
)

func TestAPendingPodCountsOnlyWhereItsRulesAllow(t *testing.T) {
	pending := func(name string, spec corev1.PodSpec) model.PendingPod {
		return model.PendingPod{Name: name, Needs: inventory.NeedsOf(&corev1.Pod{Spec: spec})}
	}
	read := extras{pending: []model.PendingPod{
		pending("plain", corev1.PodSpec{}),
		pending("arm", corev1.PodSpec{NodeSelector: map[string]string{"arch": "arm"}}),
		pending("training", corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: "gpu"}}}),
	}}
	tainted := func(key string) []model.Node {
		node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}}}
		return []model.Node{{Shape: inventory.ShapeOf(node)}}
	}
	for want, row := range map[string]*model.Row{
		"plain training ":     {Nodes: tainted(corev1.TaintNodeUnschedulable)},
		"training ":           {Nodes: tainted("gpu")},
		"":                    {Pool: model.Pool{NodeTaints: []model.Taint{{Key: "spot", Effect: "NoSchedule"}}}},
		"plain arm training ": {Pool: model.Pool{Manager: model.Karpenter}, Nodes: []model.Node{{}}},
	} {
		got := ""
		for _, pod := range read.pendingFor(row) {
			got += pod.Name + " "
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
