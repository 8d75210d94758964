// Package scaling explains why a pool does not shrink or grow. It follows the rules of the
// cluster autoscaler, or those of Karpenter, on a cluster's inventory. It is pure.
package scaling

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/forecast/placement"
	"github.com/poolguard/poolguard/internal/model"
)

// Reason is the id of a verdict.
type Reason string

// The reasons for which a node stays, or goes.
const (
	Unneeded Reason = "unneeded"
	Leaving  Reason = "leaving"

	Frozen            Reason = "frozen"
	NotAutoscaled     Reason = "not-autoscaled"
	NoAutoscaler      Reason = "no-autoscaler"
	AutoscalerDown    Reason = "autoscaler-down"
	AutoscalerHalted  Reason = "autoscaler-halted"
	AtMinimum         Reason = "at-minimum"
	ScaleDownDisabled Reason = "scale-down-disabled"
	Busy              Reason = "busy"
	PodNotReplicated  Reason = "pod-not-replicated"
	SystemPod         Reason = "system-pod"
	PodAnnotation     Reason = "pod-annotation"
	LocalStorage      Reason = "local-storage"
	DisruptionBudget  Reason = "disruption-budget"
	NoRoom            Reason = "no-room"
	NotChecked        Reason = "not-checked"

	NotInitialized   Reason = "not-initialized"
	NotEmpty         Reason = "not-empty"
	NodePoolBudget   Reason = "nodepool-budget"
	ConsolidateAfter Reason = "consolidate-after"
	LaunchPending    Reason = "launch-pending"
)

// The further reasons for which a pool does not grow, or need not.
const (
	AtMaximum    Reason = "at-maximum"
	AtLimit      Reason = "at-limit"
	Quota        Reason = "quota"
	StockOut     Reason = "stock-out"
	NoAddresses  Reason = "no-addresses"
	LaunchFailed Reason = "launch-failed"
	Backoff      Reason = "backoff"
	NotJoining   Reason = "not-joining"
	NoFit        Reason = "no-fit"
	LowPriority  Reason = "low-priority"
	Growing      Reason = "growing"
	Waiting      Reason = "waiting"
)

// Explanation is the answer for one pool.
type Explanation struct {
	Pool string `json:"pool"`
	// Summary leads with the gain.
	Summary string `json:"summary"`
	// Removable counts the nodes that can go as things are, and CouldGo those that could with every fix but a lower minimum.
	Removable int       `json:"removable"`
	CouldGo   int       `json:"couldGo"`
	Nodes     []Verdict `json:"nodes"`
	Causes    []Cause   `json:"causes"`
	Growth    []Hold    `json:"growth"`
	// Rules says whose rules were followed, and where its settings were read.
	Rules      string    `json:"rules"`
	Settings   []Setting `json:"settings"`
	NotChecked []string  `json:"notChecked"`
}

// Verdict is what becomes of one node.
type Verdict struct {
	Name      string `json:"name"`
	Removable bool   `json:"removable"`
	Reason    Reason `json:"reason"`
	// Pod is NAMESPACE/NAME of the pod that keeps the node, if one does.
	Pod     string `json:"pod,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`

	// workload is that of Pod.
	workload model.Workload
}

// Hold is one reason why a pool adds no node.
type Hold struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Cluster is what is known of the cluster that the pools are in.
type Cluster struct {
	Now       time.Time
	Inventory *inventory.Cluster
	Pools     []Pool
	Version   model.Version
	// Status is nil if the autoscaler publishes none, or with StatusErr.
	Status    *model.AutoscalerStatus
	StatusErr error
	Config    model.AutoscalerConfig
	// ConfigErr is why Config is not known.
	ConfigErr error
	// Events are the autoscaler's, oldest first, and EventsErr is why they or Karpenter's are missing.
	Events    []model.Event
	EventsErr error
	// Consolidations are by the names of the NodePools.
	Consolidations   map[string]*model.Consolidation
	ConsolidationErr error
}

// Pool is a row, with what a forecast needs to know of it.
type Pool struct {
	*model.Row
	Forecast forecast.Pool
}

// Explainer explains the pools of one cluster. It is for one goroutine.
type Explainer struct {
	Cluster
	forecaster *forecast.Forecaster
	scheduler  *placement.Scheduler
	// budgets remembers those that select each group of pods.
	budgets map[*inventory.Group][]inventory.Budget
}

// New prepares the explanations of a cluster's pools.
func New(cluster Cluster) *Explainer {
	forecaster := forecast.New(cluster.Inventory, forecast.Pool{})
	return &Explainer{
		Cluster: cluster, forecaster: forecaster, scheduler: forecaster.Scheduler(), budgets: map[*inventory.Group][]inventory.Budget{},
	}
}

// Explain takes one of the cluster's pools, and the cloud's recent activities on it.
func (e *Explainer) Explain(pool Pool, logs []model.ActivityLog) Explanation {
	rules := e.rulesFor(pool.Row)
	explanation := Explanation{Pool: pool.Ref, NotChecked: e.omissions(pool.Row, logs)}
	explanation.Rules, explanation.Settings = rules.describe()
	if _, standsStill := rules.standstill(); standsStill || len(pool.Nodes) == 0 {
		explanation.Settings = []Setting{} // no verdict depends on them
	}
	for _, setting := range explanation.Settings {
		if written, isSet := e.Config.Flags[setting.Name]; isSet && setting.Assumed {
			omission := fmt.Sprintf("--%s is %q, which poolguard cannot resolve", setting.Name, written)
			explanation.NotChecked = append(explanation.NotChecked, omission)
		}
	}
	shrink := e.newShrink(pool.Row, rules)
	explanation.Nodes = shrink.verdicts()
	explanation.Removable = countRemovable(explanation.Nodes)
	explanation.CouldGo = shrink.couldGo(explanation.Nodes)
	explanation.Causes = shrink.causes(explanation.Nodes)
	explanation.Summary = explanation.summarize()
	explanation.Growth = growth{Explainer: e, pool: pool, rules: rules, logs: logs}.holds()
	return explanation
}

// rules are those of the controller that sizes a pool.
type rules interface {
	describe() (string, []Setting)
	// standstill is why the controller neither adds nor removes a node, if so.
	standstill() (Hold, bool)
	// ignores reports whether a pod neither keeps a node, nor takes room, nor causes a new node.
	ignores(*inventory.Pod) bool
	// keeps returns the first rule that keeps a node, before any room is sought for its pods.
	keeps(*placement.Node, waiver) (Verdict, bool)
	// moves reports whether a pod needs room elsewhere when its node goes.
	moves(*inventory.Pod) bool
	// conclude has the last word on a node that keeps let pass, once room has been sought.
	conclude(*placement.Node, Verdict) Verdict
}

func (e *Explainer) rulesFor(row *model.Row) rules {
	if row.Manager == model.Karpenter {
		return karpenter{Explainer: e, row: row, facts: e.Consolidations[row.NodePoolName()]}
	}
	return autoscaler{Explainer: e, row: row, settings: settingsOf(e.Config, e.Version, cloudOf(row))}
}

// cloudOf goes by the nodes' labels for a pool that is known only from a kubeconfig.
func cloudOf(row *model.Row) model.Cloud {
	if row.Manager != "" {
		return model.Cloud(row.Manager)
	}
	return row.Cloud
}

func (e *Explainer) omissions(row *model.Row, logs []model.ActivityLog) []string {
	omissions := []string{}
	add := func(what string, err error) {
		if err != nil {
			omissions = append(omissions, what+": "+err.Error())
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(e.Inventory.Unread)) {
		if kind == inventory.Budgets || kind == inventory.Volumes || kind == inventory.Namespaces {
			add(string(kind), e.Inventory.Unread[kind])
		}
	}
	if row.Manager == model.Karpenter {
		add("Karpenter's settings", e.ConsolidationErr)
	} else {
		add("the autoscaler's status", e.StatusErr)
		add("the autoscaler's settings", e.ConfigErr)
	}
	add("events", e.EventsErr)
	for _, log := range logs {
		add(log.Name, log.Err)
	}
	return omissions
}

func (e *Explainer) budgetsOf(pod *inventory.Pod) []inventory.Budget {
	matching, isKnown := e.budgets[pod.Group]
	if isKnown {
		return matching
	}
	for _, budget := range e.Inventory.Budgets[pod.Namespace] {
		if budget.Selector.Matches(pod.Labels) {
			matching = append(matching, budget)
		}
	}
	e.budgets[pod.Group] = matching
	return matching
}

func frozenHold(row *model.Row) Hold {
	hold := Hold{Reason: Frozen, Message: "poolguard has frozen the pool, for " + row.Run.Operator}
	if row.Run.Reason != "" {
		hold.Message += ": " + row.Run.Reason
	}
	hold.Remedy = "let its run end"
	if row.Run.Phase == model.PhaseFrozen {
		hold.Remedy = model.Program + " thaw " + model.ShellWord(row.Ref)
	}
	return hold
}
