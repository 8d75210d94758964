package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// NodePool is what only a pool of Karpenter's has.
type NodePool struct {
	// UID tells it from a namesake in another cluster.
	UID string
	// Blocks are the zero disruption budgets that poolguard has added.
	Blocks Blocks
	// StaleMark means that our annotation names a budget which someone has removed.
	StaleMark bool
	// OwnerBlocksDrift means that a budget which is not ours allows no drift at any time.
	OwnerBlocksDrift bool
	Limits           []Limit
	// Drifted, Starting and Spot count its NodeClaims, and are unknown where those cannot be listed.
	Drifted, Starting, Spot Count
	// Expiries are the times at which its nodes expire, earliest first.
	Expiries []time.Time
}

// Has reports whether our budgets are exactly these.
func (n *NodePool) Has(blocks Blocks) bool { return n.Blocks == blocks && !n.StaleMark }

// ReachedLimit returns a limit that leaves no room for another node.
func (n *NodePool) ReachedLimit() (Limit, bool) {
	for _, limit := range n.Limits {
		if limit.Reached {
			return limit, true
		}
	}
	return Limit{}, false
}

// ExpiryWarning names the nodes that expire within a day, or returns "".
func (n *NodePool) ExpiryWarning(now time.Time) string {
	expiring := 0
	for _, expiry := range n.Expiries {
		if expiry.Sub(now) < 24*time.Hour {
			expiring++
		}
	}
	if expiring == 0 {
		return ""
	}
	return fmt.Sprintf("%s will expire within a day, the first in %s; expiry ignores every budget and waits for no replacement",
		Plural(expiring, "node"), Age(max(n.Expiries[0].Sub(now), 0)))
}

// Limit is one of a NodePool's spec.limits, with what is used of it.
type Limit struct {
	Resource string `json:"resource"`
	Used     string `json:"used"`
	Limit    string `json:"limit"`
	Percent  int    `json:"percent"`
	// Reached means that a node of the pool's average size would not fit.
	Reached bool `json:"reached"`
}

func (l Limit) String() string {
	return fmt.Sprintf("%s %s of %s (%d%%)", l.Resource, l.Used, l.Limit, l.Percent)
}

// Blocks says which of Karpenter's disruptions are stopped by a budget of ours.
type Blocks struct {
	Consolidation bool `json:"consolidation,omitempty"`
	Drift         bool `json:"drift,omitempty"`
}

func (b Blocks) String() string {
	var blocked []string
	if b.Consolidation {
		blocked = append(blocked, "consolidation")
	}
	if b.Drift {
		blocked = append(blocked, "drift")
	}
	if len(blocked) == 0 {
		return "nothing blocked"
	}
	return strings.Join(blocked, " and ") + " blocked"
}

// NodePoolSuffix is added to the name of a NodePool that has a namesake among the cloud's pools.
const NodePoolSuffix = "@" + Karpenter

// NodePoolName is the name of the NodePool object behind a pool.
func (p Pool) NodePoolName() string { return strings.TrimSuffix(p.Name, NodePoolSuffix) }

// Draining returns the pool's nodes, with those cordoned that a roll is trying to empty.
// Karpenter cordons none: it leaves a drifted node alone for as long as a pod on it cannot go.
func (p Pool) Draining(nodes []Node) []Node {
	if p.Karpenter == nil {
		return nodes
	}
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		machine, _ := p.MachineOf(node)
		nodes[i].Cordoned = machine.Stale
	}
	return nodes
}
