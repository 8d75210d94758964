package aks

import (
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// status is what a cluster and a pool both say of themselves.
type status struct {
	ProvisioningState string
	PowerState        struct{ Code string }
	Status            struct{ ProvisioningError cloudkit.APIError }
}

func (s status) stopped() bool  { return s.PowerState.Code == "Stopped" }
func (s status) creating() bool { return s.ProvisioningState == "Creating" }

type managedCluster struct {
	ID, Name, Location string
	Properties         struct {
		status
		CurrentKubernetesVersion model.Version
		FQDN, PrivateFQDN        string
		SupportPlan              string
		AutoUpgradeProfile       struct{ UpgradeChannel, NodeOSUpgradeChannel string }
		NetworkProfile           struct{ NetworkPlugin, NetworkPluginMode string }
		UpgradeSettings          struct{ OverrideSettings upgradeOverride }
		AutoScalerProfile        map[string]any
		NodeResourceGroup        string
		AgentPoolProfiles        []agentPool
	}
}

// upgradeOverride makes every roll in a cluster bypass disruption budgets, for a time.
type upgradeOverride struct {
	ForceUpgrade bool
	Until        string
}

// inForce takes an end that cannot be read for one that has not come.
func (o upgradeOverride) inForce() bool {
	end, err := time.Parse(time.RFC3339, o.Until)
	return o.ForceUpgrade && (err != nil || time.Now().Before(end))
}

func (m managedCluster) check() error {
	p := m.Properties
	return cloudkit.Fields{
		"id": m.ID != "", "name": m.Name != "", "provisioningState": p.ProvisioningState != "",
		"currentKubernetesVersion": p.CurrentKubernetesVersion != "" || p.creating(),
	}.Require("cluster " + m.Name)
}

type agentPool struct {
	status
	Name, Mode, Type, VMSize, NodeImageVersion, ScaleSetPriority string
	OSSKU, ScaleDownMode, ScaleSetEvictionPolicy, ETag           string
	Count, MinCount, MaxCount                                    model.Count
	EnableAutoScaling                                            model.Switch
	CurrentOrchestratorVersion                                   model.Version
	UpgradeSettings                                              struct {
		MaxSurge, MaxUnavailable string
		DrainTimeoutInMinutes    int
		UndrainableNodeBehavior  string
	}
	NodeLabels                map[string]string
	NodeTaints                []string
	VnetSubnetID, PodSubnetID string
	PodIPAllocationMode       string
	MaxPods                   int64
}

// virtualMachines is the type of pool that keeps its sizes in profiles.
const virtualMachines = "VirtualMachines"

// check allows for a pool of fixed size, which may leave out enableAutoScaling.
func (p agentPool) check() error {
	sized := p.Type != virtualMachines && !p.stopped()
	bounded := sized && p.EnableAutoScaling == model.On
	return cloudkit.Fields{
		"name": p.Name != "", "provisioningState": p.ProvisioningState != "",
		"currentOrchestratorVersion": p.CurrentOrchestratorVersion != "" || p.creating(),
		"count":                      p.Count.IsKnown() || !sized,
		"enableAutoScaling":          p.EnableAutoScaling != model.SwitchUnknown || !p.MaxCount.IsKnown(),
		"minCount":                   p.MinCount.IsKnown() || !bounded,
		"maxCount":                   p.MaxCount.IsKnown() || !bounded,
	}.Require("pool " + p.Name)
}

// poolResource is a pool as its own URL gives it.
type poolResource struct {
	ID, Name   string
	Properties agentPool
}

func (r poolResource) pool() agentPool {
	r.Properties.Name = r.Name
	return r.Properties
}
