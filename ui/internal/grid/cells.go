// Package grid draws a pool's nodes as tiles, coloured by their state and filled as far as their pods request.
package grid

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// bootTime is how long a node that has never been ready counts as starting.
const bootTime = 5 * time.Minute

type state uint8

// The states, those that need a look first.
const (
	notReady state = iota
	sick
	draining
	starting
	cordoned
	old
	renewed
	ready
	parked
	stateCount
)

// looks give each state a mark of its own, so that none needs colour.
var looks = [stateCount]struct {
	mark styles.Text
	word string
}{
	notReady: {styles.MarkError, "not ready"},
	sick:     {styles.MarkWarning, "sick"},
	draining: {styles.Warn("◐"), "draining"},
	starting: {styles.Accent("↑"), "starting"},
	cordoned: {styles.Warn("⊘"), "cordoned"},
	old:      {styles.Dim("○"), "old"},
	renewed:  {styles.MarkDone, "new"},
	ready:    {styles.Good("●"), "ready"},
	parked:   {styles.Dim("·"), "parked"},
}

// Cell is one node.
type Cell struct {
	name, zone, problems string
	version              model.Version
	state                state
	usage                model.Usage
}

// fullness is the larger of the two requested shares, since either keeps pods off.
func (c Cell) fullness() (resource string, percent model.Count) {
	cpu, memory := c.usage.CPU(), c.usage.Memory()
	if cpu.Below(memory) {
		return "MEM", memory
	}
	return "CPU", cpu
}

// Of returns a row's nodes, and the machines that are about to become some.
func Of(row *model.Row, now time.Time) []Cell {
	isOld := oldVersions(row)
	cells, named := make([]Cell, 0, len(row.Nodes)), map[string]bool{}
	for _, node := range row.Nodes {
		named[node.Name] = true
		cells = append(cells, Cell{
			name: node.Name, zone: node.Zone, problems: node.Problems, version: node.Version, usage: node.Usage,
			state: stateOf(row, node, isOld, now),
		})
	}
	for _, machine := range row.Machines {
		if machine.State == model.MachineStarting && !named[machine.Name] && row.Nodes != nil && len(cells) < len(row.Machines) {
			name := cmp.Or(machine.Name, machine.ID)
			cells = append(cells, Cell{name: name, zone: machine.Zone, version: machine.Version, state: starting})
		}
	}
	return inOrder(cells)
}

// oldVersions says which of its nodes' versions a roll replaces. It is nil unless a roll is changing the version.
func oldVersions(row *model.Row) map[model.Version]bool {
	if !row.Rolling() {
		return nil
	}
	isOld, target, changes := map[model.Version]bool{}, row.Version, false
	for _, node := range row.Nodes {
		isOld[node.Version] = false
	}
	for version := range isOld {
		if target.Behind(version) {
			target = version
		}
	}
	if row.Run != nil && row.Run.Target.Version != "" {
		target = row.Run.Target.Version
	}
	for version := range isOld {
		isOld[version] = version.Behind(target) || target.Behind(version) // a rollback replaces the newer ones
		changes = changes || isOld[version]
	}
	if !changes {
		return nil
	}
	return isOld
}

func stateOf(row *model.Row, node model.Node, isOld map[model.Version]bool, now time.Time) state {
	switch {
	case row.Parks(node):
		return parked
	case node.Leaving, node.Cordoned && isOld[node.Version]:
		return draining
	case !node.Ready && !node.WasReady && now.Sub(node.Created) < bootTime:
		return starting
	case !node.Ready:
		return notReady
	case node.Problems != "":
		return sick
	case node.Cordoned:
		return cordoned
	case isOld[node.Version]:
		return old
	case isOld != nil:
		return renewed
	}
	return ready
}

var stages = map[progress.NodeStage]state{
	progress.NodeWaiting: old, progress.NodeDraining: draining, progress.NodeStarting: starting, progress.NodeDone: renewed,
}

// OfRoll returns the nodes as a run sees them, with what the row knows of each. row may be nil.
func OfRoll(nodes []progress.Node, row *model.Row, now time.Time) []Cell {
	known := map[string]Cell{}
	if row != nil {
		for _, cell := range Of(row, now) {
			known[cell.name] = cell
		}
	}
	cells := make([]Cell, len(nodes))
	for i, node := range nodes {
		cell, isKnown := known[node.Name]
		cell.name, cell.version = node.Name, node.Version
		if !isKnown || cell.state > sick {
			cell.state = stages[node.Stage]
		}
		cells[i] = cell
	}
	return inOrder(cells)
}

// inOrder does not go by the state, so that a tile keeps its place while that changes.
func inOrder(cells []Cell) []Cell {
	slices.SortFunc(cells, func(a, b Cell) int { return cmp.Or(strings.Compare(a.zone, b.zone), strings.Compare(a.name, b.name)) })
	return cells
}
