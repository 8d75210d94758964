package upgrade

import (
	"cmp"
	"context"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
)

// The members of a cluster's run are in its record. That may come from the cluster,
// so one is written only if the listing behind the plan has it.

func goalOf(r *record.Record) sequence.Goal {
	return sequence.Goal{Target: r.Target, ControlPlane: true}
}

// sequenceOf is how far a cluster's record has come.
func (p *Plan) sequenceOf(r *record.Record) sequence.Cluster {
	cluster := sequence.Cluster{ControlPlane: p.Pool, Version: r.Target.Version, Unfinished: r.AwaitsControlPlane()}
	cluster.Addons = r.Addons[r.AddonsDone:]
	for i, recorded := range r.Pools {
		pool, isListed := p.listed(recorded)
		member := sequence.Member{Subject: pool, Unfinished: i >= r.PoolsDone, Spared: r.ControlPlaneOnly}
		if recorded.Type == model.SubjectNodePool {
			member.Role = sequence.NodePool
		}
		if !p.movesControlPlane || !isListed {
			member.PausedFor = r.Target.Version // there is no write to pause it for, or no way to
		}
		cluster.Members = append(cluster.Members, member)
	}
	for _, pool := range p.nodePools.Watched {
		watched := sequence.Member{Subject: pool, Role: sequence.WatchedNodePool, Unfinished: true, Spared: r.ControlPlaneOnly}
		cluster.Members = append(cluster.Members, watched)
	}
	return cluster
}

// listed returns a member as the plan's listing has it, and else only its names.
func (p *Plan) listed(member record.Member) (pool model.Pool, isListed bool) {
	for _, pool := range slices.Concat(p.request.Cluster.Pools, p.nodePools.Guarded) {
		if pool.ID == member.ID && pool.Kind() == member.Type {
			return pool, true
		}
	}
	return p.request.Cluster.Member(member), false
}

// adoptNodePools puts the NodePools that are listed now, in that order, after the draft's pools.
func (p *Plan) adoptNodePools() {
	r := &p.draft
	left := r.Pools[r.PoolsDone:]
	members := slices.Clone(r.Pools[:r.PoolsDone])
	add := func(member record.Member) {
		if !slices.Contains(members, member) {
			members = append(members, member)
		}
	}
	for _, member := range left {
		if member.Type == model.SubjectPool {
			add(member)
		}
	}
	for _, pool := range p.nodePools.Guarded {
		add(record.MemberOf(pool))
	}
	for _, member := range left {
		add(member)
	}
	r.Pools = members
}

// whyNodePoolsAreLost says why the plan could not list the NodePools, if so.
func (p *Plan) whyNodePoolsAreLost() string {
	if p.state.ClusterErr != nil {
		return "the cluster does not answer"
	}
	return p.nodePools.Unguarded
}

// memberRequest is what a cluster's run asks of one pool.
func memberRequest(action Action, pool model.Pool, r *record.Record) Request {
	request := Request{Action: action, Pool: pool, Accept: r.Accepted, Strict: r.Strict}
	if pool.Kind() == model.SubjectPool {
		request.Target.Version = r.Target.Version.Minor() // the patches on offer for a pool and its control plane may differ
		request.AllowGrowth = r.AllowGrowth
		request.Headroom = r.Headroom
	} else if action == ActionUpgrade {
		request.Target.Version = model.Version(r.Target.Version.Short())
	}
	return request
}

// chooseAction picks what to ask of a member by its own record, which may be nil. "" leaves it as it is.
type chooseAction func(last *record.Record) Action

// actionOf is what a cluster's run does to each pool.
func actionOf(r *record.Record) Action {
	if r.Target.Rollback {
		return ActionRollback
	}
	return ActionUpgrade
}

// beginOrResume takes up what the cluster's run began. A NodePool's upgrade is taken up whoever began it, since only one may roll.
func beginOrResume(r *record.Record) chooseAction {
	return func(last *record.Record) Action {
		if last.Open() && last.Kind == record.KindUpgrade && (last.Parent == r.Run || last.Type == model.SubjectNodePool) {
			return ActionResume
		}
		return actionOf(r)
	}
}

func abortIfOurs(r *record.Record) chooseAction {
	return func(last *record.Record) Action {
		if last.Open() && last.Parent == r.Run {
			return ActionAbort
		}
		return ""
	}
}

// planPresentMember shows what a resume or an abort does to the pool that the cluster's run has come to.
func (p *planner) planPresentMember(ctx context.Context) error {
	r := &p.draft
	if r.ControlPlaneOnly || r.PoolsDone == len(r.Pools) {
		return nil
	}
	member, choose := r.Pools[r.PoolsDone], beginOrResume(r)
	if member.Type == model.SubjectNodePool && (r.Aborting || p.whyNodePoolsAreLost() != "") {
		return nil // the run says what it leaves paused
	}
	if r.Aborting {
		choose = abortIfOurs(r)
	}
	r.Accepted = p.request.Accept
	present, err := p.engine.planMember(ctx, p.Plan, r, member, choose)
	if present != nil && err == nil {
		p.addPool(present)
	}
	return err
}

// showLaterSteps adds the writes of the pools that a resumed run has yet to come to. They are checked in their turn.
func (p *planner) showLaterSteps(ctx context.Context) {
	for _, step := range p.Steps {
		isShown := slices.ContainsFunc(p.Pools, func(shown *Plan) bool { return shown.Pool.ID == step.Subject.ID })
		if isShown || (step.Kind != sequence.UpgradePool && step.Kind != sequence.ReleaseNodePool) {
			continue
		}
		later, err := p.engine.planPool(ctx, memberRequest(actionOf(&p.draft), step.Subject, &p.draft), p.optionsOf(step))
		p.showWrites(step.Subject.Name, later, err)
	}
}

// showAbortOfNodePools adds the writes that pause a NodePool again, or end its pause.
func (p *planner) showAbortOfNodePools(ctx context.Context) {
	for _, pool := range p.nodePools.Guarded {
		abort, err := p.engine.planMember(ctx, p.Plan, &p.draft, record.MemberOf(pool), p.abortUnlessPaused(&p.draft))
		if err != nil || (abort != nil && len(abort.Writes) > 0) {
			p.showWrites(pool.Name, abort, err)
		}
	}
}

func (p *Plan) showWrites(name string, pool *Plan, err error) {
	if err != nil {
		p.warnf("The writes to %s cannot be listed yet: %v.", name, err)
		return
	}
	pool.Checks, pool.ConfirmReason = nil, ""
	p.addPool(pool)
}

// staysPaused reports whether an abort leaves a NodePool's freeze.
// That ends only if it is the run's own, and the control plane has not moved.
func (p *Plan) staysPaused(r, last *record.Record) bool {
	mayMove := r.PendingWrite != nil && r.PendingWrite.Write.Kind == model.WriteControlPlane
	hasMoved := !r.AwaitsControlPlane() || mayMove || p.Pool.State.InFlight() || p.Pool.Version != r.From.Version
	return last.Open() && last.Phase == model.PhaseFrozen && last.PausesDrift && (hasMoved || last.Parent != r.Run)
}

func (p *Plan) abortUnlessPaused(r *record.Record) chooseAction {
	return func(last *record.Record) Action {
		if p.staysPaused(r, last) {
			return ""
		}
		return abortIfOurs(r)(last)
	}
}

// planMember returns no plan for a pool that is gone and has left no record.
func (e *Engine) planMember(
	ctx context.Context, cluster *Plan, r *record.Record, member record.Member, choose chooseAction,
) (*Plan, error) {
	pool, isListed := cluster.listed(member)
	if !isListed && member.Type == model.SubjectPool {
		return e.planDeletedPool(ctx, pool, transport.Errorf(transport.NotFound, "the cloud no longer lists it"))
	}
	state, err := e.Inspect(ctx, pool)
	if err != nil {
		return e.planDeletedPool(ctx, pool, err)
	}
	action := choose(state.View.Last)
	p := e.newPlanner(memberRequest(cmp.Or(action, ActionAbort), pool, r), state, poolOptions{parent: r.Run, pausesDrift: true})
	switch {
	case !isListed:
		p.Nothing = p.Ref + " can no longer be upgraded from here, and is left as it is"
		return p.Plan, nil
	case action == "":
		p.Nothing = p.Ref + " is left as it is"
		err = state.RefuseWrites()
	default:
		_, err = p.planPool(ctx)
	}
	if err != nil {
		return nil, err
	}
	p.closeUnseenRun(r)
	return p.Plan, nil
}

// closeUnseenRun is for a pool with nothing to do, which an earlier driver of the cluster's run may have begun without
// telling the cluster. A closed record ends the one in its journal, and the Lease stops it if it was only asleep.
func (p *planner) closeUnseenRun(parent *record.Record) {
	if p.Nothing == "" || p.state.View.Last.Open() || len(parent.Drivers) < 2 {
		return
	}
	p.begin(record.KindUpgrade)
	p.draft.Target = model.Target{Version: parent.Target.Version.Minor()}
	p.closeAs(record.Unchanged)
}
