package forecast

import (
	"maps"
	"slices"
	"sort"

	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// Roll plays the replacement of every node, after headroom extra nodes were added. It leaves SafeSize unknown.
func (f *Forecaster) Roll(roll model.Roll, headroom int) model.Forecast {
	batches, orders := f.batches(roll), min(max(f.affordablePlays(len(f.pods)), 2), mostOrders)
	change := f.rollScript(roll, batches, headroom)
	worst, certain := f.worstOf(change, orders)
	r := f.newReport("a roll of " + model.Plural(len(f.nodes), "node") + ", " + roll.String())
	if headroom > 0 {
		r.Change += " and a headroom of " + model.Plural(headroom, "node")
	}
	r.roll, r.givenHeadroom = &roll, headroom
	if (len(worst.stranded) > 0 || headroom > 0) && !roll.ByKarpenter {
		r.Headroom, r.beyondHeadroom = f.headroomFor(roll, batches, orders)
	}
	if len(worst.stranded) > 0 {
		worst = f.run(change, worst.order, true)
	}
	r.addEffects(batches, worst, certain)
	r.addRisks()
	if roll.Provisions {
		return r.finish() // pods that are pending get nodes of their own
	}
	r.addPending(change, worst)
	return r.finish()
}

// batches are the nodes that are drained together, in the order of the roll.
func (f *Forecaster) batches(roll model.Roll) (batches [][]*placement.Node) {
	stages := [][]*placement.Node{f.nodes}
	if roll.ZoneByZone {
		stages = zonesOf(f.nodes)
	}
	for _, nodes := range stages {
		batches = slices.AppendSeq(batches, slices.Chunk(nodes, max(roll.AtOnce, 1)))
	}
	return batches
}

func (f *Forecaster) rollScript(roll model.Roll, batches [][]*placement.Node, headroom int) script {
	queue := slices.Concat(batches...)
	return func(p *play) {
		p.provisions = roll.Provisions
		old := slices.Clone(queue)
		for _, like := range f.growthModels(headroom) {
			old = append(old, p.add(like))
		}
		if roll.CordonsAll {
			for _, node := range old {
				p.scheduler.Close(node)
			}
		}
		replaced, removed := 0, 0
		for _, batch := range batches {
			var fresh []*placement.Node
			for ; replaced < min(removed+roll.Surge, len(queue)); replaced++ {
				fresh = append(fresh, p.add(queue[replaced]))
			}
			if fresh != nil {
				p.waiting = p.place(p.waiting, fresh)
			}
			p.remove(batch)
			removed += len(batch)
		}
		for _, like := range queue[replaced:] {
			p.add(like)
		}
		p.waiting = p.place(p.waiting, nil)
	}
}

// growthModels returns an old node for each of n new ones to resemble. A cloud grows its smallest zone first.
func (f *Forecaster) growthModels(n int) (models []*placement.Node) {
	zones := zonesOf(f.nodes)
	sizes := make([]int, len(zones))
	for i, zone := range zones {
		sizes[i] = len(zone)
	}
	for len(models) < n && len(zones) > 0 {
		smallest := slices.Index(sizes, slices.Min(sizes))
		sizes[smallest]++
		models = append(models, zones[smallest][len(zones[smallest])-1])
	}
	return models
}

// headroomFor returns the fewest extra nodes that save every workload that extra nodes can save, and the other workloads.
func (f *Forecaster) headroomFor(roll model.Roll, batches [][]*placement.Node, orders int) (int, map[model.Workload]bool) {
	most := min(max(roll.AtOnce, 1)*len(zonesOf(f.nodes))+len(f.nodes), model.MaxHeadroom)
	return f.fewestSpares(func(headroom int) script { return f.rollScript(roll, batches, headroom) }, most, orders)
}

// fewestSpares is headroomFor for any change that can be played with up to most extra nodes.
func (f *Forecaster) fewestSpares(with func(spares int) script, most, orders int) (int, map[model.Workload]bool) {
	strandedWith := func(headroom int) map[model.Workload]bool {
		workloads := map[model.Workload]bool{}
		for in := range order(orders) {
			for pod := range f.run(with(headroom), in, false).stranded {
				workloads[*pod.Workload] = true
			}
		}
		return workloads
	}
	beyond := strandedWith(most)
	enough := func(headroom int) bool {
		stranded := strandedWith(headroom)
		maps.DeleteFunc(stranded, func(workload model.Workload, _ bool) bool { return beyond[workload] })
		return len(stranded) == 0
	}
	// The answer is nearly always small, so the search doubles before it halves.
	low, high := 0, 0
	for high < most && !enough(high) {
		low, high = high+1, min(max(2*high, 1), most)
	}
	return low + sort.Search(high-low, func(n int) bool { return enough(low + n) }), beyond
}
