// Package rollout upgrades many pools and clusters in stages. It decides what starts
// when, and leaves every write to a cloud to the upgrade engine.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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

// ErrFileEdited stops a run before its next step, since the edit may take back what the run would do.
var ErrFileEdited = fmt.Errorf("%w: the file was edited while it ran; run it again to go on as it says now", ErrNotFinished)

// Backend is the fleet as a rollout needs it.
type Backend interface {
	// Snapshot polls every source and cluster once.
	Snapshot(ctx context.Context) *fleet.Snapshot
	// Engine returns a new engine for a source. Its Cloud is nil if the source's pools cannot be upgraded.
	Engine(source string) *upgrade.Engine
	// WhyReadOnly says why nothing of a source may be written, or returns "".
	WhyReadOnly(source string) string
}

// Local is this machine's store.
type Local interface {
	store.Local
	ReadRollouts() (map[record.Key][]byte, error)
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
	// Notify must not block, and Deliver reports whether the notice has arrived. Both may be nil.
	Notify  func(model.Notice)
	Deliver func(context.Context, model.Notice) bool
	// Planning, if set, is told how many clusters a plan has checked. It is called from several goroutines.
	Planning func(checked, all int)
}

// View is a rollout as just read.
type View struct {
	File     *spec.File
	Snapshot *fleet.Snapshot
	// State has no Started time before the rollout's first write. Its members are then what the selectors match now.
	State *state.State
	// Warnings say what could not be read, and what the selectors match in vain.
	Warnings []string
	// Selected is what the selectors match now, stage by stage.
	Selected []state.Stage

	// polledAt is when the poll behind Snapshot began.
	polledAt time.Time
	// skipping are the refs that the operator is about to skip.
	skipping []string
	// unread says, by a cluster's ref, why its copy of the state is not known.
	unread map[string]error
	// plan is the last that was made of the view.
	plan *Plan
}

// spares reports whether a ref is skipped, or about to be.
func (v *View) spares(ref string) bool {
	return v.State.IsSkipped(ref) || slices.ContainsFunc(v.skipping, func(skip string) bool { return state.Covers(skip, ref) })
}

// HasStarted reports whether the members are fixed.
func (v *View) HasStarted() bool { return !v.State.Started.IsZero() }

// Read polls the fleet, and finds the rollout's state here and in the clusters. It writes nothing.
// Nothing is asked of the refs that the operator is skipping.
func (r *Rollout) Read(ctx context.Context, skipping ...string) (*View, error) {
	view := &View{File: r.File, polledAt: time.Now(), skipping: skipping}
	view.Snapshot = r.Backend.Snapshot(ctx)
	err := r.loadState(ctx, view)
	if err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if view.State == nil {
		return view, r.selectMembers(view)
	}
	if err := r.checkMembers(view); err != nil {
		return view, err
	}
	view.Selected = r.selectNow(view.Snapshot)
	if newer := view.newerImages(); len(newer) > 0 {
		view.Warnings = append(view.Warnings, fmt.Sprintf("the rollout is finished, but there is a newer image for %s%s; "+
			"`%s` begins the next round",
			newer[0], model.AndMore(len(newer)-1), r.command("--again")))
	}
	return view, r.refuseIdleExclusions(view)
}

// NextRound begins a finished rollout of images anew, if there are newer ones. Only its skips last.
func (r *Rollout) NextRound(view *View) (*View, error) {
	if len(view.newerImages()) == 0 {
		return view, nil
	}
	next := &View{File: view.File, Snapshot: view.Snapshot, skipping: view.skipping, unread: view.unread}
	if err := r.selectMembers(next); err != nil {
		return nil, err
	}
	next.State.Round = view.State.Round + 1
	next.State = state.Merge(next.State, view.State)
	return next, nil
}

// newerImages lists the pools that a finished rollout of images would upgrade in its next round.
func (v *View) newerImages() (refs []string) {
	if v.File.Image == "" || !v.HasStarted() || !v.State.IsFinished() {
		return nil
	}
	listed := indexFleet(v.Snapshot)
	for _, stage := range v.Selected {
		for _, subject := range subjectsOf(stage) {
			row := listed.row(subject)
			if row != nil && row.NewerImage != "" && !v.spares(row.Ref) {
				refs = append(refs, row.Ref)
			}
		}
	}
	return refs
}

func (r *Rollout) key() record.Key { return state.KeyOf(r.File.Name, r.File.Target()) }

// Label names a rollout in the records of its runs.
func Label(file *spec.File) string { return file.Name + " to " + file.Target().String() }

func (r *runner) reason() string { return cmp.Or(r.options.Reason, r.state().Reason) }

// command is the line that runs the rollout again, with more arguments.
func (r *Rollout) command(arguments ...string) string { return RunCommand(r.File, arguments...) }

// RunCommand is the line that runs a file, with more arguments.
func RunCommand(file *spec.File, arguments ...string) string {
	words := []string{model.Program + " rollout run", "FILE"}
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

// After is a view with the state that a run has left, and the fleet as it is now.
func (r *Rollout) After(ctx context.Context, view *View, last *state.State) *View {
	after := *view
	after.State = last
	after.polledAt = time.Now()
	after.Snapshot = r.Backend.Snapshot(ctx)
	after.Selected = r.selectNow(after.Snapshot)
	return &after
}
