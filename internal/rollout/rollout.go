// Package rollout upgrades many pools and clusters in stages. It decides what starts
// when, and leaves every write to a cloud to the upgrade engine.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// ErrNotFinished means that the rollout waits for an approval, a window or a soak, and a later run will go on.
var ErrNotFinished = errors.New("not finished yet")

// Backend is the fleet as a rollout needs it.
type Backend interface {
	// Survey polls every source and cluster once.
	Survey(ctx context.Context) *fleet.Snapshot
	// Engine returns a new engine for a source. Its Cloud is nil if the source's pools cannot be upgraded.
	Engine(source string) *upgrade.Engine
	// WhyReadOnly says why nothing of a source may be written, or returns "".
	WhyReadOnly(source string) string
}

// Local is this machine's store.
type Local interface {
	store.Local
	ReadRollout(record.Key) ([]byte, error)
	WriteRollout(record.Key, []byte) error
}

// Rollout is one file on one fleet.
type Rollout struct {
	File     *spec.File
	Backend  Backend
	Local    Local
	Operator string
	// Refresh is the time between two polls.
	Refresh time.Duration
	// Notify may be nil.
	Notify func(model.Notice)
}

// View is a rollout as just read.
type View struct {
	File     *spec.File
	Snapshot *fleet.Snapshot
	// State has no Started time before the rollout's first write. Its members are then what the selectors match now.
	State *state.State
	// Warnings say what could not be read, and what the selectors match in vain.
	Warnings []string
}

// HasStarted reports whether the members are fixed.
func (v *View) HasStarted() bool { return !v.State.Started.IsZero() }

// Read polls the fleet, and finds the rollout's state here and in the clusters. It writes nothing.
func (r *Rollout) Read(ctx context.Context) (*View, error) {
	view := &View{File: r.File, Snapshot: r.Backend.Survey(ctx)}
	if err := r.loadState(ctx, view); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if view.State != nil {
		return view, r.checkMembers(view)
	}
	return view, r.selectMembers(view)
}

func (r *Rollout) key() record.Key { return state.KeyOf(r.File.Name, r.File.Target()) }

// Label names a rollout in the records of its runs.
func Label(file *spec.File) string { return file.Name + " to " + file.Target().String() }

func (r *runner) reason() string { return cmp.Or(r.options.Reason, r.state().Reason) }

// command is the line that runs the rollout again, with more arguments.
func (r *Rollout) command(arguments ...string) string { return RunCommand(r.File, arguments...) }

// RunCommand is the line that runs a file, with more arguments.
func RunCommand(file *spec.File, arguments ...string) string {
	words := []string{"poolguard rollout run", "FILE"}
	if file.Path != "" {
		words[1] = model.ShellWord(file.Path)
	}
	for _, argument := range arguments {
		words = append(words, model.ShellWord(argument))
	}
	return strings.Join(words, " ")
}

func notFinished(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotFinished, fmt.Sprintf(format, args...))
}

// when is a moment in a message, with its zone.
func when(at time.Time) string { return at.Format("Mon 2006-01-02 15:04:05 MST") }
