package rollout

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
)

// stepList foresees what a worker will do in one cluster.
type stepList struct {
	file   *spec.File
	stage  spec.Stage
	status StageStatus
	listed fleetIndex
	// versions holds where earlier steps, those of earlier stages too, leave each ref.
	versions map[string]model.Version

	steps    []Step
	warnings []string
	// isLater means that the control plane has made its second move, or moved in an earlier stage.
	isLater bool
}

func (l *stepList) addCluster(cluster state.Cluster) {
	known := l.listed.cluster(cluster)
	if known == nil {
		return
	}
	cluster = l.listed.withOwnContext(cluster)
	l.isLater = l.versions[cluster.Ref] != ""
	pools := l.poolsLeft(cluster)
	current := known.Version
	for cluster.ControlPlane && l.isLeft(cluster.Ref) && current.Valid() && !isAtLeast(current, l.file.To) {
		l.addPools(pools, current.Minor())
		next := nextMinor(current, l.file.To)
		l.isLater = l.versions[cluster.Ref] != ""
		l.add(cluster.Subject(), current, model.Target{Version: next})
		current = next
		l.addPools(pools, levelFor(current, l.file.To))
	}
	l.addPools(pools, l.file.To)
}

// poolsLeft returns the cloud's pools and then the NodePools, each with its present version.
func (l *stepList) poolsLeft(cluster state.Cluster) (pools []model.Pool) {
	for _, pool := range cluster.Pools {
		subject := cluster.SubjectOf(pool)
		row := l.listed.row(subject)
		if row != nil && l.isLeft(subject.Ref) {
			subject.Version = row.Version
			pools = append(pools, subject)
		}
	}
	for _, row := range l.listed.nodePoolsOf(l.stage, cluster) {
		switch {
		case !l.isLeft(row.Ref):
		case row.ReadOnly != "":
			l.warnings = append(l.warnings, fmt.Sprintf("%s cannot be paused, and will only be watched: %s", row.Ref, row.ReadOnly))
		default:
			pool := row.Pool
			pool.Version = model.Version(pool.Version.Short())
			pools = append(pools, pool)
		}
	}
	return pools
}

func (l *stepList) isLeft(ref string) bool {
	standing := l.status.standingOf(ref)
	return standing != "" && standing != Done && standing != Skipped
}

func (l *stepList) addPools(pools []model.Pool, level model.Version) {
	for _, pool := range pools {
		target := model.Target{Version: level, Image: l.file.Image}
		if pool.Karpenter != nil {
			target.Version = level.Minor()
		}
		from := cmp.Or(l.versions[pool.Ref], pool.Version)
		isUnfinished := l.versions[pool.Ref] == "" && level == l.file.To
		if isUnfinished || !isAtLeast(from, target.Version) {
			l.add(pool, from, target)
		}
	}
}

// add marks all but a ref's first step as later.
func (l *stepList) add(subject model.Pool, from model.Version, target model.Target) {
	l.steps = append(l.steps, Step{
		Ref: subject.Ref, ControlPlane: subject.ID == "", From: from, Target: target, Checks: []model.Check{},
		subject: subject, isLater: l.isLater || l.versions[subject.Ref] != "",
	})
	step, row := &l.steps[len(l.steps)-1], l.listed.row(subject)
	if step.isLater && l.versions[subject.Ref] == "" && row != nil && row.Run != nil && row.Run.IsManualFreeze {
		step.Warnings = []string{describeFreeze(row.Run)}
	}
	l.versions[subject.Ref] = target.Version
}
