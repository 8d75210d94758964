package machine

import (
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// tookEffect reports whether the pool shows a write.
func (s *Step) tookEffect(pending record.PendingWrite) bool {
	switch pending.Write.Kind {
	case model.WriteSize:
		// A size that is still off after the bounds have landed is the next write's job.
		boundsMoved := pending.Write.Bounds != pending.Before
		return s.Bounds == pending.Write.Bounds && (boundsMoved || s.state.writes.sawSize) && s.Pool.State != model.StateBusy
	case model.WriteRoll:
		// watchRoll gives an accepted roll time to begin.
		return pending.Accepted || (s.Rolling() && s.Progress.AimedElsewhere == "") || s.Progress.Reached ||
			s.Progress.Roll != s.Record.PreviousRoll || s.Pool.Version != pending.Version
	case model.WriteReplace:
		machine, present := s.Pool.MachineByID(pending.Write.Machine)
		return !present || machine.State != model.MachineRunning || !slices.Contains(s.Progress.Outdated, machine.ID)
	case model.WriteRemove:
		return s.isBeingRemoved(pending)
	case model.WriteBudgets:
		return s.Pool.Karpenter.Has(pending.Write.Blocks)
	case model.WriteNodeLimit:
		return s.Pool.After(pending.Write).Sizes() == s.Pool.Sizes()
	case model.WriteControlPlane:
		return s.Pool.Cluster.RunsOn(pending.Write.Target)
	case model.WriteAddon:
		return s.Progress.AimedElsewhere == "" && !s.RollFailed()
	}
	return pending.Accepted || !s.Rolling()
}

func (s *Step) showsSize(pending record.PendingWrite) bool {
	if s.Bounds != pending.Write.Bounds {
		return false
	}
	if pending.Write.AllowShrink && pending.Write.Desired.IsKnown() {
		return s.Pool.Desired == pending.Write.Desired || s.Pool.Desired.Below(pending.Desired)
	}
	return !s.Pool.Desired.Below(pending.Write.Desired)
}

func (s *Step) markLanded(write model.Write) {
	r, kind := s.Record, write.Kind
	s.landed, s.SizeLanded = true, s.state.writes.sawSize
	r.PendingWrite, s.state.writes = nil, writeTracker{}
	switch {
	case kind == model.WriteRoll && write.Target == r.Target: // a rollback may have taken the run over
		r.Phase = model.PhaseWatch
	case kind == model.WriteCancel:
		r.Cancelled = true
	case (kind == model.WriteReplace || kind == model.WriteRemove) && r.Replacing != nil:
		r.Replacing = new(*r.Replacing)
		r.Replacing.Sent = true
	}
}

// trackLostNodes finds nodes that the autoscaler added between our read and
// the write's effect, and that the write then removed.
func (s *Step) trackLostNodes(pending record.PendingWrite) {
	write, tracker := pending.Write, &s.state.writes
	if write.AllowShrink || (write.Kind != model.WriteSize && write.Kind != model.WriteRoll) {
		return
	}
	shown := s.Bounds == write.Bounds
	if write.Kind == model.WriteRoll {
		shown = s.Rolling()
	}
	if !shown {
		tracker.sizeMeanwhile = s.Desired
		return
	}
	size := 0
	// Below the size that we wrote, what is leaving is the autoscaler's choice. Adding it again would never end.
	if write.Kind == model.WriteSize && !s.Pool.Desired.Below(write.Desired) {
		size = sizeBeforeLoss(s.Pool, pending.Machines)
	}
	if tracker.sizeMeanwhile > max(s.Desired, pending.Desired.Or(0)) {
		size = max(size, tracker.sizeMeanwhile)
	}
	tracker.sizeMeanwhile = 0
	if size > s.Record.SizeToRestore {
		s.Record.SizeToRestore = size
		s.noteAgain(fmt.Sprintf("the pool grew to %d just as our write set it to %d; adding the difference again", size, s.Desired))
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

// isBeingRemoved takes the cloud's word only where it lists no machines. A reload can begin and end between two polls, and
// then only the Node shows it.
func (s *Step) isBeingRemoved(pending record.PendingWrite) bool {
	machine, isListed := s.Pool.MachineByID(pending.Write.Machine)
	if s.Can.Removal == clouds.RemovalReimages {
		return machine.State == model.MachineStarting || s.Record.Replacing.HasRestarted(s.Nodes)
	}
	if len(s.Pool.Machines) == 0 && pending.Accepted {
		return true
	}
	hasNode := s.Nodes == nil || slices.ContainsFunc(s.Nodes, func(node model.Node) bool { return node.Name == pending.Write.Node })
	hasShrunk := pending.Accepted && s.Pool.Desired.Below(pending.Desired)
	return hasShrunk || !hasNode || machine.State == model.MachineLeaving || (!isListed && len(s.Pool.Machines) > 0)
}
