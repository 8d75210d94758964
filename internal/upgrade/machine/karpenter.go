package machine

import (
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// DriftTimeout is how long Karpenter may take to mark old nodes as drifted. On AWS it reads the version every five minutes.
const DriftTimeout = 15 * time.Minute

// stepNodePool takes a NodePool of Karpenter's through the phases of any pool. Disruption budgets take the place of bounds.
func (s *step) stepNodePool() Action {
	r := s.record
	if action, unresolved := s.followPendingWrite(); unresolved {
		return action
	}
	if s.state.Scale != nil {
		return s.setNodeLimit()
	}
	r.LowestLive = r.LowestLive.Lower(s.pool.Live)
	if r.Aborting && r.Phase != model.PhaseRestore {
		return s.abortNodePool()
	}
	why, write := BudgetsWrite(r.Phase, r.PausesDrift)
	if !s.pool.Karpenter.Has(write.Blocks) {
		if r.Phase == model.PhaseWatch {
			s.note("someone else changed its disruption budgets, so ours is added again")
		}
		return s.write(why, write)
	}
	switch {
	case r.Phase == model.PhaseRestore:
		return s.close()
	case r.Phase == model.PhaseWatch:
		return s.watchDrift()
	case r.Phase == model.PhaseUpgrade:
		return s.beginWatch()
	case r.Target.IsZero():
		return s.enter(model.PhaseFrozen)
	}
	return s.enter(model.PhaseUpgrade)
}

// BudgetsWrite returns the write that gives a NodePool our budgets for a phase, and what it is for.
func BudgetsWrite(phase model.Phase, pausesDrift bool) (why string, write model.Write) {
	write = model.Write{Kind: model.WriteBudgets, Blocks: model.Blocks{Consolidation: true}}
	switch {
	case phase == model.PhaseRestore:
		return "remove our budgets", model.Write{Kind: model.WriteBudgets}
	case phase == model.PhaseUpgrade:
		return "allow drift", write
	case phase != model.PhaseWatch && pausesDrift:
		write.Blocks.Drift = true
		return "pause drift and consolidation", write
	}
	return "stop consolidation", write
}

func (s *step) watchDrift() Action {
	const driftToBegin = "Karpenter to mark the old nodes as drifted"
	lagging := s.laggingNodes()
	switch {
	case s.nodes == nil:
		return waitForCluster("to see which nodes are replaced")
	case !s.progress.Reached:
		return waitFor("the drifted nodes to be replaced").because(s.progress.Message)
	case len(lagging) == 0:
		return s.enter(model.PhaseRestore)
	case !s.timedOut(driftToBegin, DriftTimeout):
		return waitFor(driftToBegin)
	}
	// Nothing is going to move, so there is no reason to keep the NodePool frozen.
	s.note("after %s Karpenter has not marked node %s, which runs %s, as drifted; if the node class names its image, give it a newer one",
		DriftTimeout, lagging[0].Name, lagging[0].Version)
	s.record.Aborting = true
	return s.enter(model.PhaseRestore)
}

// abortNodePool turns an upgrade into a freeze if old nodes are left. Without our budgets, Karpenter would just carry on.
func (s *step) abortNodePool() Action {
	r := s.record
	if r.Kind == record.KindFreeze || !HasOldNodes(s.pool, s.nodes, r.Target.Version) {
		return s.enter(model.PhaseRestore)
	}
	s.note("the upgrade to %s is aborted; drift stays paused, since Karpenter would replace the remaining nodes", r.Target)
	r.Kind, r.Target, r.Aborting, r.PausesDrift = record.KindFreeze, model.Target{}, false, true
	return s.enter(model.PhaseFreeze)
}

// HasOldNodes reports whether Karpenter may still have nodes of a NodePool to replace. nodes is nil if they are not known.
func HasOldNodes(pool model.Pool, nodes []model.Node, target model.Version) bool {
	return nodes == nil || pool.Karpenter.Drifted != model.Known(0) || pool.WithNodes(nodes).Version.Behind(target)
}

func (s *step) setNodeLimit() Action {
	write, err := NodeLimitWrite(s.pool, s.can.NoDesired, s.state.Scale.Request)
	switch {
	case s.pool.Max == s.state.Scale.Request.Max:
		return s.enter(model.PhaseClosed)
	case err != nil:
		return s.fail("%v", err)
	}
	return s.write("set the node limit", write)
}

// NodeLimitWrite works out a scale of a NodePool. A limit removes no node, but one below the size stops replacements.
func NodeLimitWrite(pool model.Pool, noDesired string, request ScaleRequest) (model.Write, error) {
	write := model.Write{Kind: model.WriteNodeLimit, NodeLimit: request.Max}
	if request.Desired.IsKnown() || request.Min.IsKnown() || !request.Max.IsKnown() {
		return write, fmt.Errorf("%s has no size or minimum to set: %s", pool.Ref, noDesired)
	}
	size := max(pool.CurrentSize(), len(pool.Machines))
	write.AllowShrink = request.Max.Or(0) < size
	if write.AllowShrink && !request.AllowShrink {
		return write, fmt.Errorf("%s has %s, and above a limit of %s none that goes is replaced: %w",
			pool.Ref, model.Plural(size, "node"), request.Max, ErrShrinks)
	}
	return write, nil
}
