package kubetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
)

const podKeys = "/registry/pods/" + metav1.NamespaceDefault + "/"

// AddPods adds pods that each request 650m and 2 GiB. They are running if nodeOf names their nodes, and
// else the scheduler has found none. The API server makes the first, and the others are copies of it
// that go straight into etcd, which takes seconds in place of minutes.
func (s *Server) AddPods(t testing.TB, app string, pods int, nodeOf func(n int) string) {
	t.Helper()
	first := s.createPod(t, pod(app, nodeOf(0)))
	first.APIVersion, first.Kind, first.ResourceVersion = "v1", "Pod", ""
	type put struct {
		Request struct {
			Key   []byte `json:"key"`
			Value []byte `json:"value"`
		} `json:"requestPut"`
	}
	encoder, puts := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), make([]put, pods-1)
	for i := range puts {
		first.Name, first.UID, first.Spec.NodeName = fmt.Sprintf("%s-7d9f8-%05d", app, i+1), uuid.NewUUID(), nodeOf(i+1)
		encoded, err := runtime.Encode(encoder, first)
		must(t, err)
		puts[i].Request.Key, puts[i].Request.Value = []byte(podKeys+first.Name), encoded
	}
	const mostInTransaction = 128
	for some := range slices.Chunk(puts, mostInTransaction) {
		s.tellEtcd(t, "txn", map[string][]put{"success": some})
	}
	s.awaitCachedPods(t, "metadata.name="+first.Name, 1)
}

func (s *Server) createPod(t testing.TB, pod *corev1.Pod) *corev1.Pod {
	client := s.Client.CoreV1().Pods(metav1.NamespaceDefault)
	created, err := client.Create(t.Context(), pod, metav1.CreateOptions{})
	must(t, err)
	created.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "Insufficient cpu",
	}}
	if created.Spec.NodeName != "" {
		created.Status.Phase = corev1.PodRunning
		created.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	created, err = client.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
	must(t, err)
	return created
}

// RemovePods deletes every pod in the default namespace.
func (s *Server) RemovePods(t testing.TB) {
	t.Helper()
	s.tellEtcd(t, "deleterange", map[string][]byte{"key": []byte(podKeys), "range_end": []byte(podKeys + "~")})
	s.awaitCachedPods(t, "", 0)
}

func (s *Server) tellEtcd(t testing.TB, operation string, request any) {
	body, err := json.Marshal(request)
	must(t, err)
	response, err := http.Post(s.etcd+"/v3/kv/"+operation, "application/json", bytes.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("etcd answers %s to %s", response.Status, operation)
	}
}

func (s *Server) awaitCachedPods(t testing.TB, selector string, want int) {
	options := metav1.ListOptions{FieldSelector: selector, ResourceVersion: "0"}
	must(t, wait.PollUntilContextTimeout(t.Context(), time.Second, startTimeout, false, func(ctx context.Context) (bool, error) {
		list, err := s.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, options)
		return err == nil && len(list.Items) == want, nil
	}))
}

func pod(app, node string) *corev1.Pod {
	requests := corev1.ResourceList{"cpu": resource.MustParse("650m"), "memory": resource.MustParse("2Gi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: app + "-7d9f8-00000", Labels: map[string]string{"app": app, "pod-template-hash": "7d9f8"},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-7d9f8", UID: "1", Controller: new(true)},
			},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Name: "main", Image: "registry.test/team/" + app, Resources: corev1.ResourceRequirements{Requests: requests},
		}}},
	}
}
