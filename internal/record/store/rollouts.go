package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/textfile"
)

// RolloutPath is the file that holds a rollout's state.
func (d *Disk) RolloutPath(key record.Key) string {
	return filepath.Join(d.dir, "rollouts", string(key)+".json")
}

// WriteRollout returns once the state is on disk.
func (d *Disk) WriteRollout(key record.Key, state []byte) error {
	path := d.RolloutPath(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return unwritable(err)
	}
	if err := replaceWithLine(path, state); err != nil {
		return unwritable(err)
	}
	return nil
}

// ReadRollouts returns the state of every rollout that this machine knows.
func (d *Disk) ReadRollouts() (map[record.Key][]byte, error) {
	files, err := os.ReadDir(filepath.Dir(d.RolloutPath("")))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	states := map[record.Key][]byte{}
	for _, file := range files {
		name, isState := strings.CutSuffix(file.Name(), ".json")
		if !isState {
			continue
		}
		states[record.Key(name)], err = textfile.Read(d.RolloutPath(record.Key(name)))
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}
