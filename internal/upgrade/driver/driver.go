// Package driver has the only loop that writes: observe, step, save, send. It asks neither what kind of
// subject it has nor what kind of operation.
package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// Config is what a Driver works with.
type Config struct {
	// From is the state that the plan was made from, and that Claim was taken for.
	From      subject.State
	Claim     *store.Claim
	Operation operation.Operation
	// Session is this command's entry in the record's log, but for its driver and its time.
	Session record.Session
	// Refresh is the time between two polls.
	Refresh  time.Duration
	Observer progress.Observer
	Timeline *progress.Timeline

	// All that follows may be nil.

	// Parent drives the run that this one is part of.
	Parent *Driver
	// BeforeWrite can hold a write back with an error.
	BeforeWrite func(context.Context) error
	// MayGrow reports whether the operator has lifted the pin.
	MayGrow func() bool
	// Notify is told when the run starts, stalls, fails or ends. It must not block.
	Notify func(model.Notice)
	// Advise returns the Terraform lines to change for a subject as a run has left it, and whether any were checked.
	Advise func(model.Pool, model.Target) (lines []string, checked bool)
}

// Driver carries one record's run on. One goroutine uses it.
type Driver struct {
	Config
	Reporter *progress.Reporter

	subject subject.Subject
	poller  subject.Poller
	state   machine.State
	saved   record.Record
	last    subject.Reading
	// wasObserved means that last is no longer the plan's.
	wasObserved bool
	// pendingID is the id that the pending write has in the record's log.
	pendingID string
	// lastWrite is the history's entry for the newest write that was sent.
	lastWrite record.Entry
	evictions map[string]record.Entry
	blocked   errorStreak
	login     LoginWait
	copy      copyStatus
}

// New returns a driver that has no record before Begin.
func New(config Config) *Driver {
	from := config.From
	d := &Driver{
		Config: config, subject: from.Subject, poller: subject.Poller{Subject: from.Subject, Access: from.Access},
		last: subject.Reading{Observation: machine.Observation{Pool: from.Pool}}, evictions: map[string]record.Entry{},
	}
	d.Reporter = progress.NewReporter(d.notifyingStalls(config.Observer), from.Pool.Ref, config.Timeline)
	return d
}

// Record is the run's. A change to it is stored by the next Save.
func (d *Driver) Record() *record.Record { return &d.state.Record }

// Seen is the newest observation.
func (d *Driver) Seen() machine.Observation { return d.last.Observation }

// Fail stops the run.
func (d *Driver) Fail(reason string) { d.state.Fail(reason) }

// Stopped reports whether there is nothing more for this process to do.
func (d *Driver) Stopped() bool { return d.state.Stopped() }

// HasWritten reports whether this process has sent a write, whatever the answer was.
func (d *Driver) HasWritten() bool { return d.lastWrite.ID != "" }

// WasRefused reports whether the last write was refused, and has been seen to have no effect.
func (d *Driver) WasRefused() bool {
	return d.lastWrite.Answer == record.AnswerRefused && d.state.Record.PendingWrite == nil
}

func (d *Driver) isStored() bool { return d.state.Record.Kind.IsStored() }

// Begin makes a draft the run's record: a new one, or one that this process takes over.
func (d *Driver) Begin(draft record.Record) {
	d.state.Record = d.Claim.Begin(draft)
	d.logSession(draft.Run == "")
	if d.Parent == nil {
		d.Timeline.Started = d.state.Record.Started
	}
}

// ReadBounds reads the bounds that a new record saves.
func (d *Driver) ReadBounds(ctx context.Context) (model.Bounds, error) {
	read, err := d.poller.Poll(ctx, nil)
	if err != nil {
		return model.Bounds{}, err
	}
	if reason := read.Pool.Unwritable(); reason != "" {
		return model.Bounds{}, fmt.Errorf("%s: %s; %w", read.Pool.Ref, reason, subject.ErrTryAgain)
	}
	bounds, _ := read.Pool.Bounds()
	if d.Parent != nil {
		err = d.Parent.Claim.Confirm(ctx)
	}
	return bounds, err
}

// Drive runs until the operation has no more steps, or ctx ends.
func (d *Driver) Drive(ctx context.Context) error {
	if err := d.PublishRecord(ctx); err != nil {
		return err
	}
	d.state.HasYielded = false
	for !d.state.IsOver() {
		delay, err := d.iterate(ctx)
		if err == nil && !d.state.IsOver() {
			err = transport.Sleep(ctx, delay)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// iterate takes one step, and returns how long to wait before the next.
func (d *Driver) iterate(ctx context.Context) (time.Duration, error) {
	err := d.observe(ctx)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		return d.handleReadError(ctx, err)
	}
	if d.MayGrow != nil && d.MayGrow() {
		d.state.Record.AllowGrowth = true
	}
	var next machine.Decision
	d.state, next = machine.Machine{Cloud: d.subject, Operation: d.Operation, Refresh: d.Refresh}.Step(d.state, d.last.Observation)
	d.logPendingWrite(next.Action)
	if err := d.Save(ctx); err != nil {
		return 0, err
	}
	d.report(ctx, next)

	delay, blocker := d.act(ctx, next.Action)
	if errors.Is(blocker, store.ErrTakenOver) || errors.Is(blocker, store.ErrUnwritable) {
		return 0, blocker
	}
	if err := d.Save(ctx); err != nil {
		return 0, err
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	d.reportBlocker(blocker)
	if err := d.login.Note(blocker, clouds.Login{}); err != nil {
		return 0, err
	}
	d.blocked.note(blocker)
	if d.blocked.isPermanent() {
		d.Fail(blocker.Error())
	}
	d.RepairCopies(ctx)
	return delay, d.Save(ctx)
}

func (d *Driver) observe(ctx context.Context) error {
	read, err := d.poller.Poll(ctx, d.state.Record.Watched())
	if err != nil {
		return err
	}
	if read.Pool.BoundsInCluster && errors.Is(read.ClusterErr, model.ErrWrongCluster) {
		return read.ClusterErr // the bounds are another cluster's
	}
	if d.state.Record.Phase == model.PhaseSettle && read.Client != nil {
		workloads, err := read.Client.UnavailableWorkloads(ctx)
		if err == nil {
			read.Workloads = append([]model.UnavailableWorkload{}, workloads...)
		}
	}
	d.last = read
	d.wasObserved = true
	return nil
}

// act carries out an action. It returns how long to wait, and what kept it from acting, if anything.
func (d *Driver) act(ctx context.Context, action machine.Action) (time.Duration, error) {
	switch {
	case action.Write != nil:
		return d.write(ctx, *action.Write, action.Why)
	case action.Cordon != nil:
		return d.soon(), d.setCordons(ctx, action.Cordon, true)
	case action.Evict != nil:
		return d.soon(), d.evictFrom(ctx, action.Evict)
	case action.Uncordon != nil:
		return d.soon(), d.setCordons(ctx, action.Uncordon, false)
	case action.NeedsCluster:
		return d.Refresh, cmp.Or(d.last.ClusterErr, transport.Errorf(transport.NotFound, "%v", subject.ErrNoNodes))
	case action.Pace == machine.AtOnce:
		return 0, nil
	case action.Pace == machine.Soon:
		return d.soon(), nil
	}
	return d.Refresh, nil
}

// delay is the time until the next poll, which is longer if the server behind err asked for that.
func (d *Driver) delay(err error) time.Duration { return max(d.Refresh, transport.RetryAfterOf(err)) }

func (d *Driver) soon() time.Duration { return Soon(d.Refresh) }

// Soon is the wait for an effect that is expected at once.
func Soon(refresh time.Duration) time.Duration { return min(refresh, 2*time.Second) }

// Save stores the record if it has changed, and is of a kind that is stored.
func (d *Driver) Save(ctx context.Context) error {
	d.logEnd()
	if !d.isStored() || reflect.DeepEqual(d.saved, d.state.Record) {
		return nil
	}
	err := d.Claim.Save(ctx, &d.state.Record)
	d.saved = d.state.Record
	return err
}
