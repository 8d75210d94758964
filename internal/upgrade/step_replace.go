package upgrade

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// replaceNext rolls a pool ourselves: drain one machine, replace it, wait, repeat.
func (s *stepper) replaceNext() {
	switch {
	case s.Replacing != nil && s.Replacing.Sent:
		s.awaitReplacement()
	case s.Replacing != nil:
		s.drain()
	case s.Aborting:
		s.enter(model.PhaseRestore)
	case s.pool().State.InFlight():
		s.waitForCloud()
	case s.Progress.Reached:
		s.finishRoll()
	case s.Nodes == nil:
		s.wait("the cluster to answer, since a node must be drained first")
	case s.awaitingNodes():
	case len(s.Progress.Outdated) > 0:
		s.pick(s.Progress.Outdated[0])
	case s.wait("the cloud to offer the target to the pool's machines") > nodesPatience:
		s.fail("no machine can be replaced, and the pool has not reached %s", s.Target)
	}
}

func replaceWrite(machine string, target model.Target) model.Write {
	return model.Write{Kind: model.WriteReplace, Machine: machine, Target: target}
}

func (s *stepper) pick(id string) {
	// A machine that would not come back must not even be drained.
	if _, err := s.cloud.Describe(s.pool(), replaceWrite(id, s.Target)); err != nil {
		s.fail("cannot replace machine %s: %v", id, err)
		return
	}
	machine, _ := s.machine(id)
	s.Replacing = &record.Replacement{Machine: id, Zone: machine.Zone, InZone: s.runningIn(machine.Zone)}
	node := s.nodeOf(id)
	s.Replacing.Node, s.Replacing.WasCordoned, s.drained = node.Name, node.Cordoned, false
	s.drain()
}

// nodeOf returns the zero Node for a machine that has none.
func (s *stepper) nodeOf(machine string) model.Node {
	for _, node := range s.Nodes {
		if node.MachineID() == strings.ToLower(machine) {
			return node
		}
	}
	return model.Node{}
}

func (s *stepper) drain() {
	current := s.Replacing
	switch {
	case s.Aborting, !slices.Contains(s.Progress.Outdated, current.Machine) && !s.pool().State.InFlight():
		s.endReplacement()
	case s.Nodes == nil && !s.drained:
		s.wait("the cluster to answer, since a node must be drained first")
	case s.Nodes != nil && s.nodeOf(current.Machine).Name != current.Node:
		s.endReplacement() // the record may come from the cluster, and must not choose the node to drain
	case current.Node != "" && !s.drained:
		s.wait("the pods to leave node " + current.Node)
		s.next.Drain = current.Node
	case s.pool().State.InFlight():
		s.waitForCloud()
	default:
		s.intend("replace machine "+current.Machine, replaceWrite(current.Machine, s.Target))
	}
}

func (s *stepper) awaitReplacement() {
	current := s.Replacing
	machine, present := s.machine(current.Machine)
	back := !slices.Contains(s.Progress.Outdated, current.Machine) && (!present || machine.State == model.MachineRunning) &&
		s.runningIn(current.Zone) >= current.InZone && !s.pool().State.InFlight()
	if back {
		s.endReplacement()
		return
	}
	waited := s.wait("the replacement of machine " + current.Machine)
	broken := slices.IndexFunc(s.pool().Machines, func(m model.Machine) bool { return m.State == model.MachineFailed && m.Zone == current.Zone })
	switch {
	case broken < 0 && waited > shrinkPatience && s.zoneShrank(current):
		s.note("zone %s was made smaller while machine %s was being replaced, and not by a write of ours", current.Zone, current.Machine)
		s.endReplacement()
	case broken < 0 && waited <= replacePatience:
	case s.Aborting:
		s.note("the replacement of machine %s has not come back", current.Machine)
		s.endReplacement()
	case broken >= 0:
		s.fail("machine %s failed while %s was being replaced", s.pool().Machines[broken].ID, current.Machine)
	default:
		s.fail("zone %s is still a node short %s after machine %s was replaced", current.Zone, replacePatience, current.Machine)
	}
}

// zoneShrank reports whether the zone is at rest with all the machines that it
// still wants, so that the count from before the replacement will never return.
func (s *stepper) zoneShrank(current *record.Replacement) bool {
	pool := s.pool()
	return pool.ReplaceBlocked == "" && !pool.State.InFlight() && slices.ContainsFunc(pool.Zones, func(zone model.Zone) bool {
		desired, known := zone.Desired.Get()
		return zone.Name == current.Zone && known && desired < current.InZone && s.runningIn(zone.Name) >= desired
	})
}

// endReplacement uncordons a node that is still there before it forgets it, so
// that no crash can leave one cordoned.
func (s *stepper) endReplacement() {
	current := s.Replacing
	_, present := s.machine(current.Machine)
	ours := present && current.Node != "" && !current.WasCordoned
	switch {
	case ours && s.Nodes == nil:
		s.wait("the cluster to answer, to uncordon node " + current.Node)
	case ours && slices.ContainsFunc(s.Nodes, func(n model.Node) bool { return n.Name == current.Node && n.Cordoned }):
		s.next.Uncordon = current.Node
	default:
		s.Replacing, s.waitingFor, s.next.Again = nil, "", true
	}
}

func (s *stepper) machine(id string) (model.Machine, bool) {
	for _, machine := range s.pool().Machines {
		if machine.ID == id {
			return machine, true
		}
	}
	return model.Machine{}, false
}

func (s *stepper) runningIn(zone string) int {
	running := 0
	for _, machine := range s.pool().Machines {
		if machine.Zone == zone && machine.State == model.MachineRunning {
			running++
		}
	}
	return running
}
