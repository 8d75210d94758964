package upgrade

import (
	"cmp"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func (d *driver) notify(event model.NoticeEvent, message string, outcome Outcome) {
	if d.engine.Notify == nil {
		return
	}
	d.engine.Notify(model.Notice{
		At: time.Now().UTC(), Event: event, Ref: d.poller.known.Ref, Action: string(d.action), Target: d.state.Record.Target,
		Operator: d.engine.Operator, Reason: d.state.Record.Log.Reason(), Outcome: string(outcome), Message: message,
	})
}

// notifyEnd follows every notice of a start.
func (d *driver) notifyEnd(result Result, err error) {
	if d.state.Record.Run == "" {
		return
	}
	if err != nil {
		d.notify(model.NoticeFailed, err.Error(), cmp.Or(result.Outcome, OutcomeRefused))
		return
	}
	d.notify(model.NoticeEnded, result.Summary, result.Outcome)
}

// notifyingStalls passes events on, and posts one notice for each stall.
func (d *driver) notifyingStalls(observer progress.Observer) progress.Observer {
	var notified time.Time
	return func(event progress.Event) {
		if event.Kind == progress.EventStalled && (notified.IsZero() || event.StalledSince.After(notified)) {
			notified = event.At
			d.notify(model.NoticeStalled, event.Message, "")
		}
		if observer != nil {
			observer(event)
		}
	}
}
