package kubesim

import (
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolguard/poolguard/internal/sim"
)

// Every node runs a DaemonSet's pod in slot 0, and its pool's workload in the others.
const (
	slotsPerNode      = 3
	workloadNamespace = "apps"
	templateHash      = "7d9f8c6b5"
)

// pod is a slot on a machine or, without a machine, a pod that is Pending.
type pod struct {
	pool    *sim.Pool
	machine *sim.Machine
	slot    int
}

func (p pod) isDaemon() bool { return p.machine != nil && p.slot == 0 }

func workload(pool *sim.Pool) string { return pool.Name + "-app" }

func (p pod) meta() metav1.ObjectMeta {
	app := workload(p.pool)
	namespace := workloadNamespace
	owner := "ReplicaSet"
	serial := 0
	if p.isDaemon() {
		app, namespace, owner = "kube-proxy", metav1.NamespaceSystem, "DaemonSet"
	}
	created := p.pool.Cluster.Now()
	if p.machine != nil {
		serial, created = p.machine.Serial, p.machine.Created
	}
	name, controller := fmt.Sprintf("%s-%05x-%d", app, serial, p.slot), true
	podLabels, ownerName := map[string]string{"app": app}, app
	if !p.isDaemon() {
		podLabels["pod-template-hash"], ownerName = templateHash, app+"-"+templateHash
	}
	return metav1.ObjectMeta{
		Name: name, Namespace: namespace, UID: types.UID(name),
		Labels: podLabels, CreationTimestamp: metav1.NewTime(created),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: owner, Name: ownerName, Controller: &controller}},
	}
}

func (p pod) render() *corev1.Pod {
	rendered := &corev1.Pod{ObjectMeta: p.meta(), Spec: corev1.PodSpec{Containers: p.containers()}}
	if p.pool.PodsRefuseEviction && !p.isDaemon() {
		rendered.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
	}
	if p.machine != nil {
		rendered.Spec.NodeName = identity(p.machine).Name
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
		rendered.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{ready}}
		return rendered
	}
	live := p.pool.Live()
	rendered.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		Message: fmt.Sprintf("0/%d nodes are available: %d Insufficient cpu.", live, live),
	}}}
	return rendered
}

func (s *server) pendingPods() (pods []pod) {
	for _, pool := range s.cluster.Pools {
		for slot := range pool.PendingPods() {
			pods = append(pods, pod{pool: pool, slot: slot})
		}
	}
	return pods
}

func podsOn(machines []*sim.Machine) (pods []pod) {
	for _, m := range machines {
		for slot := range slotsPerNode {
			if m.Evicted&(1<<slot) == 0 {
				pods = append(pods, pod{pool: m.Pool, machine: m, slot: slot})
			}
		}
	}
	return pods
}

func (s *server) runningPods() []pod {
	return podsOn(s.machines(func(*sim.Machine) bool { return true }))
}

// candidates narrows the common selections without rendering every pod.
func (s *server) candidates(sel selection) []pod {
	if phase, _ := sel.fields.RequiresExactMatch("status.phase"); phase == string(corev1.PodPending) {
		return s.pendingPods()
	}
	if name, _ := sel.fields.RequiresExactMatch("spec.nodeName"); name != "" {
		return podsOn(s.machinesNamed(name))
	}
	return append(s.runningPods(), s.pendingPods()...)
}

func podFields(p *corev1.Pod) fields.Set {
	return fields.Set{"spec.nodeName": p.Spec.NodeName, "status.phase": string(p.Status.Phase), "metadata.namespace": p.Namespace}
}

func (sel selection) hasPod(p *corev1.Pod) bool {
	return sel.labels.Matches(labels.Set(p.Labels)) && sel.fields.Matches(podFields(p))
}

func (s *server) listPods(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		pods := slices.DeleteFunc(sim.Map(s.candidates(sel), pod.render), func(p *corev1.Pod) bool { return !sel.hasPod(p) })
		return list(s, call, kind("v1", "Pod"), pods, func(p *corev1.Pod) *corev1.Pod { return p })
	})
}

func (s *server) evict(call sim.Call) sim.Reply {
	for _, p := range s.runningPods() {
		if meta := p.meta(); meta.Name != call.PathValue("name") || meta.Namespace != call.PathValue("namespace") {
			continue
		}
		if p.isDaemon() {
			return success(http.StatusCreated) // and its DaemonSet puts it back
		}
		if p.pool.DrainBlocked {
			reply := refuse(call, http.StatusTooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.")
			reply.Body.(*metav1.Status).Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{
				Type:    policyv1.DisruptionBudgetCause,
				Message: "The disruption budget " + workload(p.pool) + " needs all of its pods healthy",
			}}}
			return reply
		}
		p.machine.Evicted |= 1 << p.slot
		return success(http.StatusCreated)
	}
	return notFound(call, "pods")
}

func (s *server) listBudgets(call sim.Call) sim.Reply {
	return list(s, call, kind("policy/v1", "PodDisruptionBudget"), s.cluster.Pools, func(pool *sim.Pool) policyv1.PodDisruptionBudget {
		pods, allowed := int32(pool.Live()*(slotsPerNode-1)), int32(1)
		if pool.DrainBlocked {
			allowed = 0
		}
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": workload(pool)}}
		unavailable := intstr.FromInt32(allowed)
		return policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: workload(pool), Namespace: workloadNamespace},
			Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: &unavailable, Selector: selector},
			Status: policyv1.PodDisruptionBudgetStatus{
				DisruptionsAllowed: allowed, ExpectedPods: pods, CurrentHealthy: pods, DesiredHealthy: max(pods-allowed, 0),
			},
		}
	})
}
