// Package placement puts pods on nodes as kube-scheduler's filters would. It is
// pure. Every change can be undone, so one Scheduler can play many futures of a
// large cluster without copying it.
package placement

import (
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
)

// Node is a node with the pods that it holds at this point of a play.
type Node struct {
	*inventory.Node
	// Free is what is not requested.
	Free inventory.Resources
	Pods []*inventory.Pod

	// closed means that it takes no pod at all, and gone that it has left the cluster.
	closed, gone bool
	// These repeat what Allocatable says, in the form that the inner loop needs.
	sized                bool
	perMilliCPU, perByte float64
	// verdicts caches the filters on labels and taints, by NodeRules.Index.
	verdicts []verdict
	// domains caches the number of its value of each topology key, by topologyKey.index.
	domains []domain
}

// Scheduler is a cluster in the middle of a play. It is for one goroutine.
type Scheduler struct {
	cluster *inventory.Cluster
	nodes   []*Node
	byName  map[string]*Node
	topology

	undo []func()
	// changes counts every change, and so dates what is remembered of a pod that found no node.
	changes  int
	refusals map[*inventory.Group]refusal
	// next is where the search for nodes goes on.
	next int
}

// New returns the cluster as it is now.
func New(cluster *inventory.Cluster) *Scheduler {
	s := &Scheduler{
		cluster: cluster, byName: make(map[string]*Node, len(cluster.Nodes)), topology: newTopology(cluster),
		refusals: map[*inventory.Group]refusal{},
	}
	for _, node := range cluster.Nodes {
		s.byName[node.Name] = s.Add(node)
	}
	for _, pod := range cluster.Pods {
		if node := s.byName[pod.Node]; node != nil {
			s.bind(pod, node)
		}
	}
	s.undo = nil
	return s
}

// Node returns one of the cluster's own nodes, or nil.
func (s *Scheduler) Node(name string) *Node { return s.byName[name] }

// Try runs play, and then undoes all that it changed.
func (s *Scheduler) Try(play func()) {
	s.Attempt(func() bool {
		play()
		return false
	})
}

// Attempt runs play, and undoes all that it changed unless it reports success.
func (s *Scheduler) Attempt(play func() bool) {
	mark, next := len(s.undo), s.next
	if play() {
		return
	}
	for _, undo := range slices.Backward(s.undo[mark:]) {
		undo()
	}
	s.undo, s.next = s.undo[:mark], next
	s.changes++
}

func (s *Scheduler) record(undo func()) {
	s.undo = append(s.undo, undo)
	s.changes++
}

// Add adds an empty node.
func (s *Scheduler) Add(spec *inventory.Node) *Node {
	node := &Node{
		Node: spec, sized: spec.Sized(),
		perMilliCPU: 1 / float64(max(spec.Allocatable.MilliCPU, 1)), perByte: 1 / float64(max(spec.Allocatable.Memory, 1)),
	}
	node.Free.Add(spec.Allocatable, 1)
	s.nodes = append(s.nodes, node)
	s.countNode(node, 1)
	s.record(func() {
		s.countNode(node, -1)
		s.nodes = s.nodes[:len(s.nodes)-1]
	})
	return node
}

// Close keeps every further pod off a node. It still counts as a domain for topology spread.
func (s *Scheduler) Close(node *Node) {
	was := node.closed
	node.closed = true
	s.record(func() { node.closed = was })
}

// Remove takes a node out of the cluster, with whatever still runs on it.
func (s *Scheduler) Remove(node *Node) {
	for len(node.Pods) > 0 {
		s.Evict(node.Pods[len(node.Pods)-1], node)
	}
	s.Close(node)
	node.gone = true
	s.countNode(node, -1)
	s.record(func() {
		node.gone = false
		s.countNode(node, 1)
	})
}

// Bind puts a pod on a node, whether or not it fits.
func (s *Scheduler) Bind(pod *inventory.Pod, node *Node) {
	s.bind(pod, node)
	s.record(func() { s.unbind(pod, node) })
}

// Evict takes a pod off its node.
func (s *Scheduler) Evict(pod *inventory.Pod, node *Node) {
	s.unbind(pod, node)
	s.record(func() { s.bind(pod, node) })
}

func (s *Scheduler) bind(pod *inventory.Pod, node *Node) {
	node.Pods = append(node.Pods, pod)
	node.Free.Add(pod.Requests, -1)
	s.countPod(pod, node, 1)
}

func (s *Scheduler) unbind(pod *inventory.Pod, node *Node) {
	node.Pods = without(node.Pods, pod)
	node.Free.Add(pod.Requests, 1)
	s.countPod(pod, node, -1)
}

// without removes one item, and does not keep the order. It looks from the end, where the newest are.
func without[T comparable](items []T, item T) []T {
	last := len(items) - 1
	for i := last; i >= 0; i-- {
		if items[i] == item {
			items[i] = items[last]
			return items[:last]
		}
	}
	return items
}
