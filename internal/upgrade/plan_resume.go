package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// PlanResume plans to carry on a pool's open run, from the journal or from the
// cluster's copy.
func (e *Engine) PlanResume(ctx context.Context, known model.Pool, request Request) (*Plan, error) {
	site, err := e.survey(ctx, known)
	if err != nil {
		return nil, err
	}
	return e.planResumeAt(ctx, site, request)
}

func (e *Engine) planResumeAt(ctx context.Context, site survey, request Request) (*Plan, error) {
	plan := e.newPlan(ActionResume, site.pool)
	if err := e.takeUp(plan, site, request); err != nil || plan.Nothing != "" {
		return plan, err
	}
	draft := *site.view.Last
	if draft.Phase == model.PhaseFrozen {
		plan.Nothing = fmt.Sprintf("%s is frozen, as was asked; %s", plan.Ref, nextSteps(&draft))
		plan.run = e.tidy(site)
		return plan, nil
	}
	draft.AllowGrowth = draft.AllowGrowth || request.AllowGrowth
	reopen(&draft, site.pool, plan.Can)
	if err := e.planRest(ctx, plan, site, draft); err != nil {
		return nil, err
	}
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		return e.runRecord(ctx, plan, site, observer, draft)
	}
	return plan, nil
}

// reopen takes a failed run back to where it can try again.
func reopen(r *record.Record, pool model.Pool, can clouds.Capabilities) {
	if r.Phase != model.PhaseFailed {
		return
	}
	r.Phase, r.Failure, r.FailedIn = r.FailedIn, "", ""
	if r.Phase == model.PhaseWatch && !can.ClientReplacesNodes {
		r.Phase, r.Cancelled = model.PhaseUpgrade, false
	}
	if r.Replacing != nil && slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.ID == r.Replacing.Machine && m.State == model.MachineFailed }) {
		r.Replacing = new(*r.Replacing)
		r.Replacing.Sent = false
	}
}

// planRest shows what a resumed run still has to do, and checks its target again.
func (e *Engine) planRest(ctx context.Context, plan *Plan, site survey, draft record.Record) error {
	plan.During = site.pool.Sizes()
	if draft.Aborting {
		plan.notef("This run was being aborted, so it goes on with that.")
	}
	if draft.Aborting || draft.Phase == model.PhaseRestore {
		return e.planRestore(plan, site.pool, draft.Saved)
	}
	if draft.Kind == record.KindFreeze {
		err := e.planHold(plan, site, draft)
		plan.After, plan.During = plan.During, model.Sizes{}
		return err
	}
	progress, err := e.Cloud.Progress(ctx, site.pool, draft.Target)
	if err != nil {
		return fmt.Errorf("reading %s: %w", plan.Ref, err)
	}
	plan.outdated = progress.Outdated
	asked := draft.Phase == model.PhaseWatch && !plan.Can.ClientReplacesNodes
	if progress.Reached || asked || (progress.State == clouds.RollRunning && !plan.Can.ClientReplacesNodes) {
		plan.notef("The roll has been asked for already, so this follows it to its end.")
		return e.planRestore(plan, site.pool.After(model.Write{Target: draft.Target}), draft.Saved)
	}
	choice, err := e.chooseTarget(ctx, site.pool, draft.Target, "")
	if err != nil {
		return err
	}
	plan.Checks = append(plan.Checks, choice.checks...)
	if err := e.planRoll(plan, site, draft); err != nil && len(plan.Failed()) == 0 {
		return err
	}
	return nil
}

// PlanAbort plans to stop a pool's open run and give its bounds back.
func (e *Engine) PlanAbort(ctx context.Context, known model.Pool, request Request) (*Plan, error) {
	return e.planGiveBack(ctx, ActionAbort, known, request)
}

// PlanThaw plans to end a freeze.
func (e *Engine) PlanThaw(ctx context.Context, known model.Pool, request Request) (*Plan, error) {
	return e.planGiveBack(ctx, ActionThaw, known, request)
}

func (e *Engine) planGiveBack(ctx context.Context, action Action, known model.Pool, request Request) (*Plan, error) {
	site, err := e.survey(ctx, known)
	if err != nil {
		return nil, err
	}
	return e.planGiveBackAt(ctx, action, site, request)
}

func (e *Engine) planGiveBackAt(ctx context.Context, action Action, site survey, request Request) (*Plan, error) {
	plan := e.newPlan(action, site.pool)
	if err := e.takeUp(plan, site, request); err != nil || plan.Nothing != "" {
		return plan, err
	}
	draft := *site.view.Last
	if action == ActionThaw && draft.Kind != record.KindFreeze {
		return nil, site.refuseOpen()
	}
	reopen(&draft, site.pool, plan.Can)
	// A run that has only the bounds left to give back has done its upgrade.
	if draft.Aborting = draft.Aborting || draft.Phase != model.PhaseRestore; draft.Phase == model.PhaseFrozen {
		draft.Phase = model.PhaseRestore
	}
	progress, err := e.Cloud.Progress(ctx, site.pool, draft.Target)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", plan.Ref, err)
	}
	if err := e.explainStop(plan, draft, progress); err != nil {
		return nil, err
	}
	// The real steps say which bounds go back, since someone may have changed one.
	now, _ := step(state{Record: draft}, observation{Pool: site.pool, Progress: progress}, e.Cloud, e.Refresh)
	if now.Saved != draft.Saved {
		plan.warnf("Someone has changed the bounds since the freeze, so %s go back in place of %s.", now.Saved, draft.Saved)
	}
	if err := e.planRestore(plan, site.pool, now.Saved); err != nil {
		return nil, err
	}
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		return e.runRecord(ctx, plan, site, observer, draft)
	}
	return plan, nil
}

// explainStop says truthfully what the cloud can and cannot stop.
func (e *Engine) explainStop(plan *Plan, r record.Record, progress clouds.Progress) (err error) {
	running := progress.State == clouds.RollRunning || plan.Pool.State == model.StateUpgrading
	switch {
	case r.Replacing != nil && r.Replacing.Sent:
		plan.warnf("The replacement of machine %s cannot be stopped, and is waited for. No other is begun, so the pool may keep mixed versions.", r.Replacing.Machine)
	case r.Replacing != nil:
		plan.notef("The drain of node %s ends and it is uncordoned. The pool may keep mixed versions.", r.Replacing.Node)
	case running && cancels(plan.Can) && r.Kind == record.KindUpgrade:
		plan.warnf("The roll is cancelled. Nodes in flight finish and none is rolled back, so the pool may keep mixed versions.")
		_, err = plan.expect(e.Cloud, plan.Pool, "cancel the roll", model.Write{Kind: model.WriteCancel})
	case running && plan.Can.Cancel:
		plan.warnf("The roll is not cancelled, since giving the bounds back would start it again. They go back when it has ended.")
	case running:
		plan.warnf("The cloud cannot stop a running roll: every node will still be replaced. The bounds go back when it has ended.")
	case progress.State == clouds.RollFailed && plan.Can.WriteRestartsRoll:
		plan.warnf("On this cloud any write restarts a failed roll. Giving the bounds back starts it again, with the pool no longer held.")
	case !r.RollAsked.IsZero() && !progress.Reached:
		plan.notef("Nodes that were replaced stay as they are, so the pool may keep mixed versions.")
	}
	return err
}

// takeUp fills in what the record says. Where the run is over, the plan has nothing to do.
func (e *Engine) takeUp(plan *Plan, site survey, request Request) error {
	last := site.view.Last
	switch {
	case last == nil && site.view.Unreachable != nil:
		return fmt.Errorf("this machine has no record of %s, and the cluster's cannot be read: %w", plan.Ref, site.view.Unreachable)
	case last == nil:
		return fmt.Errorf("%s has no open record here or in its cluster, so there is nothing to %s", plan.Ref, plan.Action)
	case !last.Open():
		plan.Nothing = fmt.Sprintf("the last run on %s is over (%s, by %s), so there is nothing to %s", plan.Ref, last.Outcome, last.Operator, plan.Action)
		plan.run = e.tidy(site)
		return nil
	case site.view.Superseded:
		plan.warnf("A colleague finished this machine's run. The open record is of a later one.")
	}
	plan.Target = last.Target
	if last.Sized {
		plan.Hold = model.Known(last.Hold)
	}
	if last.Failure != "" {
		plan.notef("It stopped because %s.", last.Failure)
	}
	if site.showCopy(plan); !site.view.FromCluster {
		plan.notef("The record: %s.", describeRecord(last))
	}
	if last.Shared && site.view.Unreachable != nil {
		plan.Checks = append(plan.Checks, model.Check{
			ID: model.CheckClusterUnreachable, Status: model.CheckFailed,
			Message: fmt.Sprintf("the cluster's copy of the record cannot be read: %v", site.view.Unreachable),
			Remedy:  "Restore access to the cluster. Accept this only if you know that no colleague has taken the run over.",
		})
	}
	plan.Accept(slices.Concat(last.Accepted, request.Accept)...)
	return nil
}

// tidy brings the two copies of a record in line, without a write to the cloud.
func (e *Engine) tidy(site survey) runFunc {
	return func(ctx context.Context, plan *Plan, _ Observer) (Result, error) {
		claim, _, err := e.claim(ctx, site)
		if err != nil {
			return Result{}, err
		}
		claim.Release(ctx)
		return Result{Outcome: OutcomeNothing, Summary: plan.Nothing}, nil
	}
}
