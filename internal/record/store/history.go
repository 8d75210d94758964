package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/textfile"
)

func (d *Disk) historyPath() string { return filepath.Join(d.dir, "history.jsonl") }

// Log implements Local.
func (d *Disk) Log(entry record.Entry) error {
	entry.Version = record.HistoryVersion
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
func (d *Disk) History() ([]record.Entry, error) {
	text, err := textfile.Read(d.historyPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries, positions := []record.Entry{}, map[string]int{}
	for line := range bytes.Lines(text) {
		var entry record.Entry
		err := json.Unmarshal(line, &entry)
		if entry.Version > record.HistoryVersion {
			return nil, fmt.Errorf("%s: %w", d.historyPath(), record.ErrNewerFormat)
		}
		if err != nil {
			continue // a crash cut the line short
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
