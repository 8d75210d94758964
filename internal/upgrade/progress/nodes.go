package progress

import (
	"cmp"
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

// Node is one node of a roll.
type Node struct {
	Name    string
	Version model.Version
	Stage   NodeStage
}

// Roll is what tells the old nodes of a roll from the new ones.
type Roll struct {
	Target   model.Target
	Progress clouds.Progress
	// Size is the pool's without the roll's surge nodes, where that is known.
	Size model.Count
	// Began is when the roll was first seen, or zero before that.
	Began   time.Time
	Running bool
}

// NodesDone counts the nodes of a rolling pool that are on target, or without
// one on the newest version in sight. A roll that changes no version cannot be counted so.
func NodesDone(pool model.Pool, nodes []model.Node, target model.Target) (done, total int, known bool) {
	target.Version = cmp.Or(target.Version, newestVersion(pool, nodes, pool.Version))
	roll := Roll{Target: target}
	done, total = countDone(roll.stages(pool, nodes), pool.Desired.Or(0)-pool.Surge)
	return done, total, nodes != nil && roll.Target.Version != ""
}

func (r Roll) isOutdated(machine string, version model.Version, created time.Time) bool {
	switch {
	case r.Target.IsPending(version):
		return true
	case len(r.Progress.Outdated) > 0:
		return slices.ContainsFunc(r.Progress.Outdated, func(id string) bool { return strings.EqualFold(id, machine) })
	case r.Progress.Reached || r.Target.Version != "":
		return false
	}
	return r.Began.IsZero() || created.Before(r.Began)
}

func stageOf(outdated, leaving, up bool) NodeStage {
	switch {
	case outdated && leaving:
		return NodeDraining
	case outdated:
		return NodeWaiting
	case up:
		return NodeDone
	}
	return NodeStarting
}

// stages lists the cluster's nodes, and the cloud's machines that have none.
func (r Roll) stages(pool model.Pool, nodes []model.Node) []Node {
	var stages []Node
	joined := map[string]bool{}
	for _, node := range nodes {
		machine, _ := pool.MachineOf(node)
		joined[machine.ID] = true
		outdated := r.isOutdated(cmp.Or(machine.ID, node.MachineID()), node.Version, node.Created)
		stage := stageOf(outdated, node.Cordoned || node.Leaving, node.Ready)
		stages = append(stages, Node{Name: node.Name, Version: node.Version, Stage: stage})
	}
	for _, machine := range pool.Machines {
		node := Node{Name: cmp.Or(machine.Name, machine.ID), Version: machine.Version, Stage: NodeStarting}
		if nodes == nil {
			outdated := r.isOutdated(machine.ID, machine.Version, time.Time{})
			node.Stage = stageOf(outdated, machine.State == model.MachineLeaving, machine.State == model.MachineRunning)
		}
		if nodes == nil || (machine.State == model.MachineStarting && !joined[machine.ID]) {
			stages = append(stages, node)
		}
	}
	slices.SortFunc(stages, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return stages
}

// countDone counts the nodes that are done, of a pool of size. A surge node is left
// out, so the total holds still, and the last is not done while an old one remains.
func countDone(stages []Node, size int) (done, total int) {
	old := 0
	for _, node := range stages {
		switch node.Stage {
		case NodeDone:
			done++
		case NodeWaiting, NodeDraining:
			old++
		}
	}
	total = max(size, old)
	if old == 0 {
		total = max(total, done)
	}
	return min(done, total-old), total
}

// newestVersion is the version that a roll is bringing, or empty if it brings none.
func newestVersion(pool model.Pool, nodes []model.Node, earlier model.Version) model.Version {
	versions := []model.Version{pool.Version}
	for _, node := range nodes {
		versions = append(versions, node.Version)
	}
	newest, oldest := pool.Version, earlier
	for _, version := range versions {
		if newest.Behind(version) {
			newest = version
		}
		if version.Behind(oldest) {
			oldest = version
		}
	}
	if !oldest.Behind(newest) {
		return ""
	}
	return newest
}
