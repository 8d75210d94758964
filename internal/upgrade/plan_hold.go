package upgrade

import (
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

const (
	// MostHeadroom keeps a slip of the finger from buying a data centre.
	MostHeadroom = 100
	// A plan whose reading is older than this when it is confirmed is checked again.
	planLife = 30 * time.Second
	// A freeze is a few writes; more would mean that the steps do not converge.
	mostPreviewSteps = 8
)

// PlanFreeze plans a freeze on its own, for maintenance done by other means.
func (e *Engine) PlanFreeze(ctx context.Context, known model.Pool, request Request) (*Plan, error) {
	site, err := e.survey(ctx, known)
	if err != nil {
		return nil, err
	}
	if err := site.refuseOpen(); err != nil {
		return nil, err
	}
	plan := e.newPlan(ActionFreeze, site.pool)
	draft := draftRecord(record.KindFreeze, site, request)
	if err := e.planHold(plan, site, draft); err != nil {
		return nil, err
	}
	plan.After, plan.During = plan.During, model.Sizes{}
	plan.notef("It stays frozen until `poolguard thaw %s`.", model.ShellWord(plan.Ref))
	site.warnIfAlone(plan)
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		return e.runRecord(ctx, plan, site, observer, draft)
	}
	return plan, nil
}

// PlanUpgrade runs the preflight checks and plans one pool's upgrade. Checks
// that failed are in the plan, not in the error.
func (e *Engine) PlanUpgrade(ctx context.Context, known model.Pool, request Request) (*Plan, error) {
	return e.planUpgrade(ctx, known, request, poolOptions{})
}

// poolOptions is what a cluster's run adds to the upgrade of one of its pools.
type poolOptions struct {
	// controlPlane is the version that the control plane will have by the pool's turn.
	controlPlane model.Version
	parent       string
}

func (e *Engine) planUpgrade(ctx context.Context, known model.Pool, request Request, options poolOptions) (*Plan, error) {
	site, err := e.survey(ctx, known)
	if err != nil {
		return nil, err
	}
	return e.planUpgradeAt(ctx, site, request, options)
}

func (e *Engine) planUpgradeAt(ctx context.Context, site survey, request Request, options poolOptions) (*Plan, error) {
	if last := site.view.Last; last.Open() && last.Phase != model.PhaseFrozen {
		return nil, site.refuseOpen()
	}
	plan, err := e.preflight(ctx, site, request, options)
	if err != nil {
		return nil, err
	}
	if plan.Nothing != "" {
		if site.view.Last.Open() {
			plan.Nothing += ", and stays frozen; " + nextSteps(site.view.Last)
		}
		return plan, nil
	}
	request.Target = plan.Target
	draft := draftRecord(record.KindUpgrade, site, request)
	draft.Parent = options.parent
	if site.view.Last.Open() {
		plan.notef("The pool is frozen already; this run takes that freeze over and gives back its bounds, %s.", draft.Saved)
		site.showCopy(plan)
	}
	if err := e.planRoll(plan, site, draft); err != nil && len(plan.Failed()) == 0 {
		return nil, err
	}
	plan.run = func(ctx context.Context, plan *Plan, observer Observer) (Result, error) {
		if time.Since(site.began) > planLife {
			request.Accept = plan.accepted
			again, err := e.planUpgrade(ctx, site.pool, request, options)
			if err == nil {
				err = again.Refusal()
			}
			if err != nil {
				return Result{}, fmt.Errorf("things have changed since the plan was shown: %w", err)
			}
			if again.Nothing != "" {
				return Result{Outcome: OutcomeNothing, Summary: again.Nothing}, nil
			}
		}
		draft.Accepted = plan.accepted
		return e.runRecord(ctx, plan, site, observer, draft)
	}
	return plan, nil
}

// draftRecord begins a record, or takes over that of a freeze, whose saved
// bounds are the original ones.
func draftRecord(kind record.Kind, site survey, request Request) record.Record {
	bounds, _ := site.pool.Bounds()
	draft := record.Record{Subject: record.SubjectOf(site.pool), Saved: bounds, Seen: bounds}
	if site.view.Last.Open() {
		draft = *site.view.Last
		draft.Sized, draft.Started, draft.LowestDesired, draft.LowestLive = false, time.Now().UTC(), model.Count{}, model.Count{}
	}
	draft.Kind, draft.Phase, draft.From = kind, model.PhaseFreeze, site.pool.Sizes().Target
	draft.Target, draft.AllowGrowth, draft.Headroom = request.Target, request.AllowGrowth, request.Headroom
	return draft
}

// planHold fills in the freeze by running the real steps against a pool that obeys.
func (e *Engine) planHold(plan *Plan, site survey, draft record.Record) error {
	if draft.Headroom < 0 || draft.Headroom > MostHeadroom {
		return fmt.Errorf("headroom must be from 0 to %d", MostHeadroom)
	}
	if draft.Headroom > 0 && !plan.Can.Headroom() {
		return fmt.Errorf("%s cannot be given headroom: %s", plan.Ref, plan.Can.NoDesired)
	}
	now, pool := state{Record: draft}, site.pool
	if pool.State.InFlight() {
		plan.notef("The pool is busy, so the freeze waits for that to end and reads the size then.")
		pool.State = model.StateReady
	}
	for range mostPreviewSteps {
		var next decision
		now, next = step(now, observation{Pool: pool}, e.Cloud, e.Refresh)
		if now.Failure != "" {
			return fmt.Errorf("%s: %s", plan.Ref, now.Failure)
		}
		if next.Write == nil {
			break
		}
		write := *next.Write
		if bounds, _ := pool.Bounds(); plan.Can.SizePerZone && write.Bounds != bounds {
			write.Desired = model.Count{} // the size follows in a request of its own
		}
		if write.Desired.IsKnown() {
			e.warnOfResize(plan)
		}
		pool, _ = plan.expect(e.Cloud, pool, next.Why, write) // step has described it already
		if plan.Can.FloorAddsNodes && pool.Desired.Below(pool.Min) {
			pool.Desired = pool.Min
		}
		now.Intent = nil
	}
	plan.Hold, plan.During = model.Known(now.Hold), pool.Sizes()
	plan.held, plan.saved = pool, now.Saved
	explainHold(plan, now.Record)
	return nil
}

func explainHold(plan *Plan, r record.Record) {
	switch {
	case !r.Saved.Set || (r.Saved.Min == r.Saved.Max && r.Headroom == 0):
		plan.notef("No autoscaler can move this pool, so its bounds need no change.")
	case r.Hold == 0:
		plan.notef("The pool is empty, so there is nothing to hold and its bounds stay.")
	case r.AllowGrowth && r.Hold >= r.Saved.Max:
		plan.warnf("The hold of %d reaches the maximum of %d, so the pool is pinned although growth was allowed.", r.Hold, r.Saved.Max)
	case r.AllowGrowth:
		plan.notef("The autoscaler keeps at least %s and may grow the pool to %d.", model.Plural(r.Hold, "node"), r.Saved.Max)
	case plan.Can.WriteDuringRoll || r.Target.IsZero():
		plan.notef("Pinned at %d: if load rises, new pods stay Pending. --allow-growth keeps only the floor.", r.Hold)
	default:
		plan.notef("Pinned at %d: if load rises, new pods stay Pending until the roll ends, since the cloud takes no write during it. --allow-growth keeps only the floor.", r.Hold)
	}
	if r.Saved.Set && r.Hold > r.Saved.Max {
		plan.warnf("The hold of %d is above the maximum of %d. Nodes are never removed for you, so the maximum will stay raised until you run `scale`.", r.Hold, r.Saved.Max)
	}
}

func (e *Engine) planRoll(plan *Plan, site survey, draft record.Record) (err error) {
	if err := e.planHold(plan, site, draft); err != nil {
		return err
	}
	pool := plan.held
	if plan.Can.RollNote != "" {
		plan.notef("%s", plan.Can.RollNote)
	}
	if !plan.Can.ClientReplacesNodes {
		pool, err = plan.expect(e.Cloud, pool, "upgrade to "+plan.Target.String(), model.Write{Kind: model.WriteRoll, Target: plan.Target})
	} else if outdated := plan.outdated; len(outdated) > 0 {
		why := fmt.Sprintf("drain and replace %s, one at a time", model.Plural(len(outdated), "machine"))
		pool, err = plan.expect(e.Cloud, pool, why, replaceWrite(outdated[0], plan.Target))
	}
	if err != nil {
		return err
	}
	return e.planRestore(plan, pool, plan.saved)
}

func (e *Engine) planRestore(plan *Plan, pool model.Pool, saved model.SavedBounds) (err error) {
	write := restoreWrite(pool, plan.Can, saved, 0)
	if bounds, _ := pool.Bounds(); bounds != write.Bounds {
		pool, err = plan.expect(e.Cloud, pool, "give the bounds back", write)
	}
	plan.After = pool.Sizes()
	return err
}
