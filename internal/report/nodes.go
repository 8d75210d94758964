package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// eventsKept is how many of a node's newest events are listed.
const eventsKept = 8

// Node is one entry of `nodes -o json`: a Node, or a machine that has none.
type Node struct {
	Pool string `json:"pool"`
	Name string `json:"name"`
	// Registered is false for a machine that has no Node.
	Registered bool `json:"registered"`
	Ready      bool `json:"ready"`
	Cordoned   bool `json:"cordoned"`
	// Sick means that a condition is bad, or that the machine has failed.
	Sick        bool          `json:"sick"`
	Status      string        `json:"status"`
	Machine     string        `json:"machine,omitempty"`
	MachineType string        `json:"machineType,omitempty"`
	Zone        string        `json:"zone,omitempty"`
	Version     model.Version `json:"version,omitempty"`
	Created     time.Time     `json:"created,omitzero"`
	// Removal says who is removing it, if anyone.
	Removal string `json:"removal,omitempty"`
	// Cause is what the cloud or the controller says of a machine that is not running.
	Cause      string                `json:"cause,omitempty"`
	Conditions []model.NodeCondition `json:"conditions"`
	Taints     []string              `json:"taints"`
	Events     []model.Event         `json:"events"`
}

// NodesOf lists a pool's nodes and its machines without one, those in trouble first. details and events are by node.
func NodesOf(row *model.Row, details map[string]model.NodeDetail, events map[string][]model.Event) []Node {
	nodes, hasNode := []Node{}, map[string]bool{}
	for _, node := range row.Nodes {
		detail, exists := details[node.Name]
		machine, _ := row.MachineOf(node)
		hasNode[machine.ID] = true
		if exists {
			nodes = append(nodes, nodeOf(row, node, detail, machine, events[node.Name]))
		}
	}
	for _, machine := range row.Machines {
		if !hasNode[machine.ID] {
			nodes = append(nodes, unregistered(row, machine))
		}
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return b.urgency() - a.urgency() })
	return nodes
}

func (n Node) urgency() int {
	switch {
	case n.Sick:
		return 2
	case !n.Registered, n.Removal != "":
		return 1
	}
	return 0
}

func nodeOf(row *model.Row, node model.Node, detail model.NodeDetail, machine model.Machine, events []model.Event) Node {
	// A cloud can give a new node the name of an old one.
	isOlder := func(event model.Event) bool { return event.At.Before(node.Created.Add(-time.Minute)) }
	events = slices.DeleteFunc(slices.Clone(events), isOlder)
	return Node{
		Pool: row.Ref, Name: node.Name, Registered: true, Ready: node.Ready, Cordoned: node.Cordoned,
		Sick: !row.Parks(node) && (!node.Ready || node.Problems != ""), Status: row.NodeStatus(node),
		Machine: cmp.Or(machine.ID, node.MachineID()), MachineType: cmp.Or(detail.MachineType, row.MachineType), Zone: node.Zone,
		Version: node.Version, Created: node.Created, Removal: cmp.Or(detail.Removal, removalOf(machine)), Cause: machine.Cause,
		Conditions: append([]model.NodeCondition{}, detail.Conditions...), Taints: append([]string{}, detail.Taints...),
		Events: append([]model.Event{}, events[max(len(events)-eventsKept, 0):]...),
	}
}

func removalOf(machine model.Machine) string {
	if machine.State == model.MachineLeaving {
		return "its machine is being deleted"
	}
	return ""
}

func unregistered(row *model.Row, machine model.Machine) Node {
	return Node{
		Pool: row.Ref, Name: cmp.Or(machine.Name, machine.ID), Status: "no Node, " + string(machine.State),
		Sick: machine.State == model.MachineFailed, Machine: machine.ID, MachineType: row.MachineType, Zone: machine.Zone,
		Version: machine.Version, Removal: removalOf(machine), Cause: cmp.Or(machine.Cause, machine.StateDetail),
		Conditions: []model.NodeCondition{}, Taints: []string{}, Events: []model.Event{},
	}
}

// Fact is one line about a node.
type Fact struct {
	Label, Text string
	Bad         bool
}

// Facts words what is wrong with the node, its taints and its newest events.
func (n Node) Facts(now time.Time) (facts []Fact) {
	if !n.Registered {
		facts = append(facts, Fact{Label: "Machine", Text: "the cloud lists it, and the cluster has no Node for it", Bad: true})
	}
	for _, condition := range n.Conditions {
		if condition.Problem {
			facts = append(facts, Fact{Label: "Condition", Text: conditionText(condition, now), Bad: true})
		}
	}
	facts = append(facts,
		Fact{Label: "Removal", Text: n.Removal}, Fact{Label: "Cloud says", Text: n.Cause},
		Fact{Label: "Taints", Text: strings.Join(n.Taints, ", ")},
	)
	for _, event := range slices.Backward(n.Events) {
		text := fmt.Sprintf("%s ago, %s: %s", model.Age(now.Sub(event.At)), event.Reason, event.Message)
		if event.Count > 1 {
			text += fmt.Sprintf(" (%d times)", event.Count)
		}
		facts = append(facts, Fact{Label: "Event", Text: text, Bad: event.Warning})
	}
	return slices.DeleteFunc(facts, func(fact Fact) bool { return fact.Text == "" })
}

func conditionText(condition model.NodeCondition, now time.Time) string {
	text := condition.Type + "=" + condition.Status
	if !condition.Since.IsZero() {
		text += " for " + model.Age(now.Sub(condition.Since))
	}
	if cause := cmp.Or(condition.Message, condition.Reason); cause != "" {
		text += ": " + cause
	}
	return text
}

// WriteNodes writes a row for each node, and then the facts of those that need a look or, with all set, of every one.
func WriteNodes(to io.Writer, nodes []Node, now time.Time, all bool) error {
	table := [][]string{{"POOL", "NODE", "STATUS", "TYPE", "ZONE", "VERSION", "AGE"}}
	var details strings.Builder
	for _, node := range nodes {
		age := "-"
		if !node.Created.IsZero() {
			age = model.Age(now.Sub(node.Created))
		}
		table = append(table, []string{
			node.Pool, node.Name, node.Status, cmp.Or(node.MachineType, "?"), cmp.Or(node.Zone, "?"),
			cmp.Or(node.Version.Short(), "?"), age,
		})
		facts := node.Facts(now)
		needsLook := node.urgency() > 0 || slices.ContainsFunc(facts, func(fact Fact) bool { return fact.Bad })
		if len(facts) == 0 || (!all && !needsLook) {
			continue
		}
		details.WriteString("\n" + model.Printable(node.Name) + "\n")
		for _, fact := range facts {
			fmt.Fprintf(&details, "  %-11s %s\n", fact.Label, model.Printable(fact.Text))
		}
	}
	if err := WriteTable(to, table); err != nil {
		return err
	}
	_, err := io.WriteString(to, details.String())
	return err
}
