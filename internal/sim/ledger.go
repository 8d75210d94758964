package sim

import (
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Actor is who changed a pool.
type Actor string

// The actors.
const (
	Client     Actor = "client"  // a request to a simulated API
	Foreign    Actor = "foreign" // a test playing someone else, such as Terraform
	Autoscaler Actor = "autoscaler"
	Cloud      Actor = "cloud"
	Creation   Actor = "creation"
)

// Shape is a pool's size and bounds at one moment, without any surge.
type Shape struct {
	Zones  []int
	Bounds model.Bounds
}

// Desired is the total over the zones.
func (s Shape) Desired() (total int) {
	for _, size := range s.Zones {
		total += size
	}
	return total
}

// Entry is one applied write, or one move of the autoscaler.
type Entry struct {
	At      time.Time
	By      Actor
	Call    string
	Cluster *Cluster
	// Pool is nil for a write to the control plane, or to an Addon.
	Addon         *Addon
	Pool          *Pool
	Before, After Shape
}

// Shrank reports whether the change lowered the desired size in any zone.
func (e Entry) Shrank() bool {
	for i, size := range e.Before.Zones {
		if e.After.Zones[i] < size {
			return true
		}
	}
	return false
}

// Lows are the lowest sizes since a mark.
type Lows struct{ Desired, Live int }

// Snapshot is all that a test may want to know of a pool at one moment.
type Snapshot struct {
	Shape
	// Release stays as it was created where a pool has no version of its own; see Versions.
	Release        Release
	ClusterVersion model.Version
	Live           int
	// Versions holds each machine's version, oldest machine first.
	Versions []model.Version
	Cordoned int
	Busy     bool
	// Settings holds every other field. Compare two with maps.Equal.
	Settings map[string]string
	Lowest   Lows
}

// Change applies a change to the pool, enters it in the ledger, and lets the
// machines and the autoscaler follow.
func (p *Pool) Change(by Actor, call string, apply func()) {
	before := p.shape()
	apply()
	p.Revision++
	w := p.Cluster.World
	w.ledger = append(w.ledger, Entry{At: w.now, By: by, Call: call, Cluster: p.Cluster, Pool: p, Before: before, After: p.shape()})
	if by == Client && p.DemandOnceWritten.IsKnown() {
		p.demand, p.DemandOnceWritten = p.DemandOnceWritten, model.Count{}
	}
	if p.Bounds != before.Bounds {
		p.showBounds()
	}
	if changed := p.Cluster.Account.Traits.Changed; changed != nil {
		changed(p, by)
	}
	p.reconcile(by)
	p.noteLows()
	p.wakeAutoscaler()
}

func (p *Pool) shape() Shape {
	sizes := make([]int, len(p.Zones))
	for i, zone := range p.Zones {
		sizes[i] = zone.Desired
	}
	return Shape{Zones: sizes, Bounds: p.Bounds}
}

func (p *Pool) noteLows() {
	p.lowest = Lows{Desired: min(p.lowest.Desired, p.Desired()), Live: min(p.lowest.Live, p.Live())}
}

// Mark forgets the pool's lowest sizes so far.
func (w *World) Mark(p *Pool) {
	w.Do(func() { p.lowest = Lows{Desired: p.Desired(), Live: p.Live()} })
}

// Ledger returns the changes made by any of the actors, or by anyone, oldest first.
func (w *World) Ledger(by ...Actor) (entries []Entry) {
	w.Do(func() {
		entries = slices.DeleteFunc(slices.Clone(w.ledger), func(e Entry) bool { return len(by) > 0 && !slices.Contains(by, e.By) })
	})
	return entries
}

// Snapshot returns the pool as it is now.
func (w *World) Snapshot(p *Pool) (s Snapshot) {
	w.Do(func() {
		s = Snapshot{
			Shape: p.shape(), Release: p.Release, ClusterVersion: p.Cluster.Version, Live: p.Live(),
			Cordoned: p.Count(func(m *Machine) bool { return m.Cordoned }),
			Busy:     p.Busy(), Settings: p.settings, Lowest: p.lowest,
		}
		for _, m := range p.Machines {
			s.Versions = append(s.Versions, m.Release.Version)
		}
	})
	return s
}

// Subject is the name of the pool that was changed, or else of its cluster.
func (e Entry) Subject() string {
	if e.Addon != nil {
		return e.Addon.Name
	}
	if e.Pool == nil {
		return e.Cluster.Name
	}
	return e.Pool.Name
}
