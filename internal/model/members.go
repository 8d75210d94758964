package model

import (
	"path"
	"strings"
)

// Karpenter is the Node.Manager of nodes that no cloud pool owns, whatever
// their pool is called.
const Karpenter = "karpenter"

// Members tells which of a cluster's pools a node belongs to.
type Members struct {
	byMachine, byName map[string]int
}

// MembersOf indexes the pools of one cluster.
func MembersOf(pools []Pool) Members {
	members := Members{byMachine: map[string]int{}, byName: make(map[string]int, len(pools))}
	for i, pool := range pools {
		members.byName[pool.Name] = i
		for _, machine := range pool.Machines {
			members.byMachine[strings.ToLower(machine.ID)] = i
		}
	}
	return members
}

// Of returns the index of the node's pool: by its machine, else by its label.
func (m Members) Of(node Node) (int, bool) {
	if len(m.byMachine) > 0 {
		if i, ok := m.byMachine[node.MachineID()]; ok {
			return i, true
		}
	}
	i, ok := m.byName[node.Pool]
	return i, ok && node.Manager != Karpenter
}

// MachineID is the cloud's id of the node's machine, in lower case, or empty.
func (n Node) MachineID() string {
	if n.ProviderID == "" {
		return ""
	}
	return strings.ToLower(path.Base(n.ProviderID))
}

// NodesOf returns those of a cluster's nodes that belong to the pool.
func (p Pool) NodesOf(nodes []Node) []Node {
	members := MembersOf([]Pool{p})
	own := []Node{}
	for _, node := range nodes {
		if _, ok := members.Of(node); ok {
			own = append(own, node)
		}
	}
	return own
}

// WithNodes returns the pool with live and ready counted from its nodes.
func (p Pool) WithNodes(nodes []Node) Pool {
	ready := 0
	for _, node := range nodes {
		if node.Ready {
			ready++
		}
	}
	p.Live, p.Ready = Known(len(nodes)), Known(ready)
	return p
}
