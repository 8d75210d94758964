// Package preflight holds the checks that every cloud shares. It judges facts
// that have been read already, and reads nothing itself.
package preflight

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// Pool is what is known of a pool before its upgrade.
type Pool struct {
	Pool model.Pool
	Can  clouds.Capabilities
	// Nodes are the pool's, or nil if they are not known. ClusterErr is why the cluster cannot be used.
	Nodes      []model.Node
	ClusterErr error
	// Outdated are the ids of the machines to replace.
	Outdated []string
	// OpenRun describes an unfinished run on the pool, if there is one.
	OpenRun string
	// LiftsAbort means that an abort has paused the pool's roll, and that a person asks for this pool by name.
	LiftsAbort bool
	// IsRollback means that the upgrade which is undone may well have left the pool unsettled.
	IsRollback bool
	Forecast   Forecast
	Handover   Handover
	Terraform  model.Verdict
}

// Checks returns the checks of the pool, apart from those of its version.
func (p Pool) Checks() []model.Check {
	checks := []model.Check{p.settled(), Reachable(p.ClusterErr, p.Can.ClientReplacesNodes || p.IsRollback)}
	checks = append(checks, p.Forecast.checks(p.Can.Roll)...)
	if p.Can.ClientReplacesNodes {
		checks = append(checks, p.nodeMissing())
	}
	return append(checks, terraformDownscale(p.Terraform), p.Handover.check())
}

func (p Pool) settled() model.Check {
	pool := p.Pool
	if unknown := pool.UnknownState(); unknown != "" {
		return unknownState(unknown)
	}
	if pool.State == model.StateStopped && !pool.Desired.IsKnown() {
		return model.Refused(model.CheckPoolUnsettled, "the pool is stopped, so it has no size to hold", "Start the pool first.")
	}
	troubles := p.troubles()
	if len(troubles) > 0 && p.IsRollback {
		return model.Warning(model.CheckPoolUnsettled, strings.Join(troubles, "; "), "")
	}
	if len(troubles) > 0 {
		return model.Failed(model.CheckPoolUnsettled, strings.Join(troubles, "; "),
			"Wait for the pool to settle, or fix its nodes. If accepted, the hold is the larger of desired and live.")
	}
	if p.LiftsAbort {
		return model.Warning(model.CheckPoolUnsettled, "an abort has paused its roll, and this lets it roll on",
			"If its new machines were at fault, name another --machine-template, or run `"+model.Program+" rollback`.")
	}
	if reason := pool.Unwritable(); reason != "" {
		return model.NotChecked(model.CheckPoolUnsettled, reason)
	}
	if !pool.Ready.IsKnown() {
		message := fmt.Sprintf("the cloud shows %s of %s nodes, but their readiness cannot be read", pool.Live, pool.Desired)
		return model.NotChecked(model.CheckPoolUnsettled, message)
	}
	return model.Passed(model.CheckPoolUnsettled, fmt.Sprintf("%s of %s nodes are ready", pool.Ready, pool.Desired))
}

func unknownState(quoted string) model.Check {
	return model.Refused(model.CheckPoolUnsettled, "the cloud reports "+quoted+", which poolguard does not know",
		"Wait for that to change, or use a newer poolguard.")
}

func (p Pool) troubles() []string {
	pool := p.Pool
	var troubles []string
	if pool.State != model.StateReady && !p.LiftsAbort {
		troubles = append(troubles, strings.TrimSuffix(fmt.Sprintf("the pool is %s (%s)", pool.State, pool.StateDetail), " ()"))
	}
	if p.OpenRun != "" {
		troubles = append(troubles, "a run is unfinished: "+p.OpenRun)
	}
	hasSurplus := pool.Desired.Below(model.Known(pool.CurrentSize()))
	if hasSurplus || pool.Live.Below(pool.Desired) {
		troubles = append(troubles, fmt.Sprintf("it wants %s nodes and has %s", pool.Desired, pool.Live))
	}
	if pool.Ready.Below(pool.Live) {
		troubles = append(troubles, fmt.Sprintf("only %s of %s nodes are ready", pool.Ready, pool.Live))
	}
	if p.ClusterErr == nil && p.Nodes == nil {
		troubles = append(troubles, "none of the cluster's Nodes belongs to it, so check the kubeconfig context")
	}
	if i := slices.IndexFunc(p.Nodes, func(n model.Node) bool { return n.Leaving }); i >= 0 {
		troubles = append(troubles, "the autoscaler is removing node "+p.Nodes[i].Name)
	}
	return troubles
}

// Reachable checks that the Kubernetes API answers, and is the right one. If needed, its failure cannot be accepted.
func Reachable(clusterErr error, needed bool) model.Check {
	if clusterErr == nil {
		return model.Passed(model.CheckClusterUnreachable, "the Kubernetes API answers")
	}
	if errors.Is(clusterErr, model.ErrWrongCluster) {
		return model.Refused(model.CheckClusterUnreachable, clusterErr.Error(), "`"+model.Program+" doctor` checks every cluster.")
	}
	check := model.Failed(model.CheckClusterUnreachable, fmt.Sprintf("the Kubernetes API does not answer: %v", clusterErr),
		"Name a working kubeconfig context under clusterContexts; `"+model.Program+" doctor` says more. "+
			"If accepted, drains are not checked and only this machine can resume.")
	check.Final = needed
	return check
}

func (p Pool) nodeMissing() model.Check {
	if p.ClusterErr != nil {
		return model.NotChecked(model.CheckNodeMissing, "the cluster does not answer")
	}
	hasNode := map[string]bool{}
	for _, node := range p.Nodes {
		machine, _ := p.Pool.MachineOf(node)
		hasNode[machine.ID] = true
	}
	var missing []string
	for _, machine := range p.Pool.Machines {
		if machine.State == model.MachineRunning && !hasNode[machine.ID] && slices.Contains(p.Outdated, machine.ID) {
			missing = append(missing, machine.ID)
		}
	}
	if len(missing) == 0 {
		return model.Passed(model.CheckNodeMissing, "each machine to replace has a Node to drain")
	}
	return model.Failed(model.CheckNodeMissing, "no Node has the providerID, name or address of "+model.ListSome(missing, namesShown),
		"Find out why with `kubectl get nodes -o wide`. If accepted, these machines are replaced without a drain.")
}

// Handover is what was learned of our permissions in kube-system.
type Handover struct {
	Missing []string
	Err     error
}

func (h Handover) check() model.Check {
	if h.Err != nil {
		return model.NotChecked(model.CheckHandover, h.Err.Error())
	}
	if len(h.Missing) == 0 {
		return model.Passed(model.CheckHandover, "a colleague could see this run and take it over")
	}
	return model.Warning(model.CheckHandover,
		"without permission to "+strings.Join(h.Missing, ", ")+" in kube-system, colleagues will not see this run, "+
			"cannot resume it and are not kept out",
		"Apply docs/policies/kubernetes-read-write.yaml, which grants that and no more.")
}
