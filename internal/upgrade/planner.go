package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// planner makes one plan, from one read of its subject.
type planner struct {
	*Plan
	engine  *Engine
	options poolOptions
}

// poolOptions is what a cluster's run adds to the request for one of its pools.
type poolOptions struct {
	// filledFrom names the old pool of the migration that holds this one.
	filledFrom string
	// isPausedFirst means that the cluster's plan pauses this NodePool, so that even an empty one has to be released.
	isPausedFirst bool
	// controlPlane is the version that the control plane will have by then.
	controlPlane model.Version
	// parent is the id of the cluster's run.
	parent string
	// pausesDrift means that a freeze of a NodePool stops drift too.
	pausesDrift bool
}

// poolPlanners is how the actions on one kind of pool are planned.
type poolPlanners struct {
	// check runs the checks of an upgrade alone.
	check   func(*planner, context.Context) error
	actions map[Action]func(*planner, context.Context) error
}

func plannersOf(kind model.SubjectKind) poolPlanners {
	type actions = map[Action]func(*planner, context.Context) error
	return map[model.SubjectKind]poolPlanners{
		model.SubjectNodeGroup: {actions: actions{ActionDrain: (*planner).drainUnheld}},
		model.SubjectPool: {(*planner).checkPool, actions{
			ActionUpgrade: (*planner).upgradePool,
			ActionFreeze:  (*planner).freezePool,
			ActionScale:   (*planner).scalePool,
			ActionResume:  (*planner).resume,
			ActionAbort:   (*planner).abortPool,
			ActionThaw:    (*planner).abortPool,
		}},
		model.SubjectNodePool: {(*planner).checkNodePool, actions{
			ActionUpgrade: (*planner).upgradeNodePool,
			ActionFreeze:  (*planner).freezeNodePool,
			ActionScale:   (*planner).scaleNodePool,
			ActionResume:  (*planner).resume,
			ActionAbort:   (*planner).abortNodePool,
			ActionThaw:    (*planner).abortNodePool,
		}},
	}[kind]
}

// sharedPlanner plans the actions that differ between the kinds of pool only in their operation.
func sharedPlanner(action Action) (planAction func(*planner, context.Context) error, isKnown bool) {
	planAction, isKnown = map[Action]func(*planner, context.Context) error{
		ActionCordon:   (*planner).cordon,
		ActionUncordon: (*planner).uncordon,
		ActionDrain:    (*planner).drain,
		ActionReplace:  (*planner).replace,
		ActionMigrate:  (*planner).migrate,
		ActionRollback: (*planner).rollback,
	}[action]
	return planAction, isKnown
}

func (e *Engine) newPlanner(request Request, state subject.State, options poolOptions) *planner {
	pool := state.Pool
	plan := &Plan{
		Action: request.Action, Ref: pool.Ref, OfCluster: request.Cluster != nil, Pool: pool, Can: state.Subject.Capabilities(pool),
		Before: pool.Sizes(), After: pool.Sizes(), Writes: []operation.PlannedWrite{}, request: request, state: state,
	}
	return &planner{Plan: plan, engine: e, options: options}
}

func (e *Engine) planPool(ctx context.Context, request Request, options poolOptions) (*Plan, error) {
	if request.Action == ActionWatch {
		return e.planWatch(request), nil
	}
	state, err := e.Inspect(ctx, request.Pool)
	if err != nil {
		return e.planDeleted(ctx, request, err)
	}
	return e.newPlanner(request, state, options).planPool(ctx)
}

func (p *planner) planPool(ctx context.Context) (*Plan, error) {
	planners := plannersOf(p.Pool.Kind())
	if p.request.checksOnly {
		return p.Plan, planners.check(p, ctx)
	}
	if p.Action == ActionScale && operation.OnlyRaisesNodeLimit(p.Pool, p.request.Scale) {
		p.state = p.state.BesideOpenRun() // that run may be waiting for just this
	}
	if err := p.state.RefuseWrites(); err != nil {
		return nil, err
	}
	planAction, isKnown := planners.actions[p.Action]
	if !isKnown {
		planAction, isKnown = sharedPlanner(p.Action)
	}
	if !isKnown {
		return nil, fmt.Errorf("%q is not an action", p.Action)
	}
	return p.Plan, planAction(p, ctx)
}

// begin drafts a new record, or takes over that of a freeze, whose saved bounds are the original ones.
func (p *planner) begin(kind record.Kind) {
	draft := record.Record{Subject: record.SubjectOf(p.Pool), Saved: p.state.Bounds, Seen: p.state.Bounds, Parent: p.options.parent}
	if last := p.state.View.Last; last.Open() {
		draft = *last
		draft.Started = time.Now().UTC()
		draft.Sized, draft.Resumed, draft.Aborting = false, false, false
		draft.LowestDesired, draft.LowestLive = model.Count{}, model.Count{}
		draft.Failure, draft.FailedIn, draft.Notes = "", "", nil
	}
	draft.Kind = kind
	draft.Spares = nil
	draft.FilledFrom = p.options.filledFrom
	draft.Phase = model.PhaseFreeze
	draft.From, draft.Target = p.Before.Target, p.Target
	draft.AllowGrowth = p.request.AllowGrowth
	draft.Headroom = p.request.Headroom
	draft.Shortfall = p.Can.Roll.Shortfall()
	p.carryOn(draft)
}

// carryOn makes the plan's run drive a record.
func (p *planner) carryOn(draft record.Record) {
	p.draft = draft
	p.operation = operation.Of(&draft)
	p.run = (*execution).drive
	if draft.Migration != nil {
		p.run = (*execution).migrate
	}
}

// preview fills in the writes and the sizes, by running the operation's own steps against a subject that obeys.
func (p *planner) preview() (operation.Previewed, error) {
	previewed, err := operation.Preview(p.state.Subject, p.operation, p.draft, p.state.Observation)
	p.Writes = append(p.Writes, previewed.Writes...)
	p.During, p.After = previewed.During, previewed.After.Sizes()
	p.noteHalfDoneRoll()
	if previewed.Record.Sized {
		p.Hold = model.Known(previewed.Record.Hold)
	}
	if warning := cmp.Or(p.engine.terraform().ResizeWarning(p.Pool), p.Can.SizeWarning); previewed.SetsSize && warning != "" {
		p.warnf("%s", warning)
	}
	// A check that has failed is the better explanation.
	if err == nil || len(p.Failed()) > 0 {
		return previewed, nil
	}
	return previewed, fmt.Errorf("%s: %w", p.Ref, err)
}

// previewOpenRun never stands in the way of a run that has begun: that must always be able to end.
func (p *planner) previewOpenRun() operation.Previewed {
	previewed, err := p.preview()
	if err != nil {
		p.warnf("As things stand it will stop again: %v.", err)
	}
	return previewed
}
