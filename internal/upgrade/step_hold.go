package upgrade

import (
	"github.com/poolguard/poolguard/internal/model"
)

// freeze moves the bounds to the hold, the floor first where that is safer.
func (s *stepper) freeze() {
	if s.Aborting {
		s.enter(model.PhaseRestore)
		return
	}
	if s.pool().State.InFlight() {
		s.waitForCloud() // a surge node must not be taken for the pool's size
		return
	}
	if !s.Sized {
		s.Hold, s.Sized = max(s.Hold, extent(s.pool()))+s.Headroom, true
		s.Missing = extent(s.pool()) - min(nodesUp(s.pool()), extent(s.pool()))
	}
	s.raiseHold()
	want := s.wanted()
	if s.can.FloorFirst && s.bounds.Set && want.Set && s.bounds.Min < s.Hold && s.bounds.Max > want.Max {
		s.resize("raise the floor", s.cloud.BoundsFor(s.pool(), s.Hold, s.bounds.Max))
		return
	}
	if s.bounds != want {
		s.resize("freeze the pool", want)
		return
	}
	if !s.guard() {
		s.enter(model.PhaseVerify)
	}
}

// verify waits out the autoscaler's memory of the old bounds, and any nodes
// that we added.
func (s *stepper) verify() {
	switch {
	case s.Aborting:
		s.enter(model.PhaseRestore)
	case s.guard():
	case s.pool().State.InFlight():
		s.waitForCloud()
	case s.pool().BoundsRefused:
		s.fail("the freeze does not hold: %s", s.pool().StateDetail)
	case s.awaitingNodes():
	case s.settling():
	case s.Target.IsZero():
		s.enter(model.PhaseFrozen)
	default:
		s.enter(model.PhaseUpgrade)
	}
}

func (s *stepper) settling() bool {
	settle := min(s.can.Settle, settlePolls*s.refresh)
	if len(s.Ours) == 0 || settle <= 0 {
		return false
	}
	return s.wait("the autoscaler to take up the new bounds") < settle
}

// awaitingNodes waits until as many nodes are up as the hold calls for.
func (s *stepper) awaitingNodes() bool {
	needed := min(s.Hold, s.desired) - s.Missing
	if nodesUp(s.pool()) >= needed {
		return false
	}
	if s.wait("all nodes to be ready") > nodesPatience {
		s.fail("only %d of %d nodes are ready after %s", nodesUp(s.pool()), needed, nodesPatience)
	}
	return true
}

// raiseHold keeps the hold from cutting into a pool that has grown.
func (s *stepper) raiseHold() {
	if !s.mayGrow() && !s.pool().State.InFlight() {
		s.Hold = max(s.Hold, s.desired)
	}
	s.Hold = max(s.Hold, s.Owed)
	if s.desired < s.Hold && s.can.SetDesired {
		s.Hold = writableSize(s.pool(), s.can, s.Hold)
	}
}

func (s *stepper) mayGrow() bool { return s.AllowGrowth && s.Saved.Set && s.Hold < s.Saved.Max }

// wanted returns the bounds that hold the pool.
func (s *stepper) wanted() model.Bounds {
	if !s.Saved.Set || s.Hold == 0 {
		return s.Saved // there is no autoscaler, or nothing for it to take
	}
	ceiling := max(s.Hold, s.desired)
	if s.mayGrow() {
		ceiling = max(ceiling, s.Saved.Max)
	}
	return s.cloud.BoundsFor(s.pool(), s.Hold, ceiling)
}

// floorHolds is true of any bounds that keep the hold. A ceiling that someone
// else raised is left to them: they may need the nodes.
func (s *stepper) floorHolds() bool {
	if !s.bounds.Set || s.Hold == 0 {
		return true
	}
	return s.bounds.Min >= s.Hold && (s.sentByUs(s.bounds) || s.bounds.Min >= s.wanted().Min)
}

// guard puts back a lost floor or lost nodes, and lifts a pin once the operator
// allows growth. It reports whether the step ends here.
func (s *stepper) guard() bool {
	short := s.desired < max(s.Hold, s.Owed) && s.Replacing == nil
	unpin := s.mayGrow() && s.sentByUs(s.bounds) && pinned(s.bounds) && !pinned(s.wanted())
	if short && !s.can.SetDesired && !s.can.FloorAddsNodes {
		s.note("the pool has %d nodes, below the hold of %d, and they cannot be put back: %s", s.desired, s.Hold, s.can.NoDesired)
		short, s.Owed = false, 0
	}
	if s.floorHolds() && !short && !unpin {
		return false
	}
	if s.locked() || (s.can.WriteRestartsRoll && s.rollFailed()) {
		return false // the caller waits, or fails the run; this is tried again at the next look
	}
	s.raiseHold()
	want := s.wanted()
	switch {
	case !s.floorHolds():
		s.resize("put the floor back", want)
	case unpin:
		s.resize("allow growth", want)
	case s.bounds == want && !s.can.SetDesired:
		if s.wait("the cloud to grow the pool to its minimum") > nodesPatience {
			s.fail("the pool still wants %d nodes, below the hold of %d, after %s", s.desired, s.Hold, nodesPatience)
		}
	case s.Headroom > 0 && s.Phase == model.PhaseFreeze:
		s.resize("add the headroom", want)
	default:
		s.resize("put lost nodes back", want)
	}
	return true
}

func pinned(bounds model.Bounds) bool { return !bounds.Set || bounds.Min == bounds.Max }

// resize sets the bounds, and brings the size up to the hold where it is short.
func (s *stepper) resize(why string, bounds model.Bounds) {
	write := model.Write{Kind: model.WriteSize, Bounds: bounds}
	if s.desired < s.Hold && s.can.SetDesired && s.Replacing == nil {
		write.Desired = model.Known(s.Hold)
	}
	s.intend(why, write)
}
