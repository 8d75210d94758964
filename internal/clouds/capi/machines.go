package capi

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// blockedPatience outlasts the moments in which a MachineSet waits for its templates.
const blockedPatience = time.Minute

var machineStates = map[string]model.MachineState{
	"": model.MachineStarting, "Pending": model.MachineStarting, "Provisioning": model.MachineStarting,
	"Provisioned": model.MachineStarting, "Updating": model.MachineStarting, "Running": model.MachineRunning,
	"Deleting": model.MachineLeaving, "Deleted": model.MachineLeaving, "Failed": model.MachineFailed,
}

// addMachines counts as live each Machine that has a Node and is not being deleted.
func (d deployment) addMachines(pool *model.Pool) error {
	live := 0
	pool.Machines, pool.LeavingIsGone = []model.Machine{}, true
	for _, object := range d.machines {
		phase, node := object.Status.Phase, object.Status.NodeRef.Name
		if object.Spec == nil || (phase == "Running" && object.Spec.ProviderID == "") || (phase == "" && node != "") {
			return incomplete("machine " + object.Name)
		}
		described := machineOf(object)
		described.Stale = described.Version != pool.Version || d.isOfOldSet(object)
		if described.State == model.MachineUnknown {
			cloudkit.NoteUnknown(pool, "machine phase", phase)
		}
		if node != "" && described.State != model.MachineLeaving {
			live++
		}
		pool.Machines = append(pool.Machines, described)
	}
	pool.Live = model.Known(live)
	if pool.Paused {
		desired := pool.Desired.Or(0)
		pool.LeftoverSurge = min(max(live-desired, 0), pool.MaxSurge.Of(desired, 1))
	}
	return nil
}

// isOfOldSet goes by the Machine's MachineSet, since the counts in the status trail a new template by seconds.
// A set that is gone was an old one.
func (d deployment) isOfOldSet(object machine) bool {
	owner := metav1.GetControllerOfNoCopy(&object.ObjectMeta)
	if !d.hasSets || owner == nil {
		return false
	}
	i := slices.IndexFunc(d.sets, func(set machineGroup) bool { return set.Name == owner.Name })
	return i < 0 || !d.sets[i].Spec.Template.Spec.sameAs(d.group.Spec.Template.Spec)
}

func machineOf(object machine) model.Machine {
	status := object.Status
	described := model.Machine{
		ID: path.Base(cmp.Or(object.Spec.ProviderID, object.Name)), Name: cmp.Or(status.NodeRef.Name, object.Name),
		Version: versionOf(object.Spec.Version),
		State:   cmp.Or(machineStates[status.Phase], model.MachineUnknown), StateDetail: status.Phase,
	}
	if object.DeletionTimestamp != nil {
		described.State, described.Since = model.MachineLeaving, object.DeletionTimestamp.Time
	}
	switch {
	case described.State == model.MachineLeaving:
		if deleting := status.find("Deleting"); deleting.Status == "True" {
			described.Since, described.Cause = deleting.Since.Time, deleting.Text()
		}
	case described.State == model.MachineStarting && status.NodeRef.Name == "":
		described.Since, described.Cause = whyNoNode(object)
	}
	return described
}

// whyNoNode returns the first step of a Machine's start that has not been taken and has a message.
func whyNoNode(object machine) (since time.Time, cause string) {
	for _, name := range []string{"BootstrapConfigReady", "BootstrapReady", "InfrastructureReady", "NodeHealthy", "Ready"} {
		if step := object.Status.find(name); step.Status != "True" && step.Message != "" {
			return cmp.Or(step.Since.Time, object.CreationTimestamp.Time), step.Text()
		}
	}
	return object.CreationTimestamp.Time, ""
}

// holdup returns a MachineSet's reason for making no Machine, such as a preflight check of Cluster API's own.
func (d deployment) holdup(now time.Time) model.Stall {
	for _, set := range d.sets {
		scaling := set.Status.find("ScalingUp")
		if scaling.Status == "True" && strings.Contains(scaling.Message, "blocked") && now.Sub(scaling.Since.Time) > blockedPatience {
			return model.Stall{What: "MachineSet " + set.Name + " has made no Machine", Cause: scaling.Text(), Since: scaling.Since.Time}
		}
	}
	return model.Stall{}
}
