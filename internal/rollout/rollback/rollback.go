// Package rollback undoes what a rollout has done, last stage first. Each step is an ordinary rollback of a pool or a cluster.
package rollback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// Plan is the way back from a rollout.
type Plan struct {
	Name  string `json:"name"`
	Steps []Step `json:"steps"`
	// NoWayBack says what the rollout has upgraded and nothing can undo.
	NoWayBack []string `json:"noWayBack,omitempty"`
	// Notes say what is back already.
	Notes []string `json:"notes,omitempty"`

	rollout *rollout.Rollout
	view    *rollout.View
	// options has only what every step shares.
	options upgrade.Request
}

// Step is the rollback of one pool or cluster.
type Step struct {
	Stage string `json:"stage"`
	*upgrade.Plan
}

// New reads every member's record, and plans the rollback of those whose last upgrade was the rollout's. It writes nothing.
// Of options it takes the accepted checks and the settings of the freeze.
func New(ctx context.Context, of *rollout.Rollout, view *rollout.View, options upgrade.Request) (*Plan, error) {
	if err := view.Unread(); err != nil {
		return nil, err
	}
	if !view.HasStarted() {
		return nil, fmt.Errorf("rollout %s has not started, so there is nothing to roll back", of.File.Name)
	}
	options.Action, options.InRollout = upgrade.ActionRollback, true
	options.Accept = slices.Concat(of.File.Accept, options.Accept)
	plan := &Plan{Name: of.File.Name, Steps: []Step{}, rollout: of, view: view, options: options}
	for _, stage := range slices.Backward(view.State.Stages) {
		for _, member := range slices.Backward(stage.Clusters) {
			if err := plan.addCluster(ctx, stage.Name, member); err != nil {
				return nil, err
			}
		}
	}
	return plan, nil
}

func (p *Plan) addCluster(ctx context.Context, stage string, member state.Cluster) error {
	cluster, nodePools := p.view.Listed(member)
	if cluster == nil {
		return nil
	}
	upgraded, err := p.upgradedPools(ctx, slices.Concat(cluster.Pools, nodePools))
	if err != nil {
		return err
	}
	whole, err := p.planWholeCluster(ctx, member, cluster, upgraded)
	if err != nil {
		return err
	}
	for _, pool := range slices.Backward(upgraded) {
		if whole != nil && slices.ContainsFunc(whole.Pools, func(plan *upgrade.Plan) bool { return plan.Ref == pool.Ref }) {
			continue
		}
		request := p.options
		request.Pool = pool
		plan, err := p.plan(ctx, request)
		if err != nil {
			return err
		}
		p.add(stage, plan)
	}
	p.add(stage, whole)
	return nil
}

// upgradedPools includes those that were skipped after their upgrade.
func (p *Plan) upgradedPools(ctx context.Context, pools []model.Pool) (upgraded []model.Pool, _ error) {
	for _, pool := range pools {
		isOurs, err := p.wasUpgraded(ctx, pool)
		if err != nil {
			return nil, err
		}
		if isOurs {
			upgraded = append(upgraded, pool)
		}
	}
	return upgraded, nil
}

func (p *Plan) wasUpgraded(ctx context.Context, known model.Pool) (bool, error) {
	found, err := p.rollout.Backend.Engine(known.Source).Inspect(ctx, known)
	if err != nil {
		return false, err
	}
	if err := found.View.Unreachable; err != nil {
		return false, transport.Errorf(transport.Unavailable, "the record of %s cannot be read: %v", known.Ref, err)
	}
	origin := found.View.Last.LastUpgrade()
	return origin != nil && origin.Rollout == rollout.Label(p.rollout.File), nil
}

// planWholeCluster returns nil unless the rollout has moved the control plane or an add-on.
func (p *Plan) planWholeCluster(
	ctx context.Context, member state.Cluster, cluster *subject.Cluster, upgraded []model.Pool,
) (*upgrade.Plan, error) {
	if !member.ControlPlane {
		return nil, nil
	}
	isOurs, err := p.wasUpgraded(ctx, cluster.AsPool())
	if err != nil || !isOurs {
		return nil, err
	}
	whole := *cluster
	whole.Pools = nil
	for _, pool := range cluster.Pools {
		if slices.ContainsFunc(upgraded, func(other model.Pool) bool { return other.ID == pool.ID }) {
			whole.Pools = append(whole.Pools, pool)
		} else {
			whole.OtherPools = append(slices.Clone(whole.OtherPools), pool)
		}
	}
	request := p.options
	request.Cluster = &whole
	return p.plan(ctx, request)
}

// plan returns nil for what has no way back.
func (p *Plan) plan(ctx context.Context, request upgrade.Request) (*upgrade.Plan, error) {
	plan, err := p.rollout.Backend.Engine(request.Subject().Source).Plan(ctx, request)
	refusal, isRefused := errors.AsType[*upgrade.NoWayBackError](err)
	if !isRefused {
		return plan, err
	}
	if line := refusal.Ref + ": " + refusal.Reason; !slices.Contains(p.NoWayBack, line) {
		p.NoWayBack = append(p.NoWayBack, line)
	}
	return nil, nil
}

func (p *Plan) add(stage string, plan *upgrade.Plan) {
	switch {
	case plan == nil:
	case plan.Nothing != "":
		p.Notes = append(p.Notes, plan.Nothing)
	default:
		p.Steps = append(p.Steps, Step{Stage: stage, Plan: plan})
	}
}

// Refusal returns why a step may not run, or nil.
func (p *Plan) Refusal() error {
	for _, step := range p.Steps {
		if err := step.Refusal(); err != nil {
			return err
		}
	}
	return nil
}

// Incomplete returns an error if something stays upgraded whatever the steps do.
func (p *Plan) Incomplete() error {
	if len(p.NoWayBack) == 0 {
		return nil
	}
	return fmt.Errorf("there is no way back for %s%s. %s", p.NoWayBack[0], model.AndMore(len(p.NoWayBack)-1), clouds.MigrateInstead)
}

// Run pauses the rollout, so that no scheduled run goes on with it, and then calls execute for each step until one fails.
func (p *Plan) Run(ctx context.Context, reason string, execute func(context.Context, Step) error) error {
	if err := cmp.Or(p.rollout.RefuseReadOnly(p.view), p.Refusal()); err != nil {
		return err
	}
	if p.view.RefusePause() == nil && p.view.Pause() == nil {
		if err := p.rollout.Pause(ctx, p.view, cmp.Or(reason, "it is being rolled back")); err != nil {
			return err
		}
	}
	held, release, err := p.rollout.Hold(ctx, p.view)
	if err != nil {
		return fmt.Errorf("%w. The rollout is paused; run this again once that run has ended", err)
	}
	defer release()
	for _, step := range p.Steps {
		if err := execute(held, step); err != nil {
			return err
		}
	}
	return p.Incomplete()
}
