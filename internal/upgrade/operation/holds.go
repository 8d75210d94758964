package operation

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// hold keeps an autoscaler off a pool while an operation works on its nodes.
type hold interface {
	// step is machine.Step.Hold.
	step(s *machine.Step, next model.Phase, work func() machine.Action) machine.Action
	explain(r *record.Record, name, working string) Explanation
	conclude(r *record.Record, pool model.Pool, summary string) Conclusion
	// describe says how the pool is held.
	describe(r *record.Record) string
}

// boundsHold is that of a cloud's pool.
type boundsHold struct{}

func (boundsHold) step(s *machine.Step, next model.Phase, work func() machine.Action) machine.Action {
	return s.Hold(next, func() machine.Action {
		if s.Record.Replacing == nil && !s.Record.Aborting && s.HoldNeedsWrite() {
			return s.EnforceHold()
		}
		return work()
	})
}

func (boundsHold) explain(r *record.Record, name, working string) Explanation {
	return explainHold(r, name, working)
}

func (boundsHold) conclude(r *record.Record, pool model.Pool, summary string) Conclusion {
	return concludeHold(r, pool, summary)
}

func (boundsHold) describe(r *record.Record) string {
	return "frozen at " + model.Plural(r.Hold, "node")
}

// budgetsHold is that of a NodePool. It stops consolidation, and promises no count.
type budgetsHold struct{}

func (budgetsHold) step(s *machine.Step, next model.Phase, work func() machine.Action) machine.Action {
	r := s.Record
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	r.LowestLive = r.LowestLive.Lower(s.Pool.Live)
	if r.Aborting && r.Phase == model.PhaseFreeze {
		return s.Enter(model.PhaseRestore)
	}
	why, write := budgetsWrite(r.Phase, r.PausesDrift)
	switch {
	case !s.Pool.Karpenter.Has(write.Blocks):
		return s.Write(why, write)
	case r.Phase == model.PhaseFreeze:
		return s.Enter(next)
	case r.Phase == model.PhaseRestore:
		return s.Close()
	}
	return work()
}

func (budgetsHold) explain(r *record.Record, name, working string) Explanation {
	explained := NodePool{}.Explain(r)
	explained.Name = name
	explained.Phase = cmp.Or(explained.Phase, working)
	return explained
}

func (budgetsHold) conclude(_ *record.Record, _ model.Pool, summary string) Conclusion {
	return Conclusion{Summary: summary, Restored: true}
}

func (budgetsHold) describe(*record.Record) string { return "frozen, with consolidation blocked" }

// editNode changes one entry of the record's nodes, which are shared between saves.
func editNode(r *record.Record, name string, edit func(*record.Node)) {
	r.Nodes = slices.Clone(r.Nodes)
	edit(&r.Nodes[slices.IndexFunc(r.Nodes, func(node record.Node) bool { return node.Name == name })])
}

func forgetNodes(r *record.Record, isDone func(record.Node) bool) {
	r.Nodes = slices.DeleteFunc(slices.Clone(r.Nodes), isDone)
}

// returnNodes uncordons those of the record's nodes that still exist, and only then forgets them, so that no crash can leave one cordoned.
func returnNodes(s *machine.Step, goesBack func(record.Node) bool) (action machine.Action, isUnfinished bool) {
	var names []string
	cordonMayBeLate := false
	for _, node := range s.Record.Nodes {
		_, exists := node.In(s.Nodes)
		isOurs := !node.WasCordoned || node.Goal == record.GoalUncordon
		if goesBack(node) && isOurs && (exists || s.Nodes == nil) {
			names = append(names, node.Name)
			cordonMayBeLate = cordonMayBeLate || (!node.Drained && !node.WasCordoned)
		}
	}
	action, isUnfinished = s.Uncordon(names, cordonMayBeLate)
	if !isUnfinished {
		forgetNodes(s.Record, goesBack)
	}
	return action, isUnfinished
}

func everyNode(record.Node) bool { return true }

// cordonAll comes before any eviction, so that no pod moves to a node that is drained next.
func cordonAll(s *machine.Step) (action machine.Action, isUnfinished bool) {
	for _, entry := range s.Record.Nodes {
		node, exists := entry.In(s.Nodes)
		if !exists || node.Cordoned || (s.Record.Replacing != nil && s.Record.Replacing.Node == node.Name) {
			continue
		}
		action.Cordon = append(action.Cordon, node.Name)
		editNode(s.Record, node.Name, func(entry *record.Node) { entry.Drained = false }) // pods may have arrived
	}
	action.Pace = machine.Soon
	return action, len(action.Cordon) > 0
}

// drainNext empties up to batch of the nodes that are not drained yet. It marks them once they are, or no longer exist.
func drainNext(s *machine.Step, batch int) (action machine.Action, hadWork bool) {
	var names []string
	var nodes []model.Node
	for _, entry := range s.Record.Nodes {
		if entry.Drained || len(names) == batch {
			continue
		}
		names = append(names, entry.Name)
		if node, exists := entry.In(s.Nodes); exists {
			nodes = append(nodes, node)
		}
	}
	if action, isDraining := s.Drain(nodes...); isDraining {
		return action, true
	}
	for _, name := range names {
		editNode(s.Record, name, func(entry *record.Node) { entry.Drained = true })
	}
	return machine.Action{Pace: machine.AtOnce}, len(names) > 0
}

func nodeList(names []string) string {
	if len(names) == 1 {
		return "node " + names[0]
	}
	return "nodes " + model.ListSome(names, record.NodesShown)
}

// stillCordoned notes the nodes that someone else has cordoned, since a run leaves those as it found them.
func stillCordoned(r *record.Record, seen machine.Observation) []string {
	var names []string
	for _, node := range seen.Nodes {
		isOurs := slices.ContainsFunc(r.Nodes, func(entry record.Node) bool { return entry.Name == node.Name })
		if node.Cordoned && !node.Leaving && !isOurs {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"still cordoned, and not by this run: " + nodeList(names)}
}
