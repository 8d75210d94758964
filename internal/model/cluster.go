package model

import (
	"fmt"
	"strings"
	"time"
)

// PendingPod is a pod that the scheduler could not place.
type PendingPod struct {
	Namespace, Name string
	Since           time.Time
	// Workload is the name of what made the pod, or else its own.
	Workload string
	// Pool is the pool that the pod's node selector asks for, if any.
	Pool string
	// Needs stands for its node selector, node affinity, tolerations and requests.
	Needs string
	// Scheduler and Autoscaler are what each of the two says of the pod.
	Scheduler, Autoscaler string
}

// CouldRunOn reports whether the pod's node selector leaves it the named pool.
func (p PendingPod) CouldRunOn(pool string) bool { return p.Pool == "" || p.Pool == pool }

// FindsNoMachineIn reports whether Karpenter says that a NodePool has no machine for the pod. It names
// the limits only if they rule out every machine, and not if just those that are too small remain.
func (p PendingPod) FindsNoMachineIn(nodePool string) bool {
	for reason := range strings.SplitSeq(p.Autoscaler, ";") {
		isAtLimit := strings.Contains(reason, "limits") && strings.Contains(reason, "(NodePool="+nodePool+")")
		isTooLarge := strings.Contains(reason, "enough resources") && strings.Contains(reason, "karpenter.sh/nodepool In ["+nodePool+"]")
		if isAtLimit || isTooLarge {
			return true
		}
	}
	return false
}

// UnavailableWorkload is a Deployment, StatefulSet or DaemonSet with fewer available pods than it wants.
type UnavailableWorkload struct {
	Kind, Namespace, Name string
	Created               time.Time
	Wanted, Available     int
}

// Blocker is a pod that keeps its node from being drained.
type Blocker struct {
	Node      string `json:"node"`
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Budget    string `json:"budget"`
	// Overlap means that several budgets cover the pod, which no eviction gets past.
	Overlap bool `json:"overlap,omitempty"`
	// Terminating means that no budget is at fault: the pod has outlived its grace period.
	Terminating bool `json:"terminating,omitempty"`
	// DoNotDisrupt means that no budget is at fault: an annotation keeps Karpenter off the node. Without a Pod it is the node's own.
	DoNotDisrupt bool `json:"doNotDisrupt,omitempty"`
	// Figures are the budget's, and PodState the pod's.
	Figures  string `json:"-"`
	PodState string `json:"-"`
	// Since is when it began to block, or zero if that is not known.
	Since time.Time `json:"since,omitzero"`
}

func (b Blocker) String() string {
	pod := "pod " + b.Namespace + "/" + b.Pod + " on node " + b.Node
	if b.Terminating {
		return pod + " is stuck terminating; check its finalizers and its kubelet"
	}
	if b.DoNotDisrupt && b.Pod == "" {
		return "node " + b.Node + " has the annotation karpenter.sh/do-not-disrupt"
	}
	if b.DoNotDisrupt {
		return pod + " has the annotation karpenter.sh/do-not-disrupt"
	}
	if b.Overlap {
		return "budgets " + b.Budget + " overlap, so " + pod + " cannot be evicted"
	}
	return "budget " + b.Namespace + "/" + b.Budget + " allows no eviction of " + pod
}

// AutoscalerStatus is what the cluster autoscaler last published.
type AutoscalerStatus struct {
	// Updated is zero if the status does not say when it was written.
	Updated time.Time
	Message string
	// Halted means that so many of the cluster's nodes are unready that it scales no group at all.
	Halted bool
	Groups []AutoscalerGroup
}

// autoscalerSilence is many of the autoscaler's ten-second loops.
const autoscalerSilence = 10 * time.Minute

// Stale reports whether the autoscaler has stopped writing its status.
func (s AutoscalerStatus) Stale(now time.Time) bool {
	return !s.Updated.IsZero() && now.Sub(s.Updated) > autoscalerSilence
}

// AutoscalerGroup is the autoscaler's view of one node group.
type AutoscalerGroup struct {
	Name                       string
	Target, Min, Max           Count
	Health, ScaleUp, ScaleDown string
	// Unregistered counts the machines that have had no Node for longer than the autoscaler allows.
	Unregistered int
	// Backoff is why the autoscaler has stopped adding nodes, where it says.
	Backoff string
}

// BackingOff reports whether the autoscaler has given up adding nodes for now.
func (g AutoscalerGroup) BackingOff() bool { return g.ScaleUp == "Backoff" }

// Advice gives the figures behind a blocker, and the command that would free its pod. It may be empty.
func (b Blocker) Advice() string {
	kubectl := "kubectl -n " + ShellWord(b.Namespace)
	switch {
	case b.Terminating:
		return fmt.Sprintf("`%s describe pod %s` shows what it waits for", kubectl, ShellWord(b.Pod))
	case b.Overlap:
		return fmt.Sprintf("`%s get pdb` lists them; leave one that selects the pod", kubectl)
	case b.Figures != "":
		return fmt.Sprintf("%s, and the pod is %s; add a replica, or loosen it with `%s edit pdb %s`",
			b.Figures, b.PodState, kubectl, ShellWord(b.Budget))
	}
	return ""
}
