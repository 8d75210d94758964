package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// planNodePool plans any action on a NodePool of Karpenter's.
func (e *Engine) planNodePool(ctx context.Context, plan *Plan, state poolState, options poolOptions) error {
	switch plan.Action {
	case ActionUpgrade:
		return e.planNodePoolUpgrade(ctx, plan, state, options)
	case ActionFreeze:
		return e.planNodePoolFreeze(plan, options)
	case ActionScale:
		return e.planNodeLimit(plan)
	}
	return e.planNodePoolResume(plan, state)
}

func (e *Engine) planNodePoolFreeze(plan *Plan, options poolOptions) error {
	last := plan.basis.view.Last
	addsToFreeze := options.pausesDrift && last.Open() && last.Kind == record.KindFreeze
	if err := plan.basis.refuseOpen(); err != nil && !addsToFreeze {
		return err
	}
	if plan.request.Headroom > 0 {
		return fmt.Errorf("%s cannot be given headroom: %s", plan.Ref, plan.Can.NoDesired)
	}
	plan.job, plan.draft = jobPool, draftRecord(record.KindFreeze, plan)
	plan.draft.PausesDrift, plan.draft.Aborting = options.pausesDrift, false
	plan.draft.Failure, plan.draft.FailedIn = "", ""
	if !addsToFreeze {
		plan.draft.Parent = options.parent
		plan.warnOfStrayBudgets()
	}
	plan.warnf("This stops consolidation, and cannot promise a node count: drift, expiry and interruptions still remove nodes.")
	if warning := plan.Pool.Karpenter.ExpiryWarning(time.Now()); warning != "" {
		plan.warnf("%s.", warning)
	}
	plan.notef("It stays frozen until `poolguard thaw %s`.", model.ShellWord(plan.Ref))
	plan.warnOfGitOps()
	plan.warnIfUnshared()
	return e.previewBudgets(plan, model.PhaseFreeze)
}

func (e *Engine) planNodePoolUpgrade(ctx context.Context, plan *Plan, state poolState, options poolOptions) error {
	last := plan.basis.view.Last
	if last.Open() && last.Kind != record.KindFreeze {
		return plan.basis.refuseOpen()
	}
	if err := e.checkNodePool(ctx, plan, state, options); err != nil || plan.Nothing != "" {
		return err
	}
	plan.job, plan.draft = jobPool, draftRecord(record.KindUpgrade, plan)
	plan.draft.Parent, plan.draft.Headroom = options.parent, 0
	plan.draft.Aborting, plan.draft.Failure, plan.draft.FailedIn = false, "", ""
	plan.draft.PausesDrift = plan.Pool.Karpenter.Blocks.Drift || options.controlPlane != ""
	if last.Open() {
		plan.notef("It is frozen already. This run will take that freeze over, and end it.")
		plan.showCopy()
	}
	plan.notef("%s", plan.Can.RollNote)
	plan.warnOfGitOps()
	err := e.previewBudgets(plan, model.PhaseFreeze, model.PhaseUpgrade, model.PhaseRestore)
	plan.After.Version = plan.Target.Version
	return err
}

// checkNodePool is checkPool for a NodePool, whose only target is the control plane's version.
func (e *Engine) checkNodePool(ctx context.Context, plan *Plan, state poolState, options poolOptions) error {
	pool, nodes, asked := plan.Pool, state.seen.Nodes, plan.request.Target
	if !asked.Version.Valid() || asked != (model.Target{Version: asked.Version}) || !record.ValidTarget(asked) {
		return errors.New("a NodePool is upgraded to its control plane's version, with --to; its node class chooses the image")
	}
	controlPlane := cmp.Or(options.controlPlane, pool.Cluster.Version)
	plan.Target = asked
	plan.addChecks(preflight.NodePoolVersion(asked.Version, controlPlane, pool))
	found := Inspection{Pool: pool, Record: plan.basis.view.Last}
	if len(plan.Failed()) == 0 && nodes != nil && !found.NodePoolIsDue(asked.Version) {
		plan.Nothing = fmt.Sprintf("%s has no node older than %s", plan.Ref, plan.Target)
		return nil
	}
	facts := e.readPoolFacts(ctx, plan, state, options)
	plan.addChecks(facts.NodePoolChecks()...)
	e.checkRecord(plan, options)
	plan.addChecks(e.apiOf(pool).Preflight(ctx, pool, plan.poolUpgrade(options, facts))...)
	return nil
}

// planNodePoolResume plans a resume, an abort or a thaw.
func (e *Engine) planNodePoolResume(plan *Plan, state poolState) error {
	if plan.Action != ActionResume && !plan.basis.view.Last.Open() && !plan.Pool.Karpenter.Has(model.Blocks{}) {
		plan.job, plan.draft = jobPool, draftRecord(record.KindFreeze, plan)
		plan.draft.Aborting = true
		plan.warnOfStrayBudgets()
		return e.previewBudgets(plan, model.PhaseRestore)
	}
	if err := plan.loadOpenRecord(); err != nil || plan.Nothing != "" {
		return err
	}
	draft := &plan.draft
	switch {
	case plan.Action == ActionThaw && draft.Kind != record.KindFreeze:
		return plan.basis.refuseOpen()
	case plan.Action == ActionResume && draft.Phase == model.PhaseFrozen:
		plan.job, plan.Nothing = jobSyncRecord, fmt.Sprintf("%s is frozen, as was asked; %s", plan.Ref, nextSteps(draft))
		return nil
	case plan.Action != ActionResume && draft.Phase == model.PhaseFrozen:
		draft.Phase, draft.Aborting = model.PhaseRestore, true
	case plan.Action != ActionResume && draft.Phase != model.PhaseRestore:
		draft.Aborting = true
	}
	plan.job = jobPool
	hasOldNodes := machine.HasOldNodes(plan.Pool, state.seen.Nodes, cmp.Or(draft.Target.Version, plan.Pool.Cluster.Version.Minor()))
	switch {
	case draft.Phase == model.PhaseRestore, draft.Aborting && (draft.Kind == record.KindFreeze || !hasOldNodes):
		if plan.Pool.Karpenter.Blocks.Drift && hasOldNodes {
			plan.warnf("Karpenter will then replace its old nodes unwatched. `poolguard upgrade` would follow them.")
		}
		return e.previewBudgets(plan, model.PhaseRestore)
	case draft.Aborting:
		plan.warnf("Drift will be paused, and the NodePool will stay frozen until `poolguard thaw`. Nodes in flight will finish.")
		draft.PausesDrift = true
		return e.previewBudgets(plan, model.PhaseFreeze)
	case draft.Kind == record.KindFreeze:
		return e.previewBudgets(plan, model.PhaseFreeze)
	}
	return e.previewBudgets(plan, model.PhaseUpgrade, model.PhaseRestore)
}

func (e *Engine) planNodeLimit(plan *Plan) error {
	if err := plan.basis.refuseOpen(); err != nil {
		return err
	}
	pool := plan.Pool
	write, err := machine.NodeLimitWrite(pool, plan.Can.NoDesired, plan.request.Scale)
	if pool.Max == write.NodeLimit && (err == nil || errors.Is(err, machine.ErrShrinks)) {
		plan.Nothing = plan.Ref + " is that way already"
		return nil
	}
	if err != nil {
		return err
	}
	pool, err = plan.expect(e.apiOf(pool), pool, "set the node limit", write)
	plan.job, plan.After, plan.Shrinks = jobScale, pool.Sizes(), write.AllowShrink
	if plan.Shrinks {
		plan.warnf("No node is removed now, but none that expires or fails is replaced until the NodePool is below its limit.")
	}
	plan.warnOfGitOpsSync()
	plan.warnIfUnshared()
	return err
}

// previewBudgets adds the writes of some phases to the plan.
func (e *Engine) previewBudgets(plan *Plan, phases ...model.Phase) (err error) {
	pool := plan.Pool
	for _, phase := range phases {
		why, write := machine.BudgetsWrite(phase, plan.draft.PausesDrift)
		if !pool.Karpenter.Has(write.Blocks) && err == nil {
			pool, err = plan.expect(e.apiOf(pool), pool, why, write)
		}
		if phase == model.PhaseUpgrade {
			plan.During = pool.Sizes()
		}
	}
	plan.After = pool.Sizes()
	return err
}

// warnOfStrayBudgets is for budgets of ours without a record, which a colleague leaves who reaches the cluster through another source.
func (p *Plan) warnOfStrayBudgets() {
	if p.Pool.Karpenter.Blocks != (model.Blocks{}) {
		p.warnf("It has budgets that poolguard added (%s), but no open record. Make sure that no colleague is working on it.",
			p.Pool.Karpenter.Blocks)
	}
}

// NodePoolIsDue reports whether an inspected NodePool has a node older than version, or waits to be released.
func (i Inspection) NodePoolIsDue(version model.Version) bool {
	return i.Pool.Version.Behind(version) || i.Pool.Karpenter.Blocks.Drift || (i.Record.Open() && i.Record.PausesDrift)
}

// planClusterNodePools adds what will be done for Karpenter's NodePools to the plan of a cluster's upgrade.
func (e *Engine) planClusterNodePools(ctx context.Context, plan *Plan, state clusterState, options poolOptions) error {
	found := state.nodePools
	plan.Warnings = append(plan.Warnings, found.Warnings...)
	if len(plan.Writes) == 0 && state.whyUnguarded() != "" {
		plan.warnf("Karpenter's nodes are left as they are: %s.", state.whyUnguarded())
	}
	for _, pool := range found.Watched {
		plan.warnf("NodePool %s cannot be paused: %s. Its nodes will follow the control plane in their own time, and be watched.",
			pool.Name, pool.ReadOnly)
	}
	if len(found.Guarded) > 0 && len(plan.Writes) > 0 {
		plan.notef("Drift will be paused on NodePool %s before the control plane moves. "+
			"After the other pools, they are released one at a time.",
			strings.Join(poolNames(found.Guarded), ", "))
	}
	// A rollout may leave some out, so their checks must not stop its control plane.
	if plan.request.ControlPlaneOnly && !plan.request.checksOnly {
		return nil
	}
	for _, pool := range found.Guarded {
		request := nodePoolRequest(ActionUpgrade, pool, plan.draft)
		request.Accept, request.checksOnly = plan.request.Accept, plan.request.checksOnly
		poolPlan, err := e.planPool(ctx, request, options)
		if err != nil {
			return err
		}
		plan.addPool(poolPlan)
	}
	return nil
}

func poolNames(pools []model.Pool) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}
