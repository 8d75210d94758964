package kubetest

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NodeName is the name of the nth node that AddNodes makes.
func NodeName(n int) string { return fmt.Sprintf("node-%05d", n) }

// AddNodes registers ready nodes, shared evenly between pools named pool-00 and
// on, each with so many images in its status.
func (s *Server) AddNodes(t testing.TB, nodes, pools, images int) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for n := range nodes {
		group.Go(func() error {
			pool := fmt.Sprintf("pool-%02d", n%pools)
			_, err := s.Client.CoreV1().Nodes().Create(t.Context(), node(n, pool, images), metav1.CreateOptions{})
			return err
		})
	}
	must(t, group.Wait())
}

// SetReady changes a node's Ready condition, as its kubelet would.
func (s *Server) SetReady(t testing.TB, name string, status corev1.ConditionStatus) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status)
	_, err := s.Client.CoreV1().Nodes().Patch(t.Context(), name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	must(t, err)
}

func node(n int, pool string, images int) *corev1.Node {
	capacity := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName(n), Labels: map[string]string{
			"eks.amazonaws.com/nodegroup": pool, "topology.kubernetes.io/zone": fmt.Sprint("zone-", n%3),
			"kubernetes.io/hostname": NodeName(n), "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
		}},
		Spec: corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///zone-%d/i-%017x", n%3, n)},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.33.4-eks-2d5f260"},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
			},
		},
	}
	for i := range images {
		image := fmt.Sprintf("registry.test/team/service-%02d", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%x", image, sha256.Sum256([]byte(image))), image + ":v1.2.3"}, SizeBytes: 100 << 20,
		})
	}
	return node
}
