package sim

import "github.com/poolguard/poolguard/internal/model"

// SetDemand sets the number of nodes that a pool's pods need. The autoscaler
// moves towards it, and what it cannot place is Pending.
func (w *World) SetDemand(p *Pool, nodes int) { w.Do(func() { p.SetDemand(nodes) }) }

// Autoscale makes the autoscaler take its next step now, if it has one.
func (w *World) Autoscale(p *Pool) { w.Do(p.scan) }

// BlockDrains sets whether the pool's disruption budget forbids every eviction,
// which stalls a roll.
func (w *World) BlockDrains(p *Pool, blocked bool) { w.Do(func() { p.DrainBlocked = blocked }) }

// SetStockOut keeps new machines from starting, for a reason. An empty one ends that.
func (w *World) SetStockOut(p *Pool, reason string) { w.Do(func() { p.StockOut = reason }) }

// FailRoll makes the running or the next roll fail, once, after it has
// replaced so many machines.
func (w *World) FailRoll(p *Pool, after int) { w.Do(func() { p.failRollAfter = model.Known(after) }) }

// TakeRollFailure counts one replacement made by a client, and reports whether
// FailRoll wants this one to fail.
func (p *Pool) TakeRollFailure() bool {
	left, wanted := p.failRollAfter.Get()
	p.failRollAfter = model.Count{}
	if wanted && left > 0 {
		p.failRollAfter = model.Known(left - 1)
	}
	return wanted && left == 0
}

// SetReady sets the Ready condition of the pool's nth node, oldest first.
func (w *World) SetReady(p *Pool, nth int, ready bool) {
	w.Do(func() {
		m := p.Machines[nth]
		m.Ready = ready
		p.Cluster.recordChange("MODIFIED", m)
	})
}

// ForbidWrites sets whether a cluster's Kubernetes API refuses writes.
func (w *World) ForbidWrites(c *Cluster, forbid bool) { w.Do(func() { c.ForbidWrites = forbid }) }

// Apply changes a pool as someone else's Terraform would. A nil bounds or an
// unknown size is left alone. It reports false if the cloud was too busy.
func (w *World) Apply(p *Pool, bounds *model.Bounds, size model.Count) (applied bool) {
	w.Do(func() {
		if p.Busy() {
			return
		}
		applied = true
		p.Change(Foreign, "apply", func() {
			if bounds != nil {
				p.Bounds = *bounds
			}
			p.SetDesired(size.Or(p.Desired()))
			p.StartResize()
		})
	})
	return applied
}

// ForeignRoll starts a roll to a version as someone else would. It reports
// false if the cloud was too busy.
func (w *World) ForeignRoll(p *Pool, to model.Version) (started bool) {
	w.Do(func() {
		started = !p.Busy()
		if started {
			p.Change(Foreign, "roll", func() { p.StartRoll(p.ReleaseOf(to)) })
		}
	})
	return started
}

// FailControlPlane makes the running or the next upgrade of a control plane fail, once.
func (w *World) FailControlPlane(c *Cluster) { w.Do(func() { c.failUpgrade = true }) }

// Stop takes a pool's machines away and leaves its size, as stopping a pool does on AKS.
func (w *World) Stop(p *Pool) {
	w.Do(func() {
		p.Stopped = true
		for _, m := range p.Machines {
			m.Delete()
		}
	})
}
