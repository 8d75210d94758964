package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Taint is a node taint that a pool declares. Effect is spelled as Kubernetes spells it.
type Taint struct{ Key, Value, Effect string }

// NodeAmount is a number of nodes or a percentage of a pool, such as "2" or "10%".
type NodeAmount string

// Of returns the amount for a pool of this size, rounded up, or fallback if it is not set.
func (a NodeAmount) Of(size, fallback int) int {
	digits, isPercentage := strings.CutSuffix(string(a), "%")
	n, err := strconv.Atoi(digits)
	switch {
	case err != nil || n < 0:
		return fallback
	case isPercentage:
		return (size*n + 99) / 100
	}
	return n
}

// DrainEnd is what a roll does about a node that it cannot drain in time.
type DrainEnd int

// The ends of a blocked drain.
const (
	DrainEndUnknown DrainEnd = iota
	DrainWaits
	DrainDeletesPods
	DrainFailsRoll
	// DrainSkipped means that nodes are removed with no drain at all.
	DrainSkipped
	// DrainQuarantines means that the node stays cordoned while the roll goes on, and that the roll then fails.
	DrainQuarantines
)

// Roll is how a cloud replaces the nodes of one pool.
type Roll struct {
	// Surge is how many new nodes are added before old ones go, and AtOnce how many old ones are drained together.
	Surge, AtOnce int
	// ZoneByZone means that one zone is finished before the next begins.
	ZoneByZone bool
	// KeepsZone means that a surge node is sure to come in the zone of the node that it replaces.
	KeepsZone bool
	// CordonsAll means that no old node takes an evicted pod, and nor does one that was added as headroom.
	CordonsAll bool
	// NeedsEmptyNode means that a pod which lands on a cordoned node again keeps its drain from ending.
	NeedsEmptyNode bool
	// ByKarpenter means that any nodes may go together, that do-not-disrupt holds a node, and that there is no headroom.
	ByKarpenter bool
	// Provisions means that a node is launched for any evicted pod that finds no room.
	Provisions bool
	// DrainLimit is how long one node's drain may take, or zero if no limit is known.
	DrainLimit time.Duration
	DrainEnd   DrainEnd
}

// Shortfall is how many nodes the pool may lack during the roll.
func (r Roll) Shortfall() int { return max(r.AtOnce-r.Surge, 0) }

func (r Roll) String() string {
	if r.Provisions {
		return "up to " + Plural(r.AtOnce, "node") + " at a time, with new nodes as its pods need them"
	}
	surge := "no surge node"
	if r.Surge > 0 {
		surge = Plural(r.Surge, "surge node")
	}
	return fmt.Sprintf("%s at a time, with %s", Plural(max(r.AtOnce, 1), "node"), surge)
}

// DrainLimitText is the limit in words.
func (r Roll) DrainLimitText() string {
	switch {
	case r.DrainLimit == time.Hour:
		return "an hour"
	case r.DrainLimit > time.Hour && r.DrainLimit%time.Hour == 0:
		return Plural(int(r.DrainLimit/time.Hour), "hour")
	case r.DrainLimit < time.Minute:
		return Plural(int(r.DrainLimit/time.Second), "second")
	}
	return Plural(int((r.DrainLimit+time.Minute-1)/time.Minute), "minute")
}

// WhenBlocked says what becomes of the roll if a drain stays blocked.
func (r Roll) WhenBlocked() string {
	after := "in the end"
	if r.DrainLimit > 0 {
		after = "after " + r.DrainLimitText()
	}
	if r.ByKarpenter && r.DrainEnd == DrainDeletesPods {
		return "Karpenter drains that node all the same, and deletes the pods within its terminationGracePeriod of " + r.DrainLimitText()
	}
	switch r.DrainEnd {
	case DrainWaits:
		return "the run waits at that node for as long as the drain is blocked"
	case DrainDeletesPods:
		return "the roll stalls at that node, and " + after + " the cloud deletes the pods anyway"
	case DrainFailsRoll:
		return "the roll stalls at that node, and " + after + " the cloud fails it"
	case DrainQuarantines:
		return "the roll stalls at that node, and " + after + " the cloud leaves it cordoned, goes on, and ends as failed"
	case DrainSkipped:
		return "the cloud removes the node without a drain, whatever the budget says"
	}
	return "the roll stalls at that node, and may then fail or remove the pods by force"
}
