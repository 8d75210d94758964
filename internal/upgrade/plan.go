package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// Action is a command that writes.
type Action string

// The actions.
const (
	ActionUpgrade Action = "upgrade"
	ActionResume  Action = "resume"
	ActionAbort   Action = "abort"
	ActionFreeze  Action = "freeze"
	ActionThaw    Action = "thaw"
	ActionScale   Action = "scale"
)

// Request is what an operator asks of an upgrade or a freeze.
type Request struct {
	Target      model.Target
	AllowGrowth bool
	Headroom    int
	Accept      []model.CheckID
}

// Plan is a change as the operator sees it before it is made. Its figures are
// for showing only: Run reads everything again.
type Plan struct {
	Action Action `json:"action"`
	// Ref is the pool's or, with OfCluster set, the cluster's.
	Ref       string       `json:"ref"`
	OfCluster bool         `json:"cluster,omitempty"`
	Target    model.Target `json:"target,omitzero"`
	// Nothing says why there is nothing to do, if so.
	Nothing string        `json:"nothingToDo,omitempty"`
	Checks  []model.Check `json:"checks,omitempty"`

	Hold model.Count `json:"hold"`
	// Before, During and After are the pool now, while it is held, and at the end.
	Before model.Sizes    `json:"before"`
	During model.Sizes    `json:"during,omitzero"`
	After  model.Sizes    `json:"after"`
	Writes []PlannedWrite `json:"writes"`
	// Notes say how it will go, and Warnings what it may cost.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Doubt is set if a person must vouch for the plan, which --yes does not do.
	Doubt string `json:"doubt,omitempty"`
	// Shrinks means that the plan removes nodes.
	Shrinks bool `json:"shrinks,omitempty"`
	// Pools are the plans of a cluster's pools, in their order.
	Pools []*Plan `json:"pools,omitempty"`

	// Pool is the pool as it was read for the plan, and Can what its cloud can do.
	Pool model.Pool          `json:"-"`
	Can  clouds.Capabilities `json:"-"`

	// held and saved are the pool and the bounds to give back, once frozen.
	held     model.Pool
	saved    model.SavedBounds
	outdated []string
	accepted []model.CheckID
	vouched  bool
	grow     *atomic.Bool
	// parent is the claim of the cluster run that this plan is a turn of, if any.
	parent *record.Claim
	run    runFunc
}

type runFunc func(context.Context, *Plan, Observer) (Result, error)

// PlannedWrite is one request that a plan expects to make.
type PlannedWrite struct {
	Why     string `json:"why"`
	Request string `json:"request"`
}

// Accept lets the plan go on although these checks failed, where they allow that.
func (p *Plan) Accept(ids ...model.CheckID) {
	p.accepted = append(p.accepted, ids...)
	for i, check := range p.Checks {
		if check.Status == model.CheckFailed && !check.Final && slices.Contains(ids, check.ID) {
			p.Checks[i].Status = model.CheckAccepted
		}
	}
	for _, pool := range p.Pools {
		pool.Accept(ids...)
	}
}

// Vouch answers the plan's Doubt. Only a person's own confirmation may call it.
func (p *Plan) Vouch() { p.vouched = true }

// AllowGrowth lifts the pin of a running plan, as soon as the cloud takes the
// write. It may be called from any goroutine.
func (p *Plan) AllowGrowth() { p.grow.Store(true) }

// Failed returns the checks that stop the plan. Those of a cluster's pools name their pool.
func (p *Plan) Failed() []model.Check {
	var failed []model.Check
	for _, check := range p.Checks {
		if check.Status == model.CheckFailed {
			failed = append(failed, check)
		}
	}
	for _, pool := range p.Pools {
		for _, check := range pool.Failed() {
			check.Message = pool.Pool.Name + ": " + check.Message
			failed = append(failed, check)
		}
	}
	return failed
}

// Refusal returns why the plan may not run, or nil.
func (p *Plan) Refusal() error {
	failed := p.Failed()
	if len(failed) == 0 {
		return nil
	}
	var ids []string
	final := false
	for _, check := range failed {
		if final = final || check.Final; !slices.Contains(ids, string(check.ID)) {
			ids = append(ids, string(check.ID))
		}
	}
	next := "mend that, or go on regardless with --accept " + strings.Join(ids, ",")
	if final {
		next = "this cannot be accepted"
	}
	return fmt.Errorf("preflight failed for %s (%s): %s; %s", p.Ref, strings.Join(ids, ", "), failed[0].Message, next)
}

// Run makes the change, and returns when it is done, has failed, or ctx has
// ended. After an error the Result still says how things were left.
func (p *Plan) Run(ctx context.Context, observer Observer) (Result, error) {
	result := Result{Action: p.Action, Ref: p.Ref, Outcome: OutcomeRefused}
	if err := p.Refusal(); err != nil {
		return result, err
	}
	if p.Doubt != "" && !p.vouched {
		return result, errors.New(p.Doubt + "; this needs a confirmation at a terminal, which --yes does not give")
	}
	if p.run == nil {
		result.Outcome, result.Summary = OutcomeNothing, p.Nothing
		return result, nil
	}
	ran, err := p.run(ctx, p, observer)
	if ran.Outcome == "" {
		return result, err
	}
	ran.Action, ran.Ref = p.Action, p.Ref
	return ran, err
}

func (p *Plan) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plan) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// expect adds a write to the plan, and returns the pool as it would leave it.
func (p *Plan) expect(cloud planner, pool model.Pool, why string, write model.Write) (model.Pool, error) {
	request, err := cloud.Describe(pool, write)
	if err != nil {
		return pool, fmt.Errorf("cannot %s: %w", why, err)
	}
	p.Writes = append(p.Writes, PlannedWrite{Why: why, Request: request})
	return pool.After(write), nil
}

func (e *Engine) newPlan(action Action, pool model.Pool) *Plan {
	return &Plan{
		Action: action, Ref: pool.Ref, Pool: pool, Can: e.Cloud.Capabilities(pool),
		Before: pool.Sizes(), After: pool.Sizes(), Writes: []PlannedWrite{}, grow: new(atomic.Bool),
	}
}

// warnOfResize tells what writing the size may set off.
func (e *Engine) warnOfResize(plan *Plan) {
	if warning := e.terraform().ResizeWarning(plan.Pool); warning != "" {
		plan.warnf("%s", warning)
	} else if plan.Can.SizeWarning != "" {
		plan.warnf("%s", plan.Can.SizeWarning)
	}
}
