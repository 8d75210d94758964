package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const journalSuffix = ".jsonl"

var byteOrderMark = []byte("\ufeff")

func (d *Disk) journalPath(key Key) string {
	return filepath.Join(d.dir, "journals", string(key)+journalSuffix)
}

// Append implements Local. Every line of a journal is a whole record.
func (d *Disk) Append(record Record) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := appendLine(d.journalPath(record.Key()), line); err != nil {
		return unwritable(err)
	}
	return nil
}

// Last implements Local.
func (d *Disk) Last(key Key) (*Record, error) {
	text, err := os.ReadFile(d.journalPath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	record, err := LastIn(text)
	if err != nil {
		return nil, fmt.Errorf("journal %s cannot be used: %w", d.journalPath(key), err)
	}
	return record, nil
}

// LastIn returns the newest record in a journal's text. A line that is not
// whole JSON was torn by a crash; nothing was done on its word, so it is skipped.
func LastIn(journal []byte) (*Record, error) {
	lines := bytes.Split(bytes.TrimPrefix(journal, byteOrderMark), []byte("\n"))
	for i, line := range slices.Backward(lines) {
		if !json.Valid(line) {
			continue
		}
		record, err := Decode(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		return record, nil
	}
	return nil, nil
}

// Journals returns the newest record of every journal, open or closed, and why
// the others cannot be read.
func (d *Disk) Journals() (map[Key]*Record, map[Key]error) {
	records, damaged := map[Key]*Record{}, map[Key]error{}
	files, _ := os.ReadDir(filepath.Join(d.dir, "journals")) // no folder, no journals
	for _, file := range files {
		name, isJournal := strings.CutSuffix(file.Name(), journalSuffix)
		if !isJournal {
			continue
		}
		if record, err := d.Last(Key(name)); err != nil {
			damaged[Key(name)] = err
		} else if record != nil {
			records[Key(name)] = record
		}
	}
	return records, damaged
}
