package capi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
)

const onDelete = "OnDelete"

// deployment is a MachineDeployment with its Cluster and, as far as they could be listed, its Machines and MachineSets.
type deployment struct {
	group                machineGroup
	owner                cluster
	machines             []machine
	sets                 []machineGroup
	hasMachines, hasSets bool
}

func versionOf(text string) model.Version { return model.Version(strings.TrimPrefix(text, "v")) }

// groupPool fills in what a MachineDeployment and a MachinePool share.
func groupPool(group machineGroup, resource string, owner model.Cluster) (model.Pool, error) {
	spec := group.Spec.Template.Spec
	if group.Spec.Replicas == nil || spec.InfrastructureRef.Name == "" {
		return model.Pool{}, incomplete(group.Name)
	}
	pool := model.Pool{
		ID: poolID(owner, resource, group.Name), Name: group.Name, Cluster: owner, State: model.StateReady,
		Version: versionOf(spec.Version), MachineTemplate: spec.InfrastructureRef.Name, Bootstrap: spec.Bootstrap.ConfigRef.Kind,
		Size: model.Size{Desired: model.Known(*group.Spec.Replicas)},
	}
	if spec.FailureDomain != "" {
		pool.Zones = []model.Zone{{Name: spec.FailureDomain, Desired: pool.Desired}}
	}
	pool.GitOps = kubeobject.GitOpsOf(group.Object,
		kubeobject.Field{"spec", "replicas"}, kubeobject.Field{"metadata", "annotations", minSizeAnnotation})
	readBounds(&pool, group.Annotations)
	return pool, nil
}

// readBounds follows the autoscaler, which manages any pool that has a maximum, and takes a missing minimum for 0.
func readBounds(pool *model.Pool, annotations map[string]string) {
	lowText := cmp.Or(annotations[minSizeAnnotation], "0")
	highText, hasMax := annotations[maxSizeAnnotation]
	if !hasMax {
		pool.Autoscaling = model.Off
		return
	}
	low, lowErr := strconv.Atoi(lowText)
	high, highErr := strconv.Atoi(highText)
	if cmp.Or(lowErr, highErr) != nil || low < 0 || low > high || high > model.MostNodes {
		pool.State = model.StateDegraded
		pool.StateDetail = "its autoscaler annotations are not valid: " + strconv.Quote(lowText) + " and " + strconv.Quote(highText)
		return
	}
	pool.Autoscaling, pool.Min, pool.Max = model.On, model.Known(low), model.Known(high)
}

func machinePoolOf(group machineGroup, owner model.Cluster) (model.Pool, error) {
	pool, err := groupPool(group, machinePools, owner)
	pool.Live = model.Known(len(group.Status.NodeRefs))
	pool.ReadOnly = "it is a MachinePool, which each infrastructure provider sizes and rolls in its own way; use that cloud as a source"
	return pool, err
}

func (d deployment) pool(owner model.Cluster) (model.Pool, error) {
	pool, err := groupPool(d.group, machineDeployments, owner)
	if err != nil {
		return pool, err
	}
	rollout, invalidBounds := d.group.strategy(), pool.StateDetail
	pool.RollStrategy, pool.Paused, pool.TopologyName = rollout.Type, d.group.Spec.Paused, d.group.Labels[topologyNameLabel]
	pool.MaxSurge, pool.MaxUnavailable = amountOf(rollout.RollingUpdate.MaxSurge), amountOf(rollout.RollingUpdate.MaxUnavailable)
	if pool.TopologyName != "" {
		// The list of entries is one field, so a tool that applies the Cluster may reset any of them.
		pool.GitOps = kubeobject.GitOpsOf(d.owner.Object, nil, nil)
		pool.AwaitsTopology = d.awaitsTopology()
	}
	if d.hasMachines {
		err = d.addMachines(&pool)
	}
	pool.Holdup = d.holdup(time.Now())
	if state, detail := d.state(pool); state != model.StateReady {
		pool.State, pool.StateDetail = state, detail
	}
	if pool.State != model.StateDegraded && invalidBounds != "" {
		pool.GrowthBlocked = invalidBounds // a roll must not hide that
	}
	return pool, err
}

func amountOf(amount *intstr.IntOrString) model.NodeAmount {
	if amount == nil {
		return ""
	}
	return model.NodeAmount(amount.String())
}

func (d deployment) state(pool model.Pool) (model.State, string) {
	status := d.group.Status
	hasOld := max(status.UpdatedReplicas, status.UpToDateReplicas) < status.Replicas || len(cloudkit.Outdated(pool.Machines, false)) > 0
	awaitsEntry := d.trailsTopology() && !pool.AwaitsTopology
	lacksMachines := d.hasMachines && len(d.machines) < status.Replicas
	switch {
	case d.isUnreconciled():
		return model.StateDegraded, "Cluster API is paused for it, so no change takes effect"
	case status.ObservedGeneration < d.group.Generation || awaitsEntry || lacksMachines:
		return model.StateBusy, "its last change has not been reconciled"
	case pool.Paused:
		return model.StateDegraded, model.RolloutPaused
	case pool.Cluster.State.InFlight():
		return model.StateBusy, "its control plane is " + pool.Cluster.StateDetail
	case hasOld && pool.RollStrategy != onDelete:
		return model.StateUpgrading, "rolling out"
	case d.trailsTopology():
		return model.StateDegraded, "its entry in the Cluster's topology has another size or other bounds, which wait for its upgrade"
	}
	return model.StateReady, ""
}

// isUnreconciled is true while the controllers leave the object alone, as during a clusterctl move.
func (d deployment) isUnreconciled() bool {
	_, isPaused := d.group.Annotations[pausedAnnotation]
	return isPaused || d.owner.Spec.Paused
}

// awaitsTopology is true while the topology has a version that the MachineDeployment has not taken. Cluster API then leaves it alone.
func (d deployment) awaitsTopology() bool {
	version := d.owner.Spec.Topology.Version
	return version != "" && version != d.group.Spec.Template.Spec.Version
}

// trailsTopology reports whether the topology has a size or a bound that has not yet reached the MachineDeployment.
func (d deployment) trailsTopology() bool {
	entry, _ := d.owner.entry(d.group.Labels[topologyNameLabel])
	if entry.Replicas != nil && *entry.Replicas != *d.group.Spec.Replicas {
		return true
	}
	return slices.ContainsFunc([]string{minSizeAnnotation, maxSizeAnnotation}, func(key string) bool {
		return entry.has(key) && entry.annotations()[key] != d.group.Annotations[key]
	})
}
