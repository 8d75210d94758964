package upgrade

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// The files named step*.go are the state machine. It touches no disk, network
// or clock: the runner reads, calls step, saves the record and only then acts.

const (
	// A write whose effect does not show is looked for this often, and this long,
	// before another is sent.
	lookups     = 3
	lookupTime  = 2 * time.Second
	mostRefused = 3
	// settlePolls caps a cloud's settling time for operators who poll fast.
	settlePolls = 4

	rollSilence     = 5 * time.Minute
	nodesPatience   = 30 * time.Minute
	replacePatience = 2 * time.Hour
	// shrinkPatience outlasts a count that only dips while a machine is replaced.
	shrinkPatience = 2 * time.Minute
	notesKept      = 30
)

// planner is the pure part of a cloud.
type planner interface {
	Capabilities(model.Pool) clouds.Capabilities
	BoundsFor(pool model.Pool, floor, ceiling int) model.Bounds
	Describe(model.Pool, model.Write) (string, error)
}

// state is a record, and what one process remembers between two steps.
type state struct {
	record.Record
	// waitingFor names the current wait, which began at waitingSince and has seen polls looks.
	waitingFor   string
	waitingSince time.Time
	polls        int
	// refused counts writes in a row that the cloud rejected or did not apply.
	refused int
	// lost is the last write, if its answer never came.
	lost        *model.Write
	lastDesired model.Count
	drained     bool
}

// observation is one look at a pool.
type observation struct {
	At   time.Time
	Pool model.Pool
	// Nodes are the pool's, or nil where the cluster does not answer.
	Nodes    []model.Node
	Progress clouds.Progress
}

// decision is what to do next. With no action set, the runner waits for the
// next poll, unless Again asks for another look at once.
type decision struct {
	Write *model.Write
	// Why is what the write is for.
	Why             string
	Drain, Uncordon string
	Again           bool
	// Waiting says what the run waits for.
	Waiting string
	Notices []string
}

// stepper is one step in the making.
type stepper struct {
	state
	observation
	next    decision
	cloud   planner
	can     clouds.Capabilities
	refresh time.Duration
	// bounds and desired are the pool's, as observed.
	bounds  model.Bounds
	desired int
}

// step advances a pool's run by one observation.
func step(from state, seen observation, cloud planner, refresh time.Duration) (state, decision) {
	s := &stepper{state: from, observation: seen, cloud: cloud, can: cloud.Capabilities(seen.Pool), refresh: refresh}
	s.run()
	return s.state, s.next
}

// pool tells the observed pool from the record's id of it.
func (s *stepper) pool() model.Pool { return s.Pool }

func (s *stepper) run() {
	if reason := unwritable(s.pool()); reason != "" {
		s.next.Waiting = "the pool's true size: " + reason
		return
	}
	s.bounds, _ = s.pool().Bounds()
	s.desired = s.pool().Desired.Or(0)
	s.trackSize()
	s.trackBounds()
	if s.Intent != nil && s.awaitingIntent() {
		return
	}
	switch s.Phase {
	case model.PhaseFreeze:
		s.freeze()
	case model.PhaseVerify:
		s.verify()
	case model.PhaseUpgrade:
		s.startRoll()
	case model.PhaseWatch:
		s.watch()
	case model.PhaseRestore:
		s.restore()
	}
}

// unwritable says why no write can safely be worked out for the pool, if so.
func unwritable(pool model.Pool) string {
	_, hasBounds := pool.Bounds()
	switch {
	case pool.SizeDoubt != "":
		return pool.SizeDoubt
	case !pool.Desired.IsKnown():
		return "its desired size cannot be read"
	case !hasBounds:
		return "its bounds cannot be read"
	}
	return ""
}

func (s *stepper) enter(phase model.Phase) {
	s.Phase, s.waitingFor, s.next.Again = phase, "", true
}

// wait notes one more look spent on waiting, and returns how long the wait has lasted.
func (s *stepper) wait(what string) time.Duration {
	if s.waitingFor != what {
		s.waitingFor, s.waitingSince, s.polls = what, s.At, 0
	}
	s.polls++
	s.next.Waiting = what
	return s.At.Sub(s.waitingSince)
}

// stillLooking is wait for something that a stale read could hide.
func (s *stepper) stillLooking(what string) bool {
	return s.wait(what) < lookupTime || s.polls <= lookups
}

func (s *stepper) waitForCloud() {
	s.wait("the cloud to finish what it is doing")
}

// locked reports whether the cloud would refuse a change of size or bounds now.
func locked(pool model.Pool, can clouds.Capabilities) bool {
	return pool.State == model.StateBusy || (pool.State == model.StateUpgrading && !can.WriteDuringRoll)
}

func (s *stepper) locked() bool { return locked(s.pool(), s.can) }

func (s *stepper) notice(format string, args ...any) {
	s.next.Notices = append(s.next.Notices, fmt.Sprintf(format, args...))
}

// note is a notice that the final report repeats. It is given once.
func (s *stepper) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, text) {
		s.Notes = append(slices.Clone(s.Notes[max(0, len(s.Notes)-notesKept):]), text)
		s.notice("%s", text)
	}
}

func (s *stepper) fail(format string, args ...any) {
	s.state.fail(fmt.Sprintf(format, args...))
}

// fail stops the run with the pool still held. A run that has changed nothing
// holds nothing, so it is closed.
func (s *state) fail(reason string) {
	s.Failure, s.Intent = reason, nil
	if s.Phase == model.PhaseFreeze && len(s.Ours) == 0 {
		s.Phase, s.Outcome = model.PhaseClosed, record.Unchanged
		return
	}
	s.Phase, s.FailedIn = model.PhaseFailed, s.Phase
}

// resting reports whether there is nothing more for a process to do.
func (s *state) resting() bool {
	return s.Phase == model.PhaseClosed || s.Phase == model.PhaseFailed || s.Phase == model.PhaseFrozen
}

// nodesUp is the best count there is of nodes that can take pods.
func nodesUp(pool model.Pool) int {
	return pool.Ready.Or(pool.Live.Or(pool.Desired.Or(0)))
}

// extent is the larger of desired and live.
func extent(pool model.Pool) int { return max(pool.Desired.Or(0), pool.Live.Or(0)) }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// writableSize is the smallest size from n up that the cloud can be given
// without any zone losing a node.
func writableSize(pool model.Pool, can clouds.Capabilities, n int) int {
	if !can.SizePerZone {
		return n
	}
	return max(roundUp(n, pool.ZoneCount()), pool.LargestZone()*pool.ZoneCount())
}
