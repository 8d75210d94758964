package capi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	checkTemplate model.CheckID = "machine-template"
	checkStrategy model.CheckID = "roll-strategy"
	checkTopology model.CheckID = "topology"
	checkGitOps   model.CheckID = "gitops"
)

// imageFields are where the infrastructure providers' machine templates name an image.
var imageFields = []string{"image", "imageName", "customImage", "template", "templateID", "ami.id", "disk.image"}

// UpgradeTargets implements clouds.Upgrader. Cluster API has no list of versions, so the control plane's is the one on offer.
func (c *client) UpgradeTargets(_ context.Context, pool model.Pool) (clouds.UpgradeTargets, error) {
	return clouds.UpgradeTargets{Pool: cloudkit.Newer(pool.Version, pool.Cluster.Version)}, nil
}

// Preflight implements clouds.Upgrader.
func (c *client) Preflight(ctx context.Context, pool model.Pool, upgrade clouds.PoolUpgrade) []model.Check {
	checks := []model.Check{strategyCheck(pool), gitOpsCheck(pool)}
	if upgrade.Target.Rollback {
		return checks // PreflightRollback has judged the template
	}
	read, err := c.read(ctx, pool)
	switch {
	case err != nil:
		return append(checks, model.NotChecked(checkTemplate, err.Error()))
	case pool.TopologyName != "":
		return append(checks, topologyCheck(read, upgrade.Target))
	}
	return append(checks, templateCheck(ctx, read, upgrade.Target))
}

func strategyCheck(pool model.Pool) model.Check {
	switch {
	case pool.RollStrategy == onDelete:
		return model.Refused(checkStrategy, "its strategy is OnDelete, so nothing would replace its Machines", "Use RollingUpdate.")
	case pool.MaxUnavailable.Of(pool.CurrentSize(), 0) > 0:
		message := fmt.Sprintf("its maxUnavailable is %s, so it may run short during the roll", pool.MaxUnavailable)
		return model.Warning(checkStrategy, message, "Add --headroom, or set maxUnavailable to 0.")
	}
	return model.Passed(checkStrategy, "new Machines are added before old ones go")
}

func gitOpsCheck(pool model.Pool) model.Check {
	gitOps := pool.GitOps
	switch {
	case gitOps.SetsSize && pool.Autoscaling == model.On:
		return model.Failed(checkGitOps, gitOps.SizeRisk(), "Or "+gitOps.Pause+", and accept this.")
	case gitOps.Tool != "":
		return model.Warning(checkGitOps, gitOps.Tool+" manages it, so a sync may undo this change", "Make the same change in Git.")
	}
	return model.Passed(checkGitOps, "it has no mark of Argo CD or Flux")
}

// topologyCheck holds only for an entry whose upgrade is deferred: any other follows the Cluster's version by itself.
func topologyCheck(read reading, target model.Target) model.Check {
	pool, version := read.pool, versionOf(read.owner.Spec.Topology.Version)
	entry, index := read.owner.entry(pool.TopologyName)
	earlier := read.owner.Spec.Topology.Workers.MachineDeployments[:index+1]
	switch {
	case target.Version != version:
		return model.Refused(checkTopology, fmt.Sprintf("it can take only its topology's version, which is %s", version), "")
	case pool.Version == version:
		return model.Passed(checkTopology, "the topology has given it this version already")
	case slices.ContainsFunc(earlier, func(e topologyEntry) bool { return e.has(holdAnnotation) }):
		return model.Refused(checkTopology, "the topology's upgrade is held at or before it",
			"Replace "+holdAnnotation+" with "+deferAnnotation+".")
	case !entry.has(deferAnnotation):
		return model.Refused(checkTopology, "its upgrade is not deferred, so Cluster API will begin it unasked",
			"Freeze it now, and follow it with `"+model.Program+" watch`. Next time, annotate its entry with "+deferAnnotation+" first.")
	case pool.Paused:
		return model.Refused(checkTopology, "its rollout is paused", "Run `clusterctl alpha rollout resume` first.")
	}
	return model.Passed(checkTopology, "its upgrade is deferred, and will be released")
}

func templateCheck(ctx context.Context, read reading, target model.Target) model.Check {
	if target.MachineTemplate != "" && !read.hasSets {
		return model.Refused(checkTemplate, "this login may not list MachineSets, which tell a Machine's template",
			"Apply the role in docs/policies again.")
	}
	ref := read.group.Spec.Template.Spec.InfrastructureRef
	isNew := target.MachineTemplate != "" && target.MachineTemplate != ref.Name
	if isNew {
		ref.Name = target.MachineTemplate
	}
	var template machineTemplate
	resource, err := read.resourceOf(ctx, ref)
	if err == nil {
		template, err = kubeobject.Get[machineTemplate](ctx, read.api, resource.In(read.group.Namespace), ref.Name)
	}
	name, field := ref.Kind+" "+ref.Name, imageField(template)
	switch {
	case transport.ClassOf(err) == transport.NotFound:
		return model.Refused(checkTemplate, "there is no "+name+" in namespace "+read.group.Namespace, "Create it first.")
	case err != nil:
		return model.NotChecked(checkTemplate, err.Error())
	case isNew:
		return model.Passed(checkTemplate, name+" exists")
	case field != "" && target.Version != "" && target.Version != read.pool.Version:
		return model.Failed(checkTemplate, fmt.Sprintf("%s names its image in %s, which usually fixes the version", name, field),
			"Create a template with an image for "+string(target.Version)+", and pass its name with --machine-template. "+
				"Accept this if the Machines install Kubernetes when they boot.")
	}
	return model.Passed(checkTemplate, name+" has no field that is known to name an image")
}

func imageField(template machineTemplate) string {
	for _, field := range imageFields {
		value, _, _ := unstructured.NestedFieldNoCopy(template.Spec.Template.Spec, strings.Split(field, ".")...)
		if value != nil && value != "" {
			return field
		}
	}
	return ""
}

// Progress implements clouds.Upgrader. A roll of Cluster API never fails: it goes on trying, unless it is paused.
func (c *client) Progress(_ context.Context, pool model.Pool, target model.Target) (clouds.Progress, error) {
	progress := clouds.Progress{
		State: clouds.RollIdle, Outdated: cloudkit.Outdated(pool.Machines, false),
		CancelWarning: "The MachineDeployment is left paused. An upgrade, or `clusterctl alpha rollout resume`, lets it roll on.",
	}
	isAimed := (target.Version == "" || pool.Version.Matches(target.Version)) &&
		(target.MachineTemplate == "" || pool.MachineTemplate == target.MachineTemplate)
	if !isAimed {
		progress.Outdated = cloudkit.Outdated(pool.Machines, true)
	}
	if !isAimed && pool.TopologyName == "" {
		progress.AimedElsewhere = model.Target{Version: pool.Version, MachineTemplate: pool.MachineTemplate}.String()
	}
	progress.Message = pool.Holdup.Cause
	for _, machine := range pool.Machines {
		if machine.State == model.MachineFailed {
			progress.Message = "Machine " + machine.Name + " has failed; delete it, and Cluster API makes another"
		}
	}
	switch {
	case pool.State == model.StateUpgrading:
		progress.State = clouds.RollRunning
	case pool.Paused && !pool.State.InFlight():
		progress.State, progress.Message = clouds.RollFailed, "the MachineDeployment is paused"
	}
	// A paused one is never done: it may grow from an old MachineSet.
	isSettled := pool.State == model.StateReady && pool.Unrecognized == ""
	progress.Reached = isAimed && isSettled && len(progress.Outdated) == 0 && cloudkit.AllRunning(pool)
	return progress, nil
}
