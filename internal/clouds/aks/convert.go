package aks

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func toCluster(item managedCluster) model.Cluster {
	p := item.Properties
	// Azure spells this part of an id both ways, and records are keyed by it.
	id := strings.Replace(item.ID, "/resourcegroups/", "/resourceGroups/", 1)
	subscription, _, _ := strings.Cut(id, "/resourceGroups/")
	cluster := model.Cluster{
		ID: model.ClusterID(id), Name: item.Name, Region: item.Location, Project: path.Base(subscription),
		Version: p.CurrentKubernetesVersion,
	}
	if p.NodeResourceGroup != "" {
		cluster.ProviderIDPart = subscription + "/resourceGroups/" + p.NodeResourceGroup + "/"
	}
	cluster.State, cluster.StateDetail = p.state()
	if host := cmp.Or(p.PrivateFQDN, p.FQDN); host != "" {
		cluster.Address = "https://" + host
	}
	return cluster
}

// The ways in which AKS replaces nodes, in our own words.
const (
	surge   = "surge"
	noSurge = "no surge"
	spot    = "spot"
)

// mostSurge reads maxSurge: a number of nodes or a share of the pool, and the default if unset.
func mostSurge(setting string, count int) int {
	digits, isShare := strings.CutSuffix(cmp.Or(setting, string(defaultSurge)), "%")
	n, err := strconv.Atoi(digits)
	switch {
	case err != nil || n < 0:
		return 1
	case isShare:
		return count - count*100/(100+n) // count has the surge in it already
	}
	return n
}

// operations are the values of provisioningState, a free string, that are known to pass by themselves.
var operations = []string{
	"Accepted", "Creating", "Updating", "Scaling", "Starting", "Stopping", "Migrating", "Canceling", "Deleting", "InProgress",
	"RefreshingServicePrincipalProfile", "RotatingClusterCertificates",
}

func (s status) state() (model.State, string) {
	word, power := s.ProvisioningState, cmp.Or(s.PowerState.Code, "Running")
	switch {
	case word == "Succeeded" && s.stopped():
		return model.StateStopped, power
	case word == "Succeeded" && power != "Running":
		return model.StateUnknown, power
	case word == "Succeeded":
		return model.StateReady, word
	case word == "Failed", word == "Canceled":
		return model.StateFailed, word + s.reason()
	case strings.HasPrefix(word, "Upgrading"):
		return model.StateUpgrading, word
	case slices.Contains(operations, word):
		return model.StateBusy, word
	}
	return model.StateUnknown, word
}

func (s status) reason() string {
	failure := s.Status.ProvisioningError
	if failure == (cloudkit.APIError{}) {
		return ""
	}
	return fmt.Sprintf(": %s [%s]", failure.Message, failure.Code)
}

// pool adds to a pool what its cluster decides for it.
func (m managedCluster) pool(p agentPool) model.Pool {
	pool := toPool(toCluster(m), p)
	if m.Properties.UpgradeSettings.OverrideSettings.inForce() {
		pool.DrainEnd = model.DrainSkipped
	}
	return pool
}

func toPool(cluster model.Cluster, p agentPool) model.Pool {
	pool := model.Pool{
		ID: model.PoolID(string(cluster.ID) + "/agentPools/" + p.Name), Cloud: cloud, Cluster: cluster, Name: p.Name,
		Version: p.CurrentOrchestratorVersion, Image: p.NodeImageVersion, ImageType: p.OSSKU, MachineType: p.VMSize,
		Autoscaling: model.SwitchOf(p.EnableAutoScaling == model.On), Size: model.Size{Desired: p.Count}, RollStrategy: p.strategy(),
		KeepsStoppedNodes: p.ScaleDownMode == "Deallocate" || p.ScaleSetEvictionPolicy == "Deallocate",
	}
	if pool.Autoscaling == model.On {
		pool.Min, pool.Max = p.MinCount, p.MaxCount
	}
	if p.Mode == "System" {
		pool.KeepsOneNode = "It is a System pool, which runs AKS's own pods and cannot be empty"
	}
	noteNewNodes(&pool, p)
	pool.State, pool.StateDetail = p.state()
	cloudkit.NoteUnknownStates(&pool)
	if !pool.State.InFlight() && cluster.State.InFlight() {
		pool.State, pool.StateDetail = model.StateBusy, "cluster "+cluster.StateDetail
	}
	if pool.State == model.StateUpgrading && pool.RollStrategy == surge {
		pool.Surge = mostSurge(p.UpgradeSettings.MaxSurge, p.Count.Or(0))
	}
	if p.stopped() {
		pool.Desired = model.Count{}
		pool.SizeDoubt = "it is stopped, and AKS tells its size only while it runs; start it first"
	}
	if p.Type == virtualMachines {
		pool.Autoscaling = model.SwitchUnknown
		pool.ReadOnly = "a pool of type VirtualMachines keeps its sizes in profiles"
	}
	return pool
}

func (p agentPool) strategy() string {
	switch {
	case p.ScaleSetPriority == "Spot":
		return spot
	case isAboveZero(p.UpgradeSettings.MaxUnavailable) && !isAboveZero(p.UpgradeSettings.MaxSurge):
		return noSurge
	}
	// With both settings, AKS takes nodes away first only if it gets no new one.
	return surge
}

func isAboveZero(amount string) bool { return strings.Trim(amount, "0%") != "" }
