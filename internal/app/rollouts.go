package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/rollback"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/schemas"
)

// rolloutBackend is the App as a rollout needs it.
type rolloutBackend struct{ *App }

func (b rolloutBackend) Snapshot(ctx context.Context) *fleet.Snapshot {
	if b.serving.Load() {
		return fleet.New(b.sources, b.Refresh, b.checker, b.disk).Poll(ctx, fleet.Scope{}) // the dashboard's own fleet is running
	}
	return b.Poll(ctx)
}

func (b rolloutBackend) Engine(source string) *upgrade.Engine { return b.engine(source) }

// Rollout returns a file's rollout on this fleet. It does no I/O.
func (a *App) Rollout(file *spec.File) *rollout.Rollout {
	return &rollout.Rollout{
		File: file, Backend: rolloutBackend{a}, Local: a.disk, Operator: a.operator, Refresh: a.Refresh,
		Notify: a.notifier.Send, Deliver: a.notifier.Deliver,
	}
}

// LoadRollout reads a rollout's file. Without a path, it is rollout.yaml beside the configuration.
func (a *App) LoadRollout(path string) (*spec.File, error) {
	if path == "" {
		path = filepath.Join(filepath.Dir(a.Config.Path), "rollout.yaml")
	}
	return spec.Load(path, CheckIDs())
}

// PlanRollout reads a rollout, and lists its steps.
func (a *App) PlanRollout(ctx context.Context, file *spec.File) (*rollout.View, *rollout.Plan, error) {
	view, err := a.Rollout(file).Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	return view, a.Rollout(file).Plan(ctx, view), nil
}

// PlanRolloutRollback plans to undo what the rollout in a file has done.
func (a *App) PlanRolloutRollback(ctx context.Context, path string, options upgrade.Request) (*rollback.Plan, error) {
	file, err := a.LoadRollout(path)
	if err != nil {
		return nil, err
	}
	of := a.Rollout(file)
	view, err := of.Read(ctx)
	if err != nil {
		return nil, err
	}
	if err := of.RefuseReadOnly(view); err != nil && !options.DryRun {
		return nil, err
	}
	return rollback.New(ctx, of, view, options)
}

// SetRolloutPaused pauses a rollout, or ends its pause, and returns its state.
func (a *App) SetRolloutPaused(ctx context.Context, file *spec.File, paused bool, reason string) (*state.State, error) {
	of := a.Rollout(file)
	view, err := of.Read(ctx)
	if err != nil {
		return nil, err
	}
	decide := of.Resume
	if paused {
		decide = of.Pause
	}
	err = decide(ctx, view, reason)
	for _, run := range a.Rollouts() {
		if run.File.Name == file.Name && run.File.Target() == file.Target() {
			a.runs.editRollout(run.ID, func(run *RolloutRun) { run.Decided = view.State })
		}
	}
	return view.State, err
}

// SaveRollout writes a file that the wizard made, and returns its path. It never replaces a file.
func (a *App) SaveRollout(file *spec.File, path string) (string, error) {
	text, err := file.Text()
	if err != nil {
		return "", err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", fmt.Errorf("the rollout was not saved: %w; choose another name", err)
	}
	if schemas.Rollout.WriteBeside(path) == nil { // the rollout runs without it
		text = append([]byte(schemas.Rollout.Comment()), text...)
	}
	_, err = out.Write(text)
	if err := errors.Join(err, out.Close()); err != nil {
		return "", fmt.Errorf("the rollout was not saved: %w", err)
	}
	return filepath.Abs(path)
}

// RolloutRun is a rollout that this process runs or has run, as it stood at one moment.
type RolloutRun struct {
	// ID is its index in Update.Rollouts.
	ID    int
	File  *spec.File
	State *state.State
	// Decided has a pause or a resume of this process, which the run learns of only before its next step. It may be nil.
	Decided *state.State
	// Selected is what the file selected when the run began.
	Selected []state.Stage
	// Active holds the status of each pool or control plane that is being upgraded, by ref.
	Active map[string]progress.Status
	Events []rollout.Event
	// Ended means that this process no longer drives it. Err is nil if it is finished.
	Ended bool
	Err   error
}

// StartRollout runs a rollout in the background. A later run of the same rollout takes the earlier one's place in the list.
func (a *App) StartRollout(ctx context.Context, view *rollout.View, options rollout.Options) (RolloutRun, error) {
	file, err := a.withSavedFile(view.File)
	if err != nil {
		return RolloutRun{}, err
	}
	view.File = file
	started, err := a.runs.addRollout(RolloutRun{File: file, State: view.State, Selected: view.Selected})
	if err != nil {
		return RolloutRun{}, err
	}
	options.Observer = func(event rollout.Event) { a.observeRollout(started.ID, event) }
	a.runs.working.Go(func() {
		defer a.fleet.Recover()
		last, err := a.Rollout(file).Run(ctx, view, options)
		a.runs.editRollout(started.ID, func(run *RolloutRun) {
			run.State, run.Active = last, nil
			run.Ended, run.Err = true, err
		})
		a.RefreshNow()
	})
	return started, nil
}

// ContinueRollout is StartRollout for the file at path, as it is now.
func (a *App) ContinueRollout(ctx context.Context, path string, options rollout.Options) error {
	file, err := a.LoadRollout(path)
	if err != nil {
		return err
	}
	view, err := a.Rollout(file).Read(ctx, options.Skip...)
	if err != nil {
		return err
	}
	if err := view.CheckOptions(options); err != nil {
		return err
	}
	_, err = a.StartRollout(ctx, view, options)
	return err
}

// withSavedFile keeps an unsaved rollout in the state folder, so that it can be continued after the dashboard has quit.
func (a *App) withSavedFile(file *spec.File) (*spec.File, error) {
	if file.Path != "" {
		return file, nil
	}
	folder := filepath.Dir(a.disk.RolloutPath(""))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	path, err := a.SaveRollout(file, filepath.Join(folder, file.Name+".yaml"))
	saved := *file
	saved.Path = path
	return &saved, err
}

func (r *runs) addRollout(run RolloutRun) (RolloutRun, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.signal()
	run.ID = slices.IndexFunc(r.rollouts, func(earlier RolloutRun) bool {
		return earlier.File.Name == run.File.Name && earlier.File.Target() == run.File.Target()
	})
	if run.ID < 0 {
		run.ID = len(r.rollouts)
		r.rollouts = append(r.rollouts, run)
		return run, nil
	}
	if !r.rollouts[run.ID].Ended {
		return run, fmt.Errorf("rollout %s is running already", run.File.Name)
	}
	run.Events = r.rollouts[run.ID].Events
	r.rollouts[run.ID] = run
	return run, nil
}

func (r *runs) editRollout(id int, change func(*RolloutRun)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.rollouts[id])
	r.signal()
}

// Rollouts returns those of this process.
func (a *App) Rollouts() []RolloutRun {
	a.runs.mu.Lock()
	defer a.runs.mu.Unlock()
	return slices.Clone(a.runs.rollouts)
}

func (a *App) observeRollout(id int, event rollout.Event) {
	a.runs.editRollout(id, func(run *RolloutRun) {
		// New maps and slices, since earlier updates still show the old ones.
		active := map[string]progress.Status{}
		maps.Copy(active, run.Active)
		run.State, run.Active = event.State, active
		switch event.Kind {
		case rollout.EventProgress:
			active[event.Ref] = event.Progress.Status
		case rollout.EventEnded:
			delete(active, event.Ref)
		}
		if event.IsNews() {
			run.Events = slices.Concat(run.Events[max(0, len(run.Events)-eventsKept+1):], []rollout.Event{event})
		}
	})
	if event.Kind == rollout.EventEnded {
		a.RefreshNow()
	}
}
