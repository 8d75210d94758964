package sim

import (
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// OperationKind is what an operation does.
type OperationKind string

// The kinds of operation.
const (
	Resize       OperationKind = "resize"
	Roll         OperationKind = "roll"
	ControlPlane OperationKind = "control-plane"
	AddonUpdate  OperationKind = "addon-update"
)

// DrainTimedOut is the Failure of a roll that a disruption budget held up for too long.
const DrainTimedOut = "pods could not be evicted in time"

// Operation is something that a cloud takes time over.
type Operation struct {
	ID   string
	Kind OperationKind
	// Pool is nil for the control plane, and for an Addon.
	Pool  *Pool
	Addon *Addon
	// From is what the pool or the control plane had before, and Target what it is to have.
	From, Target Release
	Started      time.Time
	Done         bool
	// Failure is why it failed, and Culprit the machine that it failed on.
	Failure, Culprit string
	Cancelled        bool
	// Note is for a cloud's simulator: an idempotency token, a subtype.
	Note string
	// Phase is set for a blue-green roll.
	Phase BlueGreenPhase

	replaced     int
	blockedSince time.Time
}

// Running reports whether there is an operation and it has not ended.
func (o *Operation) Running() bool { return o != nil && !o.Done }

// Failed reports whether there is an operation and it ended short of its aim.
func (o *Operation) Failed() bool { return o != nil && o.Done && (o.Failure != "" || o.Cancelled) }

func (c *Cluster) start(kind OperationKind, pool *Pool, target Release) *Operation {
	o := &Operation{ID: UUID(uint64(c.World.nextSerial())), Kind: kind, Pool: pool, Target: target, Started: c.Now()}
	o.From = Release{Version: c.Version}
	if pool != nil {
		o.From = pool.Release
	}
	c.Operations = append(c.Operations, o)
	return o
}

// Upgrade returns the control plane's newest operation, or nil.
func (c *Cluster) Upgrade() *Operation {
	for _, o := range slices.Backward(c.Operations) {
		if o.Kind == ControlPlane {
			return o
		}
	}
	return nil
}

// AnyRunning reports whether an operation runs anywhere in the cluster.
func (c *Cluster) AnyRunning() bool { return slices.ContainsFunc(c.Operations, (*Operation).Running) }

// StartUpgrade begins to move the control plane to a version.
func (c *Cluster) StartUpgrade(by Actor, to model.Version) *Operation {
	o := c.start(ControlPlane, nil, Release{Version: to})
	c.World.ledger = append(c.World.ledger, Entry{At: c.Now(), By: by, Call: "upgrade-control-plane", Cluster: c})
	c.After(c.World.Pace.ControlPlane, func() {
		o.Done = true
		if c.failUpgrade {
			c.failUpgrade, o.Failure = false, "the new API server did not become healthy"
			return
		}
		c.Version = to
		if len(c.NodePools()) > 0 {
			c.After(c.World.Pace.Lag, c.noticeUpgrade)
		}
	})
	return o
}

// StartResize keeps the pool busy for a moment, as after a change of size or bounds.
func (p *Pool) StartResize() *Operation {
	o := p.Cluster.start(Resize, p, p.Release)
	p.Operation = o
	p.Cluster.After(p.Cluster.World.Pace.Operation, func() {
		o.Done = true
		p.Revision++
	})
	return o
}

// StartRoll begins to replace every machine that is not on target.
func (p *Pool) StartRoll(target Release) *Operation {
	o := p.Cluster.start(Roll, p, target)
	p.Operation, p.Rolled = o, o
	p.Cluster.After(p.Cluster.World.Pace.Delete, o.step)
	return o
}

// StartNoRoll begins a roll that succeeds at once, and changes nothing.
func (p *Pool) StartNoRoll() *Operation {
	o := p.Cluster.start(Roll, p, p.Aim())
	o.Done = true
	return o
}

// StartIdleRoll begins a roll that gives the pool a release after a while, and replaces no machine.
func (p *Pool) StartIdleRoll(target Release, takes time.Duration) *Operation {
	o := p.Cluster.start(Roll, p, target)
	p.Operation, p.Rolled = o, o
	p.Cluster.After(takes, o.windDown)
	return o
}

// ReleaseOf returns the newest release of a version.
func (p *Pool) ReleaseOf(version model.Version) Release {
	release := Release{Version: version, Template: p.Release.Template}
	if latest := p.Cluster.Account.Traits.LatestImage; latest != nil {
		release.Image = latest(version)
	}
	return release
}

func (o *Operation) outdated(m *Machine) bool {
	return m.Release != o.Target && m.State != model.MachineLeaving
}

// step adds a surge node, waits for it, and drains the oldest outdated machine.
func (o *Operation) step() {
	p, pace := o.Pool, o.Pool.Cluster.World.Pace
	old := find(p.Machines, o.outdated)
	limit, mustFail := p.failRollAfter.Get()
	switch {
	case old != nil && o.Cancelled && p.Cluster.Account.Traits.PauseKeepsSurge:
		o.end()
		return
	case old == nil || o.Cancelled:
		o.windDown()
		return
	case mustFail && o.replaced >= limit:
		p.failRollAfter = model.Count{}
		o.fail(old, "a new node did not join the cluster")
		return
	}
	o.surgeFor(old)
	if p.Count(func(m *Machine) bool { return m.State == model.MachineStarting }) > 0 {
		p.Cluster.After(pace.Boot/4, o.step)
		return
	}
	old.Cordon(true)
	p.Cluster.After(pace.Drain, func() { o.drain(old) })
}

func (o *Operation) drain(old *Machine) {
	p := o.Pool
	if p.DrainBlocked && !o.Cancelled {
		if o.blockedSince.IsZero() {
			o.blockedSince = p.Cluster.Now()
		}
		if p.Cluster.Now().Sub(o.blockedSince) < p.Cluster.World.Pace.DrainTimeout || p.Cluster.Account.Traits.WaitsForDrain {
			o.step()
			return
		}
		if !p.Cluster.Account.Traits.ForcesDrain {
			o.fail(old, DrainTimedOut)
			return
		}
	}
	o.blockedSince = time.Time{}
	o.replaced++
	old.Delete()
	o.step()
}

// surgeFor keeps a surge node in the zone of old, or in every zone with work left.
// With a nil old it takes all surge nodes away.
func (o *Operation) surgeFor(old *Machine) {
	p := o.Pool
	for i := range p.Zones {
		workLeft := p.Count(func(m *Machine) bool { return m.Zone == i && o.outdated(m) }) > 0
		p.Zones[i].Surge = 0
		if old != nil && workLeft && (i == old.Zone || p.Cluster.Account.Traits.SurgesEveryZone) {
			p.Zones[i].Surge = 1
		}
	}
	p.reconcile(Cloud)
}

func (o *Operation) fail(culprit *Machine, why string) {
	o.Failure, o.Culprit = why, culprit.ID
	o.windDown()
}

// windDown ends the roll once its surge nodes are gone.
func (o *Operation) windDown() {
	p := o.Pool
	o.surgeFor(nil)
	if p.Live() < len(p.Machines) && p.StockOut == "" {
		p.Cluster.After(p.Cluster.World.Pace.Delete, o.windDown)
		return
	}
	o.end()
}

func (o *Operation) end() {
	p := o.Pool
	for _, m := range p.Machines {
		m.Cordon(false)
	}
	o.Done = true
	p.Revision++
	if !o.Failed() {
		p.Release = o.Target
	}
	if p.Cluster.Account.Traits.KeepsRoomWhenPressed && p.PendingPods() > 0 {
		p.Change(Cloud, "roll", func() { p.Bounds.Max++ })
	}
}

// Aim is the release that the pool was last asked for, whether or not it got there.
func (p *Pool) Aim() Release {
	if p.Rolled != nil {
		return p.Rolled.Target
	}
	return p.Release
}
