// Package store keeps records: in the journal, the history and the lock on this
// machine, and in the ConfigMap and the Lease in the cluster.
package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/poolguard/poolguard/internal/record"
)

// Local is what one machine keeps of its runs.
type Local interface {
	// Lock fails with ErrLocked while another process works on the key.
	Lock(record.Key) (unlock func(), err error)
	// Locked reports whether some process holds the key's lock.
	Locked(record.Key) bool
	// Last returns the newest record in the key's journal, or nil.
	Last(record.Key) (*record.Record, error)
	// Append returns once the record is on disk.
	Append(record.Record) error
	// Log adds to the history.
	Log(record.Entry) error
	// Machine is the same for all processes that share these locks, and for no other.
	Machine() string
}

// ErrLocked means that another process on this machine holds the lock.
var ErrLocked = errors.New("another poolguard on this machine is working on it")

// lockTimeout outlasts a dashboard that is only looking at the lock.
const lockTimeout = 200 * time.Millisecond

// Disk is the Local in poolguard's state folder. Reading creates nothing.
type Disk struct {
	dir     string
	machine func() string
}

// NewDisk does no I/O.
func NewDisk(dir string) *Disk {
	disk := &Disk{dir: dir}
	disk.machine = sync.OnceValue(disk.identify)
	return disk
}

// Machine implements Local.
func (d *Disk) Machine() string { return d.machine() }

// identify mixes in a random name, since containers share host names and
// paths, and those two, since home folders get copied.
func (d *Disk) identify() string {
	path := filepath.Join(d.dir, "machine")
	name, err := os.ReadFile(path)
	if err != nil || len(name) == 0 {
		name = []byte(rand.Text())
		// If this fails, our own dead Lease is merely waited out like a colleague's.
		_ = os.MkdirAll(d.dir, 0o700)
		_ = os.WriteFile(path, name, 0o600)
	}
	host, _ := os.Hostname()
	sum := sha256.Sum256(fmt.Appendf(name, "\x00%s\x00%s", host, d.dir))
	return hex.EncodeToString(sum[:6])
}

func (d *Disk) lockPath(key record.Key) string {
	return filepath.Join(d.dir, "locks", string(key)+".lock")
}

// Lock implements Local.
func (d *Disk) Lock(key record.Key) (func(), error) {
	if err := os.MkdirAll(filepath.Dir(d.lockPath(key)), 0o700); err != nil {
		return nil, unwritable(err)
	}
	lock := flock.New(d.lockPath(key))
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	_, err := lock.TryLockContext(ctx, lockTimeout/10)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrLocked
	}
	if err != nil {
		return nil, unwritable(err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Locked implements Local.
func (d *Disk) Locked(key record.Key) bool {
	lock := flock.New(d.lockPath(key), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}

func unwritable(err error) error {
	return fmt.Errorf("%w: %w; free some space or point XDG_STATE_HOME elsewhere", ErrUnwritable, err)
}

// appendLine adds a line and syncs it. A line that a crash tore is ended first,
// so that it cannot spoil the new one.
func appendLine(path string, line []byte) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
		line = append([]byte{'\n'}, line...)
	}
	if _, err := file.Write(append(line, '\n')); err != nil {
		return err
	}
	if err := file.Sync(); err != nil || info.Size() > 0 {
		return err
	}
	return errors.Join(syncDir(filepath.Dir(path)), syncDir(filepath.Dir(filepath.Dir(path))))
}

// syncDir makes a new file's name durable. Windows does that by itself.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a parent that is not ours holds no name that we just made
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if runtime.GOOS == "windows" {
		return nil
	}
	return dir.Sync()
}

// ErrUnwritable means that the state folder takes no write, which waiting does not cure.
var ErrUnwritable = errors.New("cannot write to the state folder")
