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
func (s *Step) freeze() Action {
	r := s.Record
	if r.Aborting {
		return s.Enter(model.PhaseRestore)
	}
	if s.Pool.State.InFlight() {
		return WaitForCloud() // a surge node must not be taken for the pool's size
	}
	if !r.Sized {
		size := s.Pool.CurrentSize()
		r.Hold, r.Sized = max(r.Hold, size)+r.Headroom, true
		r.Missing = size - min(nodesUp(s.Pool), size)
	}
	s.raiseHold()
	want := s.frozenBounds()
	switch {
	case s.Can.MinimumFirst && s.Bounds.Set && want.Set && s.Bounds.Min < r.Hold && s.Bounds.Max > want.Max:
		return s.resize("raise the minimum", s.Cloud.BoundsFor(s.Pool, r.Hold, s.Bounds.Max))
	case s.Bounds != want:
		return s.resize("freeze the pool", want)
	case s.HoldNeedsWrite():
		return s.EnforceHold()
	}
	return s.Enter(model.PhaseVerify)
}

// verifyFreeze waits for any nodes that we added, and for the autoscaler to forget the old bounds.
func (s *Step) verifyFreeze(next model.Phase) Action {
	settle := min(s.Can.Settle, settlePolls*s.refresh)
	switch {
	case s.Record.Aborting:
		return s.Enter(model.PhaseRestore)
	case s.HoldNeedsWrite():
		return s.EnforceHold()
	case s.Pool.State.InFlight():
		return WaitForCloud()
	case s.Pool.BoundsRefused:
		return s.Fail("the freeze does not hold: %s", s.Pool.StateDetail)
	case !s.NodesAreUp():
		return s.WaitForNodes()
	case len(s.Record.SentBounds) > 0 && s.Waited(newBounds) < settle:
		return WaitFor(newBounds)
	}
	return s.Enter(next)
}

// nodesUp is the best count there is of nodes that can take pods.
func nodesUp(pool model.Pool) int { return pool.Ready.Or(pool.Live.Or(pool.Desired.Or(0))) }

func (s *Step) nodesNeeded() int { return min(s.Record.Hold, s.Desired) - s.Record.Missing }

// NodesAreUp reports whether as many nodes are ready as the hold calls for.
func (s *Step) NodesAreUp() bool { return nodesUp(s.Pool) >= s.nodesNeeded() }

// WaitForNodes waits for NodesAreUp, and fails the run if that takes too long.
func (s *Step) WaitForNodes() Action {
	failure := fmt.Sprintf("only %d of %d nodes are ready after %s", nodesUp(s.Pool), s.nodesNeeded(), NodesReadyTimeout)
	return s.WaitAtMost(NodesReadyTimeout, "all nodes to be ready", failure)
}

// raiseHold keeps the hold from cutting into a pool that has grown.
func (s *Step) raiseHold() {
	r := s.Record
	if !s.mayGrow() && !s.Pool.State.InFlight() {
		r.Hold = max(r.Hold, s.Desired)
	}
	r.Hold = max(r.Hold, r.SizeToRestore)
	if s.Desired < r.Hold && s.Can.SetDesired {
		r.Hold = WritableSize(s.Pool, s.Can, r.Hold)
	}
}

func (s *Step) mayGrow() bool {
	return s.Record.AllowGrowth && s.Record.Saved.Set && s.Record.Hold < s.Record.Saved.Max
}

// frozenBounds returns the bounds that keep the pool at its hold.
func (s *Step) frozenBounds() model.Bounds {
	r := s.Record
	if !r.Saved.Set || r.Hold == 0 {
		return r.Saved // there is no autoscaler, or nothing for it to remove
	}
	ceiling := max(r.Hold, s.Desired)
	if s.mayGrow() {
		ceiling = max(ceiling, r.Saved.Max)
	}
	return s.Cloud.BoundsFor(s.Pool, r.Hold, ceiling)
}

// minimumHolds is true of any bounds that keep the hold. A maximum that someone
// else raised is left to them: they may need the nodes.
func (s *Step) minimumHolds() bool {
	if !s.Bounds.Set || s.Record.Hold == 0 {
		return true
	}
	return s.Bounds.Min >= s.Record.Hold && (s.sentByUs(s.Bounds) || s.Bounds.Min >= s.frozenBounds().Min)
}

func (s *Step) belowHold() bool {
	return s.Desired < max(s.Record.Hold, s.Record.SizeToRestore) && s.Record.Replacing == nil
}

// shouldUnpin is true once the operator allows a pinned pool to grow.
func (s *Step) shouldUnpin() bool {
	return s.mayGrow() && s.sentByUs(s.Bounds) && s.Bounds.Pinned() && !s.frozenBounds().Pinned()
}

// HoldNeedsWrite reports whether enforceHold has something to do, and the cloud would take it now.
func (s *Step) HoldNeedsWrite() bool {
	if s.Locked() || (s.Can.WriteRestartsRoll && s.RollFailed()) {
		return false
	}
	return !s.minimumHolds() || s.shouldUnpin() || (s.belowHold() && s.Can.Headroom())
}

// EnforceHold raises a minimum that someone lowered, adds lost nodes, or lifts the pin.
func (s *Step) EnforceHold() Action {
	s.raiseHold()
	want := s.frozenBounds()
	switch {
	case !s.minimumHolds():
		return s.resize("raise the minimum again", want)
	case s.shouldUnpin():
		return s.resize("allow growth", want)
	case s.Bounds == want && !s.Can.SetDesired:
		failure := fmt.Sprintf("the pool still wants %d nodes, below the hold of %d, after %s", s.Desired, s.Record.Hold, NodesReadyTimeout)
		return s.WaitAtMost(NodesReadyTimeout, "the cloud to grow the pool to its minimum", failure)
	case s.Record.Headroom > 0 && s.Record.Phase == model.PhaseFreeze:
		return s.resize("add the headroom", want)
	}
	return s.resize("add the lost nodes again", want)
}

// resize sets the bounds, and brings the size up to the hold where it is short.
func (s *Step) resize(why string, bounds model.Bounds) Action {
	write := model.Write{Kind: model.WriteSize, Bounds: bounds}
	if s.Desired < s.Record.Hold && s.Can.SetDesired && s.Record.Replacing == nil {
		write.Desired = model.Known(s.Record.Hold)
	}
	return s.Write(why, write)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// WritableSize is the smallest size from n up that the cloud can be given without any zone losing a node.
func WritableSize(pool model.Pool, can clouds.Capabilities, n int) int {
	if !can.SizePerZone {
		return n
	}
	return evenSize(pool, n)
}

func evenSize(pool model.Pool, n int) int {
	return max(roundUp(n, pool.ZoneCount()), pool.LargestZone()*pool.ZoneCount())
}

// Hold is the step of a run that keeps a pool's size. It freezes the pool, enters next once the freeze holds, and
// leaves every other phase to work, until that enters model.PhaseRestore.
func (s *Step) Hold(next model.Phase, work func() Action) Action {
	if action, isUnwritable := s.WaitUntilWritable(); isUnwritable {
		return action
	}
	s.trackSize()
	s.trackBounds()
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	unknown := s.Pool.UnknownState()
	if unknown != "" && !s.Record.Aborting && s.Record.Phase != model.PhaseRestore {
		return WaitFor("the pool to leave " + unknown + ", which poolguard does not know")
	}
	switch s.Record.Phase {
	case model.PhaseFreeze:
		return s.freeze()
	case model.PhaseVerify:
		return s.verifyFreeze(next)
	case model.PhaseRestore:
		return s.restore()
	}
	return work()
}

// WaitUntilWritable waits while the pool's true size cannot be read.
func (s *Step) WaitUntilWritable() (action Action, isUnwritable bool) {
	reason := s.Pool.Unwritable()
	if reason == "" {
		return Action{}, false
	}
	return s.WaitAtMost(sizeReadTimeout, "the pool's true size", "the pool cannot be written: "+reason).Because(reason), true
}
