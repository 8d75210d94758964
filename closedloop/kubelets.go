package main

import (
	"context"
	_ "embed"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"sigs.k8s.io/kwok/pkg/apis/internalversion"
	kwokv1 "sigs.k8s.io/kwok/pkg/apis/v1alpha1"
	kwok "sigs.k8s.io/kwok/pkg/kwok/controllers"
	kwoklog "sigs.k8s.io/kwok/pkg/log"
	"sigs.k8s.io/yaml"
)

//go:embed stages.yaml
var stageDocuments string

// startKubelets lets kwok play the kubelet of every Node.
func (l *loop) startKubelets(ctx context.Context) error {
	stages := map[internalversion.StageResourceRef][]*internalversion.Stage{}
	for text := range strings.SplitSeq(stageDocuments, "\n---\n") {
		var written kwokv1.Stage
		if err := yaml.UnmarshalStrict([]byte(text), &written); err != nil {
			return err
		}
		stage, err := internalversion.ConvertToInternalStage(&written)
		if err != nil {
			return err
		}
		stages[stage.Spec.ResourceRef] = append(stages[stage.Spec.ResourceRef], stage)
	}
	clientset, err := kubernetes.NewForConfig(l.config)
	if err != nil {
		return err
	}
	kubelets, err := kwok.NewController(kwok.Config{
		Clock: clock.RealClock{}, TypedClient: clientset, ManageAllNodes: true, LocalStages: stages, CIDR: "10.1.0.0/16",
		PodPlayStageParallelism: 4, NodePlayStageParallelism: 4, PodsOnNodeSyncParallelism: 1,
	})
	if err != nil {
		return err
	}
	return kubelets.Start(kwoklog.NewContext(ctx, kwoklog.NewLogger(l.log, kwoklog.LevelWarn)))
}

func capacityOf(cpus int64) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(cpus, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(cpus<<32, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
	}
}

func providerIDOf(name string) string { return "closedloop://" + name }

// newNode is what a kubelet registers.
func newNode(name, version string, capacity corev1.ResourceList) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Spec:       corev1.NodeSpec{ProviderID: providerIDOf(name)},
		Status:     corev1.NodeStatus{Capacity: capacity, Allocatable: capacity, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version}},
	}
}
