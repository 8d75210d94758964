package upgrade

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// These keep a record small, and a typing mistake from emptying a pool.
const (
	maxDrainedNodes  = 50
	maxReplacedNodes = 10
)

// namedNodes returns the request's nodes, as just read.
func (p *planner) namedNodes(most int) ([]model.Node, error) {
	all, err := p.state.KnownNodes()
	if err != nil {
		return nil, err
	}
	if len(p.request.Nodes) == 0 || len(p.request.Nodes) > most {
		return nil, fmt.Errorf("%s takes from 1 to %d nodes; for a whole pool there are `upgrade` and `migrate`", p.Action, most)
	}
	p.Nodes = p.request.Nodes
	nodes := make([]model.Node, len(p.Nodes))
	for i, name := range p.Nodes {
		at := slices.IndexFunc(all, func(node model.Node) bool { return node.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s no longer has a node %s", p.Ref, name)
		}
		nodes[i] = all[at]
	}
	return nodes, nil
}

func (p *planner) cordon(context.Context) error {
	nodes, err := p.namedNodes(maxDrainedNodes)
	if err != nil {
		return err
	}
	p.notef("Its pods stay, and no new one is placed there. The pool is not frozen, so an autoscaler may remove the node.")
	takesPods := func(node model.Node) bool { return !node.Cordoned && !slices.Contains(p.Nodes, node.Name) }
	if !slices.ContainsFunc(p.state.Nodes, takesPods) {
		p.warnf("No node of %s will take pods afterwards.", p.Ref)
	}
	return p.planCordon(nodes, record.Cordoned)
}

// planCordon plans a change that needs no record.
func (p *planner) planCordon(nodes []model.Node, outcome record.Outcome) error {
	cordon := operation.Cordon{Outcome: outcome}
	for _, node := range nodes {
		cordon.Nodes = append(cordon.Nodes, record.NodeOf(node, record.GoalDrain))
	}
	p.carryOn(record.Record{Kind: record.KindCordon, Subject: record.SubjectOf(p.Pool)})
	p.operation = cordon
	_, err := p.preview()
	if err == nil && len(p.Writes) == 0 {
		p.Nothing = fmt.Sprintf("%s is %s already", strings.Join(p.Nodes, ", "), outcome)
		p.run = nil
	}
	return err
}

func (p *planner) uncordon(context.Context) error {
	nodes, err := p.namedNodes(maxDrainedNodes)
	if err != nil {
		return err
	}
	last := p.state.View.Last
	if !last.Open() || last.Kind == record.KindFreeze {
		return p.planCordon(nodes, record.Uncordoned)
	}
	if last.Kind != record.KindDrain {
		return p.state.RefuseOpen()
	}
	if err := p.loadOpenRecord(); err != nil {
		return err
	}
	p.draft.Resumed = last.Resumed
	if p.draft.Phase == model.PhaseFrozen {
		p.draft.Phase = model.PhaseDrain
	}
	p.setGoal(nodes, record.GoalUncordon)
	if p.previewOpenRun().Record.Phase == model.PhaseFrozen {
		p.notef("The pool stays frozen.")
	}
	return nil
}

// setGoal keeps what the record knows of a node from an earlier drain.
func (p *Plan) setGoal(nodes []model.Node, goal record.Goal) {
	p.draft.Nodes = slices.Clone(p.draft.Nodes)
	for _, node := range nodes {
		entry := record.NodeOf(node, goal)
		i := slices.IndexFunc(p.draft.Nodes, func(known record.Node) bool { return known.Name == node.Name })
		if i < 0 {
			p.draft.Nodes = append(p.draft.Nodes, entry)
			continue
		}
		entry.WasCordoned = p.draft.Nodes[i].WasCordoned
		entry.Drained = p.draft.Nodes[i].Drained && goal == record.GoalUncordon
		p.draft.Nodes[i] = entry
	}
}

// beginOnNodes drafts a record for some nodes, which takes over a freeze or a drain that rests.
func (p *planner) beginOnNodes(kind record.Kind, nodes []model.Node, goal record.Goal) error {
	last := p.state.View.Last
	rests := last.Open() && last.Phase == model.PhaseFrozen && (last.Kind == record.KindFreeze || last.Kind == record.KindDrain)
	rests = rests && last.FilledFrom == ""
	if err := p.state.RefuseNewChange(); err != nil && !rests {
		return err
	}
	p.begin(kind)
	p.setGoal(nodes, goal)
	if rests {
		p.draft.KeepsFreeze = last.KeepsFreeze || last.Kind == record.KindFreeze
		p.draft.AllowGrowth = p.draft.AllowGrowth || last.AllowGrowth
		p.notef("The pool is held already by %s, and that goes on.", operation.Describe(last))
		p.showCopy()
	}
	p.checkRecordsAreRead()
	p.warnOfGitOps()
	return nil
}

func (p *planner) drain(ctx context.Context) error {
	nodes, err := p.namedNodes(maxDrainedNodes)
	if err != nil {
		return err
	}
	if err := p.beginOnNodes(record.KindDrain, nodes, record.GoalDrain); err != nil {
		return err
	}
	if err := p.refuseHeadroom(); err != nil {
		return err
	}
	p.checkEviction(ctx, nodes, forecast.Eviction{Spares: p.request.Headroom, KeepsNodes: true})
	previewed, err := p.preview()
	if p.Pool.Kind() == model.SubjectPool && previewed.Record.Sized {
		p.explainFreeze(previewed.Record)
	}
	if !p.draft.KeepsFreeze {
		p.notef("The pool stays frozen, so that no autoscaler takes the empty node, until `%s`.", p.draft.UncordonCommand())
	}
	return err
}

// drainUnheld is for a pool that is known only from a kubeconfig.
func (p *planner) drainUnheld(ctx context.Context) error {
	nodes, err := p.namedNodes(maxDrainedNodes)
	if err != nil {
		return err
	}
	if p.request.Headroom > 0 {
		return fmt.Errorf("%s cannot be given headroom: its source is only a kubeconfig", p.Ref)
	}
	p.checkEviction(ctx, nodes, forecast.Eviction{AtOnce: len(nodes), KeepsNodes: true})
	p.warnf("The autoscaler is not held, since the source is only a kubeconfig. It may remove the node once that is empty.")
	return p.planCordon(nodes, record.Drained)
}

func (p *planner) replace(ctx context.Context) error {
	nodes, err := p.namedNodes(maxReplacedNodes)
	if err != nil {
		return err
	}
	if p.Pool.State == model.StateUpgrading || p.Pool.Paused {
		return fmt.Errorf("%s is in the middle of a roll, which replaces its nodes; let that end first", p.Ref)
	}
	if err := p.beginOnNodes(record.KindReplace, nodes, record.GoalReplace); err != nil {
		return err
	}
	size, spares := max(p.draft.Hold, p.Pool.CurrentSize()), operation.SparesFor(p.Pool, p.Can, p.draft.Saved, nodes)
	newest := slices.MaxFunc(p.state.Nodes, func(a, b model.Node) int { return a.Created.Compare(b.Created) })
	p.draft.Headroom = spares
	p.draft.Spares = &record.Spares{FirstSize: size, After: newest.Created}
	p.checkEviction(ctx, nodes, forecast.Eviction{Spares: min(spares, len(nodes))})
	p.explainReplacement(nodes, spares)
	_, err = p.preview()
	return err
}

func (p *Plan) explainReplacement(nodes []model.Node, spares int) {
	switch {
	case p.Pool.Kind() == model.SubjectNodePool:
		p.warnf("No node is added first. Karpenter launches one when pods need it, so they may wait for a node.")
	case spares == 0:
		p.warnf("No node can be added first and given back here, so the pool runs one node short meanwhile.")
	case p.Can.Removal != clouds.RemovalShrinks:
		p.warnf("The pool ends one node larger, which is left to the autoscaler.")
	case spares > len(nodes):
		p.notef("It is sized per zone, so every zone grows. The new nodes that are not needed are given back first.")
	}
	if spares > 0 {
		p.notef("Nothing is drained before the new nodes are ready.")
	}
	p.notef("%s", p.Can.RemovalNote)
	if p.Pool.ReplaceDoubt != "" {
		p.addChecks(model.Failed(model.CheckWorkerReturns, p.Pool.ReplaceDoubt, "If accepted, the pool may stay a node short."))
	}
	for _, node := range nodes {
		found, isListed := p.Pool.MachineOf(node)
		if node.Leaving || (isListed && (found.State == model.MachineStarting || found.State == model.MachineLeaving)) {
			p.warnf("The cloud or the autoscaler is already repairing or removing node %s.", node.Name)
		}
	}
}

// checkEviction puts the forecast of a drain, and its checks, into the plan.
func (p *Plan) checkEviction(ctx context.Context, nodes []model.Node, eviction forecast.Eviction) {
	var dead, volumes []string
	for _, node := range nodes {
		eviction.Nodes = append(eviction.Nodes, node.Name)
		if !node.Ready {
			dead = append(dead, node.Name)
		}
	}
	eviction.Change = "a drain of " + model.Plural(len(nodes), "node")
	eviction.Provisions = p.Can.Roll.Provisions
	forecaster, err := p.state.Forecaster(ctx, nil)
	facts := preflight.Forecast{Err: err}
	if err == nil {
		p.Forecast = new(forecaster.Evict(eviction))
		facts.Forecast = *p.Forecast
		volumes = forecaster.VolumesOn(dead)
	}
	if p.request.AllowGrowth {
		facts.Growth = p.draft.Saved.Max - p.Pool.CurrentSize()
	}
	checks := preflight.Drain(facts)
	if p.Action != ActionDrain || !p.Can.Headroom() {
		checks = withoutHeadroomAdvice(checks)
	}
	p.addChecks(slices.Concat(checks, preflight.DeadNodes(dead, volumes))...)
}

var headroomAdvice = regexp.MustCompile(`Add --headroom (\d+)\.`)

// withoutHeadroomAdvice is for a command that has no such flag, or a pool that cannot take it.
func withoutHeadroomAdvice(checks []model.Check) []model.Check {
	for i, check := range checks {
		checks[i].Remedy = headroomAdvice.ReplaceAllString(check.Remedy, "Add $1 to the size of this pool, or of another.")
	}
	return checks
}
