package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// NodeStage is where one node stands in a roll.
type NodeStage string

// The stages of a node.
const (
	NodeWaiting  NodeStage = "waiting"
	NodeDraining NodeStage = "draining"
	NodeStarting NodeStage = "starting"
	NodeDone     NodeStage = "new"
)

// NodeProgress is one node of a roll.
type NodeProgress struct {
	Name    string
	Version model.Version
	Stage   NodeStage
}

// stallPolls is how many looks without a change make us ask what is in the way.
const stallPolls = 2

// rollView is what tells the old nodes of a roll from the new ones.
type rollView struct {
	target   model.Target
	progress clouds.Progress
	// size is the pool's without the roll's spare nodes, where that is known.
	size model.Count
	// began is when the roll was first seen, or zero before that.
	began time.Time
}

func (v rollView) outdated(machine string, version model.Version, created time.Time) bool {
	switch {
	case behind(version, v.target.Version):
		return true
	case len(v.progress.Outdated) > 0:
		return slices.ContainsFunc(v.progress.Outdated, func(id string) bool { return strings.EqualFold(id, machine) })
	case v.progress.Reached || v.target.Version != "":
		return false
	}
	return v.began.IsZero() || created.Before(v.began)
}

// stages lists the cluster's nodes, and the cloud's machines that have none.
func (v rollView) stages(r reading) []NodeProgress {
	var stages []NodeProgress
	joined := map[string]bool{}
	add := func(name string, version model.Version, old, going, up bool) {
		stage := NodeStarting
		switch {
		case old && going:
			stage = NodeDraining
		case old:
			stage = NodeWaiting
		case up:
			stage = NodeDone
		}
		stages = append(stages, NodeProgress{Name: name, Version: version, Stage: stage})
	}
	for _, node := range r.nodes {
		joined[node.MachineID()] = true
		add(node.Name, node.Version, v.outdated(node.MachineID(), node.Version, node.Created), node.Cordoned || node.Leaving, node.Ready)
	}
	for _, machine := range r.pool.Machines {
		if r.nodes == nil {
			add(cmp.Or(machine.Name, machine.ID), machine.Version, v.outdated(machine.ID, machine.Version, time.Time{}), machine.State == model.MachineLeaving, machine.State == model.MachineRunning)
		} else if machine.State == model.MachineStarting && !joined[strings.ToLower(machine.ID)] {
			add(cmp.Or(machine.Name, machine.ID), machine.Version, false, false, false)
		}
	}
	slices.SortFunc(stages, func(a, b NodeProgress) int { return strings.Compare(a.Name, b.Name) })
	return stages
}

// tally counts the nodes that are done, of a pool of size. A surge node is left
// out, so the total holds still, and the last is not done while an old one remains.
func tally(stages []NodeProgress, size int) (done, total int) {
	old := 0
	for _, node := range stages {
		if node.Stage == NodeDone {
			done++
		} else if node.Stage != NodeStarting {
			old++
		}
	}
	if total = max(size, old); old == 0 {
		total = max(total, done)
	}
	return min(done, total-old), total
}

// rollWatcher tells of a roll's progress and of what stalls it, whoever began it.
type rollWatcher struct {
	*teller
	unchanged int
}

func (w *rollWatcher) look(ctx context.Context, r reading, view rollView, running bool) {
	stages := view.stages(r)
	if w.unchanged++; !slices.Equal(stages, w.status.Nodes) {
		w.unchanged = 0
	}
	s := &w.status
	s.Nodes, s.Blockers = stages, nil
	s.Done, s.Total = tally(stages, min(view.size.Or(s.Desired.Or(0)), s.Desired.Or(0)))
	if view.began.IsZero() {
		return
	}
	w.tellChange(EventProgress, fmt.Sprintf("%d of %d nodes replaced; %s live", s.Done, s.Total, s.Live))
	if client := r.reachable(); client != nil && running && w.unchanged >= stallPolls {
		s.Blockers, _ = client.StalledBy(ctx, r.nodes) // a diagnosis that cannot be made is left out
	}
	stall := ""
	if len(s.Blockers) > 0 {
		stall = s.Blockers[0].String() + andMore(len(s.Blockers)-1)
	}
	w.tellChange(EventStalled, stall)
}

// lookAtPending tells of pods that a pinned pool cannot grow for.
func (t *teller) lookAtPending(ctx context.Context, r reading) {
	t.status.Pending = nil
	if client := r.reachable(); client != nil {
		pods, _ := client.PendingPods(ctx) // as above
		t.status.Pending = slices.DeleteFunc(pods, func(pod model.PendingPod) bool { return !pod.CouldRunOn(r.pool.Name) })
	}
	message := ""
	if pods := t.status.Pending; len(pods) > 0 {
		message = fmt.Sprintf("%s pending while the pool is pinned: %s/%s%s", model.Plural(len(pods), "pod"), pods[0].Namespace, pods[0].Name, andMore(len(pods)-1))
	}
	t.tellChange(EventPending, message)
}

func andMore(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}
