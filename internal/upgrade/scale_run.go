package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// scalePatience is how long a scale waits for the cloud to show it.
const scalePatience = 10 * time.Minute

// scaler sends a scale and looks until the pool shows it. A scale saves no
// bounds, so it has no record; it takes the lock and the Lease all the same.
type scaler struct {
	sender
	request ScaleRequest
	// confirmed is the pool as the operator saw it.
	confirmed model.Pool
	// sent is the last write that may have taken effect, made for the pool before.
	sent   *model.Write
	before model.Pool
	lost   bool
	sends  int
	looks  int
	notes  []string
}

func (e *Engine) runScale(ctx context.Context, plan *Plan, site survey, request ScaleRequest, observer Observer) (Result, error) {
	claim, ctx, err := e.claim(ctx, site)
	if err != nil {
		return Result{}, err
	}
	defer claim.Release(ctx)
	begun := claim.Begin(record.Record{})
	request.AllowShrink = plan.Shrinks
	s := &scaler{
		sender:  e.newSender(claim, plan, observer, begun.Run),
		request: request, confirmed: site.pool,
	}
	pool, err := s.drive(ctx)
	result := Result{Outcome: OutcomeScaled, Seconds: secondsSince(begun.Started), After: pool.Figures(), Notes: s.notes}
	switch {
	case err != nil && s.sent == nil:
		return Result{}, fmt.Errorf("%s was not changed: %w", plan.Ref, err)
	case err != nil:
		result.Outcome, result.Summary = OutcomeFailed, plan.Ref+" may have been changed; `poolguard status` shows how it stands"
		return result, fmt.Errorf("%w. %s", err, result.Summary)
	}
	result.Summary = plan.Ref + ": " + plan.Before.ChangeTo(pool.Figures())
	e.advise(&result, pool)
	return result, nil
}

func (s *scaler) drive(ctx context.Context) (model.Pool, error) {
	pool, deadline := s.confirmed, time.Now().Add(scalePatience)
	for {
		fresh, err := s.Read(ctx, pool)
		s.teller.paused("the cloud does not answer", err)
		wait := max(s.soon(), transport.RetryAfterOf(err))
		if err == nil && unwritable(fresh) == "" {
			pool = fresh
			s.teller.sizes(pool)
			if s.putBack(pool); s.done(pool) {
				return pool, nil
			}
			if wait, err = s.turn(ctx, pool); err != nil {
				return pool, err
			}
		} else if err != nil && s.sent == nil {
			return pool, err
		}
		if time.Now().After(deadline) {
			return pool, fmt.Errorf("the cloud has not shown the change after %s", scalePatience)
		}
		if err := sleep(ctx, wait); err != nil {
			return pool, err
		}
	}
}

// done also accepts a size that the autoscaler has moved on since our write.
func (s *scaler) done(pool model.Pool) bool {
	if s.sent == nil {
		return false
	}
	was, _ := s.before.Bounds()
	bounds, _ := pool.Bounds()
	carriedSize := was == s.sent.Bounds || !s.Cloud.Capabilities(pool).SizePerZone
	movedOn := bounds == s.sent.Bounds && carriedSize && !s.lost && s.looks > lookups
	return (scaled(pool, *s.sent) || movedOn) && (pool.State != model.StateBusy || pool.Desired != s.before.Desired)
}

// putBack asks again for a node that arrived between our read and our write.
func (s *scaler) putBack(pool model.Pool) {
	if s.sent == nil || s.sent.AllowShrink || !s.Cloud.Capabilities(pool).SetDesired {
		return
	}
	size := lostToWrite(pool, len(s.before.Machines))
	if size > s.request.Desired.Or(0) && (!s.sent.Bounds.Set || size <= s.sent.Bounds.Max) {
		s.request.Desired = model.Known(size)
		s.sent.Desired = s.request.Desired
		s.notes = append(s.notes, lossNote(size, pool))
	}
}

// turn sends the write unless an earlier one may still show.
func (s *scaler) turn(ctx context.Context, pool model.Pool) (time.Duration, error) {
	can := s.Cloud.Capabilities(pool)
	if pool.State == model.StateBusy || (pool.State == model.StateUpgrading && !can.WriteDuringRoll) {
		s.teller.tellChange(EventProgress, "waiting for the cloud to finish what it is doing")
		return s.soon(), nil
	}
	was, _ := s.before.Bounds()
	if bounds, _ := pool.Bounds(); s.sent != nil && (bounds == was || !can.SizePerZone) && s.looks <= lookups {
		s.looks++
		return max(s.soon(), lookupTime/lookups), nil
	}
	write, err := scaleWrite(pool, can, s.request)
	if err != nil {
		return 0, err
	}
	if write.AllowShrink && s.confirmed.Desired.Below(pool.Desired) {
		return 0, fmt.Errorf("it has grown to %s nodes since you confirmed; run the command again", pool.Desired)
	}
	s.sends++
	write.Token = fmt.Sprintf("poolguard-%s-%d", s.run, s.sends)
	answer := s.send(ctx, pool, write, "scale the pool")
	if answer == nil || answerLost(answer) {
		s.sent, s.before, s.lost, s.looks = &write, pool, answer != nil, 0
	}
	class := transport.ClassOf(answer)
	passing := errors.Is(answer, errMoved) || answerLost(answer) || class == transport.Conflict || class == transport.Throttled || class == transport.Busy
	if answer == nil {
		return 0, nil
	}
	if !passing || s.sends > 2*mostRefused {
		return 0, answer
	}
	return max(s.soon(), transport.RetryAfterOf(answer)), nil
}
