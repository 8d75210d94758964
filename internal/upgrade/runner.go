package upgrade

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// goneAfter is how many looks in a row must miss a pool before we believe it.
const goneAfter = 5

// runner drives one pool's record: look, step, save, act.
type runner struct {
	driver
	watcher rollWatcher
	last    reading
	missed  int
	// grow is set from another goroutine when the operator lifts the pin.
	grow *atomic.Bool
}

// drive runs until the record rests or ctx ends.
func (r *runner) drive(ctx context.Context) error {
	if err := r.announce(ctx); err != nil {
		return err
	}
	if r.claim.Unshared != nil {
		r.teller.tell(EventNotice, unsharedNotice(r.claim.Unshared, r.state.Saved))
	}
	for !r.state.resting() {
		wait, err := r.turn(ctx)
		if err == nil && !r.state.resting() {
			err = sleep(ctx, wait)
		}
		if err != nil {
			return err
		}
	}
	r.handOver(ctx)
	return nil
}

func unsharedNotice(why error, saved model.SavedBounds) string {
	return fmt.Sprintf("the cluster gets no copy of the record (%v), so only this machine can resume; the original bounds are: %s", why, saved)
}

// turn takes one step and returns how long to wait before the next.
func (r *runner) turn(ctx context.Context) (time.Duration, error) {
	seen, err := r.observe(ctx)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		return r.blind(ctx, err)
	}
	r.missed = 0
	r.state.AllowGrowth = r.state.AllowGrowth || r.grow.Load()
	before := r.state
	var next decision
	r.state, next = step(before, seen, r.Cloud, r.Refresh)
	if err := r.save(ctx); err != nil {
		return 0, err
	}
	r.report(ctx, seen, next)
	wait, outage, err := r.act(ctx, before, next)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	switch {
	case outage != nil:
		r.teller.paused("nothing can be written", outage)
	case r.claim.Unleased == nil:
		r.teller.paused("the cluster does not answer", r.last.clusterErr)
	default:
		r.teller.paused("", nil)
	}
	r.teller.tell(EventStatus, "")
	return wait, err
}

func (r *runner) observe(ctx context.Context) (observation, error) {
	read, err := r.read(ctx, r.last.pool)
	if err != nil {
		return observation{}, err
	}
	seen := observation{Pool: read.pool, Nodes: read.nodes}
	if phase := r.state.Phase; phase == model.PhaseUpgrade || phase == model.PhaseWatch {
		if seen.Progress, err = r.Cloud.Progress(ctx, read.pool, r.state.Target); err != nil {
			return observation{}, err
		}
	}
	r.last, seen.At = read, time.Now().UTC()
	return seen, nil
}

// blind waits out an outage or an expired login. Only a pool that is gone ends the run.
func (r *runner) blind(ctx context.Context, cause error) (time.Duration, error) {
	if r.missed++; transport.ClassOf(cause) != transport.NotFound {
		r.missed = 0
	}
	if r.missed >= goneAfter {
		r.state.fail("the pool no longer exists: " + cause.Error())
		return 0, r.save(ctx)
	}
	if transport.ClassOf(cause) == transport.LoggedOut {
		cause = fmt.Errorf("%w. %s", cause, r.Cloud.Login().Hint)
	}
	r.state.waitingFor = "" // time spent blind is no evidence that something is late
	r.teller.paused("the cloud does not answer", cause)
	return max(r.Refresh, transport.RetryAfterOf(cause)), nil
}

// act carries out a decision. An outage pauses the run, and an error ends it.
func (r *runner) act(ctx context.Context, before state, next decision) (wait time.Duration, outage, err error) {
	switch {
	case next.Write != nil:
		answer, err := r.deliver(ctx, r.last.pool, before, next)
		return r.waitAfter(answer), heldBack(answer), err
	case next.Drain != "" || next.Uncordon != "":
		outage = r.tendNode(ctx, next)
		if errors.Is(outage, record.ErrTakenOver) {
			return 0, nil, outage
		}
		if transport.ClassOf(outage) == transport.Denied {
			r.state.fail("a node cannot be drained: " + outage.Error())
			return 0, nil, r.save(ctx)
		}
		return r.soon(), outage, nil
	case next.Again:
		return 0, nil, nil
	case r.state.Intent != nil && r.state.polls <= lookups:
		return r.soon(), nil, nil
	}
	return r.Refresh, nil, nil
}

// waitAfter looks again at once after a write, while a node that it cost can still be seen.
func (r *runner) waitAfter(answer error) time.Duration {
	switch {
	case answer == nil || answerLost(answer):
		return 0
	case errors.Is(answer, errMoved), transport.ClassOf(answer) == transport.Conflict:
		return r.soon()
	}
	return max(r.Refresh, transport.RetryAfterOf(answer))
}

func (r *runner) tendNode(ctx context.Context, next decision) error {
	client := r.last.reachable()
	if client == nil {
		return r.last.clusterErr
	}
	if err := r.confirm(ctx); err != nil {
		return err
	}
	ctx, cancel := r.claim.WhileHeld(ctx)
	defer cancel()
	if next.Uncordon != "" {
		return client.Cordon(ctx, next.Uncordon, false)
	}
	if err := client.Cordon(ctx, next.Drain, true); err != nil && transport.ClassOf(err) != transport.NotFound {
		return err
	}
	left, err := client.Evict(ctx, next.Drain)
	r.state.drained = err == nil && left == 0
	return err
}

func (r *runner) report(ctx context.Context, seen observation, next decision) {
	s, t := &r.state, r.teller
	t.sizes(seen.Pool)
	if s.Sized {
		t.status.Hold = model.Known(s.Hold)
	}
	t.status.Waiting = next.Waiting
	t.phase(s.Phase, phaseWords(&s.Record))
	for _, notice := range next.Notices {
		t.tell(EventNotice, notice)
	}
	if s.Phase == model.PhaseUpgrade || s.Phase == model.PhaseWatch || (s.Phase != model.PhaseClosed && t.status.Nodes == nil && !s.Target.IsZero()) {
		r.watcher.look(ctx, r.last, rollView{size: t.status.Hold, target: s.Target, progress: seen.Progress, began: s.RollAsked}, s.Phase == model.PhaseWatch)
	}
	if s.Phase != model.PhaseWatch && s.Phase != model.PhaseClosed && !next.Again && next.Waiting != "" {
		t.tellChange(EventProgress, "waiting for "+next.Waiting)
	}
	bounds, _ := seen.Pool.Bounds()
	held := s.Saved.Set && !pinned(s.Saved) && pinned(bounds) && s.Phase != model.PhaseRestore && !s.resting()
	if held {
		t.lookAtPending(ctx, r.last)
	} else {
		t.status.Pending = nil
	}
	writable := !seen.Pool.State.InFlight() || r.Cloud.Capabilities(seen.Pool).WriteDuringRoll
	t.status.CanGrow = held && !s.AllowGrowth && s.Hold < s.Saved.Max && writable
}

func phaseWords(r *record.Record) string {
	if r.Aborting && r.Phase != model.PhaseRestore && r.Open() {
		return "aborting; the bounds to give back are " + r.Saved.String()
	}
	switch r.Phase {
	case model.PhaseFreeze:
		return "freezing; the bounds to give back are recorded: " + r.Saved.String()
	case model.PhaseVerify:
		return "checking that the freeze holds"
	case model.PhaseUpgrade:
		return "starting the upgrade to " + r.Target.String()
	case model.PhaseWatch:
		return "replacing the nodes"
	case model.PhaseRestore:
		return "giving the bounds back"
	}
	return ""
}
