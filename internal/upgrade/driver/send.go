package driver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

const (
	// maxReadAge is how long ago a read may have begun whose figures a write carries.
	maxReadAge = 30 * time.Second
	// maxPollPause limits how long a Retry-After delays the check of a write's effect.
	maxPollPause = time.Minute
)

var (
	// errNotSent marks a write that the driver held back.
	errNotSent = errors.New("not sent")
	errMoved   = fmt.Errorf("%w: the pool changed since it was read", errNotSent)
)

// write sends a pending write that is saved, and gives the machine its answer.
func (d *Driver) write(ctx context.Context, write model.Write, why string) (delay time.Duration, blocker error) {
	err := d.send(ctx, write, why)
	if d.lastWrite.ID != d.pendingID {
		d.state.Record.Log.RemoveWrite(d.pendingID)
	}
	if errors.Is(err, store.ErrTakenOver) {
		return 0, err
	}
	answer := answerOf(err)
	slog.Debug("write", "ref", d.subject.Known.Ref, "why", why, "answer", answer.Kind, "class", transport.ClassOf(err))
	d.Reporter.EmitChange(progress.EventNotice, d.state.Answered(answer, time.Now()))
	if failed, isFailedCheck := errors.AsType[FailedChecks](err); isFailedCheck {
		d.state.Fail(failed.Error())
		return 0, nil
	}
	switch {
	case errors.Is(err, errMoved):
		return d.soon(), nil
	case answer.Kind == machine.NotSent:
		return d.delay(err), err
	}
	// The next poll comes at once, while a node that the write cost can still be seen.
	return min(answer.RetryAfter, maxPollPause), nil
}

// answerOf sorts the outcome of a write for the machine.
func answerOf(err error) machine.Answer {
	if err == nil {
		return machine.Answer{Kind: machine.Accepted}
	}
	answer := machine.Answer{Kind: machine.NotSent, Message: err.Error(), RetryAfter: transport.RetryAfterOf(err)}
	if errors.Is(err, errNotSent) {
		return answer
	}
	switch transport.ClassOf(err) {
	case transport.Unavailable, transport.Unclassified:
		answer.Kind = machine.Unknown
	case transport.Busy, transport.Conflict, transport.Throttled, transport.LoggedOut:
		answer.Kind = machine.Retry
	case transport.Rejected, transport.NotFound:
		answer.Kind = machine.Refused
	default:
		answer.Kind, answer.Final = machine.Refused, true
	}
	return answer
}

// send is the one way in which a write reaches a cloud. It renews the Lease, reads
// the pool once more, and sends only if that is still as it was when the write was worked out.
func (d *Driver) send(ctx context.Context, write model.Write, why string) error {
	if d.BeforeWrite != nil {
		if err := d.BeforeWrite(ctx); err != nil {
			return fmt.Errorf("%w: %w", errNotSent, err)
		}
	}
	if err := d.confirmClaim(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	ctx = transport.Urgent(ctx)
	readAt := time.Now().Round(0) // by the wall clock, which goes on while a laptop sleeps
	pool, err := d.reread(ctx, write)
	if err != nil {
		return err
	}
	request, err := d.subject.Describe(pool, write)
	if err != nil {
		return err
	}
	entry := d.historyEntry(why, request)
	entry.ID, entry.After = d.pendingID, pool.After(write).Sizes()
	err = d.logAndSend(ctx, &entry, func(ctx context.Context) error {
		if time.Since(readAt) > maxReadAge {
			return fmt.Errorf("%w: the pool was read more than %s ago", errNotSent, maxReadAge)
		}
		return d.subject.Send(ctx, pool, write)
	})
	if !errors.Is(err, errNotSent) {
		d.lastWrite = entry
	}
	if err == nil {
		d.Reporter.Emit(progress.EventWrite, why+": "+request)
	}
	return err
}

// confirmClaim also asks for the cluster's Lease: whoever took that may have ended the run that this pool is part of.
func (d *Driver) confirmClaim(ctx context.Context) error {
	if d.Parent != nil {
		if err := d.Parent.Claim.Confirm(ctx); err != nil {
			return err
		}
	}
	return d.Claim.Confirm(ctx)
}

func (d *Driver) reread(ctx context.Context, write model.Write) (model.Pool, error) {
	observed := d.last.Pool
	if write.Kind == model.WriteCancel {
		return observed, nil // it carries no figure, and a rolling pool never holds still
	}
	pool, err := d.subject.Read(ctx)
	if err != nil {
		return model.Pool{}, fmt.Errorf("%w: %w", errNotSent, err)
	}
	if !subject.SameSettings(pool, observed) {
		return model.Pool{}, errMoved
	}
	if err := d.subject.CheckWrite(pool, write); err != nil {
		return model.Pool{}, transport.Errorf(transport.Rejected, "%v", err)
	}
	return pool, nil
}

func (d *Driver) historyEntry(why, request string) record.Entry {
	pool := d.last.Pool
	return record.Entry{
		ID: rand.Text(), At: time.Now().UTC(), Operator: d.Session.Operator, Run: d.state.Record.Run, Action: d.Session.Action, Step: why,
		Ref: pool.Ref, Cloud: pool.Cloud, Cluster: pool.Cluster.ID, Pool: pool.ID, Request: request,
		Before: pool.Sizes(), After: pool.Sizes(), Answer: record.AnswerUnknown, Reason: d.state.Record.Log.Reason(),
	}
}

// logAndSend puts a request into the history, sends it while the Lease is held, and logs its answer.
func (d *Driver) logAndSend(ctx context.Context, entry *record.Entry, send func(context.Context) error) error {
	if err := d.subject.Source.Local.Log(*entry); err != nil {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	err := d.sendWhileHeld(ctx, send)
	d.logAnswer(entry, err)
	return err
}

// sendWhileHeld holds a request back if the process has stalled since the Lease was renewed.
func (d *Driver) sendWhileHeld(ctx context.Context, send func(context.Context) error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", errNotSent, context.Cause(ctx))
	}
	if !d.Claim.Fresh() {
		return fmt.Errorf("%w: the Lease may have lapsed", errNotSent)
	}
	ctx, cancel := d.Claim.WhileHeld(ctx)
	defer cancel()
	return send(ctx)
}

func (d *Driver) logAnswer(entry *record.Entry, err error) {
	answer := answerOf(err)
	entry.Error = answer.Message
	switch {
	case answer.Kind == machine.Accepted:
		entry.Answer = record.AnswerAccepted
	case answer.Kind != machine.Unknown, errors.Is(err, kube.ErrEvictionBlocked):
		entry.Answer = record.AnswerRefused
	default:
		entry.Answer = record.AnswerUnknown
	}
	d.state.Record.Log.SetWrite(entry.Logged())
	_ = d.subject.Source.Local.Log(*entry) // the first line stands, with its answer unknown
}

// correctHistory notes that a write which the cloud refused has taken effect.
func (d *Driver) correctHistory() {
	if d.lastWrite.Answer != record.AnswerRefused {
		return
	}
	d.lastWrite.Answer, d.lastWrite.Error = record.AnswerAccepted, "it took effect, although the answer was: "+d.lastWrite.Error
	d.state.Record.Log.SetWrite(d.lastWrite.Logged())
	_ = d.subject.Source.Local.Log(d.lastWrite) // as above
}
