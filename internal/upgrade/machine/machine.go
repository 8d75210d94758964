// Package machine has the parts from which operations decide what a run does next: the
// pending write, waits, the hold and the drain. It uses no disk, network or clock: the
// driver reads the pool, calls Step, saves the record, and only then carries out the action.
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
	Cloud     Cloud
	Operation Stepper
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
	// Workloads are the cluster's unavailable ones. They are read only in model.PhaseSettle, and are nil if they are not known.
	Workloads []model.UnavailableWorkload
}

// Pace is how soon the next poll is due.
type Pace int

// The paces.
const (
	AtNextPoll Pace = iota
	Soon
	AtOnce
)

// Action is what the driver does next. At most one of Write, Cordon, Evict and Uncordon is set.
type Action struct {
	Write *model.Write
	// Why is what the write is for, as in "freeze the pool".
	Why string
	// Cordon, Evict and Uncordon name nodes.
	Cordon, Evict, Uncordon []string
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

// Step advances a run by one observation. It does not change what from refers to.
func (m Machine) Step(from State, seen Observation) (State, Decision) {
	s := &Step{
		Record: &from.Record, Cloud: m.Cloud, Can: m.Cloud.Capabilities(seen.Pool), refresh: m.Refresh, state: &from,
		Now: seen.At, Pool: seen.Pool, Nodes: seen.Nodes, Progress: seen.Progress, Workloads: seen.Workloads,
		Desired: seen.Pool.Desired.Or(0),
	}
	s.Bounds, _ = seen.Pool.Bounds()
	action := m.Operation.Step(s)
	s.noteWait(action)
	if action.Waiting != "" && action.cause != "" {
		action.Waiting += ": " + action.cause
	}
	return from, Decision{Action: action, Notices: s.notices, Landed: s.landed}
}

// Enter goes on to a phase.
func (s *Step) Enter(phase model.Phase) Action {
	s.Record.Phase = phase
	return Action{Pace: AtOnce}
}

// Yield goes on to a phase, and ends the driver's work for now.
func (s *Step) Yield(phase model.Phase) Action {
	s.state.HasYielded = true
	return s.Enter(phase)
}

// Locked reports whether the cloud would refuse a change of size or bounds now.
func Locked(pool model.Pool, can clouds.Capabilities) bool {
	return pool.State == model.StateBusy || (pool.State == model.StateUpgrading && !can.WriteDuringRoll)
}

// Locked reports whether the cloud would refuse a change of size or bounds now.
func (s *Step) Locked() bool { return Locked(s.Pool, s.Can) }

// Rolling reports whether the cloud is replacing the pool's nodes.
func (s *Step) Rolling() bool {
	return s.Progress.State == clouds.RollRunning || s.Pool.State == model.StateUpgrading
}

// RollFailed reports whether the newest roll has failed, and no other runs.
func (s *Step) RollFailed() bool { return s.Progress.State == clouds.RollFailed && !s.Rolling() }

func (s *Step) notice(format string, args ...any) {
	s.notices = append(s.notices, fmt.Sprintf(format, args...))
}

// Note is a notice that the final report repeats. It is given once.
func (s *Step) Note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(s.Record.Notes, text) {
		s.noteAgain(text)
	}
}

// noteAgain is note for what may happen twice in the same words.
func (s *Step) noteAgain(text string) {
	notes := s.Record.Notes
	s.Record.Notes = append(slices.Clone(notes[max(0, len(notes)-notesKept):]), text)
	s.notice("%s", text)
}

// Fail stops the run. If the pool shows that it is not frozen, the record is closed.
func (s *Step) Fail(format string, args ...any) Action {
	unchanged := s.Record.Phase == model.PhaseFreeze && s.Pool.HasBounds(s.Record.Saved) &&
		(s.Record.Headroom == 0 || s.Desired < s.Record.Hold) && s.Record.SizeToRestore == 0 && s.Record.PendingWrite == nil
	s.state.Fail(fmt.Sprintf(format, args...))
	if unchanged && !s.Pool.HasOurBudgets() {
		s.state.closeUnchanged()
	}
	return Action{}
}

// Stepper is the part of an operation that decides.
type Stepper interface{ Step(*Step) Action }

// Step is one decision in the making: an observation, and the record that the operation may change.
type Step struct {
	Record *record.Record
	Cloud  Cloud
	Can    clouds.Capabilities

	Now       time.Time
	Pool      model.Pool
	Nodes     []model.Node
	Progress  clouds.Progress
	Workloads []model.UnavailableWorkload
	Bounds    model.Bounds
	Desired   int

	// MaxAttempts, if set, gives a failing write up after that many attempts, and not only after a time.
	MaxAttempts int
	// SizeLanded means that this step found the last write, and that a poll has shown its size.
	SizeLanded bool

	refresh time.Duration
	state   *State
	notices []string
	landed  bool
}
