package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Karpenter is the Node.Manager of nodes that no cloud pool owns, whatever
// their pool is called.
const Karpenter = "karpenter"

// UnknownManager is the Pool.Manager of nodes whose labels name no vendor.
const UnknownManager = "unknown"

// Members tells which of a cluster's pools a node belongs to.
type Members struct {
	// byHost is keyed by the names and addresses of machines.
	byMachine, byHost, byLabel, byNodePool map[string]int
	cluster                                Cluster
}

// MembersOf indexes the pools of one cluster.
func MembersOf(pools []Pool) Members {
	members := Members{byMachine: map[string]int{}, byHost: map[string]int{}, byLabel: make(map[string]int, len(pools))}
	members.byNodePool = map[string]int{}
	for i, pool := range pools {
		members.cluster = pool.Cluster
		if pool.Karpenter != nil {
			members.byNodePool[pool.NodePoolName()] = i
			continue
		}
		members.byLabel[pool.Name] = i
		for _, machine := range pool.Machines {
			members.byMachine[strings.ToLower(machine.ID)] = i
			for _, host := range machine.hosts() {
				members.byHost[host] = i
			}
		}
	}
	delete(members.byMachine, "")
	return members
}

// Of returns the index of the node's pool: by its machine, else by its label.
func (m Members) Of(node Node) (int, bool) {
	i, found := m.ofMachine(node)
	if found {
		return i, true
	}
	return m.ofLabel(node)
}

func (m Members) ofLabel(node Node) (int, bool) {
	byName := m.byLabel
	if node.Manager == Karpenter {
		byName = m.byNodePool
	}
	i, found := byName[node.Pool]
	return i, found
}

func (m Members) ofMachine(node Node) (int, bool) {
	if len(m.byMachine) == 0 {
		return 0, false
	}
	i, found := m.byMachine[node.MachineID()]
	if found || !m.cluster.mayMatchByHost(node) {
		return i, found
	}
	i, found = m.byHost[strings.ToLower(node.Name)]
	if !found {
		i, found = m.byHost[node.Address]
	}
	return i, found
}

// mayMatchByHost is false if the providerID may be another cluster's: two
// clusters can use the same host names and private addresses.
func (c Cluster) mayMatchByHost(node Node) bool {
	return node.ProviderID == "" || c.isNamedBy(node)
}

func (c Cluster) isNamedBy(node Node) bool {
	return c.ProviderIDPart != "" && strings.Contains(strings.ToLower(node.ProviderID), strings.ToLower(c.ProviderIDPart))
}

func (m Machine) hosts() []string {
	hosts := []string{strings.ToLower(m.Name), m.Address}
	return slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
}

// MachineID is the cloud's id of the node's machine, in lower case, or empty.
func (n Node) MachineID() string {
	if n.ProviderID == "" {
		return ""
	}
	return strings.ToLower(path.Base(n.ProviderID))
}

// MachineOf returns the pool's machine that a node runs on.
func (p Pool) MachineOf(node Node) (Machine, bool) {
	if len(p.Machines) == 0 {
		return Machine{}, false
	}
	id := node.MachineID()
	i := slices.IndexFunc(p.Machines, func(m Machine) bool { return id != "" && strings.EqualFold(m.ID, id) })
	if i < 0 && p.Cluster.mayMatchByHost(node) {
		i = slices.IndexFunc(p.Machines, func(m Machine) bool {
			return slices.Contains(m.hosts(), strings.ToLower(node.Name)) || slices.Contains(m.hosts(), node.Address)
		})
	}
	if i < 0 {
		return Machine{}, false
	}
	return p.Machines[i], true
}

// Parks reports whether the node is a stopped machine that the pool has scaled
// down and keeps for later. It is not live, and no roll replaces it.
func (p Pool) Parks(node Node) bool { return p.KeepsStoppedNodes && node.Stopped && !node.Ready }

// NodesOf returns those of a cluster's nodes that belong to the pool, except parked ones.
func (p Pool) NodesOf(nodes []Node) []Node {
	members := MembersOf([]Pool{p})
	own := []Node{}
	for _, node := range nodes {
		_, member := members.Of(node)
		if member && !p.Parks(node) {
			own = append(own, node)
		}
	}
	return own
}

// WithNodes returns the pool with live and ready counted from its nodes. A NodePool has the version of its oldest kubelet.
func (p Pool) WithNodes(nodes []Node) Pool {
	live, ready := 0, 0
	gone := p.withMachines(func(m Machine) bool { return p.LeavingIsGone && m.State == MachineLeaving })
	for _, node := range nodes {
		if _, isGone := gone.MachineOf(node); isGone {
			continue
		}
		if !p.Parks(node) {
			live++
		}
		if node.Ready {
			ready++
		}
		if p.Karpenter != nil && (p.Version == "" || node.Version.Behind(p.Version)) {
			p.Version = node.Version
		}
	}
	p.Live, p.Ready = Known(live), Known(ready)
	return p
}

// MachineByID returns one of the pool's machines.
func (p Pool) MachineByID(id string) (Machine, bool) {
	i := slices.IndexFunc(p.Machines, func(m Machine) bool { return m.ID == id })
	if i < 0 {
		return Machine{}, false
	}
	return p.Machines[i], true
}

// LeftBehind words how many of the pool's nodes have yet to move to target, or returns "". Without nodes it goes by the machines.
func (p Pool) LeftBehind(nodes []Node, target Target) string {
	var versions []Version
	hasNode := map[string]bool{}
	for _, node := range nodes {
		machine, _ := p.MachineOf(node)
		hasNode[machine.ID] = true
		versions = append(versions, node.Version)
	}
	for _, machine := range p.Machines {
		fillsAGap := machine.State == MachineStarting && !hasNode[machine.ID] && Known(len(versions)).Below(p.Desired)
		if nodes == nil || fillsAGap {
			versions = append(versions, machine.Version)
		}
	}
	total := len(versions)
	behind := slices.DeleteFunc(versions, func(version Version) bool { return !target.IsPending(version) })
	if len(behind) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s still on %s", len(behind), Plural(total, "node"), slices.MinFunc(behind, Version.Compare).Short())
}

// NodesByVersion words which nodes run which version, oldest first. It names at most so many of each.
func NodesByVersion(nodes []Node, most int) (lines []string) {
	names := map[Version][]string{}
	for _, node := range nodes {
		version := Version(cmp.Or(node.Version.Short(), "an unknown version"))
		names[version] = append(names[version], node.Name)
	}
	for _, version := range slices.SortedFunc(maps.Keys(names), Version.Compare) {
		slices.Sort(names[version])
		lines = append(lines, fmt.Sprintf("%d on %s: %s", len(names[version]), version, ListSome(names[version], most)))
	}
	return lines
}

// ErrWrongCluster is wrapped by the error for a Kubernetes API whose Nodes are not the cloud's machines.
var ErrWrongCluster = errors.New("the Kubernetes API belongs to another cluster")

// CheckClusterIdentity compares the Nodes that a Kubernetes API lists with the
// cloud's machines, for some pools of one cluster. One match proves that it is
// their cluster. With neither proof nor error, there was nothing to compare.
func CheckClusterIdentity(pools []Pool, nodes []Node) (proven bool, err error) {
	members := MembersOf(pools)
	for _, node := range nodes {
		_, isMachine := members.ofMachine(node)
		if isMachine || members.cluster.isNamedBy(node) {
			return true, nil
		}
	}
	for _, node := range nodes {
		if members.isForeign(pools, node) {
			return false, fmt.Errorf("%w: its Node %s is not a machine of cluster %s; "+
				"correct the context under clusterContexts, or in the kubeconfig",
				ErrWrongCluster, node.Name, members.cluster.Name)
		}
	}
	return false, nil
}

// isForeign is asked only when no Node matches a machine.
func (m Members) isForeign(pools []Pool, node Node) bool {
	if m.cluster.ProviderIDPart != "" && node.ProviderID != "" {
		return true
	}
	i, labelled := m.ofLabel(node)
	// A Node that is not ready may have outlived its machine.
	if !labelled || !node.Ready || pools[i].Machines == nil {
		return false
	}
	return node.ProviderID != "" || len(m.byHost) > 0
}
