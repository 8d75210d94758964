package machine

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// settlePolls caps a cloud's settling time for operators who poll fast.
const settlePolls = 4

// newBounds is what a run waits for during the settling time.
const newBounds = "the autoscaler to pick up the new bounds"

// freeze moves the bounds to the hold, the minimum first where that is safer.
func (s *step) freeze() Action {
	r := s.record
	if r.Aborting {
		return s.enter(model.PhaseRestore)
	}
	if s.pool.State.InFlight() {
		return waitForCloud() // a surge node must not be taken for the pool's size
	}
	if !r.Sized {
		size := s.pool.CurrentSize()
		r.Hold, r.Sized = max(r.Hold, size)+r.Headroom, true
		r.Missing = size - min(nodesUp(s.pool), size)
	}
	s.raiseHold()
	want := s.frozenBounds()
	switch {
	case s.can.MinimumFirst && s.bounds.Set && want.Set && s.bounds.Min < r.Hold && s.bounds.Max > want.Max:
		return s.resize("raise the minimum", s.machine.Cloud.BoundsFor(s.pool, r.Hold, s.bounds.Max))
	case s.bounds != want:
		return s.resize("freeze the pool", want)
	case s.holdNeedsWrite():
		return s.enforceHold()
	}
	return s.enter(model.PhaseVerify)
}

// verifyFreeze waits for any nodes that we added, and for the autoscaler to forget the old bounds.
func (s *step) verifyFreeze() Action {
	settle := min(s.can.Settle, settlePolls*s.machine.Refresh)
	switch {
	case s.record.Aborting:
		return s.enter(model.PhaseRestore)
	case s.holdNeedsWrite():
		return s.enforceHold()
	case s.pool.State.InFlight():
		return waitForCloud()
	case s.pool.BoundsRefused:
		return s.fail("the freeze does not hold: %s", s.pool.StateDetail)
	case !s.nodesAreUp():
		return s.waitForNodes()
	case len(s.record.SentBounds) > 0 && s.waited(newBounds) < settle:
		return waitFor(newBounds)
	case s.record.Target.IsZero():
		return s.enter(model.PhaseFrozen)
	}
	return s.enter(model.PhaseUpgrade)
}

// nodesUp is the best count there is of nodes that can take pods.
func nodesUp(pool model.Pool) int { return pool.Ready.Or(pool.Live.Or(pool.Desired.Or(0))) }

func (s *step) nodesNeeded() int { return min(s.record.Hold, s.desired) - s.record.Missing }

func (s *step) nodesAreUp() bool { return nodesUp(s.pool) >= s.nodesNeeded() }

func (s *step) waitForNodes() Action {
	failure := fmt.Sprintf("only %d of %d nodes are ready after %s", nodesUp(s.pool), s.nodesNeeded(), nodesReadyTimeout)
	return s.waitAtMost(nodesReadyTimeout, "all nodes to be ready", failure)
}

// raiseHold keeps the hold from cutting into a pool that has grown.
func (s *step) raiseHold() {
	r := s.record
	if !s.mayGrow() && !s.pool.State.InFlight() {
		r.Hold = max(r.Hold, s.desired)
	}
	r.Hold = max(r.Hold, r.SizeToRestore)
	if s.desired < r.Hold && s.can.SetDesired {
		r.Hold = writableSize(s.pool, s.can, r.Hold)
	}
}

func (s *step) mayGrow() bool {
	return s.record.AllowGrowth && s.record.Saved.Set && s.record.Hold < s.record.Saved.Max
}

// frozenBounds returns the bounds that keep the pool at its hold.
func (s *step) frozenBounds() model.Bounds {
	r := s.record
	if !r.Saved.Set || r.Hold == 0 {
		return r.Saved // there is no autoscaler, or nothing for it to remove
	}
	ceiling := max(r.Hold, s.desired)
	if s.mayGrow() {
		ceiling = max(ceiling, r.Saved.Max)
	}
	return s.machine.Cloud.BoundsFor(s.pool, r.Hold, ceiling)
}

// minimumHolds is true of any bounds that keep the hold. A maximum that someone
// else raised is left to them: they may need the nodes.
func (s *step) minimumHolds() bool {
	if !s.bounds.Set || s.record.Hold == 0 {
		return true
	}
	return s.bounds.Min >= s.record.Hold && (s.sentByUs(s.bounds) || s.bounds.Min >= s.frozenBounds().Min)
}

func (s *step) belowHold() bool {
	return s.desired < max(s.record.Hold, s.record.SizeToRestore) && s.record.Replacing == nil
}

// shouldUnpin is true once the operator allows a pinned pool to grow.
func (s *step) shouldUnpin() bool {
	return s.mayGrow() && s.sentByUs(s.bounds) && s.bounds.Pinned() && !s.frozenBounds().Pinned()
}

// holdNeedsWrite reports whether enforceHold has something to do, and the cloud would take it now.
func (s *step) holdNeedsWrite() bool {
	if s.locked() || (s.can.WriteRestartsRoll && s.rollFailed()) {
		return false
	}
	return !s.minimumHolds() || s.shouldUnpin() || (s.belowHold() && s.can.Headroom())
}

// enforceHold raises a minimum that someone lowered, adds lost nodes, or lifts the pin.
func (s *step) enforceHold() Action {
	s.raiseHold()
	want := s.frozenBounds()
	switch {
	case !s.minimumHolds():
		return s.resize("raise the minimum again", want)
	case s.shouldUnpin():
		return s.resize("allow growth", want)
	case s.bounds == want && !s.can.SetDesired:
		failure := fmt.Sprintf("the pool still wants %d nodes, below the hold of %d, after %s", s.desired, s.record.Hold, nodesReadyTimeout)
		return s.waitAtMost(nodesReadyTimeout, "the cloud to grow the pool to its minimum", failure)
	case s.record.Headroom > 0 && s.record.Phase == model.PhaseFreeze:
		return s.resize("add the headroom", want)
	}
	return s.resize("add the lost nodes again", want)
}

// resize sets the bounds, and brings the size up to the hold where it is short.
func (s *step) resize(why string, bounds model.Bounds) Action {
	write := model.Write{Kind: model.WriteSize, Bounds: bounds}
	if s.desired < s.record.Hold && s.can.SetDesired && s.record.Replacing == nil {
		write.Desired = model.Known(s.record.Hold)
	}
	return s.write(why, write)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// writableSize is the smallest size from n up that the cloud can be given without any zone losing a node.
func writableSize(pool model.Pool, can clouds.Capabilities, n int) int {
	if !can.SizePerZone {
		return n
	}
	return evenSize(pool, n)
}

func evenSize(pool model.Pool, n int) int {
	return max(roundUp(n, pool.ZoneCount()), pool.LargestZone()*pool.ZoneCount())
}
