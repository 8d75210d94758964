package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

// resume plans to carry on a pool's open run, from the journal or from the cluster's copy.
func (p *planner) resume(ctx context.Context) error {
	if err := p.loadOpenRecord(); err != nil || p.Nothing != "" {
		return err
	}
	draft := &p.draft
	if draft.Phase == model.PhaseShrink {
		return p.state.RefuseOpen() // only --allow-shrink goes on with that
	}
	if draft.Phase == model.PhaseFrozen {
		p.Nothing = fmt.Sprintf("%s is frozen, as was asked; %s", p.Ref, operation.NextSteps(draft))
		p.run = (*execution).syncRecords
		return nil
	}
	if draft.Aborting {
		p.notef("This run was being aborted, so it will go on with that.")
	}
	if draft.Type == model.SubjectPool && !draft.Target.IsZero() && !draft.Aborting && draft.Phase != model.PhaseRestore {
		return p.resumeRoll(ctx)
	}
	if draft.Migration != nil && !draft.Aborting && draft.Phase != model.PhaseRestore {
		return p.previewMigration(ctx)
	}
	p.previewOpenRun()
	return nil
}

// resumeRoll checks the target again, unless the roll has been requested.
func (p *planner) resumeRoll(ctx context.Context) (err error) {
	target := p.draft.Target
	p.state.Progress, err = p.state.Subject.ReadProgress(ctx, p.Pool, target)
	if err != nil {
		return err
	}
	if elsewhere := p.state.Progress.AimedElsewhere; elsewhere != "" && p.draft.Phase == model.PhaseWatch {
		p.warnf("The pool is set to %s, so the %s will be sent again.", elsewhere, target.Noun())
		p.draft.Phase = model.PhaseUpgrade
	}
	if target.Rollback {
		p.previewOpenRun() // the cloud would not offer its target as an upgrade
		return nil
	}
	isRolling := p.state.Progress.State == clouds.RollRunning && p.state.Progress.AimedElsewhere == ""
	requested := p.draft.Phase == model.PhaseWatch || isRolling
	if p.state.Progress.Reached || (requested && !p.Can.ClientReplacesNodes) {
		p.notef("The roll has been requested already, so this will follow it to its end.")
		p.previewOpenRun()
		return nil
	}
	if err := p.checkTarget(ctx, target); err != nil {
		return err
	}
	p.Target = target
	p.explainFreeze(p.previewOpenRun().Record)
	p.warnOfGitOps()
	p.explainRoll()
	return nil
}

// loadForAbort turns the open record towards its end. A thaw ends only a freeze.
func (p *planner) loadForAbort() error {
	if err := p.loadOpenRecord(); err != nil || p.Nothing != "" {
		return err
	}
	if p.Action == ActionThaw && p.draft.Kind != record.KindFreeze {
		return p.state.RefuseOpen()
	}
	if p.draft.FilledFrom != "" && p.options.parent == "" {
		message := fmt.Sprintf("it is frozen for %s, whose pods need its nodes", p.draft.Purpose())
		p.addChecks(model.Failed(model.CheckPoolFrozen, message, "Resume that migration, or roll it back. Either thaws this pool."))
	}
	p.draft = operation.Abort(p.draft)
	if p.draft.Replacing != nil && p.draft.Kind == record.KindReplace {
		p.warnf("If the removal of node %s has been asked for, it cannot be stopped.", p.draft.Replacing.Node)
	}
	if p.draft.Migration != nil {
		p.notef("Pool %s keeps its nodes, and gets its own bounds again if the migration still holds it.", p.draft.Migration.Into.Name)
	}
	return nil
}

// abortPool plans to stop a pool's open run, or to end its freeze, and to restore its bounds.
func (p *planner) abortPool(ctx context.Context) (err error) {
	if err := p.loadForAbort(); err != nil || p.Nothing != "" {
		return err
	}
	p.state.Progress, err = p.state.Subject.ReadProgress(ctx, p.Pool, p.draft.Target)
	if err != nil {
		return err
	}
	p.draft.Accepted = p.request.Accept
	if p.state.Progress.State == clouds.RollRunning && !p.draft.RollAsked.IsZero() && operation.AbortStaysFrozen(&p.draft, p.Pool, p.Can) {
		p.warnf("The roll will be stopped, and the pool will stay frozen: " +
			"on this cloud, restoring the bounds would start the roll again. " +
			"With --accept roll-restarts, the abort waits for the roll's end and restores them.")
		_, _ = p.preview() // it ends in the failure that the warning describes
		p.During = model.Sizes{}
		return nil
	}
	p.explainAbort()
	saved := p.previewOpenRun().Record.Saved
	p.During = model.Sizes{}
	if saved != p.draft.Saved {
		p.warnf("Someone has changed the bounds since the freeze, so %s will be restored in place of %s.", saved, p.draft.Saved)
	}
	return nil
}

// noteHalfDoneRoll says where the nodes differ from the pool's settings, which are what a plan's sizes show.
func (p *Plan) noteHalfDoneRoll() {
	if p.Pool.Kind() != model.SubjectPool || p.draft.Kind != record.KindUpgrade {
		return
	}
	behind := p.Pool.LeftBehind(p.state.Nodes, model.Target{Version: p.Pool.Version})
	if behind != "" {
		p.notef("The pool is set to %s, with %s.", p.Pool.Version.Short(), behind)
	}
	isAboveHold := model.Known(p.draft.Hold).Below(p.Pool.Desired)
	if p.draft.Sized && isAboveHold && p.Pool.State == model.StateUpgrading {
		p.notef("The hold stays %d. A node above that may be the roll's surge node, which the cloud removes.", p.draft.Hold)
	}
}

// explainAbort says what the cloud can and cannot stop.
func (p *Plan) explainAbort() {
	r, progress := p.draft, p.state.Progress
	running := progress.State == clouds.RollRunning || p.Pool.State == model.StateUpgrading
	switch {
	case r.Purpose() != "": // no roll of ours is running
	case r.Replacing != nil && r.Replacing.Sent:
		p.warnf("The replacement of machine %s cannot be stopped, and will be waited for. "+
			"No other will begin, so the pool may keep mixed versions.", r.Replacing.Machine)
	case r.Replacing != nil:
		p.notef("The drain of node %s will end, and it will be uncordoned. The pool may keep mixed versions.", r.Replacing.Node)
	case running && operation.Cancels(&r, p.Can, progress) && r.Kind == record.KindUpgrade:
		p.warnf("The roll will be cancelled. Nodes in flight will finish and none will be rolled back, " +
			"so the pool may keep mixed versions.")
		if progress.CancelWarning != "" {
			p.warnf("%s", progress.CancelWarning)
		}
	case running && progress.CannotCancel:
		p.warnf("The roll is too far along to be cancelled. The bounds will be restored when it has ended.")
	case running && p.Can.Cancel:
		p.warnf("The roll will not be cancelled, since restoring the bounds would start it again. " +
			"They will be restored when it has ended.")
	case running:
		p.warnf("The cloud cannot stop a running roll: every node will still be replaced. " +
			"The bounds will be restored when it has ended.")
	case progress.State == clouds.RollFailed && p.Can.WriteRestartsRoll:
		p.addChecks(model.Failed(model.CheckRollRestarts,
			"on this cloud any write restarts a failed roll, so restoring the bounds would start it again, with the pool no longer frozen",
			"Leave the pool frozen, and resume or roll back. If accepted, the cloud replaces the remaining nodes unwatched."))
	case !r.RollAsked.IsZero() && !progress.Reached:
		p.notef("Nodes that were replaced will stay as they are, so the pool may keep mixed versions.")
	}
}

// loadOpenRecord makes the open record the plan's draft. Where the run is over, the plan has nothing to do.
func (p *planner) loadOpenRecord() error {
	view := p.state.View
	last := view.Last
	if last != nil && !last.Kind.IsStored() {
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
		p.run = (*execution).syncRecords
		return nil
	case view.Superseded:
		p.warnf("A colleague finished this machine's run. The unfinished one is a later run.")
	}
	p.Target = last.Target
	p.request.Accept = slices.Concat(last.Accepted, p.request.Accept)
	p.carryOn(operation.Reopen(*last, p.Pool, p.Can))
	p.draft.AllowGrowth = last.AllowGrowth || p.request.AllowGrowth
	p.draft.Resumed = true
	if last.Sized {
		p.Hold = model.Known(last.Hold)
	}
	if last.Failure != "" {
		p.notef("It stopped because %s.", last.Failure)
	}
	p.showCopy()
	if !view.FromCluster {
		p.notef("The run: %s.", operation.Describe(last))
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
	view := p.state.View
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
		p.warnf("This record comes from the cluster, not from this machine: %s.", operation.Describe(last))
		p.ConfirmReason = cmp.Or(growthInCopy(last, p.Pool.CurrentSize()), shrinkInCopy(last, p.Pool, p.state.Nodes))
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
	case r.Type != model.SubjectPool:
		return ""
	case hold > size && hold > r.Saved.Max:
		return fmt.Sprintf("the cluster's record holds %d nodes, above both the pool's size of %d and its saved maximum of %d",
			hold, size, r.Saved.Max)
	case r.Saved.Min > size:
		return fmt.Sprintf("the cluster's record would raise the pool from %d nodes to a minimum of %d", size, r.Saved.Min)
	}
	return ""
}

// shrinkInCopy says how a record from the cluster would give back more spares than the pool has new nodes, or returns "".
func shrinkInCopy(r *record.Record, pool model.Pool, nodes []model.Node) string {
	if r.Kind != record.KindReplace {
		return ""
	}
	spares := pool.Desired.Or(0) - r.Spares.FirstSize
	young := slices.DeleteFunc(slices.Clone(nodes), func(node model.Node) bool { return time.Since(node.Created) > 24*time.Hour })
	if spares <= len(young)+max(pool.Desired.Or(0)-len(nodes), 0) {
		return ""
	}
	return fmt.Sprintf("the cluster's record would take the pool down to %d nodes, although only %d are less than a day old",
		r.Spares.FirstSize, len(young))
}
