package kubesim

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/sim"
)

// Every node has the same size. With the default requests it could take the pods of one more
// node, but not a pod that is Pending.
const (
	nodeMilliCPU    = 4000
	daemonMilliCPU  = 100
	defaultMilliCPU = 900
	pendingMilliCPU = 2500
	// A node has 4 MiB for each millicore, and a pod asks for 3.
	nodeMemoryPerMilliCPU = 4 << 20
	podMemoryPerMilliCPU  = 3 << 20
)

var allocatable = corev1.ResourceList{
	corev1.ResourceCPU:    *resource.NewMilliQuantity(nodeMilliCPU, resource.DecimalSI),
	corev1.ResourceMemory: *resource.NewQuantity(nodeMilliCPU*nodeMemoryPerMilliCPU, resource.BinarySI),
	corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
}

func (p pod) containers() []corev1.Container {
	milliCPU := int64(cmp.Or(p.pool.PodMilliCPU, defaultMilliCPU))
	if p.isDaemon() {
		milliCPU = daemonMilliCPU
	} else if p.machine == nil {
		milliCPU = pendingMilliCPU
	}
	return []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(milliCPU*podMemoryPerMilliCPU, resource.BinarySI),
	}}}}
}

// listNone serves a kind of which a simulated cluster has no object.
func (s *server) listNone(apiVersion, name string) func(sim.Call) sim.Reply {
	return func(call sim.Call) sim.Reply {
		return list(s, call, kind(apiVersion, name), nil, func(none metav1.ObjectMeta) metav1.ObjectMeta { return none })
	}
}
