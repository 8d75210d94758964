package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// Resize plays a change of size. The cloud chooses the nodes that go, so it takes those that hurt most.
// It leaves SafeSize unknown.
func (f *Forecaster) Resize(size int) model.Forecast {
	r := f.newReport(fmt.Sprintf("a resize from %d to %s", len(f.nodes), model.Plural(size, "node")))
	if size >= len(f.nodes) {
		return r.finish()
	}
	choices, orders := f.choices(size)
	harm := f.otherHarm()
	var removed []*placement.Node
	var worst outcome
	var worstHarm int
	var certain bool
	for _, choice := range choices {
		played, always := f.worstOf(removal(choice), orders)
		choiceHarm := harm(choice)
		if removed == nil || cmp.Or(len(played.stranded)-len(worst.stranded), choiceHarm-worstHarm) > 0 {
			removed, worst, worstHarm, certain = choice, played, choiceHarm, always
		}
	}
	if len(worst.stranded) > 0 {
		worst = f.run(removal(removed), worst.order, true)
	}
	for _, node := range removed {
		r.RemovedNodes = append(r.RemovedNodes, node.Name)
	}
	slices.Sort(r.RemovedNodes)
	r.addEffects([][]*placement.Node{removed}, worst, certain)
	return r.finish()
}

// CostOf says what the shrink of a Terraform finding would do to the pods, or returns "" if its sizes are not known.
func (f *Forecaster) CostOf(finding model.Finding) string {
	if !finding.To.Below(finding.From) || len(f.nodes) == 0 {
		return ""
	}
	return f.Resize(finding.To.Or(0)).ShrinkCost(finding.From.Or(0), finding.To.Or(0))
}

// SafeSize returns the smallest size that strands nothing, whichever nodes the cloud removes.
func (f *Forecaster) SafeSize() int {
	step := 1
	if f.pool.SizedPerZone {
		step = max(len(zonesOf(f.nodes)), 1)
	}
	steps := (len(f.nodes) + step - 1) / step
	return min(step*sort.Search(steps, func(n int) bool { return !f.strands(n * step) }), len(f.nodes))
}

func (f *Forecaster) strands(size int) bool {
	choices, orders := f.choices(size)
	for in := range order(orders) {
		for _, choice := range choices {
			if len(f.run(removal(choice), in, false).stranded) > 0 {
				return true
			}
		}
	}
	return false
}

func removal(nodes []*placement.Node) script { return func(p *play) { p.remove(nodes) } }

// choices returns the sets of nodes to try removing, and in how many orders to play each. It is
// every set where that is affordable, and else the first nodes of each ranking.
func (f *Forecaster) choices(size int) (choices [][]*placement.Node, orders int) {
	going := len(f.nodes) - size
	plays := f.affordablePlays(len(f.pods)*going/len(f.nodes) + going)
	choices = combinations(f.nodes, going, plays/4)
	choices = slices.DeleteFunc(choices, func(choice []*placement.Node) bool { return len(f.firstToGo(choice, size)) < going })
	if len(choices) == 0 {
		for _, ranking := range f.ranked() {
			choice := f.firstToGo(ranking, size)
			if !slices.ContainsFunc(choices, func(other []*placement.Node) bool { return slices.Equal(other, choice) }) {
				choices = append(choices, choice)
			}
		}
		choices = choices[:min(len(choices), max(plays, 3))]
	}
	return choices, min(max(plays/len(choices), 1), mostOrders)
}

// firstToGo takes nodes from the front of a ranking until the pool has a size.
func (f *Forecaster) firstToGo(ranking []*placement.Node, size int) (going []*placement.Node) {
	left := map[string]int{}
	for _, node := range f.nodes {
		left[node.Zone()]++
	}
	for _, node := range ranking {
		if len(going) < len(f.nodes)-size && (!f.pool.SizedPerZone || left[node.Zone()] > size/len(left)) {
			going = append(going, node)
			left[node.Zone()]--
		}
	}
	return going
}

// combinations returns every set of n items, or nil if there are more than most.
func combinations[T any](items []T, n, most int) (sets [][]T) {
	count := 1
	for i := range min(n, len(items)-n) {
		count = count * (len(items) - i) / (i + 1)
		if count > most {
			return nil
		}
	}
	var extend func(chosen, rest []T)
	extend = func(chosen, rest []T) {
		if len(chosen) == n {
			sets = append(sets, slices.Clone(chosen))
			return
		}
		for i := 0; len(rest)-i >= n-len(chosen); i++ {
			extend(append(chosen, rest[i]), rest[i+1:])
		}
	}
	extend(nil, items)
	return sets
}

// ranked orders the pool's nodes by several measures of what their loss would cost, the most telling first.
func (f *Forecaster) ranked() [][]*placement.Node {
	if f.rankings != nil {
		return f.rankings
	}
	alone, harm := map[*placement.Node]int64{}, f.otherHarm()
	for _, node := range f.nodes {
		only := []*placement.Node{node}
		alone[node] = int64(len(f.run(removal(only), smallFirst, false).stranded))<<40 + int64(harm(only))
	}
	total := func(measure func(*inventory.Pod) int64) func(*placement.Node) int64 {
		return func(node *placement.Node) (sum int64) {
			for _, pod := range node.Pods {
				sum += measure(pod)
			}
			return sum
		}
	}
	byLoad := rankBy(f.nodes, total(sizeOf))
	f.rankings = [][]*placement.Node{
		rankBy(byLoad, func(node *placement.Node) int64 { return alone[node] }),
		slices.Concat(zonesOf(byLoad)...),
		rankBy(byLoad, func(node *placement.Node) int64 { return node.Allocatable.MilliCPU + node.Allocatable.Memory>>22 }),
		rankBy(byLoad, func(node *placement.Node) int64 { return int64(len(node.Pods)) }),
		rankBy(byLoad, total(func(pod *inventory.Pod) int64 { return pod.Requests.MilliCPU })),
		rankBy(byLoad, total(func(pod *inventory.Pod) int64 { return pod.Requests.Memory })),
	}
	for _, zone := range zonesOf(byLoad)[1:] {
		inZone := func(node *placement.Node) int64 { return boolToInt(node.Zone() == zone[0].Zone()) }
		f.rankings = append(f.rankings, rankBy(byLoad, inZone))
	}
	return f.rankings
}

func rankBy(nodes []*placement.Node, measure func(*placement.Node) int64) []*placement.Node {
	measured := make(map[*placement.Node]int64, len(nodes))
	for _, node := range nodes {
		measured[node] = measure(node)
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b *placement.Node) int { return cmp.Compare(measured[b], measured[a]) })
}

func boolToInt(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

// otherHarm returns a measure of what removing nodes costs beside stranded pods, to decide between equal choices.
func (f *Forecaster) otherHarm() func([]*placement.Node) int {
	const blocked, lost, down = 1 << 20, 1 << 10, 1
	ready, byNode := f.readyPods(), map[string]int{}
	for _, pod := range f.pods {
		switch {
		case f.budgetCover(pod).Blocks:
			byNode[pod.Node] += blocked
		case pod.Bare(), pod.Scratch != "", localVolume(pod) != nil:
			byNode[pod.Node] += lost
		}
	}
	return func(nodes []*placement.Node) (harm int) {
		going := map[model.Workload]int{}
		for _, node := range nodes {
			harm += byNode[node.Name]
			for _, pod := range node.Pods {
				if serves(pod) {
					going[*pod.Workload]++
				}
			}
		}
		for workload, pods := range going {
			if pods == ready[workload] {
				harm += down
			}
		}
		return harm
	}
}
