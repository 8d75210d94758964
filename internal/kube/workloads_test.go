package kube

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/model/addon"
)

func TestAddonsAreFoundInAnyRegistry(t *testing.T) {
	karpenter := map[string]string{"app.kubernetes.io/name": "karpenter", "app.kubernetes.io/version": "1.6.2"}
	for _, c := range []struct {
		image  string
		labels map[string]string
		want   addon.SelfManaged
	}{
		{"mirror.example:5000/eks/kube-proxy:v1.31.2-minimal-eksbuild.3", nil, addon.SelfManaged{Name: addon.KubeProxy, Version: "1.31.2"}},
		{"mirror.example/kube-proxy@sha256:0a1b", nil, addon.SelfManaged{Name: addon.KubeProxy}},
		{"mirror.example/autoscaling/cluster-autoscaler:v1.33.0@sha256:0a1b", nil,
			addon.SelfManaged{Name: addon.ClusterAutoscaler, Version: "1.33.0"}},
		{"mirror.example/karpenter/controller:1.6.2@sha256:0a1b", karpenter,
			addon.SelfManaged{Name: addon.Karpenter, Version: "1.6.2", IsForAWS: true}},
		{"mirror.example/aks/karpenter/controller:1.6.2", karpenter, addon.SelfManaged{Name: addon.Karpenter, Version: "1.6.2"}},
		{"mirror.example/kube-rbac-proxy:v0.18.0", nil, addon.SelfManaged{}},
	} {
		got, _ := addonOf(metav1.ObjectMeta{Labels: c.labels}, []container{{Image: c.image}})
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.image, got, c.want)
		}
	}
}
