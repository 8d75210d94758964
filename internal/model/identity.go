package model

import (
	"errors"
	"fmt"
)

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
