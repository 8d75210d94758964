package machine

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// emptyPollsNeeded keeps one wrong, empty list of pods from ending a drain.
const emptyPollsNeeded = 2

// drainTracker counts the polls in a row that found no pod to evict from some nodes.
type drainTracker struct {
	nodes      []string
	emptyPolls int
}

// Drain cordons nodes of the observation, and then evicts their pods. It needs no target and no roll.
func (s *Step) Drain(nodes ...model.Node) (action Action, isDraining bool) {
	tracker := &s.state.drain
	var names, schedulable []string
	for _, node := range nodes {
		names = append(names, node.Name)
		if !node.Cordoned {
			schedulable = append(schedulable, node.Name)
		}
	}
	if len(schedulable) > 0 || !slices.Equal(names, tracker.nodes) {
		*tracker = drainTracker{nodes: names} // pods may have arrived
	}
	if len(nodes) == 0 || tracker.emptyPolls >= emptyPollsNeeded {
		return Action{}, false
	}
	action = Action{Waiting: "the pods to leave node " + names[0] + model.AndMore(len(names)-1), Pace: Soon}
	if len(schedulable) > 0 {
		action.Cordon = schedulable
	} else {
		action.Evict = names
	}
	return action, true
}

// Drained tells the state whether an eviction found its nodes empty.
func (s *State) Drained(isEmpty bool) {
	if !isEmpty {
		s.drain.emptyPolls = 0
		return
	}
	s.drain.emptyPolls++
}

// Uncordon makes those of the nodes schedulable that still exist. If a cordon may be on its way, it also waits that out.
func (s *Step) Uncordon(names []string, cordonMayBeLate bool) (action Action, isUnfinished bool) {
	if len(names) == 0 {
		return Action{}, false
	}
	which := "node " + names[0] + model.AndMore(len(names)-1)
	if s.Nodes == nil {
		return WaitForCluster("to uncordon " + which), true
	}
	for _, node := range s.Nodes {
		if node.Cordoned && slices.Contains(names, node.Name) {
			action.Uncordon = append(action.Uncordon, node.Name)
		}
	}
	action.Pace = Soon
	if len(action.Uncordon) > 0 {
		action.Waiting = s.state.wait.what // so that a timeout which led here still holds at the next poll
		return action, true
	}
	action.Waiting = which + " to stay schedulable"
	return action, cordonMayBeLate && !s.TimedOut(action.Waiting, s.LateWindow())
}
