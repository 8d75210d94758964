package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// survey is a fresh reading together with the subject's record. For a cluster,
// the pool has only its Cluster, Cloud and Ref set.
type survey struct {
	reading
	subject record.Subject
	view    record.View
}

// survey reads a pool that is about to be written, and refuses one that may not be.
func (e *Engine) survey(ctx context.Context, known model.Pool) (survey, error) {
	read, err := e.read(ctx, known)
	if err != nil {
		return survey{}, err
	}
	if read.pool.ReadOnly != "" {
		return survey{}, fmt.Errorf("%s is read-only: %s", known.Ref, read.pool.ReadOnly)
	}
	if reason := unwritable(read.pool); reason != "" {
		return survey{}, fmt.Errorf("refusing to change %s: %s", known.Ref, reason)
	}
	return e.withRecord(ctx, read, record.SubjectOf(read.pool))
}

func (e *Engine) withRecord(ctx context.Context, read reading, subject record.Subject) (survey, error) {
	view, err := record.Look(ctx, e.Local, read.reachable(), read.clusterErr, subject)
	if err != nil {
		return survey{}, err
	}
	// A cluster that has just listed its nodes must not pass for one that has no record.
	if read.clusterErr == nil && isOutage(view.Unreachable) {
		return survey{}, fmt.Errorf("the cluster's record of %s cannot be read (%w); %w", subject.Ref, view.Unreachable, errTryAgain)
	}
	site := survey{reading: read, subject: subject, view: view}
	if err := record.Holder(ctx, e.Local, read.reachable(), subject.Key()); err != nil {
		return survey{}, site.busy(err)
	}
	site.pool.Frozen = view.Last.Open()
	return site, nil
}

func (s survey) busy(holder error) error {
	if s.view.Last.Open() {
		return fmt.Errorf("%s: %w. Once it has stopped, %s", s.subject.Ref, holder, nextSteps(s.view.Last))
	}
	return fmt.Errorf("%s: %w", s.subject.Ref, holder)
}

// refuseOpen keeps a freeze from ever being saved as the original bounds.
func (s survey) refuseOpen() error {
	last := s.view.Last
	if !last.Open() {
		return nil
	}
	return fmt.Errorf("%s has an open record: %s; %s", s.subject.Ref, describeRecord(last), nextSteps(last))
}

func describeRecord(r *record.Record) string {
	what := "an upgrade to " + r.Target.String()
	if r.Kind == record.KindFreeze {
		what = "a freeze"
	}
	what = fmt.Sprintf("%s by %s, begun %s, in phase %s", what, r.Operator, r.Started.Local().Format(time.DateTime), r.Phase)
	if r.Kind == record.KindCluster {
		return fmt.Sprintf("%s, with %d of %d pools done", what, r.PoolsDone, len(r.Pools))
	}
	return fmt.Sprintf("%s, hold %d, original bounds %s", what, r.Hold, r.Saved)
}

// command is the line that applies an action to a record's subject.
func command(action Action, subject record.Subject) string {
	if subject.Pool == "" {
		return fmt.Sprintf("poolguard %s --cluster %s", action, model.ShellWord(subject.Ref))
	}
	return fmt.Sprintf("poolguard %s %s", action, model.ShellWord(subject.Ref))
}

func nextSteps(r *record.Record) string {
	if r.Phase == model.PhaseFrozen {
		return fmt.Sprintf("`%s` gives the bounds back", command(ActionThaw, r.Subject))
	}
	return fmt.Sprintf("`%s` carries on, and `%s` gives the bounds back", command(ActionResume, r.Subject), command(ActionAbort, r.Subject))
}

// showCopy puts the cluster's record before the operator, since anyone with
// access to the cluster could have written it.
func (s survey) showCopy(plan *Plan) {
	last := s.view.Last
	if s.view.Damage != nil {
		plan.warnf("The cluster's copy of the record is damaged (%v); this machine's journal replaces it.", s.view.Damage)
	}
	if bounds, known := s.pool.Bounds(); s.view.Damage != nil && known && last.Pool != "" && bounds != last.Seen && !slices.Contains(last.Ours, bounds) {
		plan.Doubt = fmt.Sprintf("the cluster's record is damaged, and the pool has bounds of %s, which this machine's journal does not know: "+
			"if a colleague took the run over, resume it on their machine", bounds)
	}
	if !s.view.FromCluster || !last.Open() {
		return
	}
	plan.warnf("This record comes from the cluster, not from this machine: %s.", describeRecord(last))
	size, hold := extent(s.pool), max(last.Hold, last.Owed)
	if !last.Sized {
		hold = max(hold, size) + last.Headroom
	}
	switch {
	case last.Kind == record.KindCluster:
		if last.Headroom > 0 {
			plan.Doubt = fmt.Sprintf("the cluster's record would add %s to each pool", model.Plural(last.Headroom, "node"))
		}
	case hold > size && hold > last.Saved.Max:
		plan.Doubt = fmt.Sprintf("the cluster's record holds %d nodes, above both the pool's size of %d and its saved maximum of %d", hold, size, last.Saved.Max)
	case last.Saved.Min > size:
		plan.Doubt = fmt.Sprintf("the cluster's record would raise the pool from %d nodes to a minimum of %d", size, last.Saved.Min)
	}
}

// warnIfAlone says what is lost where the cluster's record cannot be read.
func (s survey) warnIfAlone(plan *Plan) {
	if s.view.Unreachable != nil {
		plan.warnf("The cluster's records cannot be read (%v), so a colleague's run on this pool would not be seen, nor ours by them.", s.view.Unreachable)
	}
}

var errTryAgain = errors.New("nothing was written, so try again")

// claim takes the lock and the Lease, and makes sure that the record is still
// the one that the plan was made from.
func (e *Engine) claim(ctx context.Context, site survey) (*record.Claim, context.Context, error) {
	claim, held, err := record.Take(ctx, e.Local, site.reachable(), site.clusterErr, site.subject, e.Operator)
	if err != nil {
		return nil, nil, site.busy(err)
	}
	planned, found := site.view.Last, claim.Last
	switch {
	case site.view.Unreachable == nil && claim.Unreachable != nil:
		err = fmt.Errorf("the cluster has stopped answering (%w); %w", claim.Unreachable, errTryAgain)
	case site.view.Unreachable == nil && claim.Unleased != nil && transport.ClassOf(claim.Unleased) != transport.Denied:
		err = fmt.Errorf("the Lease could not be taken (%w); %w", claim.Unleased, errTryAgain)
	case planned.Open() != found.Open(), planned.Open() && !planned.Same(found):
		err = fmt.Errorf("the record of %s has changed since the plan was made; %w", site.subject.Ref, errTryAgain)
	default:
		return claim, held, nil
	}
	claim.Release(ctx)
	return nil, nil, err
}

// withBoundsNow completes a new record under its claim. The plan's bounds will
// not do: a whole run of a colleague's may have passed since they were read,
// and so may the end of the cluster run that this one is part of.
func (e *Engine) withBoundsNow(ctx context.Context, plan *Plan, draft record.Record) (record.Record, error) {
	pool, err := e.Read(ctx, plan.Pool)
	if err == nil && unwritable(pool) != "" {
		err = fmt.Errorf("%s: %s; %w", plan.Ref, unwritable(pool), errTryAgain)
	}
	if err == nil && plan.parent != nil {
		err = plan.parent.Confirm(ctx)
	}
	draft.Saved, _ = pool.Bounds()
	draft.Seen = draft.Saved
	return draft, err
}

// runRecord claims a pool and drives its record until that rests.
func (e *Engine) runRecord(ctx context.Context, plan *Plan, site survey, observer Observer, draft record.Record) (Result, error) {
	claim, ctx, err := e.claim(ctx, site)
	if err != nil {
		return Result{}, err
	}
	defer claim.Release(ctx)
	if draft.Run == "" {
		if draft, err = e.withBoundsNow(ctx, plan, draft); err != nil {
			return Result{}, err
		}
	}
	r := &runner{driver: e.newDriver(claim, plan, observer, draft), last: site.reading, grow: plan.grow}
	r.watcher.teller = r.teller
	err = r.drive(ctx)
	return e.conclude(&r.state.Record, r.last.pool, err)
}
