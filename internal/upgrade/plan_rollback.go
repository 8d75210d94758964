package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// NoWayBackError means that an upgrade cannot be undone.
type NoWayBackError struct{ Ref, Reason string }

func (e *NoWayBackError) Error() string {
	return fmt.Sprintf("%s cannot be rolled back: %s. %s", e.Ref, e.Reason, clouds.MigrateInstead)
}

// rollback undoes a pool's last upgrade, or opens the old pool of a migration again.
func (p *planner) rollback(ctx context.Context) error {
	last := p.state.View.Last
	isUpgrading := last.Open() && last.Kind == record.KindUpgrade
	switch {
	case !last.Open():
	case last.FilledFrom != "":
		return fmt.Errorf("%s is the new pool of a migration; name the old one, %s", p.Ref, last.FilledFrom)
	case last.Migration != nil:
		return plannersOf(p.Pool.Kind()).actions[ActionAbort](p, ctx)
	case last.Target.Rollback && !last.Aborting:
		p.Action = ActionResume
		return p.resume(ctx)
	case isUpgrading && last.RollAsked.IsZero() && p.Pool.Kind() == model.SubjectPool:
		return fmt.Errorf("the upgrade of %s has replaced no node yet, so `%s` is enough", p.Ref, last.Command("abort"))
	case !isUpgrading && (last.Kind != record.KindFreeze || last.Phase != model.PhaseFrozen):
		return p.state.RefuseOpen()
	}
	origin, err := p.checkRollback(ctx)
	if err != nil || p.Nothing != "" {
		return err
	}
	if isUpgrading {
		p.takeUpgradeOver(last)
	} else {
		p.begin(record.KindUpgrade)
	}
	p.draft.Origin = origin
	p.draft.Parent = p.options.parent
	if last.Open() {
		p.notef("The pool is frozen already. This run will take that over, and restore its bounds, %s.", last.Saved)
		p.showCopy()
	}
	return p.previewRollback()
}

// lastUpgrade returns the origin of the subject's last upgrade, if nobody has moved it on since.
func (p *Plan) lastUpgrade() (*record.Origin, error) {
	view := p.state.View
	origin := view.Last.LastUpgrade()
	switch {
	case origin == nil && view.Unreachable != nil:
		return nil, fmt.Errorf("this machine has no upgrade of %s on record, and the cluster's records cannot be read: %w",
			p.Ref, view.Unreachable)
	case origin == nil:
		return nil, &NoWayBackError{p.Ref, "poolguard has no upgrade of it on record"}
	case !origin.From.Version.Valid() || !record.ValidTarget(origin.From) || origin.To.Version.Behind(origin.From.Version):
		return nil, &NoWayBackError{p.Ref, "its record does not say which older version it came from"}
	}
	if why := preflight.WhyMovedOn(p.Pool, origin); why != "" {
		return nil, &NoWayBackError{p.Ref, why}
	}
	return origin, nil
}

// checkRollback puts a pool's earlier target, and the checks of the return there, into the plan.
func (p *planner) checkRollback(ctx context.Context) (*record.Origin, error) {
	if support := p.Can.Rollback; !support.Possible {
		_, refusal := support.Between("", "")
		return nil, &NoWayBackError{p.Ref, refusal}
	}
	origin, err := p.lastUpgrade()
	if err != nil {
		return nil, err
	}
	p.Target = preflight.RollbackTarget(origin, p.Pool, p.Can)
	isBack, err := p.isBack(ctx, origin)
	if err != nil || isBack {
		return origin, err
	}
	if why := preflight.WhyNoWayBack(p.Can.Rollback, origin, time.Now()); why != "" {
		return nil, &NoWayBackError{p.Ref, why}
	}
	if err := p.askCloudForRollback(ctx); err != nil {
		return nil, err
	}
	facts := p.readFacts(ctx)
	facts.IsRollback, facts.OpenRun, facts.LiftsAbort = true, "", false
	p.addChecks(facts.Checks()...)
	p.checkRecordAndCloud(ctx, facts)
	after := p.Pool.After(model.Write{Target: p.Target})
	for _, line := range p.engine.terraform().Reupgrades(after) {
		p.warnf("The next Terraform apply would upgrade it again. Change %s", line)
	}
	return origin, nil
}

// isBack also reads the roll's progress. Beside an earlier version, the cloud may have chosen a newer image.
func (p *planner) isBack(ctx context.Context, origin *record.Origin) (bool, error) {
	target := p.Target
	if !origin.From.Version.Matches(origin.To.Version) && origin.To.Version != "" {
		target.Image = ""
	}
	reached, progress, err := p.state.Reached(ctx, target)
	p.state.Progress = progress
	last := p.state.View.Last
	if err != nil || !reached || p.state.Nodes == nil || (last.Open() && last.Kind == record.KindUpgrade) {
		return false, err
	}
	p.Nothing = fmt.Sprintf("%s is back on %s already", p.Ref, target)
	if last.Open() {
		p.Nothing += ", and stays frozen; " + operation.NextSteps(last)
	}
	return true, p.refuseUnseenRun()
}

// askCloudForRollback adds the cloud's own checks. One that says that there is no way back is the error.
func (p *planner) askCloudForRollback(ctx context.Context) error {
	target, checks := p.engine.Cloud.(clouds.Rollbacks).PreflightRollback(ctx, p.Pool, p.Target)
	for _, check := range checks {
		if check.ID == model.CheckRollback && check.Final {
			return &NoWayBackError{p.Ref, check.Message}
		}
	}
	p.Target = target
	p.addChecks(checks...)
	return nil
}

// takeUpgradeOver keeps the freeze of a half-done upgrade as it is. A new one would wait for a roll that may never end.
func (p *planner) takeUpgradeOver(last *record.Record) {
	hasThawed := cmp.Or(last.FailedIn, last.Phase) == model.PhaseRestore
	p.request.AllowGrowth = p.request.AllowGrowth || last.AllowGrowth
	p.begin(record.KindUpgrade)
	draft := &p.draft
	draft.RollAsked, draft.Cancelled = time.Time{}, false
	if hasThawed {
		draft.Hold = 0
		return
	}
	draft.Phase, draft.Sized = model.PhaseUpgrade, true
	draft.Hold += p.request.Headroom
}

func (p *planner) previewRollback() error {
	isFrozen := p.draft.Phase == model.PhaseUpgrade
	progress := p.state.Progress
	switch {
	case progress.State == clouds.RollRunning && isFrozen && !operation.Cancels(&p.draft, p.Can, progress):
		p.warnf("The cloud cannot stop the upgrade's roll, so the rollback begins once that has ended.")
	case progress.State == clouds.RollFailed && p.Can.WriteRestartsRoll && !isFrozen && !p.state.Bounds.Pinned():
		p.addChecks(model.Failed(model.CheckRollRestarts, "on this cloud any write restarts a failed roll, and so would the freeze",
			"If accepted, the upgrade runs to its end first, and is then rolled back."))
	}
	if err := p.previewHold(); err != nil {
		return err
	}
	p.explainRoll()
	return nil
}

// rollbackCluster undoes a cluster's last upgrade: its pools, its add-ons, and its control plane if the cloud allows that.
func (p *planner) rollbackCluster(ctx context.Context, state subject.ClusterState) error {
	last := state.View.Last
	if last.Open() && last.Target.Rollback && !last.Aborting {
		p.Action = ActionResume
		return p.resumeCluster(ctx, state)
	}
	if last.Open() {
		return fmt.Errorf("%s has an unfinished run: %s; end it with `%s`, and then roll back",
			p.Ref, operation.Describe(last), last.Command("abort"))
	}
	origin, err := p.lastUpgrade()
	if err != nil {
		return err
	}
	p.Target = model.Target{Version: origin.From.Version, Rollback: true}
	p.draft = p.clusterDraft()
	p.draft.Phase = model.PhasePools
	p.addChecks(preflight.Reachable(state.ClusterErr, true))
	ofUpgrade, err := p.planPoolRollbacks(ctx, origin)
	if err != nil {
		return err
	}
	stays, err := p.planControlPlaneRollback(ctx, state, origin)
	if err != nil {
		return err
	}
	p.noteLeftPaused()
	switch {
	case len(p.Writes)+len(p.Pools)+len(p.Failed()) > 0:
		p.carryOnCluster(p.draft)
	case stays == "":
		p.Nothing = fmt.Sprintf("the last upgrade of %s is undone already", p.Ref)
	case ofUpgrade > 0:
		p.Nothing = fmt.Sprintf("the pools of %s are back already, and its control plane stays on %s: %s", p.Ref, p.Pool.Version, stays)
	default:
		return &NoWayBackError{p.Ref, stays}
	}
	return nil
}

// planPoolRollbacks makes members of the pools that the upgrade has moved, last first. It also counts those that are back already.
func (p *planner) planPoolRollbacks(ctx context.Context, origin *record.Origin) (ofUpgrade int, _ error) {
	inventories := &subject.Inventories{}
	for _, pool := range slices.Backward(p.request.Cluster.Pools) {
		if pool.ReadOnly != "" {
			continue
		}
		state, err := p.engine.Inspect(ctx, pool)
		if err != nil {
			return 0, err
		}
		own := state.View.Last.LastUpgrade()
		if own == nil || own.Began.Before(origin.Began) || !own.From.Version.Behind(own.To.Version) {
			continue
		}
		ofUpgrade++
		request := memberRequest(ActionRollback, pool, &p.draft)
		request.Accept, request.Inventories = p.request.Accept, inventories
		plan, err := p.engine.newPlanner(request, state, poolOptions{controlPlane: p.Pool.Version}).planPool(ctx)
		if err != nil {
			return 0, err
		}
		if plan.Nothing == "" {
			p.addPool(plan)
			p.draft.Pools = append(p.draft.Pools, record.MemberOf(pool))
		}
	}
	return ofUpgrade, nil
}

// planControlPlaneRollback also plans the add-ons. It returns why the control plane stays on the new version, if it must.
func (p *planner) planControlPlaneRollback(ctx context.Context, state subject.ClusterState, origin *record.Origin) (string, error) {
	stays, moves := "", p.Target.IsPending(p.Pool.Version)
	if moves {
		stays = preflight.WhyNoWayBack(p.Can.Rollback, origin, time.Now())
	}
	if moves && stays == "" {
		if refusal, isRefused := errors.AsType[*NoWayBackError](p.askCloudForRollback(ctx)); isRefused {
			stays = refusal.Reason
		}
	}
	if stays != "" {
		p.warnf("The control plane stays on %s: %s.", p.Pool.Version, stays)
	}
	p.movesControlPlane = moves && stays == ""
	if p.movesControlPlane {
		if err := p.previewControlPlaneRollback(state); err != nil {
			return "", err
		}
	}
	addons, err := p.readAddons(ctx)
	if err != nil {
		return "", err
	}
	addons.Updates = addon.PlanRollback(addons.Installed, origin.Addons, p.Pool.Version, p.After.Version)
	return stays, p.planAddons(addons, p.After.Version)
}

func (p *planner) previewControlPlaneRollback(state subject.ClusterState) error {
	p.After.Version = p.Target.Version
	p.draft.RollsBackControlPlane = true
	p.addChecks(preflight.NodesAhead(p.nodesThatStay(state), p.Target))
	p.warnOfPinnedControlPlane(state)
	step := p.draft
	step.Phase, step.PendingWrite = model.PhaseControlPlane, nil
	previewed, err := operation.Preview(state.Subject, operation.ControlPlane{}, step, state.Observation)
	p.Writes = append(p.Writes, previewed.Writes...)
	if len(p.draft.Pools) > p.draft.PoolsDone {
		p.notef("The pools go back first, one at a time, and then the control plane.")
	}
	return err
}

// showControlPlaneRollback puts into a resumed plan the move that its run has yet to make or to follow.
func (p *planner) showControlPlaneRollback(state subject.ClusterState) error {
	if !p.draft.RollsBackControlPlane {
		return nil
	}
	p.After.Version = p.Target.Version
	if p.draft.Phase == model.PhaseControlPlane {
		return nil
	}
	return p.previewControlPlaneRollback(state)
}

// nodesThatStay are those of no pool that the rollback takes.
func (p *Plan) nodesThatStay(state subject.ClusterState) []model.Node {
	members := model.MembersOf(state.Pools)
	return slices.DeleteFunc(slices.Clone(state.Nodes), func(node model.Node) bool {
		i, isOfPool := members.Of(node)
		return isOfPool && slices.Contains(p.draft.Pools, record.MemberOf(state.Pools[i]))
	})
}

// warnOfPinnedControlPlane finds the cluster's version through a pool, since only pools are matched to Terraform's resources.
func (p *planner) warnOfPinnedControlPlane(state subject.ClusterState) {
	for _, pool := range state.Pools {
		ofPool := p.engine.terraform().Reupgrades(pool)
		pool.Cluster.Version = p.Target.Version
		for _, line := range p.engine.terraform().Reupgrades(pool) {
			if !slices.Contains(ofPool, line) {
				p.warnf("The next Terraform apply would upgrade the control plane again. Change %s", line)
				p.draft.AddNote("the next Terraform apply would upgrade the control plane again: " + line)
				return
			}
		}
	}
}

// noteLeftPaused is all that a rollback does about NodePools.
func (p *Plan) noteLeftPaused() {
	for _, pool := range p.nodePools.Guarded {
		if pool.DriftIsPaused() {
			p.draft.AddNote(fmt.Sprintf("drift stays paused on NodePool %s until `%s`", pool.Name, record.SubjectOf(pool).Command("thaw")))
		}
	}
	p.nodePools = karpenter.Listing{}
}
