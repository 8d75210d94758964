package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

func (p *planner) freezePool(context.Context) error {
	if err := p.state.RefuseNewChange(); err != nil {
		return err
	}
	p.begin(record.KindFreeze)
	if err := p.previewHold(); err != nil {
		return err
	}
	p.notef("It stays frozen until `%s`.", p.draft.Command("thaw"))
	p.warnOfUnreadRecords()
	return nil
}

func (p *planner) upgradePool(ctx context.Context) error {
	last := p.state.View.Last
	if last.Open() && (last.Kind != record.KindFreeze || last.Phase != model.PhaseFrozen) {
		return p.state.RefuseOpen()
	}
	if err := p.checkPool(ctx); err != nil {
		return err
	}
	if p.Nothing != "" && last.Open() {
		p.Nothing += ", and stays frozen; " + operation.NextSteps(last)
	}
	if p.Nothing != "" {
		return p.refuseUnseenRun()
	}
	p.begin(record.KindUpgrade)
	p.draft.Parent = p.options.parent
	if earlier := last.LastUpgrade(); earlier != nil && !earlier.Finished && p.isHalfUpgraded() {
		p.draft.From = earlier.From // the pool's own settings are those of that attempt
	}
	p.explainUndo()
	if last.Open() {
		p.notef("The pool is frozen already. This run will take that freeze over, and restore its bounds, %s.", last.Saved)
		p.showCopy()
	}
	if err := p.previewHold(); err != nil {
		return err
	}
	p.explainRoll()
	return nil
}

// previewHold is preview for a run that begins by freezing a cloud's pool.
func (p *planner) previewHold() error {
	if err := p.refuseHeadroom(); err != nil && len(p.Failed()) == 0 {
		return err
	}
	if p.Pool.State.InFlight() && p.draft.Phase == model.PhaseFreeze {
		p.notef("The pool is busy, so the freeze will wait for that to end and read the size then.")
	}
	previewed, err := p.preview()
	if previewed.Record.Sized {
		p.explainFreeze(previewed.Record)
	}
	p.warnOfGitOps()
	return err
}

func (p *Plan) refuseHeadroom() error {
	switch {
	case p.request.Headroom < 0 || p.request.Headroom > model.MaxHeadroom:
		return fmt.Errorf("headroom must be from 0 to %d", model.MaxHeadroom)
	case p.request.Headroom > 0 && !p.Can.Headroom():
		return fmt.Errorf("%s cannot be given headroom: %s", p.Ref, p.Can.NoDesired)
	}
	return nil
}

func (p *Plan) explainRoll() {
	if p.Can.ClientReplacesNodes {
		p.warnf("%s", p.Can.RollNote) // without a surge node, the pool runs short
	} else if p.Can.RollNote != "" {
		p.notef("%s", p.Can.RollNote)
	}
}

func (p *Plan) explainFreeze(r record.Record) {
	const orGrow = "--allow-growth raises only the minimum."
	switch {
	case r.Saved.Pinned() && (!r.Saved.Set || r.Headroom == 0):
		p.notef("No autoscaler can move this pool, so its bounds need no change.")
	case r.Hold == 0:
		p.notef("The pool is empty, so there is nothing to hold and its bounds will stay.")
	case r.AllowGrowth && r.Hold >= r.Saved.Max:
		p.warnf("The hold of %d reaches the maximum of %d, so the pool cannot grow meanwhile.", r.Hold, r.Saved.Max)
	case r.AllowGrowth:
		p.notef("The autoscaler will keep at least %s and may grow the pool to %d.", model.Plural(r.Hold, "node"), r.Saved.Max)
	case p.Can.WriteDuringRoll || r.Target.IsZero():
		p.notef(PinnedAt+"%d: if load rises, new pods will stay Pending. %s", r.Hold, orGrow)
	default:
		p.notef(PinnedAt+"%d: if load rises, new pods will stay Pending until the roll ends, since the cloud takes no write during it. %s",
			r.Hold, orGrow)
	}
	if r.Saved.Set && r.Hold > r.Saved.Max {
		p.warnf("The hold of %d is above the maximum of %d. Nodes are never removed for you, "+
			"so the maximum will stay raised until you run `scale`.", r.Hold, r.Saved.Max)
	}
}

// warnOfUnreadRecords says what is lost where the cluster's record cannot be read.
func (p *Plan) warnOfUnreadRecords() {
	if err := p.state.View.Unreachable; err != nil {
		p.warnf("The cluster's records cannot be read (%v), so a colleague's run on this pool would not be seen, nor ours by them.", err)
	}
}

// refuseUnseenRun keeps "nothing to do" from passing for a success where the cluster's record cannot be read,
// since a version does not show a freeze.
func (p *Plan) refuseUnseenRun() error {
	unreadable := p.state.View.Unreachable
	if unreadable == nil {
		return nil
	}
	p.Nothing += "; its cluster's records cannot be read, so it may still be frozen"
	if p.request.checksOnly || slices.Contains(p.request.Accept, model.CheckClusterUnreachable) {
		return nil
	}
	return transport.Errorf(transport.Unavailable, "%s (%v); restore access, or pass --accept %s",
		p.Nothing, unreadable, model.CheckClusterUnreachable)
}

func (p *Plan) isHalfUpgraded() bool {
	isOld := func(node model.Node) bool { return node.Version.Behind(p.Pool.Version) }
	return p.state.Progress.State == clouds.RollFailed || slices.ContainsFunc(p.state.Nodes, isOld)
}

// explainUndo leaves the pools of a cluster's plan to that plan's own line.
func (p *planner) explainUndo() {
	if p.options.controlPlane == "" {
		p.Undo = preflight.Undo(p.Can.Rollback, p.draft.From.Version, p.Target.Version, p.draft.Command("rollback"))
	}
}
