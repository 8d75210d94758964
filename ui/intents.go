package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// driving returns the runs that quitting would interrupt.
func (s *scene) driving() []app.Run {
	return slices.DeleteFunc(slices.Clone(s.runs), func(run app.Run) bool { return run.Result != nil || run.Plan.Action == upgrade.ActionWatch })
}

// activeRun returns the run of this dashboard that is working on the pool, or nil.
func (s *scene) activeRun(row *model.Row) *app.Run {
	for _, run := range s.driving() {
		if run.Plan.Ref == row.Ref || run.Status.Ref == row.Ref {
			return &run
		}
	}
	return nil
}

func (s *scene) lastRun(key poolKey) *app.Run {
	for _, run := range slices.Backward(s.runs) {
		if (poolKey{run.Plan.Pool.Source, run.Plan.Pool.ID}) == key {
			return &run
		}
	}
	return nil
}

// rowOfRun returns a run's pool, or for a cluster's run one of its pools.
func (s *scene) rowOfRun(run app.Run) *model.Row {
	pool := run.Plan.Pool
	for _, row := range s.snapshot.Rows {
		if row.Source == pool.Source && (row.ID == pool.ID || (run.Plan.OfCluster && row.Cluster.ID == pool.Cluster.ID && row.ReadOnly == "")) {
			return row
		}
	}
	return nil
}

func (s *scene) whyReadOnly(row *model.Row) string {
	if why := s.app.WhyReadOnly(row.Source); why != "" {
		return why
	}
	return row.ReadOnly
}

// clusterHeld reports whether the pool's cluster has an open run of its own.
func (s *scene) clusterHeld(row *model.Row) bool {
	cluster := s.snapshot.ClusterOf(row)
	return cluster != nil && cluster.Run != nil
}

// poolHints offers only what can be done to the pool as it stands.
func (s *scene) poolHints(row *model.Row) []hint {
	switch {
	case row == nil || row.ReadOnly != "":
		return nil
	case s.activeRun(row) != nil:
		return []hint{hintAs(upgradePool, "progress")}
	case s.whyReadOnly(row) != "" && underWay(row), row.Run != nil && !row.Run.Quiet:
		return hintsFor(watchRoll)
	case s.whyReadOnly(row) != "":
		return nil
	case row.Run != nil && row.Run.Phase == model.PhaseFrozen:
		return []hint{hintAs(freezeOrThaw, "thaw"), hintAs(upgradePool, "upgrade")}
	case row.Run != nil || s.clusterHeld(row):
		return hintsFor(resumeRun, abortRun)
	case row.State == model.StateUpgrading:
		return hintsFor(watchRoll)
	}
	return hintsFor(upgradePool, scalePool, freezeOrThaw)
}

// actOnPool opens the page for an action. No key here changes anything by itself.
func (s *scene) actOnPool(a action, row *model.Row) tea.Cmd {
	switch {
	case row == nil:
		return nil
	case a == copyRef:
		return s.copy(row.Ref)
	case bindingOf(a).writes && s.whyReadOnly(row) != "":
		return say(warn, "Read-only: "+s.whyReadOnly(row))
	}
	run := s.activeRun(row)
	if last := s.lastRun(keyOf(row)); run == nil && a == watchRoll && last != nil && last.Result == nil {
		run = last
	}
	if run != nil && a != abortRun {
		s.push(&runView{scene: s, id: run.ID, last: *run})
		return nil
	}
	w := &wizard{scene: s, row: row, cluster: s.snapshot.ClusterOf(row)}
	switch a {
	case upgradePool, upgradeCluster:
		w.action, w.ofCluster = upgrade.ActionUpgrade, a == upgradeCluster
	case scalePool:
		w.action = upgrade.ActionScale
	case watchRoll:
		w.action = upgrade.ActionWatch
	case resumeRun:
		w.action, w.ofCluster = upgrade.ActionResume, s.clusterHeld(row)
	case abortRun:
		w.action, w.ofCluster, w.interrupts = upgrade.ActionAbort, s.clusterHeld(row), run
	case freezeOrThaw:
		if w.action = upgrade.ActionFreeze; row.Run != nil {
			w.action = upgrade.ActionThaw
		}
	}
	s.push(w)
	return w.begin()
}
