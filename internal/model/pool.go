package model

import (
	"cmp"
	"strconv"
	"time"
)

// Cloud is the kind of a source, as the configuration and the JSON spell it.
type Cloud string

// PoolID is the cloud's own full id of a pool. Records and locks are keyed by it.
type PoolID string

// ClusterID is the cloud's own full id of a cluster.
type ClusterID string

// State is what a pool, or a control plane, is doing.
type State string

// The states of a pool or a control plane.
const (
	StateUnknown   State = "unknown"
	StateReady     State = "ready"
	StateBusy      State = "busy"      // an operation that is not a roll; the cloud takes no write
	StateUpgrading State = "upgrading" // nodes are being replaced, whoever asked
	StateDegraded  State = "degraded"  // takes writes, but the cloud reports a problem
	StateFailed    State = "failed"
	StateStopped   State = "stopped"
)

// InFlight reports whether the cloud is in the middle of an operation.
func (s State) InFlight() bool { return s == StateBusy || s == StateUpgrading }

// Cluster is a control plane. It holds all that its cloud needs to find it again.
type Cluster struct {
	ID   ClusterID `json:"id"`
	Name string    `json:"name"`
	// Region and Project (an account, a subscription) tell namesakes apart.
	Region  string `json:"region,omitempty"`
	Project string `json:"project,omitempty"`
	// Kind is the cloud's own variety of cluster, where it has several.
	Kind string `json:"kind,omitempty"`
	// Management is the kubeconfig context of the cluster that manages this one, and keeps its records.
	Management string `json:"management,omitempty"`

	// Address is the URL of the Kubernetes API, if the listing tells it.
	Address      string  `json:"-"`
	Version      Version `json:"-"`
	State        State   `json:"-"`
	StateDetail  string  `json:"-"`
	OutOfSupport bool    `json:"-"`
	// ProviderIDPart is text that the spec.providerID of this cluster's Nodes
	// contains, and that of no other cluster's. It is empty where there is none.
	ProviderIDPart string `json:"-"`
	// FailedUpgrade is the newest version upgrade, if it failed and the State does not say so.
	FailedUpgrade FailedUpgrade `json:"-"`
}

// FailedUpgrade is a control plane's upgrade that the cloud reports as failed.
type FailedUpgrade struct {
	// ID tells it from earlier failures.
	ID      string
	Message string
}

// Size holds a pool's counts, each a total over its zones.
type Size struct {
	Desired Count
	// Min and Max are unknown on a fixed-size pool too; Pool.Autoscaling tells which.
	Min, Max Count
	Live     Count
	Ready    Count
}

// Zone is one zone's share of a pool.
type Zone struct {
	Name    string
	Desired Count
}

// MachineState is a machine's place in its life, as the cloud sees it.
type MachineState string

// The states of a machine.
const (
	MachineStarting MachineState = "starting"
	MachineRunning  MachineState = "running"
	MachineLeaving  MachineState = "leaving"
	MachineFailed   MachineState = "failed"
	MachineUnknown  MachineState = "unknown"
)

// Machine is the cloud's view of one node.
type Machine struct {
	// ID is also the last path element of the node's spec.providerID.
	ID string
	// Name and Address (private) match a Node that has no providerID.
	Name    string
	Address string
	Zone    string
	Version Version
	State   MachineState
	// StateDetail is the cloud's own word for the state.
	StateDetail string
	// Since is when it began to start or to leave, or else drifted, and Cause why that has not ended. Only controllers tell them.
	Since time.Time
	Cause string
	// Stale means that it was built from an older template than its pool now has.
	Stale bool
}

// Node is the cluster's view of one node, cut down to what poolguard shows.
type Node struct {
	Name       string
	ProviderID string
	// Address is the node's InternalIP.
	Address string
	// Pool is the pool that the node's labels name, and Manager who set them.
	Pool, Manager string
	// Group is the autoscaler's name for the pool, where a label gives it.
	Group   string
	Zone    string
	Version Version
	Created time.Time
	// BootID changes whenever its machine starts.
	BootID string
	Ready  bool
	// WasReady means that the node has been seen ready, so it is not just starting.
	WasReady bool
	Cordoned bool
	// Leaving means that the autoscaler has begun to remove the node.
	Leaving bool
	// DoNotDisrupt means that its annotation keeps Karpenter from replacing it.
	DoNotDisrupt bool
	// DrainingSince is when it was cordoned or began to leave, or zero if its taints do not tell.
	DrainingSince time.Time
	// Shape stands for its labels and lasting taints. Like nodes have the same.
	Shape string
	// Stopped means that the cloud controller has found the machine shut down.
	Stopped bool
	// Problems names its conditions that are bad, other than Ready, with commas between them.
	Problems string
	// Usage has its requests only in the rows of a snapshot.
	Usage Usage
}

// Pool is one node pool as it was read. Values are never changed once shared.
type Pool struct {
	ID      PoolID
	Source  string
	Cloud   Cloud
	Cluster Cluster
	Name    string
	// Ref is SOURCE/CLUSTER/POOL.
	Ref string

	Version Version
	// Image is the node image's release, and NewerImage a later one at the same version.
	Image, NewerImage string
	TemplateVersion   string
	MachineType       string
	// ImageType is the family of the node image, and Template the launch template's id.
	ImageType, Template string
	// MachineTemplate is Cluster API's, and TopologyName the entry from which a ClusterClass makes the pool.
	MachineTemplate, TopologyName string
	// Bootstrap is the kind of Cluster API's bootstrap template.
	Bootstrap string
	// AwaitsTopology means that the pool has yet to take its topology's version. Until then nothing else reaches it from there.
	AwaitsTopology bool
	// Subnets are the ids of those that new nodes join, where the cloud's listing tells them.
	Subnets []string
	// Paused means that no node is replaced until someone says so.
	Paused bool
	// RollStrategy is the cloud's own word for how it replaces nodes.
	RollStrategy string
	// SoaksDuringRoll means that its roll rests for a long time by design.
	SoaksDuringRoll bool
	// DrainTimeout is how long the cloud lets a disruption budget hold a node, if the pool sets that.
	DrainTimeout time.Duration
	// DrainEnd is what becomes of a blocked drain, if the pool or its cluster sets that.
	DrainEnd DrainEnd
	// MaxSurge and MaxUnavailable are the pool's settings for a roll, or empty for the cloud's defaults.
	MaxSurge, MaxUnavailable NodeAmount
	// NodeLabels and NodeTaints are what the pool gives each new node. NodeLabels is nil where the cloud does not tell.
	NodeLabels map[string]string
	NodeTaints []Taint
	// MaintenanceWindow is when the cloud rebuilds the nodes unasked, in its own words.
	MaintenanceWindow string
	// ReplaceBlocked says why a machine that we delete would not come back, if so.
	ReplaceBlocked string
	// KeepsOneNode says why the cloud does not let the pool be empty, if that is particular to this pool.
	KeepsOneNode string
	// ReplaceDoubt says why it is not known that one would. A run goes on only if CheckWorkerReturns was accepted.
	ReplaceDoubt string

	State State
	// StateDetail is the cloud's own word for the state.
	StateDetail string
	// GrowthBlocked is the cloud's reason why nodes cannot be added: quota, a stock-out.
	GrowthBlocked string
	// Holdup is the controller's reason why its roll replaces no further node, if it has one.
	Holdup Stall

	Autoscaling Switch
	Size
	// PerZoneBounds and Policy are the form in which the cloud keeps the bounds.
	PerZoneBounds bool
	Policy        string
	Zones         []Zone
	// Surge is the most nodes of Desired that a running roll may have added, on
	// a cloud whose desired size includes them.
	Surge int
	// LeftoverSurge is the live nodes beyond Desired that a paused roll has left. They go once it rolls on.
	LeftoverSurge int
	// LeavingIsGone means that a machine which is leaving has been replaced or given up, so that its node does not count as live.
	LeavingIsGone bool
	// TerraformCount is the total that Terraform would read, where that is not Desired.
	TerraformCount Count
	// BoundsRefused means that the autoscaler does not obey Min and Max; StateDetail says why.
	BoundsRefused bool
	// SizeDoubt says why Desired may not be the true size, and what would mend
	// that. No write is made while it is set.
	SizeDoubt string
	// Held says why the size and bounds may be those of a run, and not ones to keep.
	Held string
	// Unrecognized quotes a state or strategy that poolguard does not know. It
	// blocks new changes, but not the restore of saved bounds.
	Unrecognized string
	// KeepsStoppedNodes means that a scale-down stops machines and leaves their Nodes registered.
	KeepsStoppedNodes bool
	// BoundsInCluster means that Min and Max were read from the Kubernetes API, not from the cloud.
	BoundsInCluster bool
	// ReadOnly says why this pool can never be written, if so.
	ReadOnly string
	// Frozen means that an open record holds the pool.
	Frozen bool
	// FrozenSize is the size that the record holds, and WasFixed means that the pool did not autoscale before.
	FrozenSize int
	WasFixed   bool
	// Manager is set on a pool that only its nodes show: who labelled them, or UnknownManager.
	// LabelID is the pool's id, where a label gives it beside the name.
	Manager, LabelID string

	// Karpenter is set on a NodePool, which has no bounds. Max is its node limit.
	Karpenter *NodePool
	GitOps    GitOps

	// Machines is nil where the cloud was not asked or does not tell.
	Machines []Machine
	// Groups are the names under which the cluster autoscaler knows the pool.
	Groups []string
}

// ZoneCount is the number of zones that per-zone figures are multiplied by.
func (p Pool) ZoneCount() int { return max(len(p.Zones), 1) }

// LargestZone is the highest desired size of any zone.
func (p Pool) LargestZone() int {
	largest := 0
	for _, zone := range p.Zones {
		largest = max(largest, zone.Desired.Or(0))
	}
	return largest
}

// Bounds returns the pool's bounds in the form that a write restores, and
// false if they could not be read.
func (p Pool) Bounds() (Bounds, bool) {
	if p.Karpenter != nil {
		return Bounds{}, true
	}
	low, hasMin := p.Min.Get()
	high, hasMax := p.Max.Get()
	if !hasMin || !hasMax {
		return Bounds{}, p.Autoscaling == Off
	}
	return Bounds{Set: true, Min: low, Max: high, PerZone: p.PerZoneBounds, Policy: p.Policy}, true
}

// HasBounds reports whether the pool's bounds could be read and are these.
func (p Pool) HasBounds(bounds Bounds) bool {
	now, known := p.Bounds()
	return known && (now == bounds || (!now.Set && !bounds.Set))
}

// RolloutPaused is the StateDetail of a pool that is degraded by nothing but a pause of its roll.
const RolloutPaused = "its rollout is paused"

// CurrentSize is the larger of desired and live, without what a paused roll has added.
func (p Pool) CurrentSize() int { return max(p.Desired.Or(0), p.Live.Or(0)-p.LeftoverSurge) }

// Unwritable says why no write can safely be worked out for the pool, or returns "".
func (p Pool) Unwritable() string {
	_, hasBounds := p.Bounds()
	switch {
	case p.Karpenter != nil:
		return ""
	case p.SizeDoubt != "":
		return p.SizeDoubt
	case !p.Desired.IsKnown():
		return "its desired size cannot be read"
	case !hasBounds:
		return "its bounds cannot be read"
	}
	return ""
}

// UnknownState quotes a state or strategy that poolguard does not know, or returns "".
func (p Pool) UnknownState() string {
	if p.Unrecognized != "" || p.State != StateUnknown {
		return p.Unrecognized
	}
	return "state " + strconv.Quote(cmp.Or(p.StateDetail, p.Cluster.StateDetail))
}
