package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// The checks that come from a forecast, beside CheckDrainBlocked and CheckPodsLost.
const (
	CheckPodsStranded    CheckID = "pods-stranded"
	CheckVolumeLost      CheckID = "volume-lost"
	CheckWorkloadDown    CheckID = "workload-down"
	CheckZoneBound       CheckID = "zone-bound"
	CheckUndeclaredLabel CheckID = "undeclared-label"
	CheckWebhookDeadlock CheckID = "webhook-deadlock"
	CheckEvictionWebhook CheckID = "eviction-webhook"
	CheckToleratesCordon CheckID = "tolerates-cordon"
	CheckGracePeriod     CheckID = "grace-period"
	CheckTightFit        CheckID = "tight-fit"
	CheckNodeCordoned    CheckID = "node-cordoned"
	CheckPodsPending     CheckID = "pods-pending"
	CheckPlacementRules  CheckID = "placement-rules"
)

// ForecastChecks lists them in the order in which they are shown.
var ForecastChecks = []CheckID{
	CheckPodsStranded, CheckVolumeLost, CheckWorkloadDown, CheckZoneBound, CheckUndeclaredLabel, CheckWebhookDeadlock,
	CheckEvictionWebhook, CheckToleratesCordon, CheckGracePeriod, CheckTightFit, CheckNodeCordoned, CheckPodsPending,
	CheckPlacementRules,
}

// The checks of a drain or a migration.
const (
	CheckNodeDead CheckID = "node-dead"
	CheckNewPool  CheckID = "new-pool"
)

// The checks of whether a cloud has room for a roll's extra nodes.
const (
	CheckSurgeQuota     CheckID = "surge-quota"
	CheckSurgeAddresses CheckID = "surge-addresses"
)

// Workload is what made a pod. A pod without a controller is its own, of kind Pod.
type Workload struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

func (w Workload) String() string { return w.Kind + " " + path.Join(w.Namespace, w.Name) }

// Effect is what a change does to a workload.
type Effect string

// The effects, worst first.
const (
	EffectStranded Effect = "stranded" // pods find no node
	EffectBlocked  Effect = "blocked"  // pods cannot be evicted
	EffectLost     Effect = "lost"     // a pod or its data does not come back
	EffectDown     Effect = "down"     // no replica is ready for a while
)

// Impact is one effect on one workload.
type Impact struct {
	Workload
	Effect   Effect   `json:"effect"`
	Pods     int      `json:"pods"`
	PodNames []string `json:"podNames"`
	Reason   string   `json:"reason"`
	Remedy   string   `json:"remedy"`
	// HeadroomHelps means that extra nodes in the pool would keep these pods from being stranded.
	HeadroomHelps bool `json:"-"`
	// Check is the preflight check that reports it, and Severity says whether that fails, warns or passes.
	Check    CheckID  `json:"check"`
	Severity Severity `json:"severity"`
}

// Risk is something that can go wrong in a roll, although the forecast's pods find their nodes.
type Risk struct {
	Check    CheckID  `json:"check"`
	Severity Severity `json:"severity"`
	// Subject names a workload, a webhook or a node.
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	Remedy  string `json:"remedy"`
}

// Omission is something that a forecast could not take into account.
type Omission struct {
	Check  CheckID `json:"check"`
	Reason string  `json:"reason"`
	// Unread means that objects could not be read. Otherwise a rule is not modelled.
	Unread bool `json:"unread,omitempty"`
}

// Forecast is what a roll or a resize would do to a cluster's workloads.
type Forecast struct {
	// Change says what was played.
	Change string `json:"change"`
	// Nodes is the size of the pool, and MovedPods how many pods the change evicts.
	Nodes     int `json:"nodes"`
	MovedPods int `json:"movedPods"`
	// RemovedNodes are those that a shrink was taken to remove.
	RemovedNodes []string `json:"removedNodes,omitempty"`
	// SafeSize is the smallest size that strands nothing. A preflight leaves it unknown.
	SafeSize Count `json:"safeSize"`
	// Headroom is how many extra nodes the roll needs.
	Headroom   int        `json:"headroom"`
	Workloads  []Impact   `json:"workloads"`
	Risks      []Risk     `json:"risks"`
	NotChecked []Omission `json:"notChecked"`
}

// Pods counts the pods that an effect reaches.
func (f Forecast) Pods(effect Effect) (pods int) {
	for _, impact := range f.Workloads {
		if impact.Effect == effect {
			pods += impact.Pods
		}
	}
	return pods
}

// Summary counts the pods that move, and those that each effect reaches, in a sentence.
func (f Forecast) Summary() string {
	var effects []string
	for _, effect := range []Effect{EffectStranded, EffectBlocked, EffectLost, EffectDown} {
		if pods := f.Pods(effect); pods > 0 {
			effects = append(effects, fmt.Sprintf("%d %s", pods, effect))
		}
	}
	moved := Plural(f.MovedPods, "pod") + " would be evicted"
	switch {
	case effects != nil:
		return moved + ": " + strings.Join(effects, ", ") + "."
	case f.Partial():
		return moved + ", and none stranded, as far as that could be checked."
	}
	return moved + ", and none stranded, blocked or lost."
}

// ShrinkCost words what the forecast of a shrink comes to.
func (f Forecast) ShrinkCost(from, to int) string {
	if stranded := f.Pods(EffectStranded); stranded > 0 {
		return fmt.Sprintf("%d → %d would leave %s without a node", from, to, Plural(stranded, "pod"))
	}
	if f.MovedPods == 0 {
		return fmt.Sprintf("%d → %d would evict no pod", from, to)
	}
	return fmt.Sprintf("%d → %d would move %s to other nodes", from, to, Plural(f.MovedPods, "pod"))
}

// WithCost returns the finding with what its shrink would do to the pods, if that is known, at the end of its message.
func (f Finding) WithCost(cost string) Finding {
	if cost != "" {
		f.Message += "; " + cost
		f.Cost = cost
	}
	return f
}

// Harmful reports whether anything is stranded or blocked, or a pod or a volume would be lost for good.
func (f Forecast) Harmful() bool {
	isLost := func(impact Impact) bool { return impact.Effect == EffectLost && impact.Severity == SeverityError }
	return f.Pods(EffectStranded)+f.Pods(EffectBlocked) > 0 || slices.ContainsFunc(f.Workloads, isLost)
}

// Partial reports whether some objects could not be read.
func (f Forecast) Partial() bool {
	return slices.ContainsFunc(f.NotChecked, func(omission Omission) bool { return omission.Unread })
}

// Growth is what more nodes in one pool would do for a workload's pending pods.
type Growth struct {
	// Pods is how many of them the pool could take, and Nodes how many more nodes that needs.
	Pods, Nodes int
	// NodesForAll also makes room for the other pending pods that the pool could take.
	NodesForAll int
	// WhyNot says why it could take none, if so.
	WhyNot string
}
