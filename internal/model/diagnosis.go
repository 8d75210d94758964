package model

import (
	"slices"
	"strings"
	"time"
)

// Event is a Kubernetes event.
type Event struct {
	// Kind and Name are those of the object that it is about.
	Kind    string    `json:"-"`
	Name    string    `json:"-"`
	At      time.Time `json:"at"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Warning bool      `json:"warning"`
	// Count is how often it has happened, and At the last time.
	Count int `json:"count"`
}

// NodeCondition is an entry of a Node's status.conditions.
type NodeCondition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	Problem bool      `json:"problem"`
}

// faultWords are in the names of the kubelet's and node-problem-detector's conditions that are bad when they are true.
var faultWords = []string{"Pressure", "Unavailable", "Unhealthy", "Problem", "Deadlock", "Frequent", "Corrupt", "Readonly", "ReadOnly"}

// IsNodeProblem judges a condition by its name. One that it does not know is no problem, since some are true when all is well.
func IsNodeProblem(conditionType, status string) bool {
	if conditionType == "Ready" {
		return status != "True"
	}
	if strings.HasSuffix(conditionType, "Ready") {
		return status == "False"
	}
	return status == "True" && slices.ContainsFunc(faultWords, func(word string) bool { return strings.Contains(conditionType, word) })
}

// NodeDetail is what a snapshot does not keep of a node.
type NodeDetail struct {
	MachineType string
	Conditions  []NodeCondition
	// Taints are spelled as kubectl takes them.
	Taints []string
	// Removal says who is removing the node, or has marked it for that, if anyone.
	Removal string
}

// Activity is something that a cloud did to a pool, or failed to.
type Activity struct {
	At      time.Time
	Message string
	Failed  bool
	// Launch means that it was to add a machine.
	Launch bool
	// Change is by how many machines it changed the pool.
	Change int
}

// ActivityLog is one of a cloud's lists of activities.
type ActivityLog struct {
	Name       string
	Activities []Activity
	// Reach is how far back the list is known to be whole, or zero if the cloud does not say.
	Reach time.Time
	// CountsMachines means that it has every machine that came or went.
	CountsMachines bool
	Err            error
}

// AutoscalerConfig is what could be learned of how the cluster autoscaler is set up.
type AutoscalerConfig struct {
	// Origin says where it was read, and is empty if it was found nowhere.
	Origin string
	// Version is empty where the origin does not tell.
	Version Version
	// Flags are by the autoscaler's own names, without dashes.
	Flags map[string]string
	// IsDeployment means that Flags is the whole command line, and Down that no replica is available.
	IsDeployment, Down bool
}

// Consolidation is what decides whether Karpenter removes a NodePool's nodes.
type Consolidation struct {
	// Policy and After are consolidationPolicy and consolidateAfter.
	Policy, After string
	// AllowsEmpty and AllowsUnderutilized say whether the NodePool's budgets let any such node go now.
	AllowsEmpty, AllowsUnderutilized bool
	// Claims are by the names of their nodes.
	Claims map[string]ClaimState
	// Unlaunched names a NodeClaim, of any NodePool, that has no machine yet.
	Unlaunched string
}

// ClaimState is what a NodeClaim's conditions say.
type ClaimState struct {
	Initialized, Consolidatable, Leaving bool
	// Refusal is Karpenter's newest reason for not removing the node, if it has given one.
	Refusal Event
}
