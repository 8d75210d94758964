package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// head begins every line of a JSON stream.
type head struct {
	Schema int       `json:"schema"`
	At     time.Time `json:"at"`
	Event  string    `json:"event"`
}

func headOf(event string) head {
	return head{Schema: session.Schema, At: time.Now().UTC(), Event: event}
}

type planEvent struct {
	head
	*upgrade.Plan
}

type runEvent struct {
	Schema int `json:"schema"`
	progress.Event
}

type resultEvent struct {
	head
	upgrade.Result
	Error string `json:"error,omitempty"`
}

// execute runs a plan and prints its events.
func execute(
	ctx context.Context, s *session.Session, opened *app.App, plan *upgrade.Plan, approval upgrade.Approval, asJSON bool,
) (upgrade.Result, error) {
	events := session.NewQueue(s, func(event progress.Event) { printEvent(s, event, asJSON) })
	defer events.Close()
	return opened.Execute(ctx, plan, approval, func(event progress.Event) {
		event.Nodes, event.Pending = nil, nil // they are large, and not printed
		if event.Kind != progress.EventStatus {
			events.Add(event)
		}
	})
}

func printEvent(s *session.Session, event progress.Event, asJSON bool) {
	if asJSON {
		_ = s.PrintJSONLine(runEvent{Schema: session.Schema, Event: event}) // the run goes on without its reader
		return
	}
	message := event.Message
	if event.Kind == progress.EventProgress && event.Phase == model.PhaseWatch && event.Remaining > 0 {
		elapsed := model.Age(event.At.Sub(event.Started))
		message += fmt.Sprintf(" (%s%s so far, about %s left)", poolOf(event.Status), elapsed, model.Age(event.Remaining))
	}
	s.Infof("%s  %-8s  %s", event.At.Local().Format(time.TimeOnly), event.Kind, message)
}

func poolOf(status progress.Status) string {
	if status.PoolNumber == 0 {
		return ""
	}
	return fmt.Sprintf("pool %d of %d, ", status.PoolNumber, status.PoolCount)
}

// conclude prints a run's report, and exits 1 if it left anything undone.
func conclude(s *session.Session, result upgrade.Result, runErr error, asJSON bool) (err error) {
	switch {
	case asJSON && runErr != nil:
		err = s.PrintJSONLine(resultEvent{head: headOf("result"), Result: result, Error: runErr.Error()})
	case asJSON:
		err = s.PrintJSONLine(resultEvent{head: headOf("result"), Result: result})
	case result.Outcome != upgrade.OutcomeRefused && result.Summary != "":
		_, err = fmt.Fprint(s.Out, resultText(result))
	}
	if errors.Is(err, syscall.EPIPE) {
		err = nil // the reader has left, which says nothing of the run
	}
	return refused(errors.Join(runErr, err))
}

func titled(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
