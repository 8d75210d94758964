package upgrade

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// errMoved means that the pool changed while a write was being recorded.
var errMoved = fmt.Errorf("%w: the pool changed since it was read", errNotSent)

// oldestRead is how long ago a read may have begun whose figures a write carries.
const oldestRead = 30 * time.Second

// sender is the one way in which a write reaches a cloud.
type sender struct {
	*Engine
	claim  *record.Claim
	parent *record.Claim
	teller *teller
	action Action
	run    string
}

func (e *Engine) newSender(claim *record.Claim, plan *Plan, observer Observer, run string) sender {
	return sender{Engine: e, claim: claim, parent: plan.parent, teller: newTeller(observer, plan.Ref), action: plan.Action, run: run}
}

// confirm also asks for the cluster's Lease: whoever took that may have ended the run that this pool is part of.
func (s sender) confirm(ctx context.Context) error {
	if s.parent != nil {
		if err := s.parent.Confirm(ctx); err != nil {
			return err
		}
	}
	return s.claim.Confirm(ctx)
}

// send renews the Lease, logs the write, reads the pool once more and sends the
// write only if the pool is still as it was when the write was worked out.
func (s sender) send(ctx context.Context, pool model.Pool, write model.Write, why string) error {
	if err := s.confirm(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	request, err := s.Cloud.Describe(pool, write)
	if err != nil {
		return err
	}
	readAt := time.Now().Round(0) // by the wall clock, which goes on while a laptop sleeps
	fresh, err := s.reread(ctx, pool, write)
	if err != nil {
		return err
	}
	entry := record.Entry{
		ID: rand.Text(), At: time.Now().UTC(), Operator: s.Operator, Run: s.run, Action: string(s.action), Step: why,
		Ref: pool.Ref, Cloud: pool.Cloud, Cluster: pool.Cluster.ID, Pool: pool.ID, Request: request,
		Before: pool.Sizes(), After: pool.After(write).Sizes(), Answer: record.AnswerUnknown,
	}
	if err := s.Local.Log(entry); err != nil {
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	err = s.sendInTime(ctx, fresh, write, readAt)
	switch {
	case err == nil:
		entry.Answer = record.AnswerAccepted
		s.teller.tell(EventWrite, why+": "+request)
	case answerLost(err):
		entry.Error = err.Error()
	default:
		entry.Answer, entry.Error = record.AnswerRefused, err.Error()
	}
	_ = s.Local.Log(entry) // the first line stands, with its answer unknown
	return err
}

// sendInTime holds a write back if the process has stalled since it was checked.
func (s sender) sendInTime(ctx context.Context, pool model.Pool, write model.Write, readAt time.Time) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", errNotSent, context.Cause(ctx))
	case !s.claim.Fresh():
		return fmt.Errorf("%w: the Lease may have lapsed", errNotSent)
	case time.Since(readAt) > oldestRead:
		return fmt.Errorf("%w: the pool was read more than %s ago", errNotSent, oldestRead)
	}
	ctx, cancel := s.claim.WhileHeld(ctx)
	defer cancel()
	return s.Cloud.Send(ctx, pool, write)
}

func (s sender) reread(ctx context.Context, pool model.Pool, write model.Write) (model.Pool, error) {
	if write.Kind == model.WriteControlPlane || write.Kind == model.WriteCancel {
		return pool, nil // these carry no size
	}
	fresh, err := s.Read(ctx, pool)
	if err != nil {
		return model.Pool{}, fmt.Errorf("%w: %w", errNotSent, err)
	}
	was, _ := pool.Bounds()
	is, _ := fresh.Bounds()
	if unwritable(fresh) != "" || fresh.Desired != pool.Desired || is != was || fresh.State != pool.State || !slices.Equal(fresh.Zones, pool.Zones) {
		return model.Pool{}, errMoved
	}
	return fresh, clouds.RefuseShrink(fresh, write, s.Cloud.Capabilities(fresh).SizePerZone)
}

// heldBack returns why a write was not sent, if that is an outage.
func heldBack(err error) error {
	if errors.Is(err, errNotSent) && !errors.Is(err, errMoved) {
		return err
	}
	return nil
}
