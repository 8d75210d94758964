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
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

func (p *planner) freezeNodePool(context.Context) error {
	last := p.state.View.Last
	addsToFreeze := p.options.pausesDrift && last.Open() && last.Kind == record.KindFreeze
	if err := p.state.RefuseOpen(); err != nil && !addsToFreeze {
		return err
	}
	if err := p.refuseHeadroom(); err != nil {
		return err
	}
	p.begin(record.KindFreeze)
	p.draft.PausesDrift = p.options.pausesDrift
	p.checkForStrayBudgets()
	p.warnf("This stops consolidation, and cannot promise a node count: drift, expiry and interruptions still remove nodes.")
	if warning := p.Pool.Karpenter.ExpiryWarning(time.Now()); warning != "" {
		p.warnf("%s.", warning)
	}
	if going := p.Pool.Karpenter.Consolidating; len(going) > 0 {
		p.warnf("Karpenter has begun to remove node %s, and no budget stops that.", strings.Join(going, ", "))
	}
	p.notef("It stays frozen until `%s`.", p.draft.Command("thaw"))
	p.warnOfGitOps()
	p.warnOfUnreadRecords()
	_, err := p.preview()
	return err
}

func (p *planner) upgradeNodePool(ctx context.Context) error {
	last := p.state.View.Last
	if last.Open() && last.Kind != record.KindFreeze {
		return p.state.RefuseOpen()
	}
	if err := p.checkNodePool(ctx); err != nil || p.Nothing != "" {
		return err
	}
	p.begin(record.KindUpgrade)
	p.draft.Parent = p.options.parent
	p.draft.PausesDrift = p.Pool.DriftIsPaused() || p.options.controlPlane != ""
	p.explainUndo()
	if last.Open() {
		p.notef("It is frozen already. This run will take that freeze over, and end it.")
		p.showCopy()
	}
	p.explainRoll()
	p.warnOfGitOps()
	_, err := p.preview()
	p.After.Version = p.Target.Version
	return err
}

// checkNodePool is checkPool for a NodePool, whose only target is the control plane's version.
func (p *planner) checkNodePool(ctx context.Context) error {
	pool, asked := p.Pool, p.request.Target
	if !asked.Version.Valid() || asked != (model.Target{Version: asked.Version}) || !record.ValidTarget(asked) {
		return errors.New("a NodePool is upgraded to its control plane's version, with --to; its node class chooses the image")
	}
	if err := p.refuseHeadroom(); err != nil {
		return err
	}
	p.Target = asked
	p.addChecks(preflight.NodePoolVersion(asked.Version, cmp.Or(p.options.controlPlane, pool.Cluster.Version), pool))
	if len(p.Failed()) == 0 && p.state.Nodes != nil && !p.options.isPausedFirst && !p.state.NodePoolIsDue(asked.Version) {
		p.Nothing = fmt.Sprintf("%s has no node older than %s", p.Ref, p.Target)
		return nil
	}
	facts := p.readFacts(ctx)
	p.addChecks(facts.NodePoolChecks()...)
	p.checkForStrayBudgets()
	p.checkRecordAndCloud(ctx, facts)
	return nil
}

// abortNodePool plans an abort or a thaw, also of budgets that have no record.
func (p *planner) abortNodePool(context.Context) error {
	if !p.state.View.Last.Open() && p.Pool.HasOurBudgets() {
		p.begin(record.KindFreeze)
		p.draft.Aborting = true
		p.checkForStrayBudgets()
		p.previewOpenRun()
		return nil
	}
	if err := p.loadForAbort(); err != nil || p.Nothing != "" {
		return err
	}
	target := cmp.Or(p.draft.Target.Version, p.Pool.Cluster.Version.Minor())
	previewed := p.previewOpenRun()
	switch {
	case p.draft.Purpose() != "":
	case previewed.Record.Open():
		p.warnf("Drift will be paused, and the NodePool will stay frozen until `%s thaw`. Nodes in flight will finish.", model.Program)
	case p.Pool.DriftIsPaused() && operation.HasOldNodes(p.Pool, p.state.Nodes, target):
		p.warnf("Karpenter will then replace its old nodes unwatched. `%s upgrade` would follow them.", model.Program)
	case p.Pool.DriftIsPaused() && p.draft.Parent != "" && p.options.parent == "":
		p.warnf("It was paused for an upgrade of its cluster. Once that has moved the control plane, " +
			"Karpenter will replace its nodes unwatched.")
	}
	return nil
}

func (p *planner) scaleNodePool(ctx context.Context) error {
	if err := p.state.RefuseOpen(); err != nil {
		return err
	}
	write, err := operation.NodePoolScaleWrite(p.Pool, p.Can, p.request.Scale)
	if err != nil {
		return err
	}
	if !write.NodeLimit.IsKnown() && !write.Desired.IsKnown() {
		p.Nothing = p.Ref + " is that way already"
		return nil
	}
	p.operation = operation.NodePoolScale{Scale: p.beginScale(write), BesideRun: p.state.IsBeside}
	if _, err := p.preview(); err != nil {
		return err
	}
	p.explainNodePoolScale(ctx, write)
	p.warnOfGitOpsSync()
	p.warnOfUnreadRecords()
	return nil
}

func (p *Plan) explainNodePoolScale(ctx context.Context, write model.Write) {
	switch {
	case write.Desired.Below(p.Pool.Desired):
		p.warnf("This removes %s. %s", model.Plural(p.Pool.Desired.Or(0)-write.Desired.Or(0), "node"), p.Can.ShrinkWarning)
		p.forecastShrink(ctx, write.Desired.Or(0))
	case p.Shrinks:
		p.warnf("No node is removed now, but none that expires or fails is replaced until the NodePool is below its limit.")
	}
	if write.NodeLimit.IsKnown() && !p.Pool.Desired.IsKnown() {
		p.warnf("Karpenter compares this limit once for each batch of pending pods, so a burst of pods can take it past. " +
			"A limit on cpu holds.")
	}
	if p.state.IsBeside {
		p.notef("Its open run goes on, and will leave the limit as this sets it.")
	}
}

// checkForStrayBudgets only warns within a cluster's run, whose own pause may have outlived the NodePool's record.
func (p *planner) checkForStrayBudgets() {
	blocks := p.Pool.Karpenter.Blocks
	if blocks == (model.Blocks{}) || p.state.View.Last.Open() {
		return
	}
	check := preflight.StrayBudgets(blocks)
	if p.options != (poolOptions{}) {
		check.Status = model.CheckWarning
	}
	p.addChecks(check)
}
