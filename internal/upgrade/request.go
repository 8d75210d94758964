package upgrade

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// Action is what an operator asks for.
type Action string

// The actions. ActionWatch never writes.
const (
	ActionUpgrade Action = "upgrade"
	ActionResume  Action = "resume"
	ActionAbort   Action = "abort"
	ActionFreeze  Action = "freeze"
	ActionThaw    Action = "thaw"
	ActionScale   Action = "scale"
	ActionWatch   Action = "watch"

	ActionCordon   Action = "cordon"
	ActionUncordon Action = "uncordon"
	ActionDrain    Action = "drain"
	ActionReplace  Action = "replace"
	ActionMigrate  Action = "migrate"
	ActionRollback Action = "rollback"
)

// NeedsOnlyNodes is true of the actions that work without a cloud.
func (a Action) NeedsOnlyNodes() bool {
	return a == ActionCordon || a == ActionUncordon || a == ActionDrain
}

// ScaleRequest holds the totals to set. An unknown count is left as it is.
type ScaleRequest = operation.ScaleRequest

// Request travels from a key or a flag to the engine. Pool and Cluster only name
// the subject: the engine reads every figure again.
type Request struct {
	Action Action
	Pool   model.Pool
	// Cluster, if set, is the subject in place of Pool.
	Cluster *subject.Cluster
	// ControlPlaneOnly checks the pools of Cluster, and leaves their upgrades to the caller.
	ControlPlaneOnly bool

	// NamedNodePools, with ControlPlaneOnly, are the refs of the NodePools that the caller's plan named. No other is paused.
	NamedNodePools []string
	// Addons says which of a cluster's add-ons move. With ControlPlaneOnly they are only checked, and the caller asks for each
	// AddonUpdate in a request of its own.
	Addons      addon.Policy
	AddonUpdate *addon.Update
	// InRollout means that no freeze is the request's own to take over.
	InRollout bool
	// FinalVersion is where a rollout takes the control plane in the end, if Target is only a step on the way.
	FinalVersion model.Version

	Target      model.Target
	AllowGrowth bool
	Headroom    int
	Accept      []model.CheckID
	Scale       ScaleRequest
	// Nodes are the names of those of Pool that an action is about.
	Nodes     []string
	Migration MigrationRequest
	// Strict turns the warnings of checks into failures, which Accept can name.
	Strict bool
	// Inventories, if set, is shared by preflights that run together.
	Inventories *subject.Inventories
	// Timeout is how long a watch waits for a roll to begin.
	Timeout time.Duration
	// DryRun means that the plan will only be shown, which read-only mode allows.
	DryRun bool

	checksOnly bool
}

// MigrationRequest is a move of Request.Pool's workloads.
type MigrationRequest struct {
	Into model.Pool
	// Batch is how many nodes are drained at a time. Zero is one.
	Batch int
	// Finish shrinks the old pool, which needs Request.Scale.AllowShrink.
	Finish bool
}

// Subject returns the pool or, as a pool without a name, the cluster.
func (r Request) Subject() model.Pool {
	if r.Cluster != nil {
		return r.Cluster.AsPool()
	}
	return r.Pool
}

// Approval is the operator's answer to a plan.
type Approval struct {
	// Accepted are failed checks to go on despite, beside those of the request.
	Accepted []model.CheckID
	// Confirmed answers the plan's ConfirmReason. Only a person may set it, never --yes.
	Confirmed bool
	// Reason is the operator's own, and Rollout names the one that the run is part of. Both go into the record.
	Reason, Rollout string
	// Gate, if set, is asked just before the run begins its record. An error ends the run, with nothing changed.
	Gate func(context.Context) error
}
