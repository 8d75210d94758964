package upgrade

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// goneAfter is how many reads in a row must miss a pool before abort takes it for deleted.
const goneAfter = 3

// planResume plans to carry on a pool's open run, from the journal or from the cluster's copy.
func (e *Engine) planResume(ctx context.Context, plan *Plan, state poolState) error {
	if err := plan.loadOpenRecord(); err != nil || plan.Nothing != "" {
		return err
	}
	draft := plan.draft
	if draft.Phase == model.PhaseFrozen {
		plan.job, plan.Nothing = jobSyncRecord, fmt.Sprintf("%s is frozen, as was asked; %s", plan.Ref, nextSteps(&draft))
		return nil
	}
	plan.job, plan.During = jobPool, plan.Before
	if draft.Aborting {
		plan.notef("This run was being aborted, so it will go on with that.")
	}
	if draft.Aborting || draft.Phase == model.PhaseRestore {
		return e.previewRestore(plan, plan.Pool, draft.Saved)
	}
	if draft.Kind == record.KindFreeze {
		_, _, err := e.previewFreeze(plan)
		plan.After, plan.During = plan.During, model.Sizes{}
		return err
	}
	progress, err := e.progressOf(ctx, state.seen.Pool, draft.Target)
	if err != nil {
		return err
	}
	requested := draft.Phase == model.PhaseWatch || progress.State == clouds.RollRunning
	if progress.Reached || (requested && !plan.Can.ClientReplacesNodes) {
		plan.notef("The roll has been requested already, so this will follow it to its end.")
		return e.previewRestore(plan, plan.Pool.After(model.Write{Target: draft.Target}), draft.Saved)
	}
	if err := e.checkTarget(ctx, plan, draft.Target, ""); err != nil {
		return err
	}
	plan.Target = draft.Target
	return e.previewUpgrade(plan, progress.Outdated)
}

// planAbort plans to stop a pool's open run, or to end its freeze, and to restore its bounds.
func (e *Engine) planAbort(ctx context.Context, plan *Plan, state poolState) error {
	if err := plan.loadOpenRecord(); err != nil || plan.Nothing != "" {
		return err
	}
	draft := &plan.draft
	if plan.Action == ActionThaw && draft.Kind != record.KindFreeze {
		return plan.basis.refuseOpen()
	}
	// A run that has only the bounds left to restore has done its upgrade.
	draft.Aborting = draft.Aborting || draft.Phase != model.PhaseRestore
	if draft.Phase == model.PhaseFrozen {
		draft.Phase = model.PhaseRestore
	}
	progress, err := e.progressOf(ctx, state.seen.Pool, draft.Target)
	if err != nil {
		return err
	}
	if err := e.explainAbort(plan, progress); err != nil {
		return err
	}
	// The real step says which bounds are restored, since someone may have changed one.
	after, _ := e.machine(plan.Pool).Step(machine.State{Record: *draft}, machine.Observation{Pool: plan.Pool, Progress: progress})
	if after.Record.Saved != draft.Saved {
		plan.warnf("Someone has changed the bounds since the freeze, so %s will be restored in place of %s.",
			after.Record.Saved, draft.Saved)
	}
	plan.job = jobPool
	return e.previewRestore(plan, plan.Pool, after.Record.Saved)
}

// explainAbort says what the cloud can and cannot stop.
func (e *Engine) explainAbort(plan *Plan, progress clouds.Progress) (err error) {
	r := plan.draft
	running := progress.State == clouds.RollRunning || plan.Pool.State == model.StateUpgrading
	switch {
	case r.Replacing != nil && r.Replacing.Sent:
		plan.warnf("The replacement of machine %s cannot be stopped, and will be waited for. "+
			"No other will begin, so the pool may keep mixed versions.", r.Replacing.Machine)
	case r.Replacing != nil:
		plan.notef("The drain of node %s will end, and it will be uncordoned. The pool may keep mixed versions.", r.Replacing.Node)
	case running && machine.Cancels(plan.Can, progress) && r.Kind == record.KindUpgrade:
		plan.warnf("The roll will be cancelled. Nodes in flight will finish and none will be rolled back, " +
			"so the pool may keep mixed versions.")
		if progress.CancelWarning != "" {
			plan.warnf("%s", progress.CancelWarning)
		}
		_, err = plan.expect(e.Cloud, plan.Pool, "cancel the roll", model.Write{Kind: model.WriteCancel})
	case running && progress.CannotCancel:
		plan.warnf("The roll is too far along to be cancelled. The bounds will be restored when it has ended.")
	case running && plan.Can.Cancel:
		plan.warnf("The roll will not be cancelled, since restoring the bounds would start it again. " +
			"They will be restored when it has ended.")
	case running:
		plan.warnf("The cloud cannot stop a running roll: every node will still be replaced. " +
			"The bounds will be restored when it has ended.")
	case progress.State == clouds.RollFailed && plan.Can.WriteRestartsRoll:
		plan.addChecks(model.Failed(model.CheckRollRestarts,
			"on this cloud any write restarts a failed roll, so restoring the bounds would start it again, with the pool no longer frozen",
			"Leave the pool frozen, fix the cause and resume. If accepted, the cloud replaces the remaining nodes unwatched."))
	case !r.RollAsked.IsZero() && !progress.Reached:
		plan.notef("Nodes that were replaced will stay as they are, so the pool may keep mixed versions.")
	}
	return err
}

// loadOpenRecord makes the open record the plan's draft. Where the run is over, the plan has nothing to do.
func (p *Plan) loadOpenRecord() error {
	view := p.basis.view
	last := view.Last
	if last != nil && last.Outcome == record.Scaled {
		last = nil
	}
	switch {
	case last == nil && view.Unreachable != nil:
		return fmt.Errorf("this machine has no record of %s, and the cluster's cannot be read: %w", p.Ref, view.Unreachable)
	case last == nil:
		return fmt.Errorf("%s has no unfinished run here or in its cluster, so there is nothing to %s", p.Ref, p.Action)
	case !last.Open():
		p.Nothing = fmt.Sprintf("the last run on %s is over (%s, by %s), so there is nothing to %s",
			p.Ref, last.Outcome, last.Operator, p.Action)
		p.job = jobSyncRecord
		return nil
	case view.Superseded:
		p.warnf("A colleague finished this machine's run. The unfinished one is a later run.")
	}
	p.Target, p.request.Accept = last.Target, slices.Concat(last.Accepted, p.request.Accept)
	p.draft = machine.Reopen(*last, p.Pool, p.Can)
	p.draft.AllowGrowth, p.draft.Resumed = last.AllowGrowth || p.request.AllowGrowth, true
	if last.Sized {
		p.Hold = model.Known(last.Hold)
	}
	if last.Failure != "" {
		p.notef("It stopped because %s.", last.Failure)
	}
	p.showCopy()
	if !view.FromCluster {
		p.notef("The run: %s.", describeRecord(last))
	}
	if last.Shared && view.Unreachable != nil {
		message := fmt.Sprintf("the cluster's copy of the record cannot be read: %v", view.Unreachable)
		p.addChecks(model.Failed(model.CheckClusterUnreachable, message,
			"Restore access to the cluster. Accept this only if you know that no colleague has taken the run over."))
	}
	return nil
}

// showCopy puts the cluster's record before the operator, since anyone with
// access to the cluster could have written it.
func (p *Plan) showCopy() {
	view := p.basis.view
	last := view.Last
	if view.Damage != nil {
		p.warnf("The cluster's copy of the record is damaged (%v); this machine's journal replaces it.", view.Damage)
	}
	bounds, known := p.Pool.Bounds()
	if view.Damage != nil && known && last.Pool != "" && bounds != last.Seen && !slices.Contains(last.SentBounds, bounds) {
		p.ConfirmReason = fmt.Sprintf("the cluster's record is damaged, and the pool has bounds of %s, which this machine's journal "+
			"does not know: if a colleague took the run over, resume it on their machine", bounds)
	}
	if view.FromCluster {
		p.warnf("This record comes from the cluster, not from this machine: %s.", describeRecord(last))
		p.ConfirmReason = growthInCopy(last, p.Pool.CurrentSize())
	}
}

// growthInCopy says how a record from the cluster would grow a pool beyond what its owners set, or returns "".
func growthInCopy(r *record.Record, size int) string {
	hold := max(r.Hold, r.SizeToRestore)
	if !r.Sized {
		hold = max(hold, size) + r.Headroom
	}
	switch {
	case r.Kind == record.KindCluster && r.Headroom > 0:
		return fmt.Sprintf("the cluster's record would add %s to each pool", model.Plural(r.Headroom, "node"))
	case r.Kind == record.KindCluster:
		return ""
	case hold > size && hold > r.Saved.Max:
		return fmt.Sprintf("the cluster's record holds %d nodes, above both the pool's size of %d and its saved maximum of %d",
			hold, size, r.Saved.Max)
	case r.Saved.Min > size:
		return fmt.Sprintf("the cluster's record would raise the pool from %d nodes to a minimum of %d", size, r.Saved.Min)
	}
	return ""
}

// planDeleted plans to close the record of a pool or a cluster that no longer
// exists. For any other case it returns readErr.
func (e *Engine) planDeleted(ctx context.Context, request Request, readErr error) (*Plan, error) {
	known := request.Subject()
	closesRecord := slices.Contains([]Action{ActionAbort, ActionThaw, ActionResume}, request.Action)
	if transport.ClassOf(readErr) != transport.NotFound || !closesRecord {
		return nil, readErr
	}
	if err := e.confirmDeleted(ctx, known); err != nil {
		return nil, err
	}
	state, err := e.withRecord(ctx, observation{seen: machine.Observation{Pool: known}}, time.Now())
	if err != nil {
		return nil, err
	}
	if !state.basis.view.InCluster() {
		// With no Nodes to compare, only its copy of the record shows that a cluster is the right one.
		state.basis.clusterErr, state.basis.view.Unreachable = errNoCluster, errNoCluster
	}
	plan, last := e.newPlan(request, state), state.basis.view.Last
	switch {
	case last == nil:
		return nil, readErr
	case !last.Open():
		return plan, plan.loadOpenRecord()
	case request.Action == ActionResume:
		return nil, fmt.Errorf("%s no longer exists; `%s` closes its record", known.Ref, command(ActionAbort, last.Subject))
	case state.basis.view.Busy != nil:
		return nil, state.basis.busy(state.basis.view.Busy)
	}
	plan.job, plan.Target, plan.draft = jobCloseRecord, last.Target, *last
	plan.draft.Phase, plan.draft.Outcome, plan.draft.PendingWrite = model.PhaseClosed, record.Aborted, nil
	plan.draft.Failure, plan.draft.FailedIn = "", ""
	plan.warnf("%s no longer exists, so only its record will be closed: %s.", known.Ref, describeRecord(last))
	return plan, nil
}

func (e *Engine) confirmDeleted(ctx context.Context, known model.Pool) error {
	for range goneAfter - 1 {
		if err := transport.Sleep(ctx, e.soon()); err != nil {
			return err
		}
		_, err := e.readSubject(ctx, known)
		if transport.ClassOf(err) != transport.NotFound {
			return fmt.Errorf("the cloud did not find %s at first, and then answered otherwise; %w", known.Ref, ErrTryAgain)
		}
	}
	return nil
}
