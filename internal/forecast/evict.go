package forecast

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// Eviction is a drain of some of a pool's nodes.
type Eviction struct {
	// Change says in words what is played.
	Change string
	Nodes  []string
	// AtOnce is how many are drained together. All are cordoned first.
	AtOnce int
	// Spares is how many nodes Into gets first. Into is the pool itself if it is nil.
	Spares int
	Into   *Forecaster
	// Provisions means that a node is launched for any evicted pod that finds no room.
	Provisions bool
	// KeepsNodes means that the machines stay, and their disks with them.
	KeepsNodes bool
}

// Evict plays a drain. Its Headroom is how many spare nodes save every workload that nodes can save.
func (f *Forecaster) Evict(eviction Eviction) model.Forecast {
	nodes, into := f.named(eviction.Nodes), cmp.Or(eviction.Into, f)
	batches := slices.Collect(slices.Chunk(nodes, max(eviction.AtOnce, 1)))
	orders := min(max(f.affordablePlays(len(evictedFrom(nodes))), 2), mostOrders)
	with := func(spares int) script {
		return func(p *play) {
			p.provisions = eviction.Provisions
			p.grow(into, into.sparesLike(nodes, spares))
			p.evict(batches)
		}
	}
	r := f.newReport(eviction.Change)
	r.roll, r.givenHeadroom = &model.Roll{AtOnce: max(eviction.AtOnce, 1), DrainEnd: model.DrainWaits}, eviction.Spares
	r.keepsNodes, r.movesPools = eviction.KeepsNodes, into != f
	worst, certain := f.worstOf(with(eviction.Spares), orders)
	if len(worst.stranded) > 0 {
		r.Headroom, r.beyondHeadroom = f.fewestSpares(with, min(4*len(nodes)+len(zonesOf(into.nodes)), model.MaxHeadroom), orders)
		worst = f.run(with(eviction.Spares), worst.order, true)
	}
	r.addEffects(batches, worst, certain)
	return r.finish()
}

// VolumesOn lists the claims that the pods on some nodes have mounted.
func (f *Forecaster) VolumesOn(nodes []string) (claims []string) {
	for _, pod := range evictedFrom(f.named(nodes)) {
		for _, volume := range pod.Volumes {
			claims = append(claims, pod.Namespace+"/"+volume.Claim)
		}
	}
	return claims
}

func (f *Forecaster) named(names []string) []*placement.Node {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(node *placement.Node) bool { return !slices.Contains(names, node.Name) })
}

// sparesLike returns a node for each of n new ones to resemble. Only a pool that is sized per zone is sure to grow in the zones of going.
func (f *Forecaster) sparesLike(going []*placement.Node, n int) []*placement.Node {
	if f.pool.SizedPerZone && n <= len(going) && len(going) > 0 && slices.Contains(f.nodes, going[0]) {
		return going[:n]
	}
	return f.growthModels(n)
}

func (p *play) grow(pool *Forecaster, models []*placement.Node) {
	for _, like := range models {
		p.added++
		pool.addNode(like, p.added)
	}
}

func (p *play) evict(batches [][]*placement.Node) {
	for _, node := range slices.Concat(batches...) {
		p.scheduler.Close(node)
	}
	for _, batch := range batches {
		p.remove(batch)
	}
}

// ZoneLoss is a zone's outage, and what would make up for it.
type ZoneLoss struct {
	model.Forecast
	// MoreNodes counts, for each of the pools that were given, the nodes that it would need in the other zones.
	MoreNodes []int
}

// LoseZone plays the loss of every node in a zone at once. pools are all of one cluster, and come from For.
func LoseZone(pools []*Forecaster, zone string) ZoneLoss {
	var lost []*placement.Node
	survivors := make([]*Forecaster, len(pools))
	for i, pool := range pools {
		inZone := func(node *placement.Node) bool { return node.Zone() == zone }
		survivor := *pool
		survivor.nodes = slices.DeleteFunc(slices.Clone(pool.nodes), inZone)
		survivors[i] = &survivor
		lost = append(lost, slices.DeleteFunc(slices.Clone(pool.nodes), func(node *placement.Node) bool { return !inZone(node) })...)
	}
	f, loss := pools[0], ZoneLoss{MoreNodes: make([]int, len(pools))}
	orders := min(max(f.affordablePlays(len(evictedFrom(lost))), 2), mostOrders)
	with := func(more []int) script {
		return func(p *play) {
			for i, pool := range survivors {
				p.grow(pool, pool.growthModels(more[i]))
			}
			p.remove(lost)
		}
	}
	r := f.newReport(fmt.Sprintf("the loss of zone %s, with %s", zone, model.Plural(len(lost), "node")))
	r.Nodes, r.isOutage = len(lost), true
	worst, certain := f.worstOf(with(loss.MoreNodes), orders)
	if len(worst.stranded) > 0 {
		worst = f.run(with(loss.MoreNodes), worst.order, true)
		for i := range pools {
			inPool := func(n int) script { return with(slices.Replace(slices.Clone(loss.MoreNodes), i, i+1, n)) }
			loss.MoreNodes[i], r.beyondHeadroom = f.fewestSpares(inPool, min(4*len(lost), model.MaxHeadroom), orders)
			r.Headroom += loss.MoreNodes[i]
		}
	}
	moved := evictedFrom(lost)
	r.MovedPods = len(moved)
	eachWorkload(moved, func(pod *inventory.Pod) bool { return worst.stranded[pod] }, func(pods []*inventory.Pod) {
		r.addStranded(pods, worst, certain)
	})
	eachWorkload(moved, (*inventory.Pod).Bare, r.addLost)
	r.addDown(moved, [][]*placement.Node{lost}, worst)
	r.addOmissions(moved, worst)
	loss.Forecast = r.finish()
	return loss
}
