package machine

import (
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

const (
	whyDrain = "since a node must be drained first"
	// emptyPollsNeeded keeps one wrong, empty list of pods from ending a drain.
	emptyPollsNeeded = 2
)

// replaceNextMachine rolls a pool ourselves: drain one machine, replace it, wait, repeat.
func (s *step) replaceNextMachine() Action {
	r := s.record
	switch {
	case r.Replacing != nil && r.Replacing.Sent:
		return s.waitForReplacement()
	case r.Replacing != nil:
		return s.drain()
	case r.Aborting:
		return s.enter(model.PhaseRestore)
	case s.pool.State.InFlight():
		return waitForCloud()
	case s.progress.Reached:
		return s.finishRoll()
	case s.nodes == nil:
		return waitForCluster(whyDrain)
	case !s.nodesAreUp():
		return s.waitForNodes()
	case len(s.progress.Outdated) > 0:
		return s.beginReplacement(s.progress.Outdated[0])
	}
	failure := "no machine can be replaced, and the pool has not reached " + r.Target.String()
	return s.waitAtMost(nodesReadyTimeout, "the cloud to offer the target to the pool's machines", failure)
}

// ReplaceWrite is the write that replaces one machine.
func ReplaceWrite(machine string, target model.Target) model.Write {
	return model.Write{Kind: model.WriteReplace, Machine: machine, Target: target}
}

func (s *step) beginReplacement(id string) Action {
	// A machine that would not come back must not even be drained.
	if _, err := s.machine.Cloud.Describe(s.pool, ReplaceWrite(id, s.record.Target)); err != nil {
		return s.fail("cannot replace machine %s: %v", id, err)
	}
	machine, _ := findMachine(s.pool, id)
	node := s.nodeOf(id)
	s.record.Replacing = &record.Replacement{
		Machine: id, Zone: machine.Zone, InZone: s.runningIn(machine.Zone), Node: node.Name, WasCordoned: node.Cordoned,
	}
	s.state.emptyPolls = 0
	return s.drain()
}

// nodeOf returns the zero Node for a machine that has none.
func (s *step) nodeOf(id string) model.Node {
	for _, node := range s.nodes {
		if machine, _ := s.pool.MachineOf(node); machine.ID == id {
			return node
		}
	}
	return model.Node{}
}

func (s *step) drain() Action {
	current := s.record.Replacing
	machine, _ := findMachine(s.pool, current.Machine)
	node := s.nodeOf(current.Machine)
	switch {
	case s.record.Aborting, !slices.Contains(s.progress.Outdated, current.Machine) && !s.pool.State.InFlight():
		return s.endReplacement()
	case s.nodes == nil:
		return waitForCluster(whyDrain)
	case node.Name != current.Node:
		return s.endReplacement() // the record may come from the cluster, and must not choose the node to drain
	case node.Name != "" && (!node.Cordoned || s.state.emptyPolls < emptyPollsNeeded):
		return s.drainNode(node)
	case s.pool.State.InFlight():
		return waitForCloud()
	case node.Name == "" && machine.State == model.MachineRunning && !slices.Contains(s.record.Accepted, model.CheckNodeMissing):
		failure := fmt.Sprintf("machine %s is running and no Node matches it, so it cannot be drained; "+
			"to replace it anyway, resume with --accept %s", machine.ID, model.CheckNodeMissing)
		return s.waitAtMost(s.machine.lateWindow(), "a Node for machine "+machine.ID, failure)
	case s.pool.ReplaceDoubt != "" && !slices.Contains(s.record.Accepted, model.CheckWorkerReturns):
		failure := fmt.Sprintf("%s; to replace it anyway, resume with --accept %s", s.pool.ReplaceDoubt, model.CheckWorkerReturns)
		return s.waitAtMost(s.machine.lateWindow(), "the cloud to say that a replaced machine comes back", failure)
	}
	return s.write("replace machine "+current.Machine, ReplaceWrite(current.Machine, s.record.Target))
}

func (s *step) drainNode(node model.Node) Action {
	if !node.Cordoned {
		s.state.emptyPolls = 0 // pods may have arrived
	}
	return Action{Drain: node.Name, Waiting: "the pods to leave node " + node.Name, Pace: Soon}
}

func (s *step) waitForReplacement() Action {
	current := s.record.Replacing
	machine, present := findMachine(s.pool, current.Machine)
	replaced := !slices.Contains(s.progress.Outdated, current.Machine) && (!present || machine.State == model.MachineRunning)
	if replaced && s.runningIn(current.Zone) >= current.InZone && !s.pool.State.InFlight() {
		return s.endReplacement()
	}
	what := "the replacement of machine " + current.Machine
	failedInZone := func(m model.Machine) bool { return m.State == model.MachineFailed && m.Zone == current.Zone }
	failed := slices.IndexFunc(s.pool.Machines, failedInZone)
	switch {
	case failed < 0 && s.waited(what) > zoneShrinkTimeout && s.zoneShrank(current):
		s.note("zone %s was made smaller while machine %s was being replaced, and not by a write of ours", current.Zone, current.Machine)
		return s.endReplacement()
	case failed < 0 && s.waited(what) <= replacementTimeout:
		return waitFor(what)
	case s.record.Aborting:
		s.note("the replacement of machine %s has not come back", current.Machine)
		return s.endReplacement()
	case failed >= 0:
		return s.fail("machine %s failed while %s was being replaced", s.pool.Machines[failed].ID, current.Machine)
	}
	return s.fail("zone %s is still a node short %s after machine %s was replaced", current.Zone, replacementTimeout, current.Machine)
}

// zoneShrank reports whether the zone is idle with all the machines that it
// still wants, so that the count from before the replacement will never return.
func (s *step) zoneShrank(current *record.Replacement) bool {
	refills := s.pool.ReplaceBlocked == "" && s.pool.ReplaceDoubt == ""
	return refills && !s.pool.State.InFlight() && slices.ContainsFunc(s.pool.Zones, func(zone model.Zone) bool {
		desired, known := zone.Desired.Get()
		return zone.Name == current.Zone && known && desired < current.InZone && s.runningIn(zone.Name) >= desired
	})
}

// endReplacement uncordons a node that is still there before it forgets it, so
// that no crash can leave one cordoned.
func (s *step) endReplacement() Action {
	current := s.record.Replacing
	_, present := findMachine(s.pool, current.Machine)
	ours := present && current.Node != "" && !current.WasCordoned
	if ours && s.nodes == nil {
		return waitForCluster("to uncordon node " + current.Node)
	}
	if ours && slices.ContainsFunc(s.nodes, func(n model.Node) bool { return n.Name == current.Node && n.Cordoned }) {
		// The wait goes on, so that a timeout which led here still holds at the next poll.
		return Action{Uncordon: current.Node, Waiting: s.state.wait.what, Pace: Soon}
	}
	// A cordon that was just sent may take effect late.
	what := "node " + current.Node + " to stay schedulable"
	if ours && !current.Sent && !s.timedOut(what, s.machine.lateWindow()) {
		return Action{Waiting: what, Pace: Soon}
	}
	s.record.Replacing = nil
	return Action{Pace: AtOnce}
}

func findMachine(pool model.Pool, id string) (model.Machine, bool) {
	i := slices.IndexFunc(pool.Machines, func(m model.Machine) bool { return m.ID == id })
	if i < 0 {
		return model.Machine{}, false
	}
	return pool.Machines[i], true
}

func (s *step) runningIn(zone string) int {
	running := 0
	for _, machine := range s.pool.Machines {
		if machine.Zone == zone && machine.State == model.MachineRunning {
			running++
		}
	}
	return running
}
