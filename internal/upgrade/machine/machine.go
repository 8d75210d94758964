// Package machine decides what a run does next. It uses no disk, network or
// clock: the driver reads the pool, calls Step, saves the record, and only then
// carries out the action.
package machine

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

const notesKept = 30

// Cloud is the part of a cloud that does no I/O.
type Cloud interface {
	Capabilities(model.Pool) clouds.Capabilities
	BoundsFor(pool model.Pool, floor, ceiling int) model.Bounds
	Describe(model.Pool, model.Write) (string, error)
}

// Machine holds what is the same for every step of a run.
type Machine struct {
	Cloud Cloud
	// Refresh is the time between two polls.
	Refresh time.Duration
}

// Observation is one poll of a pool. For a control plane, Pool has only its Cluster and State set.
type Observation struct {
	At   time.Time
	Pool model.Pool
	// Nodes are the pool's, or nil where the cluster does not answer.
	Nodes    []model.Node
	Progress clouds.Progress
}

// Pace is how soon the next poll is due.
type Pace int

// The paces.
const (
	AtNextPoll Pace = iota
	Soon
	AtOnce
)

// Action is what the driver does next. At most one of Write, Drain and Uncordon is set.
type Action struct {
	Write *model.Write
	// Why is what the write is for, as in "freeze the pool".
	Why             string
	Drain, Uncordon string
	// Waiting says what the run waits for, and NeedsCluster that this is the Kubernetes API.
	Waiting      string
	NeedsCluster bool
	Pace         Pace
	cause        string
}

// Decision is an Action, and what the operator should be told.
type Decision struct {
	Action
	Notices []string
	// Landed means that this step found the effect of the last write.
	Landed bool
}

// step is one Step in the making.
type step struct {
	machine Machine
	state   *State
	record  *record.Record

	now      time.Time
	pool     model.Pool
	nodes    []model.Node
	progress clouds.Progress
	can      clouds.Capabilities
	bounds   model.Bounds
	desired  int

	notices []string
	// landed means that this step found the last write, and sizeLanded that a poll has shown its size.
	landed, sizeLanded bool
}

// Step advances a run by one observation. It does not change what from refers to.
func (m Machine) Step(from State, seen Observation) (State, Decision) {
	s := &step{
		machine: m, state: &from, record: &from.Record,
		now: seen.At, pool: seen.Pool, nodes: seen.Nodes, progress: seen.Progress, desired: seen.Pool.Desired.Or(0),
	}
	s.bounds, _ = seen.Pool.Bounds()
	action := s.decide()
	s.noteWait(action)
	if action.Waiting != "" && action.cause != "" {
		action.Waiting += ": " + action.cause
	}
	return from, Decision{Action: action, Notices: s.notices, Landed: s.landed}
}

func (s *step) decide() Action {
	if s.record.Kind == record.KindCluster {
		return s.upgradeControlPlane()
	}
	s.can = s.machine.Cloud.Capabilities(s.pool)
	if s.pool.Karpenter != nil {
		return s.stepNodePool()
	}
	if reason := s.pool.Unwritable(); reason != "" {
		return s.waitAtMost(sizeReadTimeout, "the pool's true size", "the pool cannot be written: "+reason).because(reason)
	}
	if s.state.Scale != nil {
		return s.scale()
	}
	s.trackSize()
	s.trackBounds()
	if action, unresolved := s.followPendingWrite(); unresolved {
		return action
	}
	if unknown := s.pool.UnknownState(); unknown != "" && !s.record.Aborting && s.record.Phase != model.PhaseRestore {
		return waitFor("the pool to leave " + unknown + ", which poolguard does not know")
	}
	switch s.record.Phase {
	case model.PhaseFreeze:
		return s.freeze()
	case model.PhaseVerify:
		return s.verifyFreeze()
	case model.PhaseUpgrade:
		return s.startRoll()
	case model.PhaseWatch:
		return s.watchRoll()
	case model.PhaseRestore:
		return s.restore()
	}
	return Action{}
}

func (s *step) enter(phase model.Phase) Action {
	s.record.Phase = phase
	return Action{Pace: AtOnce}
}

// Locked reports whether the cloud would refuse a change of size or bounds now.
func Locked(pool model.Pool, can clouds.Capabilities) bool {
	return pool.State == model.StateBusy || (pool.State == model.StateUpgrading && !can.WriteDuringRoll)
}

func (s *step) locked() bool { return Locked(s.pool, s.can) }

func (s *step) notice(format string, args ...any) {
	s.notices = append(s.notices, fmt.Sprintf(format, args...))
}

// note is a notice that the final report repeats. It is given once.
func (s *step) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(s.record.Notes, text) {
		s.noteAgain(text)
	}
}

// noteAgain is note for what may happen twice in the same words.
func (s *step) noteAgain(text string) {
	notes := s.record.Notes
	s.record.Notes = append(slices.Clone(notes[max(0, len(notes)-notesKept):]), text)
	s.notice("%s", text)
}

// fail stops the run. If the pool shows that it is not frozen, the record is closed.
func (s *step) fail(format string, args ...any) Action {
	unchanged := s.record.Phase == model.PhaseFreeze && s.pool.HasBounds(s.record.Saved) &&
		(s.record.Headroom == 0 || s.desired < s.record.Hold) && s.record.SizeToRestore == 0 && s.record.PendingWrite == nil
	if s.pool.Karpenter != nil {
		unchanged = unchanged && s.pool.Karpenter.Has(model.Blocks{})
	}
	s.state.Fail(fmt.Sprintf(format, args...))
	if unchanged {
		s.state.closeUnchanged()
	}
	return Action{}
}
