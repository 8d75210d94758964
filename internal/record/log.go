package record

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// The limits that keep a record small, since dashboards read it at every poll.
const (
	// MaxReason and MaxOperator are in characters.
	MaxReason   = 500
	MaxOperator = 100

	maxLine       = 300
	maxLines      = 20
	maxSessions   = 20
	maxWriteBytes = 24 << 10
)

// Log is what a report needs to know of a run, and no run needs to go on.
// Its slices are shared between saves, so they are replaced and never changed.
type Log struct {
	Sessions []Session `json:"sessions,omitempty"`
	// Before is the pool as the run found it, and After as the run left it at Ended.
	Before model.Sizes `json:"before,omitzero"`
	After  model.Sizes `json:"after,omitzero"`
	Ended  time.Time   `json:"ended,omitzero"`
	// Behind says how many nodes the run left on an older version than After has.
	Behind string `json:"behind,omitempty"`

	Writes []LoggedWrite `json:"writes,omitempty"`
	// WritesOmitted counts those that were dropped to save room.
	WritesOmitted int `json:"writesOmitted,omitempty"`
	// Terraform lists the lines to change. TerraformChecked is false where no known directory declared the pool.
	Terraform        []string `json:"terraform,omitempty"`
	TerraformChecked bool     `json:"terraformChecked,omitempty"`
}

// Session is one command's part in a run.
type Session struct {
	// Driver is its entry in the record's Drivers.
	Driver   string    `json:"driver"`
	Operator string    `json:"operator"`
	At       time.Time `json:"at,omitzero"`
	Action   string    `json:"action,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	// Rollout is the name and the target of the rollout that it was part of.
	Rollout string `json:"rollout,omitempty"`
	// Unlogged means that the first release drove the run, which stored no more than its operator's name.
	Unlogged bool `json:"unlogged,omitempty"`
}

// LoggedWrite is an Entry of the history, without what the record says already.
type LoggedWrite struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`
	Step     string    `json:"step"`
	Request  string    `json:"request,omitempty"`
	Change   string    `json:"change,omitempty"`
	Answer   Answer    `json:"answer"`
	Error    string    `json:"error,omitempty"`
}

// Logged returns the entry as a record keeps it.
func (e Entry) Logged() LoggedWrite {
	return LoggedWrite{
		ID: e.ID, At: e.At, Operator: e.Operator, Step: clip(e.Step, maxLine), Request: clip(e.Request, maxLine),
		Change: e.Before.ChangeTo(e.After), Answer: e.Answer, Error: clip(e.Error, maxLine),
	}
}

// Reason is the one that was given last.
func (l Log) Reason() string {
	for _, session := range slices.Backward(l.Sessions) {
		if session.Reason != "" {
			return session.Reason
		}
	}
	return ""
}

// The commands that give a run its meaning.
const (
	upgradeAction  = "upgrade"
	abortAction    = "abort"
	rollbackAction = "rollback"
)

func (l Log) last(action string) (Session, bool) {
	for _, session := range slices.Backward(l.Sessions) {
		if session.Action == action {
			return session, true
		}
	}
	return Session{}, false
}

// opening is the command that began the run. An upgrade or a rollback that takes a run over begins it anew.
func (l Log) opening() Session {
	for _, session := range slices.Backward(l.Sessions) {
		if session.Action == upgradeAction || session.Action == rollbackAction {
			return session
		}
	}
	if len(l.Sessions) == 0 {
		return Session{}
	}
	return l.Sessions[0]
}

// SetWrite adds a write, or replaces the one with its id.
func (l *Log) SetWrite(write LoggedWrite) {
	l.Writes = slices.Clone(l.Writes)
	if i := slices.IndexFunc(l.Writes, func(w LoggedWrite) bool { return w.ID == write.ID }); i >= 0 {
		l.Writes[i] = write
	} else {
		l.Writes = append(l.Writes, write)
	}
	l.fitWrites(maxWriteBytes)
}

// RemoveWrite takes out a write that was never sent.
func (l *Log) RemoveWrite(id string) {
	l.Writes = slices.DeleteFunc(slices.Clone(l.Writes), func(w LoggedWrite) bool { return w.ID == id })
}

// fitWrites drops writes from the middle, since the first ones freeze a pool and the last ones restore its bounds.
func (l *Log) fitWrites(bytes int) {
	excess := sizeOf(l.Writes) - bytes
	if excess <= 0 {
		return
	}
	l.Writes = slices.Clone(l.Writes)
	for excess > 0 && len(l.Writes) > 0 {
		middle := len(l.Writes) / 2
		excess -= sizeOf(l.Writes[middle]) + len(",")
		l.Writes, l.WritesOmitted = slices.Delete(l.Writes, middle, middle+1), l.WritesOmitted+1
	}
}

// Bounded returns the log within its limits, whoever wrote it.
func (l Log) Bounded() Log {
	l.Sessions = slices.Clone(l.Sessions)
	if excess := len(l.Sessions) - maxSessions; excess > 0 {
		l.Sessions = slices.Delete(l.Sessions, 1, 1+excess)
	}
	for i := range l.Sessions {
		s := &l.Sessions[i]
		s.Operator, s.Reason = clip(s.Operator, MaxOperator), clip(s.Reason, MaxReason)
		s.Driver, s.Action, s.Rollout = clip(s.Driver, maxLine), clip(s.Action, maxLine), clip(s.Rollout, maxLine)
	}
	l.Terraform = clipLines(l.Terraform)
	l.fitWrites(maxWriteBytes)
	return l
}

func clip(text string, characters int) string {
	if len(text) <= characters {
		return text
	}
	if runes := []rune(text); len(runes) > characters {
		return string(runes[:characters-1]) + "…"
	}
	return text
}

func clipLines(lines []string) (clipped []string) {
	for _, line := range lines[:min(len(lines), maxLines)] {
		clipped = append(clipped, clip(line, 2*maxLine))
	}
	return clipped
}

func sizeOf[T any](value T) int {
	text, _ := json.Marshal(value) // all that is stored has only plain fields
	return len(text)
}

// WasLastAborted reports whether the newest command was an abort.
func (l Log) WasLastAborted() bool { return l.LastAction() == abortAction }

// LastAction is the newest command.
func (l Log) LastAction() string {
	if len(l.Sessions) == 0 {
		return ""
	}
	return l.Sessions[len(l.Sessions)-1].Action
}
