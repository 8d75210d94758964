package sim

import (
	"math"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Machine is one virtual machine and, once it is Registered, its node.
type Machine struct {
	Pool    *Pool
	ID      string
	Serial  int
	Zone    int
	Release Release
	State   model.MachineState
	// Left is zero until it is deleted.
	Created, Left time.Time
	// Revision is the node's resourceVersion.
	Revision                    int
	Registered, Ready, Cordoned bool
	// Boots counts its starts. A kubelet reports another bootID after each.
	Boots int
	// Unneeded means that the autoscaler is removing the node.
	Unneeded bool
	// Stopped means that the machine is one of its pool's Parked.
	Stopped bool
	// DeleteFirst means that it is first in line for a scale-down.
	DeleteFirst bool
	// Doomed means that the machine will fail to start.
	Doomed   bool
	Problems []NodeProblem
	// Evicted has a bit set for each of the node's pods that is gone.
	Evicted uint8
}

// ZoneName is the name of the machine's zone.
func (m *Machine) ZoneName() string { return m.Pool.Cluster.Account.Traits.Zones[m.Zone] }

// Machine finds a machine by its id.
func (p *Pool) Machine(id string) *Machine {
	return find(p.Machines, func(m *Machine) bool { return m.ID == id })
}

func (p *Pool) newMachine(zone int) *Machine {
	serial := p.Cluster.World.nextSerial()
	m := &Machine{Pool: p, Serial: serial, Zone: zone, Release: p.Release, State: model.MachineStarting, Created: p.Cluster.Now()}
	if p.Rolled.Running() {
		m.Release = p.Rolled.Target
	} else if p.FollowsControlPlane {
		m.Release = p.ReleaseOf(p.Cluster.Version)
	}
	m.ID = p.Cluster.Account.Traits.MachineID(m)
	p.Machines = append(p.Machines, m)
	return m
}

// Launch starts a machine in a zone.
func (p *Pool) Launch(zone int) *Machine {
	m := p.newMachine(zone)
	p.Cluster.After(p.Cluster.World.Pace.Boot, m.boot)
	return m
}

func (m *Machine) boot() {
	if m.State != model.MachineStarting && m.State != model.MachineFailed {
		return
	}
	if m.Pool.StockOut != "" {
		m.Pool.Cluster.After(m.Pool.Cluster.World.Pace.Boot, m.boot)
		return
	}
	if m.Doomed {
		// In the end someone mends it.
		m.State, m.Doomed = model.MachineFailed, false
		m.Pool.Cluster.After(m.Pool.Cluster.World.Pace.DrainTimeout, m.boot)
		return
	}
	kind := "ADDED"
	if m.Registered {
		kind = "MODIFIED"
	}
	m.State, m.Registered, m.Ready, m.Evicted = model.MachineRunning, true, true, 0
	m.Boots++
	m.Pool.Cluster.recordChange(kind, m)
}

// Reimage rebuilds the machine in place. Its node stays, and so does a cordon.
func (m *Machine) Reimage(release Release) {
	m.State, m.Ready = model.MachineStarting, false
	m.Pool.Cluster.recordChange("MODIFIED", m)
	m.Pool.Cluster.After(m.Pool.Cluster.World.Pace.Boot, func() {
		m.Release = release
		m.boot()
	})
}

// Cordon sets whether the node takes new pods.
func (m *Machine) Cordon(on bool) {
	if m.Registered && m.Cordoned != on {
		m.Cordoned = on
		m.Pool.Cluster.recordChange("MODIFIED", m)
	}
}

// Delete takes the machine away, whatever runs on it.
func (m *Machine) Delete() {
	if m.State == model.MachineLeaving {
		return
	}
	p := m.Pool
	m.State, m.Cordoned, m.Left = model.MachineLeaving, true, p.Cluster.Now()
	if m.Registered {
		p.Cluster.recordChange("MODIFIED", m)
	}
	p.Cluster.After(p.Cluster.World.Pace.Delete, func() {
		p.Machines = slices.DeleteFunc(p.Machines, func(other *Machine) bool { return other == m })
		if m.Registered {
			p.Cluster.recordChange("DELETED", m)
		}
	})
}

// reconcile adds and removes machines until each zone has its share.
func (p *Pool) reconcile(by Actor) {
	if p.Stopped {
		return
	}
	parks := by != Cloud && p.Cluster.Account.Traits.ParksMachines != nil && p.Cluster.Account.Traits.ParksMachines(p)
	for i, zone := range p.Zones {
		staying := slices.DeleteFunc(slices.Clone(p.Machines), func(m *Machine) bool {
			return m.Zone != i || m.State == model.MachineLeaving
		})
		wanted := zone.Desired + zone.Surge
		for range wanted - len(staying) {
			p.Launch(i)
			if parks {
				p.dropParked()
			}
		}
		// Machines that carry no work yet go first, then the oldest.
		slices.SortStableFunc(staying, func(a, b *Machine) int { return a.worth() - b.worth() })
		for _, m := range staying[:max(len(staying)-wanted, 0)] {
			if parks && m.Registered {
				m.park()
				continue
			}
			m.Unneeded = by == Autoscaler
			m.Delete()
		}
	}
}

func (m *Machine) worth() int {
	if m.DeleteFirst {
		return -1
	}
	if m.State == model.MachineStarting {
		return 0
	}
	return 1
}

func (m *Machine) park() {
	p := m.Pool
	p.Machines = slices.DeleteFunc(p.Machines, func(other *Machine) bool { return other == m })
	p.Parked = append(p.Parked, m)
	m.Stopped, m.Ready, m.Evicted = true, false, math.MaxUint8
	p.Cluster.recordChange("MODIFIED", m)
}

// dropParked stands for starting a parked machine again, whose place a new one takes here.
func (p *Pool) dropParked() {
	if len(p.Parked) > 0 {
		p.Cluster.recordChange("DELETED", p.Parked[0])
		p.Parked = p.Parked[1:]
	}
}

// Remove takes the machine away at a client's request. Its zone shrinks with it, or else gets another.
func (m *Machine) Remove(call string, shrinks bool) {
	if m.State == model.MachineLeaving {
		return
	}
	m.Pool.Change(Client, call, func() {
		m.Delete()
		if shrinks {
			m.Pool.Zones[m.Zone].Desired--
		}
	})
}
