package record

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// HistoryVersion is the version of the history's entries that we write.
const HistoryVersion = 1

// Answer is what became of a write.
type Answer string

// The answers to a write.
const (
	AnswerUnknown  Answer = "unknown" // it was sent, and no answer was recorded
	AnswerAccepted Answer = "accepted"
	AnswerRefused  Answer = "refused"
)

// Entry is one write in the history. It is logged before it is sent and again
// with its answer, so that a crash cannot hide it.
type Entry struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`
	Reason   string    `json:"reason,omitempty"`
	Run      string    `json:"run"`
	// Action is the command behind the write, and Step what the write was for.
	Action  string          `json:"action"`
	Step    string          `json:"step"`
	Ref     string          `json:"ref"`
	Cloud   model.Cloud     `json:"cloud"`
	Cluster model.ClusterID `json:"clusterId"`
	Pool    model.PoolID    `json:"poolId,omitempty"`
	Request string          `json:"request"`
	Before  model.Sizes     `json:"before"`
	After   model.Sizes     `json:"after"`
	Answer  Answer          `json:"answer"`
	Error   string          `json:"error,omitempty"`
}
