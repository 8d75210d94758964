package machine

import (
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// tookEffect reports whether the pool shows a write.
func (s *step) tookEffect(pending record.PendingWrite) bool {
	switch pending.Write.Kind {
	case model.WriteSize:
		// A size that is still off after the bounds have landed is the next write's job.
		boundsMoved := pending.Write.Bounds != pending.Before
		return s.bounds == pending.Write.Bounds && (boundsMoved || s.state.writes.sawSize) && s.pool.State != model.StateBusy
	case model.WriteRoll:
		// watchRoll gives an accepted roll time to begin.
		return pending.Accepted || s.rolling() || s.progress.Reached ||
			s.progress.Roll != s.record.PreviousRoll || s.pool.Version != pending.Version
	case model.WriteReplace:
		machine, present := findMachine(s.pool, pending.Write.Machine)
		return !present || machine.State != model.MachineRunning || !slices.Contains(s.progress.Outdated, machine.ID)
	case model.WriteBudgets:
		return s.pool.Karpenter.Has(pending.Write.Blocks)
	case model.WriteNodeLimit:
		return s.pool.Max == pending.Write.NodeLimit
	case model.WriteControlPlane:
		return s.controlPlaneDone()
	}
	return pending.Accepted || !s.rolling()
}

func (s *step) showsSize(pending record.PendingWrite) bool {
	if s.bounds != pending.Write.Bounds {
		return false
	}
	if pending.Write.AllowShrink && pending.Write.Desired.IsKnown() {
		return s.pool.Desired == pending.Write.Desired || s.pool.Desired.Below(pending.Desired)
	}
	return !s.pool.Desired.Below(pending.Write.Desired)
}

func (s *step) markLanded(kind model.WriteKind) {
	r := s.record
	s.landed, s.sizeLanded = true, s.state.writes.sawSize
	r.PendingWrite, s.state.writes = nil, writeTracker{}
	switch {
	case kind == model.WriteRoll:
		r.Phase = model.PhaseWatch
	case kind == model.WriteCancel:
		r.Cancelled = true
	case kind == model.WriteReplace && r.Replacing != nil:
		r.Replacing = new(*r.Replacing)
		r.Replacing.Sent = true
	}
}

// trackLostNodes finds nodes that the autoscaler added between our read and
// the write's effect, and that the write then removed.
func (s *step) trackLostNodes(pending record.PendingWrite) {
	write, tracker := pending.Write, &s.state.writes
	if write.AllowShrink || (write.Kind != model.WriteSize && write.Kind != model.WriteRoll) {
		return
	}
	shown := s.bounds == write.Bounds
	if write.Kind == model.WriteRoll {
		shown = s.rolling()
	}
	if !shown {
		tracker.sizeMeanwhile = s.desired
		return
	}
	size := 0
	// Below the size that we wrote, what is leaving is the autoscaler's choice. Adding it again would never end.
	if write.Kind == model.WriteSize && !s.pool.Desired.Below(write.Desired) {
		size = sizeBeforeLoss(s.pool, pending.Machines)
	}
	if tracker.sizeMeanwhile > max(s.desired, pending.Desired.Or(0)) {
		size = max(size, tracker.sizeMeanwhile)
	}
	tracker.sizeMeanwhile = 0
	if size > s.record.SizeToRestore {
		s.record.SizeToRestore = size
		s.noteAgain(fmt.Sprintf("the pool grew to %d just as our write set it to %d; adding the difference again", size, s.desired))
	}
}

// sizeBeforeLoss returns the size to go back to if there are more machines than
// we read, and more than the pool now wants. Otherwise it returns 0.
func sizeBeforeLoss(pool model.Pool, machinesBefore int) int {
	machines, desired := len(pool.Machines), pool.Desired.Or(0)
	leaving := slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.State == model.MachineLeaving })
	if machinesBefore == 0 || machines <= machinesBefore || machines <= desired || !leaving || pool.State == model.StateUpgrading {
		return 0
	}
	return min(machines, desired+machines-machinesBefore)
}
