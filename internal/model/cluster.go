package model

import "time"

// PendingPod is a pod that the scheduler could not place.
type PendingPod struct {
	Namespace, Name string
	Since           time.Time
	// Workload is the name of what made the pod, or else its own.
	Workload string
	// Pool is the pool that the pod's node selector asks for, if any.
	Pool string
	// Scheduler and Autoscaler are what each of the two says of the pod.
	Scheduler, Autoscaler string
}

// CouldRunOn reports whether the pod's node selector leaves it the named pool.
func (p PendingPod) CouldRunOn(pool string) bool { return p.Pool == "" || p.Pool == pool }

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
	// DoNotDisrupt means that no budget is at fault: the pod's annotation keeps Karpenter off its node.
	DoNotDisrupt bool `json:"doNotDisrupt,omitempty"`
}

func (b Blocker) String() string {
	pod := "pod " + b.Namespace + "/" + b.Pod + " on node " + b.Node
	if b.Terminating {
		return pod + " is stuck terminating; check its finalizers and its kubelet"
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
	// Backoff is why the autoscaler has stopped adding nodes, where it says.
	Backoff string
}

// BackingOff reports whether the autoscaler has given up adding nodes for now.
func (g AutoscalerGroup) BackingOff() bool { return g.ScaleUp == "Backoff" }
