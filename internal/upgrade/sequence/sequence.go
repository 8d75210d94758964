// Package sequence knows the order of a cluster's upgrade. Next is pure, and both the plans and the runs of
// `upgrade --cluster` and of a rollout follow it, so that a plan cannot omit what a run does.
package sequence

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// Goal is where a cluster is to go.
type Goal struct {
	Target model.Target
	// ControlPlane means that the control plane goes there too, and the NodePools with it.
	ControlPlane bool
	// LevelFirst takes the control plane one minor version at a time, and the pools level with it before each move.
	LevelFirst bool
}

// Role is how a member follows its control plane.
type Role int

// The roles, in the order in which their members are upgraded.
const (
	Pool            Role = iota // a cloud's own
	NodePool                    // paused before the control plane moves, and released after the pools
	WatchedNodePool             // cannot be edited, so it moves in its own time
)

// Member is a pool of a cluster.
type Member struct {
	Subject model.Pool
	Role    Role
	// Version is the oldest that it runs. It is empty if that is not known, or if it has no node.
	Version model.Version
	// Unfinished means that it needs a step whatever its version is.
	Unfinished bool
	// PausedFor is the control plane's version for which its drift has been paused.
	PausedFor model.Version
	// Spared means that it is not upgraded. A NodePool is paused all the same, or it would follow the control plane.
	Spared bool
}

// NodePoolMembers returns the NodePools among some pools that follow their control plane.
func NodePoolMembers(pools []model.Pool) (members []Member) {
	for _, pool := range pools {
		member := Member{Subject: pool, Role: NodePool, Version: model.Version(pool.Version.Short()), Unfinished: pool.DriftIsPaused()}
		if pool.ReadOnly != "" {
			member.Role = WatchedNodePool
		}
		if pool.Kind() == model.SubjectNodePool && (member.Role == WatchedNodePool || !pool.BlocksDriftItself()) {
			members = append(members, member)
		}
	}
	return members
}

// Cluster is how far a cluster has come.
type Cluster struct {
	ControlPlane model.Pool
	Version      model.Version
	// Unfinished means that the control plane needs a step although it shows the goal's version.
	Unfinished bool
	Members    []Member
	// Addons are the updates that are left, in their order.
	Addons []addon.Update
}

// Kind is what a step does.
type Kind string

// The kinds of step.
const (
	UpgradePool         Kind = "upgrade-pool"
	PauseNodePool       Kind = "pause-nodepool"
	UpgradeControlPlane Kind = "upgrade-control-plane"
	ReleaseNodePool     Kind = "release-nodepool"
	WatchNodePool       Kind = "watch-nodepool"
	UpdateAddon         Kind = "update-addon"
)

var upgradeKinds = map[Role]Kind{Pool: UpgradePool, NodePool: ReleaseNodePool, WatchedNodePool: WatchNodePool}

// Step is one thing to do to one subject.
type Step struct {
	Kind    Kind
	Subject model.Pool
	From    model.Version
	// Target is the subject's. For a pause it is the control plane's.
	Target model.Target
	// Spared marks the pause of a NodePool that no later step releases.
	Spared bool
	// Addon is set for UpdateAddon, whose subject is the control plane.
	Addon addon.Update
}

// Next returns the step that a cluster needs now, if any.
func Next(goal Goal, cluster Cluster) (Step, bool) {
	if goal.Target.Rollback {
		return nextOfRollback(goal, cluster)
	}
	moves := goal.ControlPlane && (cluster.Unfinished || (cluster.Version.Valid() && !cluster.Version.AtLeast(goal.Target.Version)))
	if !moves {
		return nextAtRest(cluster, goal.Target, func(addon.Update) bool { return true })
	}
	target := goal.Target
	if goal.LevelFirst {
		isOfThisLevel := func(update addon.Update) bool { return cluster.Version.AtLeast(update.For) }
		if step, isDue := nextAtRest(cluster, model.Target{Version: cluster.Version.Minor()}, isOfThisLevel); isDue {
			return step, true
		}
		if cluster.Version.MinorsBehind(target.Version) > 1 {
			target.Version = cluster.Version.PlusMinors(1)
		}
	}
	if len(cluster.Addons) > 0 && cluster.Addons[0].When == addon.BeforeControlPlane && target.Version.AtLeast(cluster.Addons[0].For) {
		return cluster.addonStep(), true
	}
	for _, member := range cluster.Members {
		if member.Role == NodePool && member.PausedFor != target.Version {
			return Step{Kind: PauseNodePool, Subject: member.Subject, From: member.Version, Target: target, Spared: member.Spared}, true
		}
	}
	return Step{Kind: UpgradeControlPlane, Subject: cluster.ControlPlane, From: cluster.Version, Target: target}, true
}

// nextOfRollback goes the other way: the pools, the add-ons, the control plane, and any add-on that had to wait for that.
func nextOfRollback(goal Goal, cluster Cluster) (Step, bool) {
	step, isDue := nextMember(cluster, goal.Target)
	if !isDue && len(cluster.Addons) > 0 && (cluster.Addons[0].When == addon.AfterPools || !cluster.Unfinished) {
		return cluster.addonStep(), true
	}
	if isDue || !cluster.Unfinished {
		return step, isDue
	}
	return Step{Kind: UpgradeControlPlane, Subject: cluster.ControlPlane, From: cluster.Version, Target: goal.Target}, true
}

// nextAtRest is for a control plane that stays where it is: the add-ons that it lacks, the members, and then the other add-ons.
func nextAtRest(cluster Cluster, level model.Target, isDue func(addon.Update) bool) (Step, bool) {
	hasAddon := len(cluster.Addons) > 0 && isDue(cluster.Addons[0])
	step, hasMember := nextMember(cluster, level)
	if hasAddon && (!hasMember || cluster.Addons[0].When != addon.AfterPools) {
		return cluster.addonStep(), true
	}
	return step, hasMember
}

func (c Cluster) addonStep() Step {
	return Step{Kind: UpdateAddon, Subject: c.ControlPlane, From: c.Version, Target: c.Addons[0].Target(), Addon: c.Addons[0]}
}

func nextMember(cluster Cluster, level model.Target) (Step, bool) {
	for _, role := range []Role{Pool, NodePool, WatchedNodePool} {
		target := level
		if role != Pool {
			target = model.Target{Version: level.Version.Minor()} // Karpenter chooses the patch
		}
		for _, member := range cluster.Members {
			isBehind := member.Version.Valid() && target.Version != "" && !member.Version.AtLeast(target.Version)
			if member.Role == role && !member.Spared && (member.Unfinished || isBehind) {
				return Step{Kind: upgradeKinds[role], Subject: member.Subject, From: member.Version, Target: target}, true
			}
		}
	}
	return Step{}, false
}

// After returns the cluster as a step that succeeds leaves it.
func (c Cluster) After(step Step) Cluster {
	if step.Kind == UpdateAddon {
		c.Addons = c.Addons[1:]
		return c
	}
	c.Members = slices.Clone(c.Members)
	if step.Kind == UpgradeControlPlane {
		c.Version = step.Target.Version
		c.Unfinished = false
	}
	for i := range c.Members {
		member := &c.Members[i]
		switch {
		case step.Kind == UpgradeControlPlane:
			member.Unfinished = member.Unfinished || member.Role == NodePool // even an empty one waits for its release
		case member.Subject.Ref != step.Subject.Ref:
		case step.Kind == PauseNodePool:
			member.PausedFor = step.Target.Version
		default:
			member.Unfinished = false
			if !member.Version.AtLeast(step.Target.Version) {
				member.Version = cmp.Or(step.Target.Version, member.Version)
			}
		}
	}
	return c
}

// Foresee returns every step that a cluster needs, if each succeeds, and the cluster after them.
func Foresee(goal Goal, cluster Cluster) ([]Step, Cluster) {
	var steps []Step
	for {
		step, isDue := Next(goal, cluster)
		if !isDue {
			return steps, cluster
		}
		steps = append(steps, step)
		cluster = cluster.After(step)
	}
}
