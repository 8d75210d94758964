package operation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// removalTimeout is how long a machine may take to go, and the one in its place to be ready.
const removalTimeout = time.Hour

// replacement is a step of a Drain that removes a drained node. Where that shrinks the pool, spare nodes came first, as headroom.
type replacement struct{ *machine.Step }

func isToBeRemoved(node record.Node) bool {
	return node.Goal == record.GoalReplace || node.Goal == record.GoalGiveBack
}

// SparesFor is how many nodes a replacement adds first. saved are the pool's own bounds.
func SparesFor(pool model.Pool, can clouds.Capabilities, saved model.SavedBounds, going []model.Node) int {
	switch {
	case can.Removal == clouds.RemovalShrinks && can.SizePerZone:
		inZone, most := map[string]int{}, 0
		for _, node := range going {
			inZone[node.Zone]++
			most = max(most, inZone[node.Zone])
		}
		return most * pool.ZoneCount()
	case can.Removal == clouds.RemovalShrinks:
		return len(going)
	case can.SetDesired && saved.Set && pool.CurrentSize() < saved.Max:
		return 1 // nothing gives it back, so it must fit within the bounds
	}
	return 0
}

// pickSurplus gives back, before any pod moves, the spares that a pool sized per zone has got in zones that need none.
func (s replacement) pickSurplus() {
	r := s.Record
	if r.Spares.Sorted {
		return
	}
	r.Spares = new(*r.Spares)
	r.Spares.Sorted = true
	needed := map[string]int{}
	surplus := r.Hold - r.Spares.FirstSize
	for _, entry := range r.Nodes {
		if node, exists := entry.In(s.Nodes); exists && entry.Goal == record.GoalReplace {
			needed[node.Zone]++
			surplus--
		}
	}
	if !s.Can.SizePerZone || s.Can.Removal != clouds.RemovalShrinks {
		return
	}
	for _, node := range s.Nodes {
		switch {
		case !node.Created.After(r.Spares.After):
		case needed[node.Zone] > 0:
			needed[node.Zone]--
		case surplus > 0:
			surplus--
			r.Nodes = slices.Insert(slices.Clone(r.Nodes), 0, record.NodeOf(node, record.GoalGiveBack))
		}
	}
}

func (s replacement) remove(entry record.Node) machine.Action {
	r := s.Record
	node, exists := entry.In(s.Nodes)
	found, hasMachine := s.Pool.MachineOf(node)
	switch {
	case r.Replacing.HasRestarted(s.Nodes):
		r.Replacing = new(*r.Replacing)
		r.Replacing.Sent = true // the cluster did not answer while the request was pending
		return machine.Action{Pace: machine.AtOnce}
	case !exists:
		r.Replacing = &record.Replacement{Node: entry.Name, Sent: true} // the cloud or the autoscaler came first
		s.Note("node %s went before poolguard had asked for that", entry.Name)
		return machine.Action{Pace: machine.AtOnce}
	case s.Locked() || s.Pool.State == model.StateBusy:
		return machine.WaitForCloud()
	case !hasMachine && len(s.Pool.Machines) > 0:
		return s.WaitAtMost(s.LateWindow(), "the machine of node "+node.Name, "the cloud lists no machine for node "+node.Name)
	}
	if action, isDraining := s.Drain(node); isDraining {
		return action // it may have rested for days
	}
	write := model.Write{Kind: model.WriteRemove, Machine: cmp.Or(found.ID, node.MachineID()), Node: node.Name}
	if s.Can.Removal != clouds.RemovalShrinks {
		r.Replacing = &record.Replacement{Machine: write.Machine, Node: node.Name}
		if s.Can.Removal == clouds.RemovalReimages {
			r.Replacing.BootID = node.BootID
		}
		return s.Write("remove node "+node.Name, write)
	}
	return s.removeAndShrink(entry, write)
}

// removeAndShrink never takes the pool below its first size: without a spare left, it adds one.
func (s replacement) removeAndShrink(entry record.Node, write model.Write) machine.Action {
	r := s.Record
	size := s.Desired - 1
	if size < r.Spares.FirstSize {
		s.cancel()
		r.Hold = r.Spares.FirstSize + 1
		s.Note("the spare node has gone, so another is added")
		return s.Enter(model.PhaseFreeze)
	}
	if r.Replacing == nil && !s.NodesAreUp() {
		return s.WaitForNodes()
	}
	r.Replacing = &record.Replacement{Machine: write.Machine, Node: write.Node}
	r.Hold = min(r.Hold, size)
	if s.Bounds.Set && s.Bounds.Min > size && !s.Can.RemovesBelowMinimum {
		bounds := s.Cloud.BoundsFor(s.Pool, size, s.Bounds.Max)
		return s.Write("lower the minimum for node "+entry.Name+" to go", model.Write{Kind: model.WriteSize, Bounds: bounds})
	}
	write.Desired = model.Known(size)
	write.AllowShrink = true
	return s.Write("remove node "+entry.Name, write)
}

// cancel forgets a removal that has not been asked for.
func (s replacement) cancel() { s.Record.Replacing = nil }

// awaitRemoval goes on only once the Node has gone, and the pool has as many ready ones as it should.
func (s replacement) awaitRemoval() machine.Action {
	r := s.Record
	i := slices.IndexFunc(r.Nodes, func(node record.Node) bool { return node.Name == r.Replacing.Node })
	if i < 0 {
		s.cancel()
		return machine.Action{Pace: machine.AtOnce}
	}
	if s.Nodes == nil {
		return machine.WaitForCluster("to see node " + r.Replacing.Node + " go")
	}
	entry := r.Nodes[i]
	what := "node " + entry.Name + " to go, and the pool to be whole"
	timeout := removalTimeout
	if r.Aborting {
		timeout = s.LateWindow()
	}
	switch {
	case s.isWholeWithout(entry):
		return s.finish(entry)
	case !s.TimedOut(what, timeout):
		return machine.WaitFor(what)
	case r.Aborting:
		s.Note("the removal of node %s was asked for, and has not been seen to end", entry.Name)
		return s.finish(entry)
	}
	if _, exists := entry.In(s.Nodes); exists {
		s.cancel() // so that a resume asks again
	}
	return s.Fail("%s after the removal of node %s, the pool has %s of %s nodes ready",
		removalTimeout, entry.Name, s.Pool.Ready, s.Pool.Desired)
}

func (s replacement) isWholeWithout(entry record.Node) bool {
	r := s.Record
	node, exists := entry.In(s.Nodes)
	found, _ := s.Pool.MachineByID(r.Replacing.Machine)
	hasRestarted := r.Replacing.BootID == "" || r.Replacing.HasRestarted(s.Nodes)
	isReimaged := s.Can.Removal == clouds.RemovalReimages && found.State == model.MachineRunning && node.Ready && hasRestarted
	if (exists && !isReimaged) || s.Pool.State == model.StateBusy {
		return false
	}
	if !s.Pool.Desired.IsKnown() {
		return true // Karpenter promises no count
	}
	return !s.Pool.Ready.Below(model.Known(s.Desired - missingWithout(r, entry)))
}

// missingWithout is how many nodes are still excused from being ready once one has gone.
func missingWithout(r *record.Record, gone record.Node) int {
	if gone.WasDown {
		return max(r.Missing-1, 0)
	}
	return r.Missing
}

func (s replacement) finish(entry record.Node) machine.Action {
	r := s.Record
	if s.Can.Removal == clouds.RemovalReimages {
		if action, isUnfinished := s.Uncordon([]string{entry.Name}, false); isUnfinished {
			return action
		}
	}
	if s.Can.Removal == clouds.RemovalShrinks {
		r.Hold = max(min(r.Hold, s.Desired), r.Spares.FirstSize)
		r.Headroom = r.Hold - r.Spares.FirstSize
	}
	_, exists := entry.In(s.Nodes)
	if entry.Goal == record.GoalReplace && r.Replacing.Machine != "" && (!exists || !r.Aborting) {
		r.Spares = new(*r.Spares)
		r.Spares.Replaced = append(slices.Clone(r.Spares.Replaced), entry.Name)
	}
	r.Missing = missingWithout(r, entry)
	forgetNodes(r, func(node record.Node) bool { return node.Name == entry.Name })
	s.cancel()
	return machine.Action{Pace: machine.AtOnce}
}

func spareNotes(r *record.Record, pool model.Pool) []string {
	if r.Spares != nil && pool.Desired.Below(model.Known(r.Spares.FirstSize)) {
		return []string{fmt.Sprintf("it has %s nodes, and had %d before the run", pool.Desired, r.Spares.FirstSize)}
	}
	if r.Spares == nil || !model.Known(r.Spares.FirstSize).Below(pool.Desired) {
		return nil
	}
	note := fmt.Sprintf("it has grown from %d to %s nodes", r.Spares.FirstSize, pool.Desired)
	if r.Saved.Pinned() {
		return []string{note + ", and no autoscaler will remove any; `" + r.Command("scale") + "` can"}
	}
	return []string{note + "; the autoscaler may remove what is not needed"}
}
