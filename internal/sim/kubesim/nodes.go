package kubesim

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/sim"
)

func identity(m *sim.Machine) sim.NodeIdentity {
	id := m.Pool.Cluster.Account.Traits.Node(m)
	if m.Pool.Labels != nil {
		id.Labels = maps.Clone(m.Pool.Labels)
	}
	id.Labels[corev1.LabelHostname] = id.Name
	id.Labels[corev1.LabelTopologyZone] = m.ZoneName()
	id.Labels[corev1.LabelInstanceTypeStable] = m.Pool.MachineType
	return id
}

func node(m *sim.Machine) *corev1.Node {
	id := identity(m)
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}
	if !m.Ready {
		ready.Status, ready.Reason = corev1.ConditionUnknown, "NodeStatusUnknown"
	}
	n := &corev1.Node{
		TypeMeta: kind("v1", "Node"),
		ObjectMeta: metav1.ObjectMeta{
			Name: id.Name, UID: types.UID(sim.UUID(uint64(m.Serial))), Labels: id.Labels, Annotations: id.Annotations,
			ResourceVersion: strconv.Itoa(m.Revision), CreationTimestamp: metav1.NewTime(m.Created),
		},
		Spec: corev1.NodeSpec{ProviderID: id.ProviderID, Unschedulable: m.Cordoned},
		Status: corev1.NodeStatus{
			Allocatable: allocatable, Conditions: []corev1.NodeCondition{ready},
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: id.Kubelet, BootID: sim.UUID(uint64(m.Boots+1)<<32 | uint64(m.Serial))},
		},
	}
	for _, problem := range m.Problems {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{
			Type: corev1.NodeConditionType(problem.Condition), Status: corev1.ConditionTrue,
			Reason: problem.Reason, Message: problem.Message, LastTransitionTime: metav1.NewTime(problem.Since),
		})
	}
	if m.Stopped {
		n.Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/shutdown", Effect: corev1.TaintEffectNoSchedule}}
	}
	if m.Unneeded {
		n.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}}
	}
	return n
}

func (sel selection) hasNode(m *sim.Machine) bool {
	return sel.labels.Empty() || sel.labels.Matches(labels.Set(identity(m).Labels))
}

// machines returns the machines that have a node and for which wanted is true.
func (s *server) machines(wanted func(*sim.Machine) bool) (found []*sim.Machine) {
	for _, pool := range s.cluster.Pools {
		for _, m := range slices.Concat(pool.Machines, pool.Parked) {
			if m.Registered && wanted(m) {
				found = append(found, m)
			}
		}
	}
	return found
}

func (s *server) machinesNamed(name string) []*sim.Machine {
	return s.machines(func(m *sim.Machine) bool { return s.cluster.Account.Traits.Node(m).Name == name })
}

func (s *server) listNodes(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		return list(s, call, kind("v1", "Node"), s.machines(sel.hasNode), node)
	})
}

func (s *server) getNode(call sim.Call) sim.Reply {
	found := s.machinesNamed(call.PathValue("name"))
	if found == nil {
		return notFound(call, "nodes")
	}
	return sim.OK(node(found[0]))
}

func (s *server) patchNode(call sim.Call) sim.Reply {
	var patch struct {
		Spec struct{ Unschedulable bool }
	}
	if err := call.Decode(&patch); err != nil {
		return refuse(call, http.StatusBadRequest, "only a merge patch of spec.unschedulable is simulated")
	}
	for _, m := range s.machinesNamed(call.PathValue("name")) {
		m.Cordon(patch.Spec.Unschedulable)
	}
	return s.getNode(call)
}

type watchEvent struct {
	Type   string `json:"type"`
	Object any    `json:"object"`
}

func (s *server) watchNodes(call sim.Call) sim.Reply {
	return selecting(call, func(sel selection) sim.Reply {
		w := &nodeWatch{watcher: watcher{cluster: s.cluster}, selection: sel}
		w.collect = w.collectNodes
		w.seen, _ = strconv.Atoi(call.Query("resourceVersion"))
		if w.seen == 0 {
			w.seen = s.cluster.Revision()
			w.unsent = sim.Map(s.machines(sel.hasNode), func(m *sim.Machine) watchEvent { return watchEvent{"ADDED", node(m)} })
		}
		return sim.Reply{Status: http.StatusOK, Stream: func(out http.ResponseWriter) { w.run(call, out) }}
	})
}

// watcher streams the events that collect adds to unsent.
type watcher struct {
	cluster *sim.Cluster
	collect func()
	unsent  []watchEvent
	expired bool
}

type nodeWatch struct {
	watcher
	selection
	seen int
}

func (w *watcher) run(call sim.Call, out http.ResponseWriter) {
	seconds, _ := strconv.Atoi(call.Query("timeoutSeconds"))
	timeout := after(time.Duration(seconds) * time.Second)
	for {
		var changed <-chan struct{}
		var due time.Duration
		w.cluster.World.Do(func() {
			w.collect()
			changed, due = w.cluster.Wakeups()
		})
		if w.cluster.Down() {
			panic(http.ErrAbortHandler)
		}
		if w.send(out) != nil || w.expired {
			return
		}
		select {
		case <-call.Context().Done():
			return
		case <-timeout:
			return
		case <-changed:
		case <-after(due):
		}
	}
}

func (w *watcher) expire() {
	gone := failure(http.StatusGone, metav1.StatusReasonExpired, "too old resource version")
	w.unsent, w.expired = append(w.unsent, watchEvent{"ERROR", gone.Body}), true
}

func (w *nodeWatch) collectNodes() {
	changes, kept := w.cluster.NodeChanges(w.seen)
	if !kept {
		w.expire()
		return
	}
	for _, change := range changes {
		if w.hasNode(&change.Machine) {
			w.unsent = append(w.unsent, watchEvent{change.Type, node(&change.Machine)})
		}
	}
	w.seen = w.cluster.Revision()
}

func (w *watcher) send(out http.ResponseWriter) error {
	for _, event := range w.unsent {
		if err := json.NewEncoder(out).Encode(event); err != nil {
			return err
		}
	}
	w.unsent = nil
	return http.NewResponseController(out).Flush()
}

// after is time.After, with zero meaning never.
func after(d time.Duration) <-chan time.Time {
	if d == 0 {
		return nil
	}
	return time.After(d)
}
