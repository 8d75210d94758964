package rollout

import (
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// EventKind sorts events.
type EventKind string

// The kinds of event. All but EventState are worth a line of their own.
const (
	EventStage    EventKind = "stage"
	EventWaiting  EventKind = "waiting"
	EventNotice   EventKind = "notice"
	EventStarted  EventKind = "started"
	EventProgress EventKind = "progress"
	EventEnded    EventKind = "ended"
	EventState    EventKind = "state"
)

// Event is something that happened in a run of a rollout.
type Event struct {
	At      time.Time `json:"at"`
	Kind    EventKind `json:"event"`
	Stage   string    `json:"stage,omitempty"`
	Ref     string    `json:"ref,omitempty"`
	Message string    `json:"message"`
	// Progress comes with EventProgress, and Result with EventEnded.
	Progress *progress.Event `json:"progress,omitempty"`
	Result   *upgrade.Result `json:"result,omitempty"`

	State *state.State `json:"-"`
}

func (r *runner) emit(event Event) {
	event.At, event.State = time.Now().UTC(), r.state()
	if r.options.Observer != nil {
		r.options.Observer(event)
	}
}

func (r *runner) emitf(kind EventKind, stage, format string, args ...any) {
	r.emit(Event{Kind: kind, Stage: stage, Message: fmt.Sprintf(format, args...)})
}

func (r *runner) notify(stage string, notice model.Notice) {
	if r.rollout.Notify != nil {
		r.rollout.Notify(r.noticeOf(stage, notice))
	}
}

func (r *runner) noticeOf(stage string, notice model.Notice) model.Notice {
	notice.At = time.Now().UTC()
	notice.Operator = r.rollout.Operator
	notice.Rollout = r.file.Name
	notice.Stage = stage
	notice.Reason = r.reason()
	return notice
}
