package placement

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
)

// Like kube-scheduler, Place compares every node only in a small cluster. In a larger one it stops
// at enoughFeasible, or at the first that fits once it has looked at longSearch.
const (
	enoughFeasible = 8
	longSearch     = 100
)

// refusal is a pod that found no node, and when.
type refusal struct {
	pod     *inventory.Pod
	changes int
}

// Place binds a pod to the emptiest node that passes every filter, and returns that node or nil.
// With chance set, the choice also has the luck that stands for the scores which are not modelled.
func (s *Scheduler) Place(pod *inventory.Pod, chance *rand.Rand) *Node {
	if last := s.refusals[pod.Group]; last.pod != nil && last.changes == s.changes && alike(last.pod, pod) {
		return nil
	}
	node, searched := s.choose(pod, s.nodes, s.next, chance)
	s.next += searched
	if node == nil {
		s.refusals[pod.Group] = refusal{pod: pod, changes: s.changes}
		return nil
	}
	s.Bind(pod, node)
	return node
}

// PlaceAmong is Place for some nodes only.
func (s *Scheduler) PlaceAmong(pod *inventory.Pod, nodes []*Node, chance *rand.Rand) *Node {
	node, _ := s.choose(pod, nodes, 0, chance)
	if node != nil {
		s.Bind(pod, node)
	}
	return node
}

func (s *Scheduler) choose(pod *inventory.Pod, nodes []*Node, start int, chance *rand.Rand) (best *Node, searched int) {
	filter := filter{scheduler: s, pod: pod}
	bestScore, feasible := 0.0, 0
	at := start % max(len(nodes), 1)
	for ; searched < len(nodes); searched++ {
		if len(nodes) > longSearch && (feasible == enoughFeasible || (feasible > 0 && searched >= longSearch)) {
			break
		}
		node := nodes[at]
		at++
		if at == len(nodes) {
			at = 0
		}
		if node.closed || filter.quickly(node) != fits {
			continue
		}
		feasible++
		score := emptiness(pod, node)
		if chance != nil {
			score += chance.Float64() * luck
		}
		if best == nil || score > bestScore {
			best, bestScore = node, score
		}
	}
	return best, searched
}

// luck is how far the scheduler's other scores, such as its default spreading, can outweigh emptiness.
const luck = 0.5

// emptiness is the share of a node's CPU and memory that the pod would leave free.
func emptiness(pod *inventory.Pod, node *Node) float64 {
	cpu := float64(node.Free.MilliCPU-pod.Requests.MilliCPU) * node.perMilliCPU
	memory := float64(node.Free.Memory-pod.Requests.Memory) * node.perByte
	// The last part spreads pods that request nothing.
	return (cpu+memory)/2 - float64(len(node.Pods))/1e4
}

// alike reports whether the filters treat two pods of one group the same.
func alike(a, b *inventory.Pod) bool {
	return a.NodeRules == b.NodeRules && a.PodRules == b.PodRules &&
		a.Requests.MilliCPU == b.Requests.MilliCPU && a.Requests.Memory == b.Requests.Memory && a.Requests.Storage == b.Requests.Storage &&
		maps.Equal(a.Requests.Extended, b.Requests.Extended) && slices.Equal(a.HostPorts, b.HostPorts) && slices.Equal(a.Volumes, b.Volumes)
}
