package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// permanentAfter is how many polls in a row must be refused before a run gives up.
const permanentAfter = 5

// driver is the only loop that writes, for pools, control planes and scaling
// alike: observe, step, save, send.
type driver struct {
	engine   *Engine
	run      *Run
	action   Action
	claim    *store.Claim
	poller   poller
	reporter *progress.Reporter
	// parent drives the cluster run that this pool is part of, if any.
	parent *driver
	// beforeWrite, if set, can hold a write back with an error.
	beforeWrite func(context.Context) error

	state machine.State
	saved record.Record
	last  observation
	// wasObserved means that last is no longer the plan's.
	wasObserved bool
	// pendingID is the id that the pending write has in the record's log.
	pendingID string
	// lastWrite is the history's entry for the newest write that was sent.
	lastWrite record.Entry
	evictions map[string]record.Entry
	blocked   errorStreak
	login     loginWait
	copy      copyStatus
}

// errorStreak counts the polls in a row that ended in an error which waiting does not fix.
type errorStreak int

func (s *errorStreak) note(err error) {
	if !transport.IsPermanent(err) && !errors.Is(err, model.ErrWrongCluster) {
		*s = 0
		return
	}
	*s++
}

func (s errorStreak) isPermanent() bool { return s >= permanentAfter }

// loginTimeout is how long a run waits for someone to log in again. Under a scheduler, nobody will.
const loginTimeout = 30 * time.Minute

// ErrLoginLost ends a run whose login is refused, and is not going to come back.
var ErrLoginLost = errors.New("the login stays refused")

// loginWait follows the polls in a row at which a login was refused.
type loginWait struct {
	since time.Time
	polls int
}

// note returns an error once there is no point in waiting.
func (w *loginWait) note(err error, cloud clouds.Writer) error {
	if transport.ClassOf(err) != transport.LoggedOut {
		*w = loginWait{}
		return nil
	}
	w.since = cmp.Or(w.since, time.Now())
	w.polls++
	waited := time.Since(w.since)
	switch {
	case w.polls < permanentAfter:
	case cloud != nil && cloud.Login().NeedsRestart && waited >= time.Minute:
		return fmt.Errorf("%w, and a new one in the environment reaches only a new process: %w", ErrLoginLost, err)
	case waited >= loginTimeout:
		return fmt.Errorf("%w after %s: %w", ErrLoginLost, model.Age(loginTimeout), err)
	}
	return nil
}

func (r *Run) newDriver(plan *Plan, claim *store.Claim, parent *driver) *driver {
	d := &driver{
		engine: r.engine, run: r, action: plan.Action, claim: claim, parent: parent,
		poller:    poller{engine: r.engine, known: plan.Pool, access: plan.basis.access},
		last:      observation{seen: machine.Observation{Pool: plan.Pool}},
		evictions: map[string]record.Entry{},
	}
	d.reporter = progress.NewReporter(d.notifyingStalls(r.observer), plan.Ref, &r.timeline)
	return d
}

// start is begin for a run that may write to the cloud.
func (d *driver) start(ctx context.Context, draft record.Record, accepted []model.CheckID) error {
	if d.engine.MayStart != nil && d.parent == nil {
		if err := d.engine.MayStart(ctx); err != nil {
			return err
		}
	}
	d.begin(draft, accepted)
	d.notify(model.NoticeStarted, draft.Target.String(), "")
	return nil
}

func (d *driver) begin(draft record.Record, accepted []model.CheckID) {
	if accepted != nil {
		draft.Accepted = slices.Compact(slices.Sorted(slices.Values(accepted)))
	}
	d.state.Record = d.claim.Begin(draft)
	d.logSession(draft.Run == "")
	if d.parent == nil {
		d.run.timeline.Started = d.state.Record.Started
	}
}

// readBounds reads the bounds that a new record saves.
func (d *driver) readBounds(ctx context.Context) (model.Bounds, error) {
	read, err := d.poller.poll(ctx, nil)
	if err != nil {
		return model.Bounds{}, err
	}
	pool := read.seen.Pool
	if reason := pool.Unwritable(); reason != "" {
		return model.Bounds{}, fmt.Errorf("%s: %s; %w", pool.Ref, reason, ErrTryAgain)
	}
	bounds, _ := pool.Bounds()
	if d.parent != nil {
		err = d.parent.claim.Confirm(ctx)
	}
	return bounds, err
}

// drive runs until the machine has nothing more to do, or ctx ends.
func (d *driver) drive(ctx context.Context) error {
	if err := d.publishRecord(ctx); err != nil {
		return err
	}
	for !d.finished() {
		delay, err := d.iterate(ctx)
		if err == nil && !d.finished() {
			err = transport.Sleep(ctx, delay)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) finished() bool {
	return d.state.Stopped() || d.state.Record.Phase == model.PhasePools
}

// iterate takes one step, and returns how long to wait before the next.
func (d *driver) iterate(ctx context.Context) (time.Duration, error) {
	err := d.observe(ctx)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		return d.handleReadError(ctx, err)
	}
	d.state.Record.AllowGrowth = d.state.Record.AllowGrowth || d.run.grow.Load()
	var next machine.Decision
	d.state, next = d.engine.machine(d.poller.known).Step(d.state, d.last.seen)
	d.logPendingWrite(next.Action)
	if err := d.save(ctx); err != nil {
		return 0, err
	}
	d.report(ctx, next)
	delay, blocker := d.act(ctx, next.Action)
	if errors.Is(blocker, store.ErrTakenOver) || errors.Is(blocker, store.ErrUnwritable) {
		return 0, blocker
	}
	if err := d.save(ctx); err != nil {
		return 0, err
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	d.reportBlocker(blocker)
	if err := d.login.note(blocker, nil); err != nil {
		return 0, err
	}
	d.blocked.note(blocker)
	if d.blocked.isPermanent() {
		d.state.Fail(blocker.Error())
	}
	d.repairCopies(ctx)
	return delay, d.save(ctx)
}

func (d *driver) observe(ctx context.Context) error {
	var target *model.Target
	if r := d.state.Record; r.Phase == model.PhaseUpgrade || r.Phase == model.PhaseWatch {
		target = &r.Target
	}
	read, err := d.poller.poll(ctx, target)
	if err != nil {
		return err
	}
	if read.seen.Pool.BoundsInCluster && errors.Is(read.clusterErr, model.ErrWrongCluster) {
		return read.clusterErr // the bounds are another cluster's
	}
	d.last, d.wasObserved = read, true
	return nil
}

// handleReadError waits out an outage or an expired login. An error that stays, such as a deleted pool, fails the run.
func (d *driver) handleReadError(ctx context.Context, err error) (time.Duration, error) {
	slog.Debug("poll failed", "ref", d.poller.known.Ref, "class", transport.ClassOf(err))
	if d.state.Scale != nil && d.lastWrite.ID == "" {
		return 0, err // nothing has been changed, and someone is waiting
	}
	d.blocked.note(err)
	if d.blocked.isPermanent() {
		reason := "it can no longer be read: "
		if transport.ClassOf(err) == transport.NotFound {
			reason = "it no longer exists: "
		}
		d.state.Fail(reason + err.Error())
		return 0, d.save(ctx)
	}
	if err := d.login.note(d.engine.withLoginHint(err), d.engine.Cloud); err != nil {
		return 0, err
	}
	d.state.MissedPoll()
	d.reporter.Paused("the cloud", d.engine.withLoginHint(err))
	d.repairCopies(ctx)
	return d.engine.delay(err), nil
}

// orDeleted replaces an outage of the cluster with the cloud's answer, if that is that it no longer exists.
func (d *driver) orDeleted(ctx context.Context, err error) error {
	if !transport.IsOutage(err) {
		return err
	}
	if _, readErr := d.engine.readSubject(ctx, d.poller.known); transport.ClassOf(readErr) == transport.NotFound {
		return fmt.Errorf("it no longer exists: %w", readErr)
	}
	return err
}

func (e *Engine) withLoginHint(err error) error {
	if e.Cloud == nil {
		return err
	}
	hint := e.Cloud.Login().Hint
	if transport.ClassOf(err) != transport.LoggedOut || strings.Contains(err.Error(), hint) {
		return err
	}
	return fmt.Errorf("%w; %s", err, hint)
}

// act carries out an action. It returns how long to wait, and what kept it from acting, if anything.
func (d *driver) act(ctx context.Context, action machine.Action) (time.Duration, error) {
	switch {
	case action.Write != nil:
		return d.write(ctx, *action.Write, action.Why)
	case action.Drain != "":
		return d.engine.soon(), d.drain(ctx, action.Drain)
	case action.Uncordon != "":
		return d.engine.soon(), d.setCordon(ctx, action.Uncordon, false)
	case action.NeedsCluster:
		return d.engine.Refresh, cmp.Or(d.last.clusterErr, transport.Errorf(transport.NotFound, "%v", errNoNodes))
	case action.Pace == machine.AtOnce:
		return 0, nil
	case action.Pace == machine.Soon:
		return d.engine.soon(), nil
	}
	return d.engine.Refresh, nil
}

// save stores the record if it has changed. A scale has none.
func (d *driver) save(ctx context.Context) error {
	d.logEnd()
	if d.state.Scale != nil || reflect.DeepEqual(d.saved, d.state.Record) {
		return nil
	}
	err := d.claim.Save(ctx, &d.state.Record)
	d.saved = d.state.Record
	return err
}
