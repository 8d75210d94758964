package model

import (
	"fmt"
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
	// Window describes a budget of the owner's whose schedule allows no drift now, if there is one.
	Window string
	// AllowedNow is how many nodes the owner's budgets let drift at a time now, and AtOnce the most that a roll may come to.
	AllowedNow, AtOnce int
	// GracePeriod is how long a drain may take before its pods are deleted, or zero for no limit.
	GracePeriod time.Duration
	// Requirements limit the labels of new nodes.
	Requirements []Requirement
	Limits       []Limit
	// Consolidating names the nodes that a consolidation has begun to remove. No budget stops that.
	Consolidating []string
	// Drifted, Starting and Spot count its NodeClaims, and are unknown where those cannot be listed.
	Drifted, Starting, Spot Count
	// Expiries are the times at which its nodes expire, earliest first.
	Expiries []time.Time
}

// Has reports whether our budgets are exactly these.
func (n *NodePool) Has(blocks Blocks) bool { return n.Blocks == blocks && !n.StaleMark }

// Rolling reports whether Karpenter has drifted nodes to replace, and no lasting budget against that.
func (n *NodePool) Rolling() bool {
	return n.Drifted.Or(0) > 0 && !n.Blocks.Drift && !n.OwnerBlocksDrift
}

// Requirement is an entry of a NodePool's spec.template.spec.requirements.
type Requirement struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

// ExceededLimit returns a limit of which more is used than it allows.
func (n *NodePool) ExceededLimit() (Limit, bool) {
	for _, limit := range n.Limits {
		if limit.Exceeded {
			return limit, true
		}
	}
	return Limit{}, false
}

// ReachedLimit returns a limit that is used up.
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
	// Reached means that all of it is used, and Exceeded that more is.
	Reached  bool `json:"reached"`
	Exceeded bool `json:"-"`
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

// SpentBudget says how nodes that are not ready use up a NodePool's own disruption budget, or returns "".
func (p Pool) SpentBudget() string {
	if p.Karpenter == nil || !p.Ready.IsKnown() {
		return ""
	}
	unready := p.Live.Or(0) - p.Ready.Or(0)
	for _, machine := range p.Machines {
		if machine.State != MachineRunning && machine.Name != "" {
			unready-- // it has only just come, or is going anyway
		}
	}
	allowed := p.Karpenter.AllowedNow
	if allowed == 0 || unready < allowed {
		return ""
	}
	return fmt.Sprintf("its disruption budget allows %s at a time, and is used up by %d not ready", Plural(allowed, "node"), unready)
}
