package upgrade

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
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
)

// ScaleRequest holds the totals to set. An unknown count is left as it is.
type ScaleRequest = machine.ScaleRequest

// Request travels from a key or a flag to the engine. Pool and Cluster only name
// the subject: the engine reads every figure again.
type Request struct {
	Action Action
	Pool   model.Pool
	// Cluster, if set, is the subject in place of Pool.
	Cluster *Cluster
	// ControlPlaneOnly checks the pools of Cluster, and leaves their upgrades to the caller.
	ControlPlaneOnly bool

	// InRollout means that no freeze is the request's own to take over.
	InRollout bool
	// FinalVersion is where a rollout takes the control plane in the end, if Target is only a step on the way.
	FinalVersion model.Version

	Target      model.Target
	AllowGrowth bool
	Headroom    int
	Accept      []model.CheckID
	Scale       ScaleRequest
	// Strict turns the warnings of checks into failures, which Accept can name.
	Strict bool
	// Inventories, if set, is shared by preflights that run together.
	Inventories *Inventories
	// Timeout is how long a watch waits for a roll to begin.
	Timeout time.Duration
	// DryRun means that the plan will only be shown, which read-only mode allows.
	DryRun bool

	checksOnly bool
}

// Subject returns the pool or, as a pool without a name, the cluster.
func (r Request) Subject() model.Pool {
	if r.Cluster != nil {
		return r.Cluster.asPool()
	}
	return r.Pool
}

// Cluster is a control plane with its pools, as far as names go.
type Cluster struct {
	model.Cluster
	Source string
	Cloud  model.Cloud
	// Ref is SOURCE/CLUSTER.
	Ref string
	// Pools are the cloud's own.
	Pools []model.Pool
	// OtherPools are the cloud's too, and not part of the request. A NodePool cannot take their names either.
	OtherPools []model.Pool
	// ListError is why Pools may be incomplete, if so.
	ListError string
}

// asPool lets a control plane stand where a pool is shown, logged or sent.
func (c Cluster) asPool() model.Pool {
	return model.Pool{Source: c.Source, Cloud: c.Cloud, Cluster: c.Cluster, Ref: c.Ref, Version: c.Version, State: c.State}
}

// Approval is the operator's answer to a plan.
type Approval struct {
	// Accepted are failed checks to go on despite, beside those of the request.
	Accepted []model.CheckID
	// Confirmed answers the plan's ConfirmReason. Only a person may set it, never --yes.
	Confirmed bool
	// Reason is the operator's own, and Rollout names the one that the run is part of. Both go into the record.
	Reason, Rollout string
}
