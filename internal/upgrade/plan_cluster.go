package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/karpenter"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

// unmanagedShown is how many nodes of one unmanaged group a warning names.
const unmanagedShown = 5

// clusterState is a control plane as just read, with its pools and all of its nodes.
type clusterState struct {
	poolState
	pools     []model.Pool
	nodes     []model.Node
	nodePools karpenter.Survey
}

func (e *Engine) readClusterState(ctx context.Context, known Cluster) (clusterState, error) {
	readAt := time.Now().Round(0)
	poller := poller{engine: e, known: known.asPool()}
	read, err := poller.poll(ctx, nil)
	if err != nil {
		return clusterState{}, err
	}
	var state clusterState
	state.pools, err = e.readPools(ctx, known.Pools)
	if err != nil {
		return clusterState{}, err
	}
	if read.clusterErr == nil {
		state.nodes, read.clusterErr = listOwnNodes(ctx, read.client, state.pools)
		read.access.address = read.client.Address
	}
	if read.clusterErr != nil {
		read.client, state.nodes = nil, nil
	} else {
		state.nodePools, err = e.listNodePools(ctx, read.client, known)
	}
	if err != nil {
		return clusterState{}, fmt.Errorf("reading %s: %w", known.Ref, err)
	}
	state.poolState, err = e.withRecord(ctx, read, readAt)
	return state, err
}

// whyUnguarded is "" for a cluster without Karpenter's nodes, as are most whose login may not list NodePools.
func (s clusterState) whyUnguarded() string {
	if !slices.ContainsFunc(s.nodes, func(node model.Node) bool { return node.Manager == model.Karpenter }) {
		return ""
	}
	return s.nodePools.Unguarded
}

// readPools leaves out those that have been deleted.
func (e *Engine) readPools(ctx context.Context, known []model.Pool) (pools []model.Pool, _ error) {
	for _, listed := range known {
		pool, err := e.readPool(ctx, listed)
		if transport.ClassOf(err) == transport.NotFound {
			continue
		}
		if err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// listOwnNodes lists a cluster's nodes, until two lists in a row agree on whether they are the pools' machines.
func listOwnNodes(ctx context.Context, client *kube.Client, pools []model.Pool) ([]model.Node, error) {
	type verdict struct {
		listed, proven, foreign bool
	}
	var previous *verdict
	for range maxReads {
		nodes, _, err := client.Nodes(ctx)
		if transport.IsOutage(err) {
			return nil, err
		}
		proven, foreign := model.CheckClusterIdentity(pools, nodes)
		current := verdict{listed: err == nil, proven: proven, foreign: foreign != nil}
		if previous != nil && *previous == current {
			return nodes, cmp.Or(err, foreign)
		}
		previous = &current
	}
	return nil, transport.Errorf(transport.Unavailable, "its nodes change from one read to the next")
}

func (e *Engine) planCluster(ctx context.Context, request Request) (*Plan, error) {
	if !slices.Contains([]Action{ActionUpgrade, ActionResume, ActionAbort}, request.Action) {
		return nil, fmt.Errorf("%s takes a pool, not a cluster", request.Action)
	}
	state, err := e.readClusterState(ctx, *request.Cluster)
	if err != nil {
		return e.planDeleted(ctx, request, err)
	}
	if err := state.refuseWrites(); err != nil && !request.checksOnly {
		return nil, err
	}
	plan := e.newPlan(request, state.poolState)
	plan.nodePools = state.nodePools.Guarded
	if request.Action == ActionUpgrade {
		return plan, e.planClusterUpgrade(ctx, plan, state)
	}
	return plan, e.planClusterResume(ctx, plan, state)
}

// planClusterUpgrade plans the upgrade of a control plane and then of each of its pools.
func (e *Engine) planClusterUpgrade(ctx context.Context, plan *Plan, state clusterState) error {
	request := plan.request
	if err := plan.basis.refuseOpen(); err != nil && !request.checksOnly {
		return err
	}
	onlyVersion := request.Target.Version != "" && request.Target == model.Target{Version: request.Target.Version}
	if !onlyVersion || !record.ValidTarget(request.Target) {
		return errors.New("a cluster is upgraded to a version, with --to; an image or a launch template is set on one pool")
	}
	if err := e.checkControlPlane(ctx, plan, state, request.Target.Version); err != nil {
		return err
	}
	plan.draft = record.Record{
		Kind: record.KindCluster, Subject: plan.basis.subject, Phase: model.PhaseControlPlane,
		From: plan.Before.Target, Target: plan.Target,
		AllowGrowth: request.AllowGrowth, Headroom: request.Headroom, Strict: request.Strict, ControlPlaneOnly: request.ControlPlaneOnly,
	}
	if !slices.ContainsFunc(plan.Failed(), isFinal) {
		if err := e.planClusterPools(ctx, plan, state); err != nil {
			return err
		}
	}
	plan.notef("The pools will follow one at a time, each checked again first and frozen only for its own upgrade. " +
		"The first failure stops the run.")
	plan.warnOfUnmanagedNodes(state)
	hasWork := func(pool *Plan) bool { return pool.Nothing == "" && !request.ControlPlaneOnly }
	if len(plan.Writes) == 0 && len(plan.Failed()) == 0 && !slices.ContainsFunc(plan.Pools, hasWork) {
		plan.Nothing = fmt.Sprintf("%s and its pools are on %s already", plan.Ref, plan.Target)
		for _, note := range plan.draft.Notes {
			plan.Nothing += "; " + note
		}
		return plan.refuseUnseenRun()
	}
	if !request.checksOnly {
		plan.job = jobCluster
	}
	return nil
}

func (e *Engine) planClusterPools(ctx context.Context, plan *Plan, state clusterState) error {
	options := poolOptions{controlPlane: plan.Target.Version, inventories: &Inventories{}}
	for _, pool := range plan.request.Cluster.Pools {
		current := slices.IndexFunc(state.pools, func(p model.Pool) bool { return p.ID == pool.ID })
		if pool.ReadOnly != "" {
			continue
		}
		if current >= 0 && state.pools[current].State == model.StateStopped {
			plan.warnf("Pool %s is stopped, and will be skipped. Start it, and then upgrade it by itself.", pool.Name)
			plan.draft.Notes = append(plan.draft.Notes, "pool "+pool.Name+" is stopped, and was not upgraded")
			continue
		}
		request := poolRequest(ActionUpgrade, pool, plan.draft)
		request.Accept, request.checksOnly = plan.request.Accept, plan.request.checksOnly
		poolPlan, err := e.planPool(ctx, request, options)
		if err != nil {
			return err
		}
		plan.addPool(poolPlan)
		if !plan.request.ControlPlaneOnly {
			plan.draft.Pools = append(plan.draft.Pools, record.MemberOf(pool))
		}
	}
	return e.planClusterNodePools(ctx, plan, state, options)
}

// poolRequest is what a cluster's run asks of one pool. The patches on offer for a pool and its control plane may differ.
func poolRequest(action Action, pool model.Pool, r record.Record) Request {
	return Request{
		Action: action, Pool: pool, Target: model.Target{Version: r.Target.Version.Minor()},
		AllowGrowth: r.AllowGrowth, Headroom: r.Headroom, Accept: r.Accepted, Strict: r.Strict,
	}
}

func (p *Plan) addPool(pool *Plan) {
	p.Pools = append(p.Pools, pool)
	if pool.ConfirmReason != "" {
		p.ConfirmReason = strings.TrimPrefix(p.ConfirmReason+"; "+pool.Pool.Name+": "+pool.ConfirmReason, "; ")
	}
}

// warnOfUnmanagedNodes names the nodes that the run can neither freeze nor upgrade, for the plan and for the report.
func (p *Plan) warnOfUnmanagedNodes(state clusterState) {
	if state.clusterErr != nil {
		p.warnf("The cluster does not answer, so nodes outside its pools cannot be named.")
		return
	}
	pools := slices.Concat(state.pools, state.nodePools.Guarded, state.nodePools.Watched)
	members, unmanaged := model.MembersOf(pools), map[string][]string{}
	for _, node := range state.nodes {
		i, managed := members.Of(node)
		if !managed || (pools[i].ReadOnly != "" && pools[i].Karpenter == nil) {
			unmanaged[node.Pool] = append(unmanaged[node.Pool], node.Name)
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(unmanaged)) {
		nodes, names := model.Plural(len(unmanaged[pool]), "node")+" without a pool", model.ListSome(unmanaged[pool], unmanagedShown)
		if pool != "" {
			nodes = model.Plural(len(unmanaged[pool]), "node") + " of " + pool
		}
		p.warnf("%s can be neither frozen nor upgraded from here: %s.", nodes, names)
		p.draft.Notes = append(p.draft.Notes, fmt.Sprintf("this run did not upgrade %s: %s", nodes, names))
	}
}

// planClusterResume plans to carry on a cluster's open run, or to abort it and that of its present pool.
func (e *Engine) planClusterResume(ctx context.Context, plan *Plan, state clusterState) error {
	if err := plan.loadOpenRecord(); err != nil || plan.Nothing != "" {
		return err
	}
	draft, cluster := &plan.draft, plan.Pool.Cluster
	plan.job, draft.Aborting = jobCluster, draft.Aborting || plan.Action == ActionAbort
	if draft.Aborting && len(state.nodePools.Guarded) > 0 {
		plan.warnf("If the control plane has moved, drift stays paused on each NodePool that has not been upgraded, until it is thawed.")
	}
	switch {
	case draft.Phase == model.PhasePools && draft.PoolsDone < len(draft.Pools):
		draft.Accepted = plan.request.Accept
		current, err := e.planNextPool(ctx, *plan.request.Cluster, *draft)
		if current != nil && err == nil {
			plan.addPool(current)
		}
		return err
	case draft.Phase == model.PhasePools:
	case draft.Aborting && cluster.State.InFlight():
		plan.warnf("The cloud cannot stop the control plane's upgrade. This run has sent no request to a pool, and will send none.")
	case draft.Aborting || cluster.State.InFlight():
	case cluster.State == model.StateFailed:
		plan.request.Accept = append(plan.request.Accept, model.CheckPoolUnsettled) // a failed upgrade is what resume is for
		err := e.checkControlPlane(ctx, plan, state, draft.Target.Version)
		plan.request.Accept = plan.request.Accept[:len(plan.request.Accept)-1]
		return err
	case cluster.Version.Compare(draft.Target.Version) < 0:
		return e.checkControlPlane(ctx, plan, state, draft.Target.Version)
	}
	return nil
}

// planNextPool plans what a cluster run's present pool needs. The plan is nil if the pool is gone and left no open record.
func (e *Engine) planNextPool(ctx context.Context, cluster Cluster, r record.Record) (*Plan, error) {
	member := r.Pools[r.PoolsDone]
	// The record may come from the cluster, so only a pool that the cloud lists there is written.
	i := slices.IndexFunc(cluster.Pools, func(p model.Pool) bool { return p.ID == member.ID })
	if i < 0 {
		return e.planDeletedPool(ctx, cluster.member(member), transport.Errorf(transport.NotFound, "the cloud no longer lists it"))
	}
	state, err := e.readState(ctx, cluster.Pools[i])
	if err != nil {
		return e.planDeletedPool(ctx, cluster.Pools[i], err)
	}
	last := state.basis.view.Last
	request := poolRequest(ActionUpgrade, cluster.Pools[i], r)
	if r.Aborting {
		request.Action = ActionAbort
	}
	if last.Open() && last.Parent == r.Run {
		if !r.Aborting {
			request.Action = ActionResume
		}
		return e.planPoolAt(ctx, request, state, poolOptions{})
	}
	plan := e.newPlan(request, state)
	if r.Aborting {
		plan.Nothing, err = plan.Ref+" is not frozen by this run", state.refuseWrites()
	} else {
		plan, err = e.planPoolAt(ctx, request, state, poolOptions{parent: r.Run})
	}
	if err == nil {
		plan.closeUnseenRun(r)
	}
	return plan, err
}

// closeUnseenRun is for a pool with nothing to do, which an earlier driver of the cluster's run may have begun without
// telling the cluster. A closed record ends the one in its journal, and the Lease stops it if it was only asleep.
func (p *Plan) closeUnseenRun(parent record.Record) {
	if p.Nothing == "" || p.basis.view.Last.Open() || len(parent.Drivers) < 2 {
		return
	}
	p.job, p.draft = jobCloseRecord, draftRecord(record.KindUpgrade, p)
	p.draft.Target, p.draft.Parent = model.Target{Version: parent.Target.Version.Minor()}, parent.Run
	p.draft.Phase, p.draft.Outcome = model.PhaseClosed, record.Unchanged
}

func (e *Engine) planDeletedPool(ctx context.Context, pool model.Pool, readErr error) (*Plan, error) {
	plan, err := e.planDeleted(ctx, Request{Action: ActionAbort, Pool: pool}, readErr)
	if transport.ClassOf(err) == transport.NotFound && errors.Is(err, readErr) {
		return nil, nil
	}
	return plan, err
}

// member names a pool of a cluster's record.
func (c Cluster) member(member record.Member) model.Pool {
	ref := c.Ref + "/" + member.Name
	return model.Pool{ID: member.ID, Name: member.Name, Source: c.Source, Cloud: c.Cloud, Cluster: c.Cluster, Ref: ref}
}
