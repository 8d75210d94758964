package ui

import (
	"cmp"
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// upgradesListing shows this dashboard's runs, everyone's open records, and
// rolls that no record holds.
func upgradesListing(s *scene) listing {
	l := listing{
		columns: []string{"POOL", "WHAT", "BY", "AGE", "PROGRESS"},
		empty:   "Nothing is being upgraded, and no pool is frozen.",
	}
	var ended []entry
	for _, run := range slices.Backward(s.runs) {
		if run.Result == nil {
			l.entries = append(l.entries, s.runEntry(run))
		} else {
			ended = append(ended, s.runEntry(run))
		}
	}
	for _, cluster := range s.snapshot.Clusters {
		if cluster.Run != nil && len(cluster.Rows) > 0 && !slices.ContainsFunc(s.driving(), func(run app.Run) bool { return run.Plan.Ref == cluster.Ref }) {
			l.entries = append(l.entries, s.clusterEntry(cluster))
		}
	}
	for _, row := range s.snapshot.Rows {
		if underWay(row) && s.activeRun(row) == nil {
			l.entries = append(l.entries, s.rowEntry(row))
		}
	}
	l.entries = append(l.entries, ended...)
	return l
}

func (s *scene) runEntry(run app.Run) entry {
	mark, progress := span{"◐", accent}, span{string(cmp.Or(run.Status.Phase, "starting")), accent}
	switch status := run.Status; {
	case run.Error != "":
		mark, progress = markOf(model.SeverityError), span{string(run.Result.Outcome), bad}
	case run.Result != nil:
		mark, progress = span{"✓", good}, span{string(run.Result.Outcome), good}
	case status.Paused != "":
		mark, progress = markOf(model.SeverityWarning), span{"paused", warn}
	case len(status.Blockers) > 0:
		mark, progress = markOf(model.SeverityWarning), span{"stalled", warn}
	case status.Phase == model.PhaseWatch:
		progress.text = fmt.Sprintf("%d of %d nodes", status.Done, status.Total)
	}
	return entry{
		id: fmt.Sprint("run ", run.ID), mark: mark, title: run.Plan.Title(), pool: s.rowOfRun(run),
		cells: []span{{run.Plan.Ref, strong}, {cmp.Or(labelled("to ", run.Plan.Target.String()), string(run.Plan.Action)), plain}, {"you", dim}, {model.Age(s.now.Sub(run.Started)), dim}, progress},
		explain: func(page *sheet) {
			if run.Result != nil {
				addReport(page, run)
			} else {
				addStanding(page, run)
				addEvents(page, run.Events, 6)
			}
		},
		open: func() tea.Cmd {
			s.push(&runView{scene: s, id: run.ID, last: run})
			return nil
		},
	}
}

func (s *scene) holdCells(ref string, hold *model.RunSummary) []span {
	what, progress := cmp.Or(labelled("to ", hold.Target.String()), "freeze"), span{string(hold.Phase), accent}
	switch {
	case hold.Damaged != "":
		return []span{{ref, strong}, {"?", dim}, {"?", dim}, {"?", dim}, {"record damaged", warn}}
	case hold.Phase == model.PhaseFailed:
		progress.tone = bad
	case hold.Quiet && hold.Phase != model.PhaseFrozen:
		progress = span{"owner gone quiet", warn}
	}
	return []span{{ref, strong}, {what, plain}, {hold.Operator, dim}, {model.Age(s.now.Sub(hold.Since)), dim}, progress}
}

func (s *scene) clusterEntry(cluster *fleet.Cluster) entry {
	hold := cluster.Run
	return entry{
		id: cluster.Ref, mark: span{"◐", accent}, title: "Cluster " + cluster.Ref, pool: cluster.Rows[0], cells: s.holdCells(cluster.Ref, hold),
		explain: func(page *sheet) {
			page.wrap(span{cmp.Or(hold.Damaged, hold.Failure, "The control plane goes first, and then each pool in turn."), plain})
		},
	}
}

func (s *scene) rowEntry(row *model.Row) entry {
	e := entry{id: row.Ref, mark: markOf(row.Severity()), title: row.Ref, pool: row}
	e.cells = []span{{row.Ref, strong}, {"roll", plain}, {"not poolguard", dim}, {"?", dim}, {"rolling", accent}}
	var target model.Version
	if row.Run != nil {
		e.cells, target = s.holdCells(row.Ref, row.Run), row.Run.Target.Version
	}
	if done, total, known := progress.NodesDone(row.Pool, row.Nodes, target); known && row.StateWord() == string(model.StateUpgrading) {
		e.cells[4].text = fmt.Sprintf("%d of %d nodes", done, total)
	}
	e.explain = func(page *sheet) {
		s.addHealth(page, row)
		s.addNodes(page, row, 20)
	}
	return e
}
