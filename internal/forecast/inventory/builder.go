package inventory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"github.com/poolguard/poolguard/internal/model"
)

// ReplicaSets is a kind whose absence only leaves workloads named after their ReplicaSets.
const ReplicaSets Kind = "ReplicaSets"

// Builder gathers a Cluster. Pods and webhooks come first, since they decide what else it Needs.
type Builder struct {
	// Now is when the objects were read.
	Now time.Time

	cluster *Cluster
	needs   map[Kind]bool

	nodeNames map[string]*string
	groups    map[string]*Group
	nodeRules map[string]*NodeRules
	podRules  map[string]*PodRules
	terms     map[string]*Term
	workloads map[model.Workload]*model.Workload
	// claims are by NAMESPACE/NAME, and volumes by the PersistentVolume's name.
	claims, volumes map[string]*Volume
}

// NewBuilder returns a builder of an empty cluster.
func NewBuilder() *Builder {
	return &Builder{
		cluster: &Cluster{
			Groups: map[string][]*Group{}, Budgets: map[string][]Budget{}, Services: map[string][]Service{},
			Unread: map[Kind]error{}, Retries: map[model.Workload]int{}, namespaces: map[string]labels.Set{},
		},
		needs: map[Kind]bool{Budgets: true, Services: true, Webhooks: true}, nodeNames: map[string]*string{},
		groups: map[string]*Group{}, nodeRules: map[string]*NodeRules{}, podRules: map[string]*PodRules{}, terms: map[string]*Term{},
		workloads: map[model.Workload]*model.Workload{}, claims: map[string]*Volume{}, volumes: map[string]*Volume{},
	}
}

// Needs reports whether the objects so far make it worth listing a kind.
func (b *Builder) Needs(kind Kind) bool { return b.needs[kind] }

// Unread notes that a kind could not be listed.
func (b *Builder) Unread(kind Kind, err error) { b.cluster.Unread[kind] = err }

// Cluster ends the building.
func (b *Builder) Cluster() *Cluster {
	slices.SortFunc(b.cluster.Nodes, func(x, y *Node) int { return strings.Compare(x.Name, y.Name) })
	b.cluster.groups = len(b.groups)
	return b.cluster
}

func intern[K comparable, V any](known map[K]*V, key K, build func() *V) *V {
	value := known[key]
	if value == nil {
		value = build()
		known[key] = value
	}
	return value
}

// AddNode adds a node. It may run beside AddPod, with which it shares nothing.
func (b *Builder) AddNode(node *corev1.Node) {
	notReady := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
	b.cluster.Nodes = append(b.cluster.Nodes, &Node{
		Name: node.Name, Labels: node.Labels, Taints: node.Spec.Taints, Created: node.CreationTimestamp.Time,
		Allocatable: ResourcesOf(node.Status.Allocatable), Cordoned: node.Spec.Unschedulable, NotReady: notReady,
		DoNotDisrupt: NodeIsProtected(node), ScaleDownDisabled: node.Annotations[scaleDownDisabled] == "true",
	})
}

// Finished reports whether a pod has ended, and so takes no room.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Ready reports whether a pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// AddPod adds a pod, unless it has finished or still waits at a scheduling gate.
func (b *Builder) AddPod(pod *corev1.Pod) {
	if Finished(pod) || len(pod.Spec.SchedulingGates) > 0 {
		return
	}
	workload := WorkloadOf(pod)
	daemon := workload.Kind == "DaemonSet" || workload.Kind == staticPod
	if workload.Kind == "ReplicaSet" {
		b.needs[ReplicaSets] = true
	}
	if workload.Kind == "Job" {
		b.needs[Jobs] = true
	}
	_, unschedulable := Unschedulable(pod)
	node := *intern(b.nodeNames, pod.Spec.NodeName, func() *string { return new(pod.Spec.NodeName) })
	b.cluster.Pods = append(b.cluster.Pods, &Pod{
		Name: pod.Name, Node: node, Group: b.groupOf(pod),
		Workload: intern(b.workloads, workload, func() *model.Workload { return new(workload) }),
		Requests: RequestsOf(pod), NodeRules: b.nodeRulesOf(pod, daemon), PodRules: b.podRulesOf(pod),
		HostPorts: hostPortsOf(pod), Volumes: b.volumesOf(pod), Scratch: scratchOf(pod), Unmodelled: unmodelledOf(pod),
		GracePeriod: time.Duration(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second,
		Priority:    scheduling.PodPriority(pod), Daemon: daemon, Started: pod.Status.Phase != corev1.PodPending, Ready: Ready(pod),
		StartupTime: startupTimeOf(pod), DoNotDisrupt: PodIsProtected(pod, b.Now),
		Unschedulable: unschedulable, Eviction: evictionOf(pod, b.Now),
	})
}

const staticPod = "StaticPod"

// WorkloadOf names what made a pod, as far as the pod itself tells.
func WorkloadOf(pod *corev1.Pod) model.Workload {
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return model.Workload{Namespace: pod.Namespace, Kind: staticPod, Name: strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName)}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return model.Workload{Namespace: pod.Namespace, Kind: "Pod", Name: pod.Name}
	}
	deployment, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if owner.Kind == "ReplicaSet" && hashed {
		return model.Workload{Namespace: pod.Namespace, Kind: "Deployment", Name: deployment}
	}
	return model.Workload{Namespace: pod.Namespace, Kind: owner.Kind, Name: owner.Name}
}

// AddReplicaSet names the workload of a ReplicaSet's pods after its owner.
func (b *Builder) AddReplicaSet(set *metav1.PartialObjectMetadata) {
	workload := b.workloads[model.Workload{Namespace: set.Namespace, Kind: "ReplicaSet", Name: set.Name}]
	owner := metav1.GetControllerOfNoCopy(set)
	if workload != nil && owner != nil {
		workload.Kind, workload.Name = owner.Kind, owner.Name
	}
}

// AddNamespace adds a namespace's labels.
func (b *Builder) AddNamespace(namespace *corev1.Namespace) {
	b.cluster.namespaces[namespace.Name] = namespace.Labels
}

// AddService adds a Service, if it selects pods.
func (b *Builder) AddService(service *corev1.Service) {
	if len(service.Spec.Selector) > 0 {
		added := Service{Name: service.Name, Selector: labels.SelectorFromValidatedSet(service.Spec.Selector)}
		added.NodeLocal = service.Spec.Type == corev1.ServiceTypeLoadBalancer &&
			service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
		b.cluster.Services[service.Namespace] = append(b.cluster.Services[service.Namespace], added)
	}
}

func (b *Builder) groupOf(pod *corev1.Pod) *Group {
	terminating := pod.DeletionTimestamp != nil
	key := pod.Namespace + "|" + labels.Set(pod.Labels).String()
	if terminating {
		key += "|terminating"
	}
	return intern(b.groups, key, func() *Group {
		group := &Group{Index: len(b.groups), Namespace: pod.Namespace, Labels: pod.Labels, Terminating: terminating}
		b.cluster.Groups[pod.Namespace] = append(b.cluster.Groups[pod.Namespace], group)
		return group
	})
}

func (b *Builder) nodeRulesOf(pod *corev1.Pod, daemon bool) *NodeRules {
	spec := nodeSpecOf(pod, daemon)
	key, _ := spec.Marshal() // it cannot fail, and sorts the keys of maps
	return intern(b.nodeRules, string(key), func() *NodeRules { return newNodeRules(len(b.nodeRules), spec) })
}

func hostPortsOf(pod *corev1.Pod) (ports []HostPort) {
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				ports = append(ports, HostPort{IP: port.HostIP, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP), Port: port.HostPort})
			}
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if container := &pod.Spec.InitContainers[i]; ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(container)
		}
	}
	return ports
}

func unmodelledOf(pod *corev1.Pod) string {
	switch {
	case cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName:
		return "the rules of scheduler " + pod.Spec.SchedulerName
	case len(pod.Spec.ResourceClaims) > 0, pod.Status.ExtendedResourceClaimStatus != nil:
		return "resource claims (dynamic resource allocation)"
	}
	return ""
}
