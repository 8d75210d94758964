package operation

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// Cordon changes nodes without holding their pool, so it saves nothing to restore.
type Cordon struct {
	Nodes []record.Node
	// Outcome is record.Cordoned, record.Uncordoned or record.Drained.
	Outcome record.Outcome
}

// Step implements Operation.
func (o Cordon) Step(s *machine.Step) machine.Action {
	if s.Nodes == nil {
		return machine.WaitForCluster("to change its nodes")
	}
	var nodes []model.Node
	action := machine.Action{Pace: machine.Soon}
	for _, entry := range o.Nodes {
		node, exists := entry.In(s.Nodes)
		switch {
		case !exists && o.Outcome == record.Drained:
			s.Note("node %s no longer exists", entry.Name)
		case !exists:
			return s.Fail("node %s no longer exists", entry.Name)
		case o.Outcome == record.Drained:
			nodes = append(nodes, node)
		case o.Outcome == record.Cordoned && !node.Cordoned:
			action.Cordon = append(action.Cordon, node.Name)
		case o.Outcome == record.Uncordoned && node.Cordoned:
			action.Uncordon = append(action.Uncordon, node.Name)
		}
	}
	if len(action.Cordon)+len(action.Uncordon) > 0 {
		return action
	}
	if action, isDraining := s.Drain(nodes...); isDraining {
		return action
	}
	s.Record.Close()
	s.Record.Outcome = o.Outcome
	return machine.Action{}
}

func (o Cordon) nodeList() string {
	names := make([]string, len(o.Nodes))
	for i, node := range o.Nodes {
		names[i] = node.Name
	}
	return nodeList(names)
}

// Explain implements Operation.
func (o Cordon) Explain(*record.Record) Explanation {
	return Explanation{Name: "a cordon", IfStopped: o.nodeList() + " may be left cordoned; run the command again to finish it"}
}

// Conclude implements Operation.
func (o Cordon) Conclude(r *record.Record, _ machine.Observation) Conclusion {
	conclusion := Conclusion{Summary: o.nodeList() + " of " + r.Ref}
	if o.Outcome != record.Uncordoned {
		cordoned := record.Record{Subject: r.Subject, Nodes: o.Nodes}
		conclusion.Next = []string{cordoned.UncordonCommand()}
	}
	return conclusion
}
