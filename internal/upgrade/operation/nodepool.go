package operation

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

const (
	// DriftTimeout is how long Karpenter may take to mark old nodes as drifted. On AWS it reads the version every five minutes.
	DriftTimeout = 15 * time.Minute
	// consolidationTimeout is how long a freeze waits for a consolidation that began before it.
	consolidationTimeout = 5 * time.Minute
)

// NodePool freezes or upgrades a NodePool of Karpenter's, through the phases of any pool. Disruption budgets take the place
// of bounds. It is one operation, since the abort of an upgrade leaves a freeze.
type NodePool struct{}

type nodePoolStep struct{ *machine.Step }

// Step implements Operation.
func (NodePool) Step(s *machine.Step) machine.Action {
	r := s.Record
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	nodePoolStep{s}.trackSize()
	if r.Aborting && r.Phase != model.PhaseRestore {
		return nodePoolStep{s}.abort()
	}
	why, write := budgetsWrite(r.Phase, r.PausesDrift)
	if !s.Pool.Karpenter.Has(write.Blocks) {
		if r.Phase == model.PhaseWatch {
			s.Note("someone else changed its disruption budgets, so ours is added again")
		}
		return s.Write(why, write)
	}
	switch {
	case r.Phase == model.PhaseRestore:
		return s.Close()
	case r.Phase == model.PhaseWatch:
		return nodePoolStep{s}.watchDrift()
	case r.Phase == model.PhaseUpgrade:
		return beginWatch(s)
	case r.Target.IsZero():
		return nodePoolStep{s}.finishFreeze()
	}
	return s.Enter(model.PhaseUpgrade)
}

// trackSize keeps the lowest sizes, and takes a static NodePool's replicas as its hold.
func (s nodePoolStep) trackSize() {
	r := s.Record
	r.LowestDesired, r.LowestLive = r.LowestDesired.Lower(s.Pool.Desired), r.LowestLive.Lower(s.Pool.Live)
	if !r.Sized && s.Pool.Desired.IsKnown() {
		r.Hold, r.Sized = s.Desired, true
		r.Missing = max(s.Desired-s.Pool.Live.Or(0), 0)
	}
	if s.Pool.Desired.Below(model.Known(r.Hold)) {
		s.Note("something has lowered its size to %d, below the hold of %d; after this, `%s --desired %d` restores it",
			s.Desired, r.Hold, r.Command("scale"), r.Hold)
	}
}

// finishFreeze waits for a consolidation that has begun, since "frozen" would otherwise be followed by an eviction.
// A pause for a cluster's upgrade promises no such thing.
func (s nodePoolStep) finishFreeze() machine.Action {
	const consolidation = "a consolidation that began before the freeze"
	going := strings.Join(s.Pool.Karpenter.Consolidating, ", ")
	switch {
	case going == "" || s.Record.PausesDrift:
	case s.TimedOut(consolidation, consolidationTimeout):
		s.Note("Karpenter is still removing node %s; no budget stops a consolidation that has begun", going)
	default:
		return machine.WaitFor(consolidation).Because("Karpenter is removing node " + going)
	}
	return s.Enter(model.PhaseFrozen)
}

// budgetsWrite returns the write that gives a NodePool our budgets for a phase, and what it is for.
func budgetsWrite(phase model.Phase, pausesDrift bool) (why string, write model.Write) {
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

func (s nodePoolStep) watchDrift() machine.Action {
	const driftToBegin = "Karpenter to mark the old nodes as drifted"
	lagging := laggingNodes(s.Step)
	switch {
	case s.Nodes == nil:
		return machine.WaitForCluster("to see which nodes are replaced")
	case !s.Progress.Reached:
		return machine.WaitFor("the drifted nodes to be replaced").Because(s.Progress.Message)
	case len(lagging) == 0:
		return s.Enter(model.PhaseRestore)
	case !s.TimedOut(driftToBegin, DriftTimeout):
		return machine.WaitFor(driftToBegin)
	}
	// Nothing is going to move, so there is no reason to keep the NodePool frozen.
	s.Note("after %s Karpenter has not marked node %s, which runs %s, as drifted; if the node class names its image, give it a newer one",
		DriftTimeout, lagging[0].Name, lagging[0].Version)
	s.Record.Aborting = true
	return s.Enter(model.PhaseRestore)
}

// abort turns an upgrade into a freeze if old nodes are left. Without our budgets, Karpenter would just carry on.
func (s nodePoolStep) abort() machine.Action {
	r := s.Record
	if r.Kind == record.KindFreeze || !HasOldNodes(s.Pool, s.Nodes, r.Target.Version) {
		return s.Enter(model.PhaseRestore)
	}
	s.Note("the upgrade to %s is aborted; drift stays paused, since Karpenter would replace the remaining nodes", r.Target)
	r.Kind = record.KindFreeze
	r.Target = model.Target{}
	r.Aborting = false
	r.PausesDrift = true
	return s.Enter(model.PhaseFreeze)
}

// HasOldNodes reports whether Karpenter may still have nodes of a NodePool to replace. nodes is nil if they are not known.
func HasOldNodes(pool model.Pool, nodes []model.Node, target model.Version) bool {
	return nodes == nil || pool.Karpenter.Drifted != model.Known(0) || pool.WithNodes(nodes).Version.Behind(target)
}

var nodePoolPhases = map[model.Phase]string{
	model.PhaseFreeze: "adding our disruption budgets", model.PhaseUpgrade: "allowing drift",
	model.PhaseWatch: "Karpenter is replacing the nodes", model.PhaseRestore: "removing our disruption budgets",
}

// Explain implements Operation.
func (NodePool) Explain(r *record.Record) Explanation {
	explained := Explanation{
		Phase: nodePoolPhases[r.Phase], Name: "an upgrade to " + r.Target.String(),
		IfStopped: r.Ref + " may keep our disruption budgets", NextSteps: resumeOrAbort(r, "stops it"),
	}
	if r.Kind == record.KindFreeze {
		explained.Name = "a freeze"
	}
	if r.Parent != "" && r.Phase == model.PhaseFreeze {
		explained.Phase += " to " + path.Base(r.Ref) // several follow each other
	}
	if r.Phase == model.PhaseFrozen {
		explained.NextSteps = fmt.Sprintf("`%s` removes our budgets", r.Command("thaw"))
	}
	return explained
}

// Conclude implements Operation.
func (NodePool) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	target := r.Target.Version
	if r.PausesDrift {
		target = cmp.Or(target, seen.Pool.Cluster.Version.Minor()) // an abort leaves a freeze, which has no target
	}
	conclusion := Conclusion{Restored: !r.Open(), Notes: leftBehind(seen, model.Target{Version: target})}
	switch {
	case r.Open():
		frozen := "frozen"
		if r.Sized {
			frozen += " at " + model.Plural(r.Hold, "node")
		}
		conclusion.Summary = fmt.Sprintf("%s is %s, with %s", r.Ref, frozen, seen.Pool.Karpenter.Blocks)
		conclusion.Next = []string{r.Command("thaw")}
	case r.Outcome == record.Upgraded:
		conclusion.Summary = fmt.Sprintf("%s has no node older than %s, and none that has drifted", r.Ref, r.Target)
	case r.Outcome == record.Aborted && !r.Log.WasLastAborted():
		conclusion.Summary = fmt.Sprintf("the upgrade of %s has ended short of %s, and it is thawed", r.Ref, r.Target)
		conclusion.Err = errors.New(strings.Join(append([]string{conclusion.Summary}, r.Notes...), "; "))
	case r.Outcome == record.Aborted:
		conclusion.Summary = fmt.Sprintf("the upgrade of %s is aborted", r.Ref)
	default:
		conclusion.Summary = r.Ref + " is thawed"
	}
	return conclusion
}
