// Package progress reports how a run stands: its events, the stage of each node,
// and the verdict on a roll that someone else started. It never writes.
package progress

import (
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// EventKind sorts events.
type EventKind string

// The kinds of event. All but EventStatus are worth a line of their own.
const (
	EventPhase    EventKind = "phase"
	EventWrite    EventKind = "write"
	EventProgress EventKind = "progress"
	EventNotice   EventKind = "notice"
	EventStalled  EventKind = "stalled"
	EventPending  EventKind = "pending"
	EventPaused   EventKind = "paused"
	EventResumed  EventKind = "resumed"
	EventStatus   EventKind = "status"
)

// Event is something that happened in a run.
type Event struct {
	At      time.Time `json:"at"`
	Kind    EventKind `json:"event"`
	Message string    `json:"message"`
	Status
}

// Status is how a run stands.
type Status struct {
	Ref     string      `json:"ref"`
	Phase   model.Phase `json:"phase,omitempty"`
	Hold    model.Count `json:"hold"`
	Desired model.Count `json:"desired"`
	Min     model.Count `json:"min"`
	Max     model.Count `json:"max"`
	Live    model.Count `json:"live"`
	Ready   model.Count `json:"ready"`
	// FirstDesired stands in for the hold where we only watch.
	FirstDesired model.Count `json:"firstDesired,omitzero"`
	// Done of Total nodes are on the target.
	Done     int             `json:"done"`
	Total    int             `json:"total"`
	Blockers []model.Blocker `json:"blockers,omitempty"`
	// PoolNumber of PoolCount is the pool that a cluster's run is on. Both are 0 in any other run.
	PoolNumber int `json:"poolNumber,omitempty"`
	PoolCount  int `json:"poolCount,omitempty"`
	// Stall says what holds the roll up, and StalledSince since when.
	Stall        string    `json:"stall,omitempty"`
	StalledSince time.Time `json:"stalledSince,omitzero"`

	// Started is when the whole run began, and Remaining an estimate of the rest, or 0.
	Started   time.Time          `json:"-"`
	Remaining time.Duration      `json:"-"`
	Nodes     []Node             `json:"-"`
	Pending   []model.PendingPod `json:"-"`
	Waiting   string             `json:"-"`
	Paused    string             `json:"-"`
	// CanGrow means that the pool is pinned and the cloud would lift the pin now.
	CanGrow bool `json:"-"`
}

// Observer receives a run's events, one at a time. It must not block.
type Observer func(Event)

// Timeline is what the reporters of a cluster and of its pools share.
type Timeline struct {
	Started               time.Time
	PoolNumber, PoolCount int
	// LaterNodes counts the nodes of the pools after the present one.
	LaterNodes int
	// perNode is how long one node has taken, or 0 before the first is done.
	perNode time.Duration
}

// Reporter turns changes of status into events.
type Reporter struct {
	Status Status

	observer Observer
	timeline *Timeline
	// last is the last message of each kind, so that none is repeated.
	last        map[EventKind]string
	pausedClass transport.Class
	roll        rollTracker
}

// NewReporter returns a reporter for one pool or cluster. observer may be nil.
func NewReporter(observer Observer, ref string, timeline *Timeline) *Reporter {
	return &Reporter{Status: Status{Ref: ref}, observer: observer, timeline: timeline, last: map[EventKind]string{}}
}

// Emit sends an event with the present status.
func (r *Reporter) Emit(kind EventKind, message string) {
	status, timeline := &r.Status, r.timeline
	status.Started, status.PoolNumber, status.PoolCount = timeline.Started, timeline.PoolNumber, timeline.PoolCount
	status.Remaining = timeline.perNode * time.Duration(status.Total-status.Done+timeline.LaterNodes)
	if r.observer != nil {
		r.observer(Event{At: time.Now().UTC(), Kind: kind, Message: message, Status: r.Status})
	}
}

// EmitChange is Emit, unless the message is empty or the last of its kind.
func (r *Reporter) EmitChange(kind EventKind, message string) {
	if r.last[kind] != message && message != "" {
		r.Emit(kind, message)
	}
	r.last[kind] = message
}

// Phase reports the phase, if its message is new.
func (r *Reporter) Phase(phase model.Phase, message string) {
	r.Status.Phase = phase
	r.EmitChange(EventPhase, message)
}

// Paused reports an outage of what, and again whenever its kind changes. A nil err ends it.
func (r *Reporter) Paused(what string, err error) {
	wasPaused, class := r.Status.Paused != "", transport.ClassOf(err)
	if err == nil {
		r.Status.Paused = ""
		if wasPaused {
			r.Emit(EventResumed, "answering again")
		}
		return
	}
	r.Status.Paused = fmt.Sprintf("%s %s: %v", what, symptom(class), err)
	if pause := transport.RetryAfterOf(err); pause > 0 {
		r.Status.Paused += fmt.Sprintf("; waiting %s, as it asks", pause.Round(time.Second))
	}
	if !wasPaused || class != r.pausedClass {
		r.Emit(EventPaused, r.Status.Paused)
	}
	r.pausedClass = class
}

func symptom(class transport.Class) string {
	switch class {
	case transport.Unavailable:
		return "does not answer"
	case transport.LoggedOut:
		return "refuses the login"
	case transport.Throttled:
		return "is throttling requests"
	}
	return "cannot be used"
}

// Sizes takes the pool's sizes into the status.
func (r *Reporter) Sizes(pool model.Pool) {
	s := &r.Status
	s.Desired, s.Min, s.Max, s.Live, s.Ready = pool.Desired, pool.Min, pool.Max, pool.Live, pool.Ready
}
