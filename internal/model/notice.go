package model

import (
	"fmt"
	"time"
)

// NoticeEvent is what a notice is about.
type NoticeEvent string

// The events that are posted.
const (
	NoticeStarted        NoticeEvent = "started"
	NoticeStalled        NoticeEvent = "stalled"
	NoticeFailed         NoticeEvent = "failed"
	NoticeEnded          NoticeEvent = "ended"
	NoticeApprovalNeeded NoticeEvent = "approval-needed"
)

// Notice tells a team of a run, or of a rollout's stage.
type Notice struct {
	At    time.Time   `json:"at"`
	Event NoticeEvent `json:"event"`
	// Ref is empty in a notice about a whole stage.
	Ref      string `json:"ref,omitempty"`
	Action   string `json:"action,omitempty"`
	Target   Target `json:"target,omitzero"`
	Operator string `json:"operator"`
	Reason   string `json:"reason,omitempty"`
	Outcome  string `json:"outcome,omitempty"`
	Message  string `json:"message,omitempty"`
	Rollout  string `json:"rollout,omitempty"`
	Stage    string `json:"stage,omitempty"`
}

// Sentence is the notice in words.
func (n Notice) Sentence() string {
	text := fmt.Sprintf("%s of %s by %s %s", n.Action, n.Ref, n.Operator, n.Event)
	if n.Ref == "" {
		text = n.Message
	} else if n.Message != "" {
		text += ": " + n.Message
	}
	if n.Reason != "" {
		text += " (reason: " + n.Reason + ")"
	}
	if n.Rollout != "" {
		return fmt.Sprintf("poolguard: rollout %s, stage %s: %s", n.Rollout, n.Stage, text)
	}
	return "poolguard: " + text
}
