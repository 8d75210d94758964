package operation

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

const (
	whyDrain           = "since a node must be drained first"
	replacementTimeout = 2 * time.Hour
	// zoneShrinkTimeout outlasts a count that only dips while a machine is replaced.
	zoneShrinkTimeout = 2 * time.Minute
)

// replaceNextMachine rolls a pool ourselves: drain one machine, replace it, wait, repeat.
func (s roll) replaceNextMachine() machine.Action {
	r := s.Record
	switch {
	case r.Replacing != nil && r.Replacing.Sent:
		return s.waitForReplacement()
	case r.Replacing != nil:
		return s.drain()
	case r.Aborting:
		return s.Enter(model.PhaseRestore)
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	case s.Progress.Reached:
		return s.finishRoll()
	case s.Nodes == nil:
		return machine.WaitForCluster(whyDrain)
	case !s.NodesAreUp():
		return s.WaitForNodes()
	case len(s.Progress.Outdated) > 0:
		return s.beginReplacement(s.Progress.Outdated[0])
	}
	failure := "no machine can be replaced, and the pool has not reached " + r.Target.String()
	return s.WaitAtMost(machine.NodesReadyTimeout, "the cloud to offer the target to the pool's machines", failure)
}

func (s roll) beginReplacement(id string) machine.Action {
	// A machine that would not come back must not even be drained.
	if _, err := s.Cloud.Describe(s.Pool, s.replaceWrite(id)); err != nil {
		return s.Fail("cannot replace machine %s: %v", id, err)
	}
	found, _ := s.Pool.MachineByID(id)
	node := s.nodeOf(id)
	s.Record.Replacing = &record.Replacement{
		Machine: id, Zone: found.Zone, InZone: s.runningIn(found.Zone), Node: node.Name, WasCordoned: node.Cordoned,
	}
	return s.drain()
}

// nodeOf returns the zero Node for a machine that has none.
func (s roll) nodeOf(id string) model.Node {
	for _, node := range s.Nodes {
		if found, _ := s.Pool.MachineOf(node); found.ID == id {
			return node
		}
	}
	return model.Node{}
}

func (s roll) drain() machine.Action {
	current := s.Record.Replacing
	found, _ := s.Pool.MachineByID(current.Machine)
	node := s.nodeOf(current.Machine)
	switch {
	case s.Record.Aborting, !slices.Contains(s.Progress.Outdated, current.Machine) && !s.Pool.State.InFlight():
		return s.endReplacement()
	case s.Nodes == nil:
		return machine.WaitForCluster(whyDrain)
	case node.Name != current.Node:
		return s.endReplacement() // the record may come from the cluster, and must not choose the node to drain
	}
	if node.Name != "" {
		if action, isDraining := s.Drain(node); isDraining {
			return action
		}
	}
	switch {
	case s.Pool.State.InFlight():
		return machine.WaitForCloud()
	case node.Name == "" && found.State == model.MachineRunning && !slices.Contains(s.Record.Accepted, model.CheckNodeMissing):
		failure := fmt.Sprintf("machine %s is running and no Node matches it, so it cannot be drained; "+
			"to replace it anyway, resume with --accept %s", found.ID, model.CheckNodeMissing)
		return s.WaitAtMost(s.LateWindow(), "a Node for machine "+found.ID, failure)
	case s.Pool.ReplaceDoubt != "" && !slices.Contains(s.Record.Accepted, model.CheckWorkerReturns):
		failure := fmt.Sprintf("%s; to replace it anyway, resume with --accept %s", s.Pool.ReplaceDoubt, model.CheckWorkerReturns)
		return s.WaitAtMost(s.LateWindow(), "the cloud to say that a replaced machine comes back", failure)
	}
	return s.Write("replace machine "+current.Machine, s.replaceWrite(current.Machine))
}

func (s roll) waitForReplacement() machine.Action {
	current := s.Record.Replacing
	found, present := s.Pool.MachineByID(current.Machine)
	replaced := !slices.Contains(s.Progress.Outdated, current.Machine) && (!present || found.State == model.MachineRunning)
	if replaced && s.runningIn(current.Zone) >= current.InZone && !s.Pool.State.InFlight() {
		return s.endReplacement()
	}
	what := "the replacement of machine " + current.Machine
	failedInZone := func(m model.Machine) bool { return m.State == model.MachineFailed && m.Zone == current.Zone }
	failed := slices.IndexFunc(s.Pool.Machines, failedInZone)
	switch {
	case failed < 0 && s.Waited(what) > zoneShrinkTimeout && s.zoneShrank(current):
		s.Note("zone %s was made smaller while machine %s was being replaced, and not by a write of ours", current.Zone, current.Machine)
		return s.endReplacement()
	case failed < 0 && s.Waited(what) <= replacementTimeout:
		return machine.WaitFor(what)
	case s.Record.Aborting:
		s.Note("the replacement of machine %s has not come back", current.Machine)
		return s.endReplacement()
	case failed >= 0:
		return s.Fail("machine %s failed while %s was being replaced", s.Pool.Machines[failed].ID, current.Machine)
	}
	return s.Fail("zone %s is still a node short %s after machine %s was replaced", current.Zone, replacementTimeout, current.Machine)
}

// zoneShrank reports whether the zone is idle with all the machines that it
// still wants, so that the count from before the replacement will never return.
func (s roll) zoneShrank(current *record.Replacement) bool {
	refills := s.Pool.ReplaceBlocked == "" && s.Pool.ReplaceDoubt == ""
	return refills && !s.Pool.State.InFlight() && slices.ContainsFunc(s.Pool.Zones, func(zone model.Zone) bool {
		desired, known := zone.Desired.Get()
		return zone.Name == current.Zone && known && desired < current.InZone && s.runningIn(zone.Name) >= desired
	})
}

// endReplacement uncordons a node that is still there before it forgets it, so
// that no crash can leave one cordoned.
func (s roll) endReplacement() machine.Action {
	current := s.Record.Replacing
	_, isPresent := s.Pool.MachineByID(current.Machine)
	if isPresent && current.Node != "" && !current.WasCordoned {
		if action, isUnfinished := s.Uncordon([]string{current.Node}, !current.Sent); isUnfinished {
			return action
		}
	}
	s.Record.Replacing = nil
	return machine.Action{Pace: machine.AtOnce}
}

func (s roll) runningIn(zone string) int {
	running := 0
	for _, found := range s.Pool.Machines {
		if found.Zone == zone && found.State == model.MachineRunning {
			running++
		}
	}
	return running
}

func (s roll) replaceWrite(id string) model.Write {
	return model.Write{Kind: model.WriteReplace, Machine: id, Target: s.Record.Target}
}
