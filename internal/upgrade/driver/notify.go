package driver

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

func (d *Driver) notify(event model.NoticeEvent, message, outcome string) {
	if d.Notify == nil {
		return
	}
	d.Notify(model.Notice{
		At: time.Now().UTC(), Event: event, Ref: d.subject.Known.Ref, Action: d.Session.Action, Target: d.state.Record.Target,
		Operator: d.Session.Operator, Reason: d.state.Record.Log.Reason(), Outcome: outcome, Message: message,
	})
}

// NotifyStart comes after Begin, for a run that may write to the cloud.
func (d *Driver) NotifyStart() { d.notify(model.NoticeStarted, d.state.Record.Target.String(), "") }

// NotifyEnd follows every NotifyStart.
func (d *Driver) NotifyEnd(summary, outcome string, err error) {
	if err != nil {
		d.notify(model.NoticeFailed, err.Error(), outcome)
		return
	}
	d.notify(model.NoticeEnded, summary, outcome)
}

// notifyingStalls passes events on, and posts one notice for each stall.
func (d *Driver) notifyingStalls(observer progress.Observer) progress.Observer {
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
