package faultsim

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// The checks of this file are not safety rules, and have numbers after theirs.
const (
	noStaysNo = 11 + iota
	exitZeroIsTrue
	everyRunEnds
	drainedFirst
	copyIsKept
	inOrder
	inWindow
	approvedFirst
	driftIsGuarded
)

var checkNames = map[int]string{
	exitZeroIsTrue: "exit 0 means the truth", everyRunEnds: "every run ends",
	drainedFirst: "no worker is replaced before its drain", copyIsKept: "a lost copy is put back or reported",
	inOrder: "no pool starts out of order", inWindow: "no pool starts outside its window", approvedFirst: "no pool starts without approval",
	driftIsGuarded: "Karpenter replaces nodes only in its turn", noStaysNo: "a no stays a no",
}

func ruleName(rule int) string { return cmp.Or(checkNames[rule], fmt.Sprint("rule ", rule)) }

// succeeded compares a command that would exit 0 with the simulator.
func (j *judge) succeeded(p *process, result upgrade.Result) {
	w := j.w
	if w.deleted || j.changedHands(p) {
		return
	}
	upgraded := result.Outcome == upgrade.OutcomeUpgraded || (p.action == upgrade.ActionUpgrade && result.Outcome == upgrade.OutcomeNothing)
	if w.prelude != "" {
		upgraded = result.Outcome == upgrade.OutcomeRolledBack ||
			(p.action == upgrade.ActionRollback && result.Outcome == upgrade.OutcomeNothing)
	}
	movesControlPlane := w.wholeCluster && !strings.Contains(result.Summary, "its control plane stays")
	if version := w.World.Snapshot(w.Pool).ClusterVersion; upgraded && movesControlPlane && !version.Matches(w.target) {
		j.breach(exitZeroIsTrue, "%s ended as %s, and the control plane runs %s", p.name, result.Outcome, version)
	}
	for _, pool := range j.pools {
		if !pool.bystander {
			pool.succeeded(p, result, upgraded)
		}
	}
	if upgraded {
		j.nodePoolsAreDone(p)
	}
	j.nodesAreAsTold(p, result)
	mentioned := slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, "copy of the record") })
	ended := result.Outcome != upgrade.OutcomeNothing && result.Outcome != upgrade.OutcomeFrozen && result.Outcome != upgrade.OutcomeScaled
	if last := p.machine.last(w.subjectKey()); last.Open() && w.onNodes.begin != "" {
		ended = false // a drain or a migration rests
	}
	if ended && w.sharedRecord(w.subjectKey()).Open() && !w.tampered[w.subjectKey()] && !mentioned {
		j.breach(copyIsKept, "%s ended as %s, and did not say that the cluster's copy is still open", p.name, result.Outcome)
	}
}

// changedHands reports whether another process has acted since p, which may have been paused on its way out.
func (j *judge) changedHands(p *process) bool {
	return slices.ContainsFunc(j.w.processes, func(other *process) bool {
		return other != p && other.lastAppend.After(p.lastAppend) && other.lastAppend.After(p.began)
	})
}

func (v *poolVerdict) succeeded(p *process, result upgrade.Result, upgraded bool) {
	now := v.w.World.Snapshot(v.pool)
	v.w.World.Do(func() {
		for _, m := range v.pool.Machines {
			if upgraded && m.State != model.MachineLeaving && !m.Release.Version.Matches(v.w.target) {
				v.breach(exitZeroIsTrue, "%s ended as %s, and a machine of %s runs %s",
					p.name, result.Outcome, v.pool.Name, m.Release.Version)
			}
		}
	})
	switch result.Outcome {
	case upgrade.OutcomeUpgraded, upgrade.OutcomeAborted, upgrade.OutcomeThawed,
		upgrade.Outcome(record.Uncordoned), upgrade.Outcome(record.Replaced), upgrade.Outcome(record.RolledBack):
		if !v.isRightful(now.Bounds) && !v.keptAtSize(now.Bounds) {
			v.breach(exitZeroIsTrue, "%s ended as %s, and %s has %s, not one of %v",
				p.name, result.Outcome, v.pool.Name, now.Bounds, v.rightful)
		}
	case upgrade.OutcomeFrozen:
		if !keeps(now.Bounds, result.Hold.Or(0)) && !v.floorLost {
			v.breach(exitZeroIsTrue, "%s ended as frozen at %s, and %s has %s", p.name, result.Hold, v.pool.Name, now.Bounds)
		}
	}
	if p.action == upgrade.ActionScale && !v.isScaled(now) {
		v.breach(exitZeroIsTrue, "%s ended as %s, and %s has %d nodes in %s",
			p.name, result.Outcome, v.pool.Name, now.Desired(), now.Bounds)
	}
}

// isScaled allows for an autoscaler that has moved the pool since it had the size that was asked for.
func (v *poolVerdict) isScaled(now sim.Snapshot) bool {
	asked := v.w.scaleTo
	reached := slices.ContainsFunc(v.w.World.Ledger(), func(e sim.Entry) bool {
		return e.Pool == v.pool && e.After.Desired() >= asked.Desired.Or(0)
	})
	return reached && now.Bounds.Max == asked.Max.Or(now.Bounds.Max) && now.Bounds.Min == v.original.Bounds.Min
}

// noteUndrained runs just before a write is applied. If that replaces a worker, the pods must have left it.
func (j *judge) noteUndrained(x *exchange) {
	const workloadPods = 0b110
	x.sent.undrained = ""
	j.w.World.Do(func() {
		for _, pool := range j.w.Cluster.Pools {
			for _, m := range pool.Machines {
				named := x.toCloud && pool.FollowsControlPlane && (strings.Contains(x.Path, m.ID) || bytes.Contains(x.body, []byte(m.ID)))
				if named && m.State == model.MachineRunning && (!m.Cordoned || m.Evicted&workloadPods != workloadPods) {
					x.sent.undrained = m.ID
				}
			}
		}
	})
}

// watchLostCopy gives the process that drives a run a few undisturbed polls to put a deleted copy back, or to say that it cannot.
func (j *judge) watchLostCopy(key record.Key) {
	driver, deletedAt := j.drivers[key], time.Now()
	j.lostCopy[key] = true
	j.w.running.Go(func() {
		time.Sleep(4 * refresh)
		j.w.locked(func() {
			awake := driver != nil && !driver.dead && driver.wakesAt.Before(deletedAt)
			driving := awake && j.drivers[key] == driver && j.records[key].Open()
			undisturbed := j.pools[0].disturbed.Before(deletedAt) && !j.deletedAt[key].After(deletedAt)
			if driving && undisturbed && j.w.sharedRecord(key) == nil && !driver.toldOfCopy {
				j.breach(copyIsKept, "%s neither put back the deleted copy nor said so", driver.name)
			}
		})
	})
	j.deletedAt[key] = deletedAt
}
