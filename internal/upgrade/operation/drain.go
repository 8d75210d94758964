package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Drain empties, replaces and gives back single nodes of a pool that it holds. It is one operation, since a
// node that has been drained may be replaced next, and since the last one to go back ends the freeze.
type Drain struct{ hold hold }

// Step implements Operation.
func (o Drain) Step(s *machine.Step) machine.Action {
	r := s.Record
	if r.Kind == record.KindReplace && r.Phase == model.PhaseFreeze && !r.Sized {
		r.Spares = new(*r.Spares)
		r.Spares.FirstSize = max(r.Hold, s.Pool.CurrentSize()) // as the hold is about to read it
	}
	if r.Phase == model.PhaseRestore && r.Kind != record.KindFreeze {
		if action, isUnfinished := returnNodes(s, everyNode); isUnfinished {
			return action
		}
		if r.KeepsFreeze {
			return restAs(s, record.KindFreeze)
		}
	}
	next := model.PhaseDrain
	if r.Kind == record.KindFreeze {
		next = model.PhaseFrozen
	}
	return o.hold.step(s, next, func() machine.Action { return workOnNodes(s) })
}

// restAs turns the record back into what a run took over, and freezes the pool again at the size that it has now.
func restAs(s *machine.Step, kind record.Kind) machine.Action {
	r := s.Record
	r.Kind = kind
	r.KeepsFreeze = r.KeepsFreeze && kind != record.KindFreeze
	r.Aborting = false
	r.Headroom = 0
	return s.Enter(model.PhaseFreeze)
}

func workOnNodes(s *machine.Step) machine.Action {
	r := s.Record
	switch {
	case r.Replacing != nil && r.Replacing.Sent:
		return replacement{s}.awaitRemoval()
	case r.Aborting:
		replacement{s}.cancel()
		return s.Enter(model.PhaseRestore)
	case s.Nodes == nil:
		return machine.WaitForCluster("to drain its nodes")
	}
	if action, isUnfinished := returnNodes(s, func(node record.Node) bool { return node.Goal == record.GoalUncordon }); isUnfinished {
		return action
	}
	if r.Kind == record.KindReplace {
		replacement{s}.pickSurplus()
	}
	if action, isUnfinished := cordonAll(s); isUnfinished {
		return action
	}
	if i := slices.IndexFunc(r.Nodes, isToBeRemoved); i >= 0 && r.Nodes[i].Drained {
		return replacement{s}.remove(r.Nodes[i])
	}
	if action, hadWork := drainNext(s, 1); hadWork {
		return action
	}
	forgetNodes(r, func(node record.Node) bool {
		_, exists := node.In(s.Nodes)
		if !exists {
			s.Note("node %s no longer exists", node.Name)
		}
		return !exists
	})
	switch {
	case len(r.Nodes) == 0:
		return s.Enter(model.PhaseRestore)
	case r.Kind == record.KindReplace:
		return restAs(s, record.KindDrain)
	}
	return s.Enter(model.PhaseFrozen)
}

// Explain implements Operation.
func (o Drain) Explain(r *record.Record) Explanation {
	working := ""
	i := slices.IndexFunc(r.Nodes, func(node record.Node) bool { return !node.Drained && node.Goal != record.GoalUncordon })
	if i >= 0 && r.Phase == model.PhaseDrain {
		working = "draining node " + r.Nodes[i].Name
	}
	if r.Replacing != nil {
		working = "removing node " + r.Replacing.Node
	}
	explained := o.hold.explain(r, cmp.Or(r.Purpose(), "a freeze"), working)
	if len(r.Nodes) > 0 {
		names := r.NodeNames(record.GoalDrain, record.GoalReplace, record.GoalGiveBack, record.GoalUncordon)
		explained.IfStopped += "; " + nodeList(names) + " may be left cordoned"
		explained.NextSteps = resumeOrAbort(r, "uncordons the nodes and ends the run")
	}
	if r.Phase == model.PhaseFrozen {
		explained.NextSteps = cmp.Or(r.EndWith(), explained.NextSteps)
	}
	return explained
}

// Conclude implements Operation.
func (o Drain) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	var parts []string
	outcome := record.Uncordoned
	if r.Log.WasLastAborted() {
		outcome, parts = record.Aborted, []string{"the run is aborted"}
	}
	if r.Spares != nil && len(r.Spares.Replaced) > 0 {
		parts = append(parts, "it has replaced "+nodeList(r.Spares.Replaced))
	}
	if drained := r.NodeNames(record.GoalDrain); len(drained) > 0 {
		parts = append(parts, "it keeps "+nodeList(drained)+" empty and cordoned")
	}
	switch r.Log.LastAction() {
	case string(record.KindDrain):
		outcome = record.Drained
	case string(record.KindReplace):
		outcome = record.Replaced
	}
	if !r.Open() {
		summary := fmt.Sprintf("%s has %s ready, and is no longer frozen", r.Ref, model.Plural(seen.Pool.Ready.Or(0), "node"))
		conclusion := o.hold.conclude(r, seen.Pool, strings.Join(append([]string{summary}, parts...), "; "))
		conclusion.Notes = append(spareNotes(r, seen.Pool), stillCordoned(r, seen)...)
		return conclusion
	}
	next := r.Command("thaw")
	if r.Kind == record.KindDrain {
		next = r.UncordonCommand()
	}
	if r.Log.LastAction() == "resume" {
		outcome = ""
	}
	summary := strings.Join(append([]string{r.Ref + " stays " + o.hold.describe(r)}, parts...), "; ")
	return Conclusion{
		Outcome: outcome, Summary: summary, Next: []string{next}, Notes: append(spareNotes(r, seen.Pool), stillCordoned(r, seen)...),
	}
}
