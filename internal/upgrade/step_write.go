package upgrade

import (
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// errNotSent marks a write that the runner held back.
var errNotSent = errors.New("not sent")

// intend records a write and asks the runner to send it.
func (s *stepper) intend(why string, write model.Write) {
	if s.refused >= mostRefused {
		s.fail("the cloud accepted %d requests to %s, and none took effect", s.refused, why)
		return
	}
	if _, err := s.cloud.Describe(s.pool(), write); err != nil {
		s.fail("cannot %s: %v", why, err)
		return
	}
	s.Intent = &record.Intent{Write: s.stamped(write), Before: s.bounds, Machines: len(s.pool().Machines), Version: s.pool().Version}
	if write.Kind == model.WriteSize && !s.sentByUs(write.Bounds) {
		s.Ours = append(slices.Clone(s.Ours), write.Bounds)
	}
	s.waitingFor = ""
	s.next.Write, s.next.Why = &s.Intent.Write, why
}

// stamped gives a write its token. The same write after a lost answer keeps
// its token, so that a cloud that takes one can tell that it is the same.
func (s *state) stamped(write model.Write) model.Write {
	if s.lost != nil {
		if write.Token = s.lost.Token; write == *s.lost {
			return write
		}
	}
	s.Writes++
	write.Token = fmt.Sprintf("poolguard-%s-%d", s.Driver(), s.Writes)
	return write
}

// answerLost reports whether a write that ended in err may have taken effect.
func answerLost(err error) bool {
	class := transport.ClassOf(err)
	return err != nil && !errors.Is(err, errNotSent) && (class == transport.Unavailable || class == transport.Unclassified)
}

// answered folds the cloud's answer to the intended write into the state. It
// returns a notice, if there is something to tell. before is the state from
// before the write was intended.
func answered(s, before state, why string, err error) (state, string) {
	intent := *s.Intent
	switch {
	case err == nil:
		intent.Answered = true
		s.Intent, s.lost = &intent, nil
		return s, ""
	case answerLost(err):
		s.lost = &intent.Write
		return s, fmt.Sprintf("no clear answer to the request to %s (%v); looking whether it took effect", why, err)
	}
	s.Intent, s.Ours = nil, before.Ours
	if errors.Is(err, errNotSent) {
		return s, ""
	}
	switch transport.ClassOf(err) {
	case transport.Busy, transport.Conflict, transport.Throttled, transport.LoggedOut:
	case transport.Rejected, transport.NotFound:
		// Some clouds say this of a pool that has only just changed, so it is read again first.
		if s.refused++; s.refused < mostRefused {
			break
		}
		fallthrough
	default:
		s.fail(fmt.Sprintf("the cloud refused to %s: %v", why, err))
		return s, ""
	}
	return s, fmt.Sprintf("the cloud did not take the request to %s (%v); trying again", why, err)
}

// awaitingIntent looks for the effect of the last write, and reports whether
// the step ends here.
func (s *stepper) awaitingIntent() bool {
	intent := *s.Intent
	if intent.Write.Kind == model.WriteSize {
		s.noteLoss(intent)
	}
	switch {
	case s.tookEffect(intent):
		s.refused, s.lost = 0, nil
		s.markLanded(intent.Write.Kind)
	case s.locked():
		s.waitForCloud()
		return true
	case s.stillLooking("the last write to show"):
		return true
	case intent.Answered && s.Phase == model.PhaseRestore && s.bounds == intent.Write.Bounds:
		s.Owed = 0 // the nodes were put back, and the autoscaler is free to take them again
	case intent.Answered:
		s.refused++
	default:
		s.lost = &intent.Write
		s.notice("the last write did not take effect")
	}
	s.Intent, s.waitingFor = nil, ""
	return false
}

func (s *stepper) tookEffect(intent record.Intent) bool {
	switch intent.Write.Kind {
	case model.WriteSize:
		// A size that is still short after the bounds have landed is the next write's job.
		boundsMoved := intent.Write.Bounds != intent.Before
		sized := !s.pool().Desired.Below(intent.Write.Desired)
		return s.bounds == intent.Write.Bounds && (boundsMoved || sized) && s.pool().State != model.StateBusy
	case model.WriteRoll:
		return intent.Answered || s.rolling() || s.Progress.Reached || s.Progress.Roll != s.PreviousRoll || s.pool().Version != intent.Version
	case model.WriteReplace:
		machine, present := s.machine(intent.Write.Machine)
		return intent.Answered || !present || machine.State != model.MachineRunning || !slices.Contains(s.Progress.Outdated, machine.ID)
	}
	return intent.Answered || !s.rolling()
}

func (s *stepper) markLanded(kind model.WriteKind) {
	switch {
	case kind == model.WriteRoll:
		s.Phase = model.PhaseWatch
	case kind == model.WriteCancel:
		s.Cancelled = true
	case kind == model.WriteReplace && s.Replacing != nil:
		s.Replacing = new(*s.Replacing)
		s.Replacing.Sent = true
	}
}

func (s *stepper) noteLoss(intent record.Intent) {
	if size := lostToWrite(s.pool(), intent.Machines); size > s.Owed {
		s.Owed = size
		s.note("%s", lossNote(size, s.pool()))
	}
}

// lostToWrite finds nodes that the autoscaler added between our read and our
// write, and that the write then took away: there are more machines than we
// read, and more than the pool now wants. It returns the size to go back to, or 0.
func lostToWrite(pool model.Pool, machinesBefore int) int {
	machines, desired := len(pool.Machines), pool.Desired.Or(0)
	leaving := slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.State == model.MachineLeaving })
	if machinesBefore == 0 || machines <= machinesBefore || machines <= desired || !leaving || pool.State == model.StateUpgrading {
		return 0
	}
	return min(machines, desired+machines-machinesBefore)
}

func lossNote(size int, pool model.Pool) string {
	return fmt.Sprintf("the pool grew to %d just as our write set it to %s; putting the difference back", size, pool.Desired)
}
