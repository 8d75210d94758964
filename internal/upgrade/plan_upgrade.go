package upgrade

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// A freeze is a few writes; more would mean that the steps do not converge.
const maxPreviewSteps = 8

// poolOptions is what a cluster's run adds to the upgrade of one of its pools.
type poolOptions struct {
	// controlPlane is the version that the control plane will have by then.
	controlPlane model.Version
	// parent is the id of the cluster's run.
	parent string
	// pausesDrift means that a freeze of a NodePool stops drift too.
	pausesDrift bool
	// inventories lets the pools share one read of the cluster's objects.
	inventories *Inventories
}

func (e *Engine) planPool(ctx context.Context, request Request, options poolOptions) (*Plan, error) {
	if request.Action == ActionWatch {
		plan := e.newPlan(request, poolState{observation: observation{seen: machine.Observation{Pool: request.Pool}}})
		plan.job = jobWatch
		return plan, nil
	}
	state, err := e.readState(ctx, request.Pool)
	if err != nil {
		return e.planDeleted(ctx, request, err)
	}
	return e.planPoolAt(ctx, request, state, options)
}

func (e *Engine) planPoolAt(ctx context.Context, request Request, state poolState, options poolOptions) (*Plan, error) {
	plan := e.newPlan(request, state)
	if request.checksOnly && plan.Pool.Karpenter != nil {
		return plan, e.checkNodePool(ctx, plan, state, options)
	}
	if request.checksOnly {
		_, err := e.checkPool(ctx, plan, state, options)
		return plan, err
	}
	if err := state.refuseWrites(); err != nil {
		return nil, err
	}
	if plan.Pool.Karpenter != nil {
		return plan, e.planNodePool(ctx, plan, state, options)
	}
	switch request.Action {
	case ActionUpgrade:
		return plan, e.planUpgrade(ctx, plan, state, options)
	case ActionFreeze:
		return plan, e.planFreeze(plan, state)
	case ActionResume:
		return plan, e.planResume(ctx, plan, state)
	case ActionAbort, ActionThaw:
		return plan, e.planAbort(ctx, plan, state)
	case ActionScale:
		return plan, e.planScale(ctx, plan, state)
	}
	return nil, fmt.Errorf("%q is not an action", request.Action)
}

func (e *Engine) planFreeze(plan *Plan, state poolState) error {
	if err := state.refuseNewChange(); err != nil {
		return err
	}
	plan.job, plan.draft = jobPool, draftRecord(record.KindFreeze, plan)
	if _, _, err := e.previewFreeze(plan); err != nil {
		return err
	}
	plan.After, plan.During = plan.During, model.Sizes{}
	plan.notef("It stays frozen until `poolguard thaw %s`.", model.ShellWord(plan.Ref))
	plan.warnIfUnshared()
	return nil
}

func (e *Engine) planUpgrade(ctx context.Context, plan *Plan, state poolState, options poolOptions) error {
	last := plan.basis.view.Last
	if last.Open() && last.Phase != model.PhaseFrozen {
		return plan.basis.refuseOpen()
	}
	outdated, err := e.checkPool(ctx, plan, state, options)
	if err != nil {
		return err
	}
	if plan.Nothing != "" && last.Open() {
		plan.Nothing += ", and stays frozen; " + nextSteps(last)
	}
	if plan.Nothing != "" {
		return plan.refuseUnseenRun()
	}
	plan.job, plan.draft = jobPool, draftRecord(record.KindUpgrade, plan)
	plan.draft.Parent = options.parent
	if last.Open() {
		plan.notef("The pool is frozen already. This run will take that freeze over, and restore its bounds, %s.", last.Saved)
		plan.showCopy()
	}
	return e.previewUpgrade(plan, outdated)
}

// draftRecord begins a record, or takes over that of a freeze, whose saved bounds are the original ones.
func draftRecord(kind record.Kind, plan *Plan) record.Record {
	draft := record.Record{Subject: plan.basis.subject, Saved: plan.basis.bounds, Seen: plan.basis.bounds}
	if last := plan.basis.view.Last; last.Open() {
		draft = *last
		draft.Sized, draft.Resumed, draft.Started = false, false, time.Now().UTC()
		draft.LowestDesired, draft.LowestLive = model.Count{}, model.Count{}
	}
	draft.Kind, draft.Phase, draft.From = kind, model.PhaseFreeze, plan.Before.Target
	draft.Target, draft.AllowGrowth, draft.Headroom = plan.Target, plan.request.AllowGrowth, plan.request.Headroom
	return draft
}

// previewFreeze fills in the freeze by running the real steps against a pool that
// obeys. It returns the frozen pool, and the bounds to restore.
func (e *Engine) previewFreeze(plan *Plan) (model.Pool, model.SavedBounds, error) {
	state, pool := machine.State{Record: plan.draft}, plan.Pool
	if headroom := plan.draft.Headroom; headroom < 0 || headroom > model.MaxHeadroom {
		return pool, model.Bounds{}, fmt.Errorf("headroom must be from 0 to %d", model.MaxHeadroom)
	}
	if plan.draft.Headroom > 0 && !plan.Can.Headroom() {
		return pool, model.Bounds{}, fmt.Errorf("%s cannot be given headroom: %s", plan.Ref, plan.Can.NoDesired)
	}
	if pool.State.InFlight() {
		plan.notef("The pool is busy, so the freeze will wait for that to end and read the size then.")
		pool.State = model.StateReady
	}
	for range maxPreviewSteps {
		var next machine.Decision
		state, next = e.machine(pool).Step(state, machine.Observation{Pool: pool})
		if state.Record.Failure != "" {
			return pool, model.Bounds{}, fmt.Errorf("%s: %s", plan.Ref, state.Record.Failure)
		}
		if next.Write == nil {
			break
		}
		pool = e.previewResize(plan, pool, next.Action)
		state.Record.PendingWrite = nil
	}
	plan.Hold, plan.During = model.Known(state.Record.Hold), pool.Sizes()
	plan.explainFreeze(state.Record)
	plan.warnOfGitOps()
	return pool, state.Record.Saved, nil
}

func (e *Engine) previewResize(plan *Plan, pool model.Pool, action machine.Action) model.Pool {
	write := *action.Write
	if plan.Can.SizePerZone && !pool.HasBounds(write.Bounds) {
		write.Desired = model.Count{} // the size follows in a request of its own
	}
	if write.Desired.IsKnown() {
		e.warnOfResize(plan)
	}
	pool, _ = plan.expect(e.Cloud, pool, action.Why, write) // the step has described it already
	if plan.Can.GrowsToMinimum && pool.Desired.Below(pool.Min) {
		pool.Desired = pool.Min
	}
	return pool
}

func (p *Plan) explainFreeze(r record.Record) {
	const orGrow = "--allow-growth raises only the minimum."
	switch {
	case r.Saved.Pinned() && (!r.Saved.Set || r.Headroom == 0):
		p.notef("No autoscaler can move this pool, so its bounds need no change.")
	case r.Hold == 0:
		p.notef("The pool is empty, so there is nothing to hold and its bounds will stay.")
	case r.AllowGrowth && r.Hold >= r.Saved.Max:
		p.warnf("The hold of %d reaches the maximum of %d, so the pool will be pinned although growth was allowed.", r.Hold, r.Saved.Max)
	case r.AllowGrowth:
		p.notef("The autoscaler will keep at least %s and may grow the pool to %d.", model.Plural(r.Hold, "node"), r.Saved.Max)
	case p.Can.WriteDuringRoll || r.Target.IsZero():
		p.notef("Pinned at %d: if load rises, new pods will stay Pending. %s", r.Hold, orGrow)
	default:
		p.notef("Pinned at %d: if load rises, new pods will stay Pending until the roll ends, since the cloud takes no write during it. %s",
			r.Hold, orGrow)
	}
	if r.Saved.Set && r.Hold > r.Saved.Max {
		p.warnf("The hold of %d is above the maximum of %d. Nodes are never removed for you, "+
			"so the maximum will stay raised until you run `scale`.", r.Hold, r.Saved.Max)
	}
}

// previewUpgrade fills in the freeze, the roll and the restore. Where a check has
// failed, that is the better explanation, so an error here is dropped.
func (e *Engine) previewUpgrade(plan *Plan, outdated []string) error {
	pool, saved, err := e.previewFreeze(plan)
	if err == nil {
		pool, err = e.previewRoll(plan, pool, outdated)
	}
	if err == nil {
		err = e.previewRestore(plan, pool, saved)
	}
	if len(plan.Failed()) > 0 {
		return nil
	}
	return err
}

func (e *Engine) previewRoll(plan *Plan, pool model.Pool, outdated []string) (model.Pool, error) {
	if plan.Can.ClientReplacesNodes {
		plan.warnf("%s", plan.Can.RollNote) // without a surge node, the pool runs short
	} else if plan.Can.RollNote != "" {
		plan.notef("%s", plan.Can.RollNote)
	}
	if !plan.Can.ClientReplacesNodes {
		return plan.expect(e.Cloud, pool, "upgrade to "+plan.Target.String(), model.Write{Kind: model.WriteRoll, Target: plan.Target})
	}
	if len(outdated) == 0 {
		return pool, nil
	}
	why := fmt.Sprintf("drain and replace %s, one at a time", model.Plural(len(outdated), "machine"))
	return plan.expect(e.Cloud, pool, why, machine.ReplaceWrite(outdated[0], plan.Target))
}

func (e *Engine) previewRestore(plan *Plan, pool model.Pool, saved model.SavedBounds) (err error) {
	write := machine.RestoreWrite(pool, plan.Can, saved, 0)
	if !pool.HasBounds(write.Bounds) {
		pool, err = plan.expect(e.Cloud, pool, machine.WhyRestore, write)
	}
	plan.After = pool.Sizes()
	return err
}

// warnIfUnshared says what is lost where the cluster's record cannot be read.
func (p *Plan) warnIfUnshared() {
	if err := p.basis.view.Unreachable; err != nil {
		p.warnf("The cluster's records cannot be read (%v), so a colleague's run on this pool would not be seen, nor ours by them.", err)
	}
}

// refuseUnseenRun keeps "nothing to do" from passing for a success where the cluster's record cannot be read,
// since a version does not show a freeze.
func (p *Plan) refuseUnseenRun() error {
	unreadable := p.basis.view.Unreachable
	if unreadable == nil {
		return nil
	}
	p.Nothing += "; its cluster's records cannot be read, so it may still be frozen"
	if p.request.checksOnly || slices.Contains(p.request.Accept, model.CheckClusterUnreachable) {
		return nil
	}
	return transport.Errorf(transport.Unavailable, "%s (%v); restore access, or pass --accept %s",
		p.Nothing, unreadable, model.CheckClusterUnreachable)
}
