package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/karpenter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// unmanagedShown is how many nodes of one unmanaged group a warning names.
const unmanagedShown = 5

func (e *Engine) planCluster(ctx context.Context, request Request) (*Plan, error) {
	if !slices.Contains([]Action{ActionUpgrade, ActionResume, ActionAbort, ActionRollback}, request.Action) {
		return nil, fmt.Errorf("%s takes a pool, not a cluster", request.Action)
	}
	state, err := e.Source().ReadCluster(ctx, *request.Cluster)
	if err != nil {
		return e.planDeleted(ctx, request, err)
	}
	if err := cmp.Or(state.RefuseWrites(), refuseUnnamedNodePools(request, state)); err != nil && !request.checksOnly {
		return nil, err
	}
	p := e.newPlanner(request, state.State, poolOptions{})
	p.nodePools = state.NodePools
	switch {
	case request.Action == ActionRollback:
		return p.Plan, p.rollbackCluster(ctx, state)
	case request.Action == ActionUpgrade && request.AddonUpdate != nil:
		return p.Plan, p.updateOneAddon(ctx, *request.AddonUpdate)
	case request.Action == ActionUpgrade:
		return p.Plan, p.upgradeCluster(ctx, state)
	}
	return p.Plan, p.resumeCluster(ctx, state)
}

func refuseUnnamedNodePools(request Request, state subject.ClusterState) error {
	if !request.ControlPlaneOnly {
		return nil
	}
	return RefuseUnnamed(state.NodePools.Guarded, request.NamedNodePools)
}

// RefuseUnnamed keeps a run from writing to a pool that its plan did not name.
func RefuseUnnamed(pools []model.Pool, named []string) error {
	for _, pool := range pools {
		if !slices.Contains(named, pool.Ref) {
			return transport.Errorf(transport.Conflict, "%s was not listed when the plan was made; run the command again", pool.Ref)
		}
	}
	return nil
}

// upgradeCluster plans the upgrade of a control plane and then of each of its pools.
func (p *planner) upgradeCluster(ctx context.Context, state subject.ClusterState) error {
	request := p.request
	if err := state.RefuseOpen(); err != nil && !request.checksOnly {
		return err
	}
	onlyVersion := request.Target.Version != "" && request.Target == model.Target{Version: request.Target.Version}
	if !onlyVersion || !record.ValidTarget(request.Target) {
		return errors.New("a cluster is upgraded to a version, with --to; an image or a launch template is set on one pool")
	}
	if err := p.checkControlPlane(ctx, state, request.Target.Version); err != nil {
		return err
	}
	p.draft = p.clusterDraft()
	if !slices.ContainsFunc(p.Failed(), isFinal) {
		if err := p.checkAddons(ctx, state); err != nil {
			return err
		}
		if err := p.planSteps(ctx, state); err != nil {
			return err
		}
		p.explainClusterUndo(state)
	}
	p.notef("The pools will follow one at a time, each checked again first and frozen only for its own upgrade. " +
		"The first failure stops the run.")
	p.warnOfUnmanagedNodes(state)
	hasWork := func(pool *Plan) bool { return pool.Nothing == "" && !request.ControlPlaneOnly }
	if len(p.Writes) == 0 && len(p.Failed()) == 0 && !slices.ContainsFunc(p.Pools, hasWork) {
		done := fmt.Sprintf("%s and its pools are on %s already", p.Ref, p.Target)
		p.Nothing = strings.Join(append([]string{done}, p.draft.Notes...), "; ")
		return p.refuseUnseenRun()
	}
	if !request.checksOnly {
		p.carryOnCluster(p.draft)
	}
	return nil
}

// updateOneAddon is a step of a rollout, whose own sequence has given it its place.
func (p *planner) updateOneAddon(ctx context.Context, update addon.Update) error {
	if err := p.state.RefuseOpen(); err != nil {
		return err
	}
	addons, err := p.readAddons(ctx)
	if err := cmp.Or(err, addons.Denied); err != nil {
		return err
	}
	p.Target = model.Target{Version: p.Pool.Version}
	p.draft = p.clusterDraft()
	p.draft.Phase = model.PhasePools
	update.When = addon.AfterPools
	addons.Updates = []addon.Update{update}
	addons.Installed = slices.DeleteFunc(addons.Installed, func(one addon.Addon) bool { return one.Name != update.Name })
	p.nodePools = karpenter.Listing{}
	err = p.planAddons(addons, p.Pool.Version)
	p.carryOnCluster(p.draft)
	return err
}

// explainClusterUndo goes by the first pool, since one cloud treats all alike.
func (p *Plan) explainClusterUndo(state subject.ClusterState) {
	from, to, command := p.Pool.Version, p.Target.Version, p.draft.Command("rollback")
	p.Undo = preflight.Undo(p.Can.Rollback, from, to, command)
	if _, refusal := p.Can.Rollback.Between(from, to); len(state.Pools) == 0 || (refusal == "" && p.movesControlPlane) {
		return
	}
	pool := state.Pools[0]
	ofPools := state.Subject.Capabilities(pool).Rollback
	p.Undo = preflight.Undo(ofPools, pool.Version, to, command)
	if ofPools.Possible && p.movesControlPlane {
		p.Undo += ", but not for the control plane"
	}
}

func (p *Plan) clusterDraft() record.Record {
	request := p.request
	return record.Record{
		Kind: record.KindCluster, Subject: record.SubjectOf(p.Pool), Phase: model.PhaseControlPlane, From: p.Before.Target,
		Target:      p.Target,
		AllowGrowth: request.AllowGrowth, Headroom: request.Headroom, Strict: request.Strict, ControlPlaneOnly: request.ControlPlaneOnly,
	}
}

func (p *planner) carryOnCluster(draft record.Record) {
	p.carryOn(draft)
	p.run = (*execution).upgradeCluster
}

// planSteps gives the record its members, and plans each step that the sequence foresees for them.
func (p *planner) planSteps(ctx context.Context, state subject.ClusterState) error {
	for _, pool := range p.request.Cluster.Pools {
		isStopped := func(now model.Pool) bool { return now.ID == pool.ID && now.State == model.StateStopped }
		switch {
		case pool.ReadOnly != "":
		case slices.ContainsFunc(state.Pools, isStopped):
			p.warnf("Pool %s is stopped, and will be skipped. Start it, and then upgrade it by itself.", pool.Name)
			p.draft.AddNote("pool " + pool.Name + " is stopped, and was not upgraded")
		default:
			p.draft.Pools = append(p.draft.Pools, record.MemberOf(pool))
		}
	}
	p.adoptNodePools()
	p.Warnings = append(p.Warnings, p.nodePools.Warnings...)
	if !p.movesControlPlane && state.WhyUnguarded() != "" {
		p.warnf("Karpenter's nodes are left as they are: %s.", state.WhyUnguarded())
	}
	checked := p.draft
	checked.ControlPlaneOnly = false // the caller's steps are checked too, before the write that cannot be undone
	p.foresee(&checked)
	inventories := cmp.Or(p.request.Inventories, &subject.Inventories{})
	for _, step := range p.Steps {
		// A rollout may leave NodePools out, so their checks must not stop its control plane.
		isChecked := step.Kind == sequence.ReleaseNodePool && (!p.request.ControlPlaneOnly || p.request.checksOnly)
		if step.Kind != sequence.UpgradePool && !isChecked {
			continue
		}
		request := memberRequest(ActionUpgrade, step.Subject, &p.draft)
		request.Accept = p.request.Accept
		request.Inventories = inventories
		request.checksOnly = p.request.checksOnly
		poolPlan, err := p.engine.planPool(ctx, request, p.optionsOf(step))
		if err != nil {
			return err
		}
		p.addPool(poolPlan)
	}
	return nil
}

// optionsOf is for the plan of a step that comes after the control plane's.
func (p *Plan) optionsOf(step sequence.Step) poolOptions {
	pausesIt := func(other sequence.Step) bool {
		return other.Kind == sequence.PauseNodePool && other.Subject.ID == step.Subject.ID
	}
	return poolOptions{controlPlane: p.Target.Version, isPausedFirst: slices.ContainsFunc(p.Steps, pausesIt)}
}

// foresee lists the steps that a cluster's record has left, and names the NodePools among them.
func (p *Plan) foresee(r *record.Record) {
	p.Steps, _ = sequence.Foresee(goalOf(r), p.sequenceOf(r))
	var paused, released []string
	for _, step := range p.Steps {
		switch step.Kind {
		case sequence.PauseNodePool:
			paused = append(paused, step.Subject.Name)
		case sequence.ReleaseNodePool:
			released = append(released, step.Subject.Name)
		case sequence.WatchNodePool:
			p.warnf("NodePool %s cannot be paused: %s. Its nodes will follow the control plane in their own time, and be watched.",
				step.Subject.Name, step.Subject.ReadOnly)
		}
	}
	switch {
	case len(paused) > 0:
		p.notef("Drift will be paused on NodePool %s before the control plane moves. After the other pools, "+
			"they are released one at a time.",
			strings.Join(paused, ", "))
	case len(released) > 0:
		p.notef("After the other pools comes NodePool %s, one at a time.", strings.Join(released, ", "))
	}
}

func (p *Plan) addPool(pool *Plan) {
	p.Pools = append(p.Pools, pool)
	if pool.ConfirmReason != "" {
		p.ConfirmReason = strings.TrimPrefix(p.ConfirmReason+"; "+pool.Pool.Name+": "+pool.ConfirmReason, "; ")
	}
}

// warnOfUnmanagedNodes names the nodes that the run can neither freeze nor upgrade, for the plan and for the report.
func (p *Plan) warnOfUnmanagedNodes(state subject.ClusterState) {
	if state.ClusterErr != nil {
		p.warnf("The cluster does not answer, so nodes outside its pools cannot be named.")
		return
	}
	pools := slices.Concat(state.Pools, state.NodePools.Guarded, state.NodePools.Watched, p.request.Cluster.OtherPools)
	members, unmanaged := model.MembersOf(pools), map[string][]string{}
	for _, node := range state.Nodes {
		i, managed := members.Of(node)
		if !managed || (pools[i].ReadOnly != "" && pools[i].Kind() == model.SubjectPool) {
			unmanaged[node.Pool] = append(unmanaged[node.Pool], node.Name)
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(unmanaged)) {
		nodes, names := model.Plural(len(unmanaged[pool]), "node")+" without a pool", model.ListSome(unmanaged[pool], unmanagedShown)
		if pool != "" {
			nodes = model.Plural(len(unmanaged[pool]), "node") + " of " + pool
		}
		p.warnf("%s can be neither frozen nor upgraded from here: %s.", nodes, names)
		p.draft.AddNote(fmt.Sprintf("this run did not upgrade %s: %s", nodes, names))
	}
}

// resumeCluster plans to carry on a cluster's open run, or to abort it and that of its present pool.
func (p *planner) resumeCluster(ctx context.Context, state subject.ClusterState) error {
	if err := p.loadOpenRecord(); err != nil || p.Nothing != "" {
		return err
	}
	p.carryOnCluster(p.draft)
	if p.Target.Rollback || (p.draft.ControlPlaneOnly && len(p.draft.Addons) > 0) {
		p.nodePools = karpenter.Listing{} // such a run has none
	}
	p.adoptNodePools()
	draft := &p.draft
	draft.Aborting = draft.Aborting || p.Action == ActionAbort
	if err := p.checkResumedCluster(ctx, state); err != nil {
		return err
	}
	if !draft.Aborting {
		p.foresee(draft)
		for _, update := range draft.Addons[draft.AddonsDone:] {
			p.notef("Add-on %s has yet to be %s %s.", update.Name, update.Done(), update.To)
		}
		p.showLaterSteps(ctx)
		return p.showControlPlaneRollback(state)
	}
	for _, update := range draft.Addons[draft.AddonsDone:] {
		draft.AddNote(fmt.Sprintf("add-on %s is not known to be %s %s", update.Name, update.Done(), update.To))
	}
	if len(p.nodePools.Guarded) > 0 {
		p.showAbortOfNodePools(ctx)
		p.warnf("If the control plane has moved, drift stays paused on each NodePool that has not been upgraded, until it is thawed.")
	}
	return nil
}

func (p *planner) checkResumedCluster(ctx context.Context, state subject.ClusterState) error {
	draft, cluster := &p.draft, p.Pool.Cluster
	switch {
	case draft.Phase == model.PhasePools:
		return p.planPresentMember(ctx)
	case draft.Aborting && draft.Phase == model.PhaseAddon:
		update, _ := draft.PresentAddon()
		p.warnf("The cloud cannot stop the update of add-on %s, if that has been asked for.", update.Name)
	case draft.Aborting && cluster.State.InFlight():
		p.warnf("The cloud cannot stop the control plane's %s. This run will replace no further node.", p.Target.Noun())
	case draft.Aborting || cluster.State.InFlight() || p.Target.Rollback:
	case cluster.State == model.StateFailed:
		p.request.Accept = append(p.request.Accept, model.CheckPoolUnsettled) // a failed upgrade is what resume is for
		err := p.checkControlPlane(ctx, state, draft.Target.Version)
		p.request.Accept = p.request.Accept[:len(p.request.Accept)-1]
		return err
	case cluster.Version.Compare(draft.Target.Version) < 0:
		return p.checkControlPlane(ctx, state, draft.Target.Version)
	}
	return nil
}
