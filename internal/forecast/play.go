package forecast

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// order is the sequence in which evicted pods reach the scheduler. Nobody can know it
// beforehand, so a change is played in several, and the worst one counts.
type order int

// Every order after these two is a shuffle, with itself as the seed.
const (
	// smallFirst is the likeliest to leave no gap for a large pod.
	smallFirst order = iota
	largeFirst
)

const (
	mostOrders = 12
	// effort is about how many times the plays of one change may compare a pod with a node.
	effort = 3_000_000
)

// affordablePlays is how many plays that each move so many pods stay within the effort.
func (f *Forecaster) affordablePlays(pods int) int {
	return effort / ((pods + 1) * min(len(f.cluster.Nodes)+10, 100))
}

// outcome is how one play ended.
type outcome struct {
	order order
	// stranded are the pods that found no node at some point. Those that never did are in forGood.
	stranded, forGood map[*inventory.Pod]bool
	// reasons is filled only when a play is explained.
	reasons map[model.Workload]string
	// mostVolumes is the most that any node came to hold.
	mostVolumes int
}

// play is one future of the cluster, inside a Scheduler.Try.
type play struct {
	*Forecaster
	outcome
	chance  *rand.Rand
	waiting []*inventory.Pod
	added   int
	// provisions means that a pod without room gets a new node.
	provisions bool
}

// script is a change, as the steps of a play.
type script func(*play)

func (f *Forecaster) run(change script, in order, explain bool) outcome {
	p := &play{Forecaster: f, outcome: outcome{order: in, stranded: map[*inventory.Pod]bool{}, forGood: map[*inventory.Pod]bool{}}}
	if in > largeFirst {
		p.chance = rand.New(rand.NewPCG(uint64(in), 0))
	}
	if explain {
		p.reasons = map[model.Workload]string{}
	}
	f.scheduler.Try(func() { change(p) })
	for _, pod := range p.waiting {
		p.forGood[pod] = true
	}
	return p.outcome
}

// worstOf plays a change in so many orders. It returns the worst outcome, and whether every order strands something.
func (f *Forecaster) worstOf(change script, orders int) (worst outcome, certain bool) {
	certain = true
	for in := range order(orders) {
		played := f.run(change, in, false)
		if in == 0 || len(played.stranded) > len(worst.stranded) {
			worst = played
		}
		certain = certain && len(played.stranded) > 0
	}
	return worst, certain
}

func (p *play) add(like *placement.Node) *placement.Node {
	p.added++
	return p.addNode(like, p.added)
}

// remove drains nodes together and deletes them. A pod is stranded if it has no node once they are gone.
func (p *play) remove(nodes []*placement.Node) {
	var pods []*inventory.Pod
	for _, node := range nodes {
		p.scheduler.Close(node)
		for _, pod := range slices.Clone(node.Pods) {
			if !pod.Evicted() {
				continue
			}
			p.scheduler.Evict(pod, node)
			if !pod.Bare() {
				pods = append(pods, pod)
			}
		}
	}
	p.arrange(pods)
	pods = p.place(pods, nil)
	for _, node := range nodes {
		p.scheduler.Remove(node)
	}
	// Only rules about other pods can be satisfied by a node's going.
	if slices.ContainsFunc(pods, func(pod *inventory.Pod) bool { return pod.PodRules != nil }) {
		pods = p.place(pods, nil)
	}
	if p.provisions {
		pods = slices.DeleteFunc(pods, p.provide)
	}
	for _, pod := range pods {
		p.stranded[pod] = true
		if p.reasons != nil && p.reasons[*pod.Workload] == "" {
			p.reasons[*pod.Workload] = p.scheduler.WhyNot(pod)
		}
	}
	p.waiting = append(p.waiting, pods...)
}

// provide places a pod, if need be on a new node like the one that it left. It reports false if that would not take it either.
func (p *play) provide(pod *inventory.Pod) bool {
	if p.placeOne(pod, nil) {
		return true
	}
	like, helps := p.scheduler.Node(pod.Node), false
	p.scheduler.Try(func() { helps = p.scheduler.WhyNotOn(pod, p.addNode(like, 0)) == "" })
	return helps && p.placeOne(pod, []*placement.Node{p.add(like)})
}

func (p *play) arrange(pods []*inventory.Pod) {
	slices.SortFunc(pods, func(a, b *inventory.Pod) int {
		if bySize := cmp.Compare(sizeOf(a), sizeOf(b)); bySize != 0 {
			return bySize
		}
		return byName(a, b)
	})
	switch {
	case p.order == largeFirst:
		slices.Reverse(pods)
	case p.chance != nil:
		p.chance.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	}
}

// sizeOf weighs a core like 4 GiB, as on a general-purpose machine.
func sizeOf(pod *inventory.Pod) int64 { return pod.Requests.MilliCPU + pod.Requests.Memory>>22 }

// place places pods on any node, or only among some, and returns those that are left. Like
// the scheduler it tries again, since one pod's place can satisfy another's affinity or spread.
func (p *play) place(pods []*inventory.Pod, among []*placement.Node) []*inventory.Pod {
	for again := false; ; again = true {
		before := len(pods)
		pods = slices.DeleteFunc(pods, func(pod *inventory.Pod) bool {
			return (!again || pod.PodRules != nil) && p.placeOne(pod, among)
		})
		if len(pods) == before || len(pods) == 0 {
			return pods
		}
	}
}

func (p *play) placeOne(pod *inventory.Pod, among []*placement.Node) bool {
	var node *placement.Node
	if among == nil {
		node = p.scheduler.Place(pod, p.chance)
	} else {
		node = p.scheduler.PlaceAmong(pod, among, p.chance)
	}
	if node != nil && len(pod.Volumes) > 0 {
		p.mostVolumes = max(p.mostVolumes, volumesOn(node))
	}
	return node != nil
}

func volumesOn(node *placement.Node) (volumes int) {
	for _, pod := range node.Pods {
		volumes += len(pod.Volumes)
	}
	return volumes
}
