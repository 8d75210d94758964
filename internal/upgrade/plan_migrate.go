package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// maxMigratedNodes keeps a migration's record within what a Lease's annotation holds.
const maxMigratedNodes = 500

func (p *planner) migrate(ctx context.Context) error {
	request := p.request.Migration
	switch {
	case request.Into.ID == p.Pool.ID:
		return fmt.Errorf("%s cannot be migrated into itself; name another pool of its cluster", p.Ref)
	case request.Into.Source != p.Pool.Source || request.Into.Cluster.ID != p.Pool.Cluster.ID:
		return fmt.Errorf("%s is in another cluster than %s, and pods move only within one", request.Into.Ref, p.Ref)
	case request.Into.ReadOnly != "":
		return fmt.Errorf("%s is read-only: %s", request.Into.Ref, request.Into.ReadOnly)
	case request.Finish:
		return p.finishMigration(ctx)
	}
	nodes, err := p.state.KnownNodes()
	if err := cmp.Or(err, p.state.RefuseNewChange()); err != nil {
		return err
	}
	if len(nodes) == 0 || len(nodes) > maxMigratedNodes {
		return fmt.Errorf("%s has %d nodes, and a migration takes from 1 to %d", p.Ref, len(nodes), maxMigratedNodes)
	}
	into, err := p.engine.Inspect(ctx, request.Into)
	if err != nil {
		return err
	}
	if err := cmp.Or(into.RefuseWrites(), into.RefuseNewChange()); err != nil {
		return err
	}
	p.begin(record.KindMigrate)
	p.draft.AllowGrowth = false
	batch := min(max(request.Batch, 1), len(nodes))
	p.draft.Migration = &record.Migration{Into: record.MemberOf(into.Pool), Batch: batch, NodeLimit: p.Pool.Max}
	if into.Pool.Version.MinorsBehind(p.Pool.Version) > 0 {
		p.warnf("%s runs %s, which is older than %s.", into.Pool.Name, into.Pool.Version, p.Pool.Version)
	}
	if p.Pool.KeepsOneNode != "" {
		p.warnf("%s. Make sure that another pool can take its place.", p.Pool.KeepsOneNode)
	}
	p.setGoal(nodes, record.GoalDrain)
	p.carryOn(p.draft)
	p.checkRecordsAreRead()
	p.warnOfGitOps()
	if err := p.noteUnavailableWorkloads(ctx); err != nil {
		return err
	}
	p.checkMove(ctx, into)
	return p.previewMigration(ctx)
}

func (p *Plan) noteUnavailableWorkloads(ctx context.Context) error {
	workloads, err := p.state.Client.UnavailableWorkloads(ctx)
	if err != nil {
		return fmt.Errorf("a migration waits for the workloads after each drain, and they cannot be read: %w", err)
	}
	const mostKept = 200 // what is cut off counts as available before, which fails safely
	p.draft.Migration.Unavailable = map[string]int{}
	for _, workload := range workloads[:min(len(workloads), mostKept)] {
		p.draft.Migration.Unavailable[workload.Key()] = workload.Wanted - workload.Available
	}
	return nil
}

// checkMove works out how many nodes the new pool needs, and checks the move with those.
func (p *Plan) checkMove(ctx context.Context, into subject.State) {
	pool, move, can := into.Pool, p.draft.Migration, into.Subject.Capabilities(into.Pool)
	eviction := forecast.Eviction{Nodes: p.draft.NodeNames(record.GoalDrain), AtOnce: move.Batch, KeepsNodes: true}
	eviction.Change = fmt.Sprintf("a move of %s into %s", model.Plural(len(eviction.Nodes), "node"), pool.Name)
	forecaster, err := p.state.Forecaster(ctx, nil)
	if err != nil {
		p.addChecks(preflight.Drain(preflight.Forecast{Err: err})...)
		return
	}
	eviction.Into = forecaster.For(forecast.PoolOf(pool, into.Nodes, can.SizePerZone))
	eviction.Spares = forecaster.Evict(eviction).Headroom
	p.Forecast = new(forecaster.Evict(eviction))
	p.Forecast.Headroom = eviction.Spares
	move.Size = machine.WritableSize(pool, can, pool.CurrentSize()+eviction.Spares)
	var dead []string
	for _, node := range p.state.Nodes {
		if !node.Ready {
			dead = append(dead, node.Name)
		}
	}
	p.addChecks(preflight.NewPool(pool, can, eviction.Into.Size(), move.Size, p.Forecast.Pods(model.EffectStranded) > 0))
	p.addChecks(withoutHeadroomAdvice(preflight.Drain(preflight.Forecast{Forecast: *p.Forecast}))...)
	p.addChecks(preflight.DeadNodes(dead, forecaster.VolumesOn(dead))...)
	if can.Roll.Provisions {
		p.warnf("Karpenter promises no count. It adds nodes to %s as pods need them, so they may wait for a node.", pool.Name)
	}
}

// previewMigration shows the old pool's writes, and the new pool's plan if that has yet to be grown.
func (p *planner) previewMigration(ctx context.Context) error {
	draft, seen := p.draft, p.state.Observation
	p.Into = p.newPool(draft.Migration).Ref
	if !operation.HasMoved(&draft) {
		grow, err := p.engine.planNewPool(ctx, p.Plan, &draft)
		if err != nil && len(p.Failed()) == 0 {
			return err
		}
		if err == nil {
			grow.Notes = nil // they are those of a freeze by hand
			p.addPool(grow)
		}
	}
	frozen, err := p.preview()
	if err != nil {
		return err
	}
	if frozen.Record.Phase == model.PhasePools && !operation.HasMoved(&frozen.Record) {
		p.draft, p.state.Pool = frozen.Record, frozen.After
		p.draft.Phase = model.PhaseDrain
		p.draft.Migration = &record.Migration{Batch: maxMigratedNodes}
		_, err = p.preview()
		p.draft, p.state.Observation = draft, seen
	}
	p.notef("Pool %s is frozen too, until the last drain. The run drains %s at a time, and stops if the workloads are not available again.",
		draft.Migration.Into.Name, model.Plural(draft.Migration.Batch, "node"))
	p.notef("It ends empty, cordoned and frozen, as the way back: %s.", draft.EndWith())
	return err
}

// newPool names the pool that a migration fills.
func (p *Plan) newPool(migration *record.Migration) model.Pool {
	if p.request.Migration.Into.ID == migration.Into.ID {
		return p.request.Migration.Into
	}
	cluster := subject.Cluster{Cluster: p.Pool.Cluster, Source: p.Pool.Source, Cloud: p.Pool.Cloud, Ref: path.Dir(p.Ref)}
	return cluster.Member(migration.Into)
}

// planNewPool plans to bring a migration's new pool to its size, and to keep its minimum there.
func (e *Engine) planNewPool(ctx context.Context, migration *Plan, r *record.Record) (*Plan, error) {
	state, err := e.Inspect(ctx, migration.newPool(r.Migration))
	if err != nil {
		return nil, err
	}
	request := Request{Action: ActionFreeze, Pool: state.Subject.Known, AllowGrowth: true, Accept: migration.request.Accept}
	if last := state.View.Last; last.Open() && last.Parent == r.Run && r.Run != "" {
		request.Action = ActionResume
	} else if state.Pool.Kind() == model.SubjectPool && state.Subject.Capabilities(state.Pool).Headroom() {
		request.Headroom = max(r.Migration.Size-state.Pool.CurrentSize(), 0)
	}
	return e.newPlanner(request, state, poolOptions{parent: r.Run, filledFrom: migration.Pool.Name}).planPool(ctx)
}

// planRelease plans to give a migration's new pool its own bounds again, if the migration still holds it.
func (e *Engine) planRelease(ctx context.Context, migration *Plan, r *record.Record) (*Plan, error) {
	pool := migration.newPool(r.Migration)
	state, err := e.Inspect(ctx, pool)
	if err != nil {
		return e.planDeletedPool(ctx, pool, err)
	}
	last := state.View.Last
	p := e.newPlanner(Request{Action: ActionThaw, Pool: state.Subject.Known}, state, poolOptions{parent: r.Run})
	if last.Open() && last.Parent == r.Run && last.Kind == record.KindFreeze {
		return p.planPool(ctx)
	}
	p.Nothing = p.Ref + " is left as it is"
	if last == nil || last.Parent != r.Run {
		p.closeUnseenRun(r)
	}
	return p.Plan, state.RefuseWrites()
}

func (p *planner) finishMigration(ctx context.Context) error {
	last, into := p.state.View.Last, p.request.Migration.Into
	switch {
	case !last.Open() || last.Migration == nil || last.Migration.Into.ID != into.ID:
		return fmt.Errorf("%s has no migration to %s that could be finished; run it without --finish first", p.Ref, into.Name)
	case last.Aborting || (last.Phase != model.PhaseFrozen && cmp.Or(last.FailedIn, last.Phase) != model.PhaseShrink):
		return p.state.RefuseOpen()
	case !p.request.Scale.AllowShrink:
		return fmt.Errorf("finishing takes the way back away: %w", operation.ErrShrinks)
	}
	if err := cmp.Or(p.refuseUnlessEmpty(ctx), p.loadOpenRecord()); err != nil {
		return err
	}
	finish := p.operation.(operation.Migrate)
	finish.Shrink = operation.ReleaseBudgets{}
	if p.Pool.Kind() == model.SubjectPool {
		request, err := operation.SmallestScale(p.state.Subject, p.Pool)
		if err != nil {
			return err
		}
		finish.Shrink = operation.Scale{Request: request, Confirmed: p.Pool.Desired}
	}
	p.operation, p.run = finish, (*execution).drive
	p.draft.Phase = model.PhaseShrink
	p.draft.Resumed = last.Resumed
	p.Into, p.Shrinks = into.Ref, true
	p.warnf("This removes its nodes, as far as its cloud allows, or lets the autoscaler do so. There is no way back afterwards.")
	p.checkWorkloadsHaveMoved(ctx)
	p.warnOfGitOpsSync()
	_, err := p.preview()
	return err
}

// checkWorkloadsHaveMoved comes before the way back is taken away.
func (p *Plan) checkWorkloadsHaveMoved(ctx context.Context) {
	const remedy = "Mend that first, or roll the migration back."
	workloads, err := p.state.Client.UnavailableWorkloads(ctx)
	if err != nil {
		p.addChecks(model.Failed(model.CheckNewPool, "the workloads cannot be read: "+err.Error(), remedy))
		return
	}
	if worse, isWorse := operation.WorseOff(p.draft.Migration, workloads); isWorse {
		p.addChecks(model.Failed(model.CheckNewPool, worse.String()+", which is worse than before the migration", remedy))
	}
}

func (p *Plan) refuseUnlessEmpty(ctx context.Context) error {
	nodes, err := p.state.KnownNodes()
	if err != nil {
		return err
	}
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
		if !node.Cordoned {
			return fmt.Errorf("node %s of %s is not cordoned; roll the migration back and run it again", node.Name, p.Ref)
		}
	}
	pods, err := p.state.Client.PodsToDrain(ctx, names...)
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.DeleteBy.IsZero() })
	if err == nil && len(pods) > 0 {
		return fmt.Errorf("pod %s%s still runs on %s; move or delete it first", pods[0], model.AndMore(len(pods)-1), p.Ref)
	}
	return err
}
