package sim

import "slices"

// BlueGreenPhase is how far a blue-green roll has come.
type BlueGreenPhase string

// The phases of a blue-green roll, in GKE's words.
const (
	CreatingGreen BlueGreenPhase = "CREATING_GREEN_POOL"
	DrainingBlue  BlueGreenPhase = "DRAINING_BLUE_POOL"
	Soaking       BlueGreenPhase = "NODE_POOL_SOAKING"
	DeletingBlue  BlueGreenPhase = "DELETING_BLUE_POOL"
)

// StartBlueGreen begins a roll that builds a whole second set of machines before it deletes the first.
func (p *Pool) StartBlueGreen(target Release) *Operation {
	o := p.Cluster.start(Roll, p, target)
	p.Operation, p.Rolled, o.Phase = o, o, CreatingGreen
	for i, zone := range p.Zones {
		p.Zones[i].Surge = zone.Desired
	}
	p.Cluster.After(2*p.Cluster.World.Pace.Boot, o.nextPhase)
	return o
}

// nextPhase only pauses on a cancel: both sets stay, and so do the cordons.
func (o *Operation) nextPhase() {
	p, pace := o.Pool, o.Pool.Cluster.World.Pace
	blue := slices.DeleteFunc(slices.Clone(p.Machines), func(m *Machine) bool { return !o.outdated(m) })
	switch {
	case o.Cancelled:
		o.Done = true
	case o.Phase == CreatingGreen:
		o.Phase = DrainingBlue
		for _, m := range blue {
			m.Cordon(true)
		}
		p.Cluster.After(pace.Drain, o.nextPhase)
	case o.Phase == DrainingBlue:
		o.Phase = Soaking
		p.Cluster.After(pace.ScaleDown, o.nextPhase)
	case o.Phase == Soaking:
		o.Phase = DeletingBlue
		for _, m := range blue {
			m.Delete()
		}
		o.surgeFor(nil)
		p.Cluster.After(pace.Delete+pace.ControlPlane, o.nextPhase) // the phase outlasts the machines
	default:
		o.Phase = ""
		o.windDown()
	}
}
