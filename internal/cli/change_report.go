package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/upgrade"
)

// head begins every line of a JSON stream.
type head struct {
	Schema int       `json:"schema"`
	At     time.Time `json:"at"`
	Event  string    `json:"event"`
}

func headOf(event string) head { return head{Schema: schema, At: time.Now().UTC(), Event: event} }

type planEvent struct {
	head
	*upgrade.Plan
}

type runEvent struct {
	Schema int `json:"schema"`
	upgrade.Event
}

type resultEvent struct {
	head
	upgrade.Result
	Error string `json:"error,omitempty"`
}

// observer prints a run's events. Output that fails must not stop a run halfway.
func (s *session) observer(asJSON bool) upgrade.Observer {
	return func(event upgrade.Event) {
		switch {
		case event.Kind == upgrade.EventStatus:
		case asJSON:
			_ = s.printJSONLine(runEvent{Schema: schema, Event: event})
		default:
			s.tell("%s  %-8s  %s", event.At.Local().Format(time.TimeOnly), event.Kind, event.Message)
		}
	}
}

// conclude prints a run's report, and exits 1 if it left anything undone.
func (s *session) conclude(result upgrade.Result, runErr error, asJSON bool) (err error) {
	switch {
	case asJSON && runErr != nil:
		err = s.printJSONLine(resultEvent{head: headOf("result"), Result: result, Error: runErr.Error()})
	case asJSON:
		err = s.printJSONLine(resultEvent{head: headOf("result"), Result: result})
	case result.Outcome != upgrade.OutcomeRefused && result.Summary != "":
		_, err = fmt.Fprint(s.Out, resultText(result))
	}
	return refused(errors.Join(runErr, err))
}

func titled(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
