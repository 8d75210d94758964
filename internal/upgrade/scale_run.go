package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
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
	// last is the newest write that may have taken effect.
	last  *attempt
	sends int
	notes []string
}

// attempt is a write, and what is known of it since.
type attempt struct {
	write  model.Write
	before model.Pool
	lost   bool
	looks  int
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
	result := Result{Outcome: OutcomeScaled, Seconds: secondsSince(begun.Started), After: pool.Sizes(), Notes: s.notes}
	switch {
	case err != nil && s.last == nil:
		return Result{}, fmt.Errorf("%s was not changed: %w", plan.Ref, err)
	case err != nil:
		result.Outcome, result.Summary = OutcomeFailed, plan.Ref+" may have been changed; `poolguard status` shows how it stands"
		return result, fmt.Errorf("%w. %s", err, result.Summary)
	}
	result.Summary = plan.Ref + ": " + plan.Before.ChangeTo(pool.Sizes())
	e.advise(&result, pool)
	return result, nil
}

func (s *scaler) drive(ctx context.Context) (model.Pool, error) {
	pool := s.confirmed
	for deadline := time.Now().Add(scalePatience); time.Now().Before(deadline); {
		fresh, err := s.Read(ctx, pool)
		if s.teller.paused("the cloud does not answer", err); err != nil && s.last == nil {
			return pool, err
		}
		wait := max(s.soon(), transport.RetryAfterOf(err))
		if err == nil && unwritable(fresh) == "" {
			pool = fresh
			s.teller.sizes(pool)
			if s.putBack(pool); s.last.shows(pool, s.Cloud.Capabilities(pool)) {
				return pool, nil
			}
			if wait, err = s.turn(ctx, pool); err != nil {
				return pool, err
			}
		}
		if err := sleep(ctx, wait); err != nil {
			return pool, err
		}
	}
	return pool, fmt.Errorf("the cloud has not shown the change after %s", scalePatience)
}

// shows also accepts a size that the autoscaler has moved on since our write.
func (a *attempt) shows(pool model.Pool, can clouds.Capabilities) bool {
	if a == nil || (pool.State == model.StateBusy && pool.Desired == a.before.Desired) {
		return false
	}
	carriedSize := !can.SizePerZone || a.before.HasBounds(a.write.Bounds)
	movedOn := pool.HasBounds(a.write.Bounds) && carriedSize && !a.lost && a.looks > lookups
	return scaled(pool, a.write) || movedOn
}

// mayStillShow is false once a write's bounds have landed and its size needs a request of its own.
func (a *attempt) mayStillShow(pool model.Pool, can clouds.Capabilities) bool {
	if a == nil || a.looks > lookups {
		return false
	}
	was, _ := a.before.Bounds()
	return !can.SizePerZone || pool.HasBounds(was)
}

// putBack asks again for a node that arrived between our read and our write.
func (s *scaler) putBack(pool model.Pool) {
	if s.last == nil || s.last.write.AllowShrink || !s.Cloud.Capabilities(pool).SetDesired {
		return
	}
	size, bounds := lostToWrite(pool, len(s.last.before.Machines)), s.last.write.Bounds
	if size > s.request.Desired.Or(0) && (!bounds.Set || size <= bounds.Max) {
		s.request.Desired = model.Known(size)
		s.last.write.Desired = s.request.Desired
		s.notes = append(s.notes, lossNote(size, pool))
	}
}

// turn sends the write unless an earlier one may still show, and returns how long to wait.
func (s *scaler) turn(ctx context.Context, pool model.Pool) (time.Duration, error) {
	can := s.Cloud.Capabilities(pool)
	if locked(pool, can) {
		s.teller.tellChange(EventProgress, "waiting for the cloud to finish what it is doing")
		return s.soon(), nil
	}
	if s.last.mayStillShow(pool, can) {
		s.last.looks++
		return max(s.soon(), lookupTime/lookups), nil
	}
	write, err := scaleWrite(pool, can, s.request)
	if err != nil {
		return 0, err
	}
	if write.AllowShrink && s.confirmed.Desired.Below(pool.Desired) {
		return 0, fmt.Errorf("it has grown to %s nodes since you confirmed; run the command again", pool.Desired)
	}
	return s.try(ctx, pool, write)
}

func (s *scaler) try(ctx context.Context, pool model.Pool, write model.Write) (time.Duration, error) {
	s.sends++
	write.Token = fmt.Sprintf("poolguard-%s-%d", s.run, s.sends)
	answer := s.send(ctx, pool, write, "scale the pool")
	if answer == nil || answerLost(answer) {
		s.last = &attempt{write: write, before: pool, lost: answer != nil}
		if answer == nil || s.sends <= 2*mostRefused {
			return 0, nil // a node that the write cost can be seen only for a moment
		}
	}
	class := transport.ClassOf(answer)
	passing := errors.Is(answer, errMoved) || class == transport.Conflict || class == transport.Throttled || class == transport.Busy
	if !passing || s.sends > 2*mostRefused {
		return 0, answer
	}
	return max(s.soon(), transport.RetryAfterOf(answer)), nil
}
