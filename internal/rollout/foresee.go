package rollout

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
)

// goalOf keeps the pools level with their control plane, which moves one minor version at a time.
func goalOf(file *spec.File, cluster state.Cluster) sequence.Goal {
	return sequence.Goal{Target: file.Target(), ControlPlane: cluster.ControlPlane, LevelFirst: true}
}

// addonUpdates keeps the add-ons level too, so that a run which reads them again after each move has the plan's steps.
func addonUpdates(file *spec.File, installed []addon.Addon, controlPlane model.Version) []addon.Update {
	if controlPlane.MinorsBehind(file.To) < 0 {
		return nil
	}
	level := addon.Plan(installed, controlPlane, controlPlane, file.Addons)
	return append(level, addon.Plan(addon.After(installed, level), controlPlane, file.To, file.Addons)...)
}

// foresight lists a stage's steps by the sequence that its workers follow.
type foresight struct {
	view   *View
	stage  spec.Stage
	status StageStatus
	listed fleetIndex
	// hasStep holds the refs that have a step so far, in this stage or an earlier one.
	hasStep map[string]bool
	// addons holds each cluster's updates, by its ref.
	addons map[string][]addon.Update
}

func (f foresight) stepsOf(member state.Cluster) (steps []Step) {
	if f.listed.cluster(member) == nil {
		return nil
	}
	goal := goalOf(f.view.File, member)
	goal.ControlPlane = goal.ControlPlane && f.isLeft(member.Ref)
	isLater := f.hasStep[member.Ref]
	foreseen, _ := sequence.Foresee(goal, f.clusterOf(member))
	for _, next := range foreseen {
		ref := next.Subject.Ref
		isLater = isLater || (next.Kind == sequence.UpgradeControlPlane && f.hasStep[ref])
		step := Step{
			Ref: ref, Action: next.Kind, ControlPlane: next.Kind == sequence.UpgradeControlPlane, From: next.From, Target: next.Target,
			Checks: []model.Check{}, subject: next.Subject, isLater: isLater || f.hasStep[ref],
		}
		f.explain(&step, next)
		steps = append(steps, step)
		f.hasStep[ref] = f.hasStep[ref] || (next.Kind != sequence.PauseNodePool && next.Kind != sequence.UpdateAddon)
	}
	return steps
}

func (f foresight) explain(step *Step, next sequence.Step) {
	run := f.listed.runOf(next.Subject)
	switch {
	case next.Kind == sequence.UpdateAddon:
		step.From = model.Version(next.Addon.From)
	case next.Spared:
		step.Warnings = []string{staysPaused(next.Subject)}
	case next.Kind == sequence.WatchNodePool:
		step.Warnings = []string{"it cannot be paused, and will only be watched: " + next.Subject.ReadOnly}
	case step.isLater && !f.hasStep[step.Ref] && run != nil && run.IsManualFreeze:
		step.Warnings = []string{describeFreeze(run)}
	}
	if !step.hasPreflight() {
		step.Checked, step.OK = true, true
	}
}

// clusterOf is a member as the last poll showed it.
func (f foresight) clusterOf(member state.Cluster) sequence.Cluster {
	member = f.listed.withOwnContext(member)
	cluster := sequence.Cluster{ControlPlane: member.Subject(), Version: f.listed.cluster(member).Version}
	if member.ControlPlane {
		cluster.Addons = f.addons[member.Ref]
	}
	for _, pool := range member.Pools {
		named := member.SubjectOf(pool)
		row := f.listed.row(named)
		if row == nil || !f.isLeft(named.Ref) {
			continue
		}
		_, hasOlderNodes := f.listed.behind(named, row.Version)
		isBehind := row.Version.Valid() && f.view.File.To != "" && !row.Version.AtLeast(f.view.File.To)
		cluster.Members = append(cluster.Members, sequence.Member{
			Subject: named, Version: row.Version, Unfinished: hasOlderNodes || !isBehind,
		})
	}
	var nodePools []model.Pool
	for _, row := range f.listed.allNodePoolsOf(member) {
		nodePools = append(nodePools, row.Pool)
	}
	for _, nodePool := range sequence.NodePoolMembers(nodePools) {
		ref := nodePool.Subject.Ref
		nodePool.Spared = sparesNodePool(f.stage, nodePool.Subject) || f.status.standingOf(ref) == Skipped
		nodePool.Unfinished = nodePool.Unfinished || f.status.standingOf(ref) == Running
		cluster.Members = append(cluster.Members, nodePool)
	}
	return cluster
}

func (f foresight) isLeft(ref string) bool {
	standing := f.status.standingOf(ref)
	return standing != "" && standing != Done && standing != Skipped
}

// poolsLeftBehind warns of the cloud's pools that no stage takes, in a cluster whose control plane moves.
func (f foresight) poolsLeftBehind(member state.Cluster) (warnings []string) {
	if !member.ControlPlane || !f.hasStep[member.Ref] {
		return nil
	}
	for _, pool := range f.listed.named(member, member.Pools).OtherPools {
		if !f.view.State.HasMember(pool.Ref) && pool.ReadOnly == "" && pool.State != model.StateStopped {
			warnings = append(warnings,
				fmt.Sprintf("%s is excluded, and stays on %s while its control plane moves", pool.Ref, pool.Version))
		}
	}
	return warnings
}
