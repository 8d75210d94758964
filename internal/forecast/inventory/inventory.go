// Package inventory holds a cluster's objects, cut down to what decides where
// pods can run and what a drain does to them. It is pure: a Builder is handed
// the objects one by one, and pods share whatever they have in common.
package inventory

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/poolguard/poolguard/internal/model"
)

// Cluster is never changed once it is built.
type Cluster struct {
	Nodes []*Node
	// Pods are all that have not finished, those without a node included.
	Pods []*Pod
	// Groups, Budgets and Services are by namespace.
	Groups   map[string][]*Group
	Budgets  map[string][]Budget
	Services map[string][]Service
	Webhooks []Webhook
	// Retries holds how many more pods each Job can lose before it fails.
	Retries map[model.Workload]int
	// Unread holds the error of each kind of object that could not be listed.
	Unread map[Kind]error

	namespaces map[string]labels.Set
	groups     int
}

// Kind is a kind of object that a Cluster can do without.
type Kind string

// The optional kinds.
const (
	Budgets    Kind = "disruption budgets"
	Volumes    Kind = "volumes"
	Services   Kind = "Services"
	Webhooks   Kind = "webhooks"
	Namespaces Kind = "namespaces"
	Jobs       Kind = "Jobs"
)

// GroupCount is one more than the highest Group.Index.
func (c *Cluster) GroupCount() int { return c.groups }

// NamespaceLabels returns a namespace's labels, or only its name label if namespaces were not read.
func (c *Cluster) NamespaceLabels(name string) labels.Set {
	if found, listed := c.namespaces[name]; listed {
		return found
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

// Node is a node that exists, or one that a cloud would add.
type Node struct {
	Name    string
	Labels  map[string]string
	Taints  []corev1.Taint
	Created time.Time
	// Allocatable is empty if the node reports none, and then it is taken to have room.
	Allocatable        Resources
	Cordoned, NotReady bool
	// DoNotDisrupt means that Karpenter does not replace it.
	DoNotDisrupt bool
	// ScaleDownDisabled means that its annotation keeps the cluster autoscaler from removing it.
	ScaleDownDisabled bool
}

// Zone is the node's zone, or empty.
func (n *Node) Zone() string { return n.Labels[corev1.LabelTopologyZone] }

// Sized reports whether the node tells how much it can hold.
func (n *Node) Sized() bool { return n.Allocatable.Pods > 0 || n.Allocatable.MilliCPU > 0 }

// Group is the pods that no label selector can tell apart.
type Group struct {
	Index       int
	Namespace   string
	Labels      labels.Set
	Terminating bool
}

// Pod is a pod that has not finished.
type Pod struct {
	Name string
	// Node is empty while the pod waits for one.
	Node string
	*Group
	Workload  *model.Workload
	Requests  Resources
	NodeRules *NodeRules
	// PodRules is nil for a pod that does not care where others run.
	PodRules  *PodRules
	HostPorts []HostPort
	Volumes   []*Volume
	// Scratch describes data on the node that is in no PersistentVolume, if there is any.
	Scratch string
	// Unmodelled names a scheduling rule of the pod that placement does not follow, if there is one.
	Unmodelled  string
	GracePeriod time.Duration
	Priority    int32
	// Daemon means that the pod belongs to its node: it is a DaemonSet's, or a static pod.
	Daemon bool
	// Started means that the pod has left the Pending phase.
	Started, Ready bool
	// StartupTime is how long it took to become ready, or zero if that is not known.
	StartupTime time.Duration
	// DoNotDisrupt means that Karpenter does not evict it.
	DoNotDisrupt bool
	// Unschedulable means that the scheduler has tried to place it, and could not.
	Unschedulable bool
	Eviction      Eviction
}

func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

// Evicted reports whether a drain has to evict the pod.
func (p *Pod) Evicted() bool { return !p.Daemon && !p.Terminating }

// Bare reports whether nothing would create the pod again.
func (p *Pod) Bare() bool { return p.Workload.Kind == "Pod" }

// HostPort is a port that a pod takes on its node. An empty IP means every address.
type HostPort struct {
	IP       string
	Protocol corev1.Protocol
	Port     int32
}

// Conflicts reports whether one node cannot have both.
func (p HostPort) Conflicts(other HostPort) bool {
	return p.Port == other.Port && p.Protocol == other.Protocol && (p.IP == "" || other.IP == "" || p.IP == other.IP)
}

// Service is a Service that selects pods.
type Service struct {
	Name     string
	Selector labels.Selector
	// NodeLocal means that a load balancer reaches each pod only through the pod's own node.
	NodeLocal bool
}
