package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/textfile"
)

// RolloutPath is the file that holds a rollout's state.
func (d *Disk) RolloutPath(key record.Key) string {
	return filepath.Join(d.dir, "rollouts", string(key)+".json")
}

// ReadRollout returns nil if this machine has no state of the rollout.
func (d *Disk) ReadRollout(key record.Key) ([]byte, error) {
	text, err := textfile.Read(d.RolloutPath(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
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
