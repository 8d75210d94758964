package sim

import "github.com/poolguard/poolguard/internal/model"

// podsPerNode is how many of a pool's pods fit on one node.
const podsPerNode = 2

// SetDemand sets the number of nodes that the pool's pods need.
func (p *Pool) SetDemand(nodes int) {
	p.demand = model.Known(nodes)
	p.wakeAutoscaler()
}

// PendingPods counts the pods for which the pool has no node coming.
func (p *Pool) PendingPods() int {
	room := p.Desired()
	if p.StockOut != "" {
		room = min(room, p.Live())
	}
	return max(p.demand.Or(0)-room, 0) * podsPerNode
}

// AtMaximum reports whether the autoscaler may add no node.
func (p *Pool) AtMaximum() bool { return !p.seenBounds.Set || p.Desired() >= p.seenBounds.Max }

// nextMove returns the zone that the autoscaler would change, and by how much.
// Like the real one it only refrains from crossing a bound: it does not move a
// pool that is already outside them.
func (p *Pool) nextMove() (zone, step int) {
	bounds, size := p.seenBounds, p.Desired()
	if p.NodePool != nil {
		bounds = p.nodePoolBounds()
	}
	if !bounds.Set {
		return 0, 0
	}
	demand := p.demand.Or(size)
	if p.Cluster.Account.Traits.EnforcesMin {
		demand = max(demand, bounds.Min)
	}
	small, large := p.smallestZone(), p.largestZone()
	canGrow, canShrink := size < bounds.Max, size > bounds.Min
	if bounds.PerZone {
		canGrow = p.Zones[small].Desired < bounds.Max/len(p.Zones)
		canShrink = p.Zones[large].Desired > bounds.Min/len(p.Zones)
	}
	switch {
	case demand > size && canGrow:
		return small, 1
	case demand < size && canShrink:
		return large, -1
	}
	return 0, 0
}

// wakeAutoscaler schedules a scan only if there is something to do, so that a
// pool at rest costs nothing.
func (p *Pool) wakeAutoscaler() {
	_, step := p.nextMove()
	if step == 0 || p.scanDue {
		return
	}
	pause := p.Cluster.World.Pace.ScaleUp
	if step < 0 {
		pause = p.Cluster.World.Pace.ScaleDown
	}
	p.scanDue = true
	p.Cluster.After(pause, func() {
		p.scanDue = false
		p.scan()
		p.wakeAutoscaler()
	})
}

func (p *Pool) scan() {
	locks := p.Cluster.Account.Traits.LocksPool
	zone, step := p.nextMove()
	if step == 0 || (locks && p.Busy()) || (step < 0 && p.DrainBlocked) {
		return
	}
	p.Change(Autoscaler, "autoscale", func() {
		p.Zones[zone].Desired += step
		if locks {
			p.StartResize()
		}
	})
}

// showBounds passes new bounds on to the autoscaler.
func (p *Pool) showBounds() {
	bounds := p.Bounds
	if !p.Cluster.Account.Traits.BoundsLag {
		p.seenBounds = bounds
		return
	}
	p.Cluster.After(p.Cluster.World.Pace.Lag, func() {
		p.seenBounds = bounds
		p.wakeAutoscaler()
	})
}

// AutoscalerOn reports whether the autoscaler has seen bounds for the pool.
func (p *Pool) AutoscalerOn() bool { return p.seenBounds.Set }
