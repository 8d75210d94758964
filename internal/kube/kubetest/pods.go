package kubetest

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddPods creates the pods of 100 Deployments, each requesting 650m and 2 GiB. One is running
// if nodeOf names its node, and else the scheduler has found none for it.
func (s *Server) AddPods(t testing.TB, prefix string, pods int, nodeOf func(n int) string) {
	t.Helper()
	client := s.Client.CoreV1().Pods(metav1.NamespaceDefault)
	var group errgroup.Group
	group.SetLimit(8)
	for n := range pods {
		group.Go(func() error {
			created, err := client.Create(t.Context(), pod(fmt.Sprint(prefix, "-", n%100), n, nodeOf(n)), metav1.CreateOptions{})
			if err != nil {
				return err
			}
			created.Status.Conditions = []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "Insufficient cpu",
			}}
			if created.Spec.NodeName != "" {
				created.Status.Phase = corev1.PodRunning
				created.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			}
			_, err = client.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
			return err
		})
	}
	must(t, group.Wait())
}

// RemovePods deletes every pod in the default namespace.
func (s *Server) RemovePods(t testing.TB) {
	t.Helper()
	client := s.Client.CoreV1().Pods(metav1.NamespaceDefault)
	for {
		// One request for all of them could outlast the server's timeout.
		some := metav1.ListOptions{Limit: 1000}
		must(t, client.DeleteCollection(t.Context(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, some))
		left, err := client.List(t.Context(), metav1.ListOptions{Limit: 1})
		must(t, err)
		if len(left.Items) == 0 {
			return
		}
	}
}

func pod(app string, n int, node string) *corev1.Pod {
	requests := corev1.ResourceList{"cpu": resource.MustParse("650m"), "memory": resource.MustParse("2Gi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprintf("%s-7d9f8-%05d", app, n), Labels: map[string]string{"app": app, "pod-template-hash": "7d9f8"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-7d9f8", UID: "1", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Name: "main", Image: "registry.test/team/" + app, Resources: corev1.ResourceRequirements{Requests: requests},
		}}},
	}
}
