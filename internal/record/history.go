package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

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

func (d *Disk) historyPath() string { return filepath.Join(d.dir, "history.jsonl") }

// Log implements Local.
func (d *Disk) Log(entry Entry) error {
	entry.Version = FormatVersion
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := appendLine(d.historyPath(), line); err != nil {
		return unwritable(err)
	}
	return nil
}

// History returns every write made from this machine, oldest first.
func (d *Disk) History() ([]Entry, error) {
	text, err := os.ReadFile(d.historyPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries, positions := []Entry{}, map[string]int{}
	for line := range bytes.Lines(bytes.TrimPrefix(text, byteOrderMark)) {
		var entry Entry
		err := json.Unmarshal(line, &entry)
		if entry.Version > FormatVersion {
			return nil, fmt.Errorf("%s: %w", d.historyPath(), ErrNewerFormat)
		}
		if err != nil {
			continue // torn by a crash
		}
		if i, answered := positions[entry.ID]; answered {
			entries[i] = entry
			continue
		}
		positions[entry.ID] = len(entries)
		entries = append(entries, entry)
	}
	return entries, nil
}
