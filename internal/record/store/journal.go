package store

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

	"github.com/moby/sys/atomicwriter"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/textfile"
)

const (
	journalSuffix = ".jsonl"
	// largestJournal is the size past which a journal is cut down to its newest record.
	largestJournal = 32 << 10
)

// ErrJournalDamaged is wrapped by the error for a journal that holds something other than records.
var ErrJournalDamaged = errors.New("it is damaged")

func (d *Disk) journalPath(key record.Key) string {
	return filepath.Join(d.dir, "journals", string(key)+journalSuffix)
}

// Append implements Local. Every line of a journal is a whole record.
func (d *Disk) Append(r record.Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path, write := d.journalPath(r.Key()), appendLine
	if info, err := os.Stat(path); err == nil && info.Size() > largestJournal {
		write = replaceWithLine
	}
	if err := write(path, line); err != nil {
		return unwritable(err)
	}
	return nil
}

func replaceWithLine(path string, line []byte) error {
	if err := atomicwriter.WriteFile(path, append(line, '\n'), 0o600); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// Last implements Local.
func (d *Disk) Last(key record.Key) (*record.Record, error) {
	text, err := textfile.Read(d.journalPath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	last, err := LastIn(text)
	if err != nil {
		return nil, fmt.Errorf("journal %s cannot be used: %w", d.journalPath(key), err)
	}
	return last, nil
}

// LastIn returns the newest record in a journal's text.
func LastIn(journal []byte) (*record.Record, error) {
	var damage error
	for i, line := range slices.Backward(bytes.Split(journal, []byte("\n"))) {
		if json.Valid(line) {
			last, err := record.Decode(line)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
			// Damage after a closed record may hide a run. After an open one, the bounds are still known.
			if damage != nil && !last.Open() {
				return nil, damage
			}
			return last, nil
		}
		// Skip a partly written line: no request is sent until its line is synced.
		if !isPartlyWritten(line) {
			damage = fmt.Errorf("%w: line %d is not a record", ErrJournalDamaged, i+1)
		}
	}
	return nil, damage
}

func isPartlyWritten(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || (line[0] == '{' && bytes.IndexByte(line, 0) < 0)
}

// Journals returns the newest record of every journal, open or closed, and why
// the others cannot be read.
func (d *Disk) Journals() (map[record.Key]*record.Record, map[record.Key]error) {
	records, damaged := map[record.Key]*record.Record{}, map[record.Key]error{}
	files, _ := os.ReadDir(filepath.Join(d.dir, "journals")) // no folder, no journals
	for _, file := range files {
		name, isJournal := strings.CutSuffix(file.Name(), journalSuffix)
		if !isJournal {
			continue
		}
		last, err := d.Last(record.Key(name))
		if err != nil {
			damaged[record.Key(name)] = err
		} else if last != nil {
			records[record.Key(name)] = last
		}
	}
	return records, damaged
}
