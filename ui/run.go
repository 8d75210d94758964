package ui

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// runView is a run's progress, and then its report. Leaving it leaves the run going.
type runView struct {
	*scene
	pager
	id app.RunID
	// last stands in until an update brings the run.
	last app.Run
}

func (v *runView) run() app.Run {
	if int(v.id) < len(v.runs) {
		return v.runs[v.id]
	}
	return v.last
}

func (v *runView) chosen() *model.Row { return v.rowOfRun(v.run()) }

func (v *runView) canGrow() bool { return v.run().Result == nil && v.run().Status.CanGrow }

func (v *runView) actions() []action {
	actions := slices.Clone(scrolling)
	switch {
	case v.run().Result != nil:
		return append(actions, proceed)
	case v.canGrow():
		actions = append(actions, allowGrowth)
	}
	// These would only open this page again.
	return append(actions, upgradePool, upgradeCluster, scalePool, freezeOrThaw, resumeRun, watchRoll)
}

func (v *runView) hints() []hint {
	switch run := v.run(); {
	case run.Result != nil && run.Error != "":
		return append([]hint{hintAs(proceed, "close")}, v.poolHints(v.chosen())...)
	case run.Result != nil:
		return []hint{hintAs(proceed, "close")}
	case v.canGrow():
		return append([]hint{hintAs(back, "leave it running")}, hintsFor(allowGrowth, abortRun)...)
	case run.Plan.Action == upgrade.ActionUpgrade || run.Plan.Action == upgrade.ActionResume:
		return append([]hint{hintAs(back, "leave it running")}, hintsFor(abortRun)...)
	}
	return []hint{hintAs(back, "leave it running")}
}

func (v *runView) act(a action) tea.Cmd {
	switch a {
	case proceed:
		v.close(v)
	case allowGrowth:
		v.app.AllowGrowth(v.id)
		return say(good, "The pin is lifted at the next look; the floor stays")
	default:
		v.scroll(a)
	}
	return nil
}

func (v *runView) draw(width, height int) []line {
	run, page := v.run(), v.sheet(width)
	at, elapsed := stepProgress, []span{{v.now.Sub(run.Started).Round(time.Second).String(), dim}}
	if run.Result != nil {
		at, elapsed = stepReport, nil
	}
	head := v.stepBar(run.Plan.Title(), run.Plan.Action, at, elapsed, width)
	height -= len(head)
	if run.Result != nil {
		addReport(page, run)
		run.Events = slices.DeleteFunc(slices.Clone(run.Events), func(e progress.Event) bool { return e.Kind == progress.EventProgress || e.Kind == progress.EventPhase })
	} else {
		addStanding(page, run)
		const eventLines = 6
		addRollNodes(page, run.Status.Nodes, max(height-len(page.lines)-eventLines, 4))
	}
	addEvents(page, run.Events, height-len(page.lines)-1)
	return append(head, v.page(page.lines, height)...)
}

// addStanding says where a run is and what, if anything, holds it up.
func addStanding(page *sheet, run app.Run) {
	status := run.Status
	if run.Plan.OfCluster && status.Ref != run.Plan.Ref {
		page.field("Pool", span{status.Ref, strong})
	}
	page.field("Phase", span{joined(string(cmp.Or(status.Phase, "starting")), labelled("waiting for ", status.Waiting)), plain})
	if status.Desired.IsKnown() {
		floor, name, breach := status.Hold, "hold", "BELOW THE HOLD"
		if run.Plan.Action == upgrade.ActionWatch {
			floor, name, breach = status.FirstDesired, "first seen", "SHRUNK"
		}
		size := spanf(plain, "%s %s · desired %s · live %s · ready %s · %s", name, floor, status.Desired, status.Live, status.Ready, model.Sizes{Min: status.Min, Max: status.Max}.BoundsText())
		if status.Desired.Below(floor) {
			size = span{size.text + " · " + breach, bad}
		}
		page.field("Size", size)
	}
	if status.Total > 0 {
		page.add(slices.Concat([]span{page.left(span{"Nodes", dim}, labelWidth)}, progressBar(status.Done, status.Total, 30), []span{spanf(strong, "  %d of %d replaced", status.Done, status.Total)})...)
	}
	if status.Paused != "" {
		page.wrap(span{"Paused, and still trying: " + status.Paused, warn}, span{"! ", warn})
	}
	if len(status.Blockers) > 0 {
		page.wrap(span{"Stalled: " + status.Blockers[0].String(), warn}, span{"! ", warn})
	}
	if pending := len(status.Pending); pending > 0 {
		remedy := "The cloud takes no write until the roll ends."
		if status.CanGrow {
			remedy = "Press + to allow growth."
		} else if run.Plan.Can.WriteDuringRoll {
			remedy = ""
		}
		page.wrap(spanf(warn, "%s pending while the pool is pinned. %s", model.Plural(pending, "pod"), remedy), span{"! ", warn})
	}
}

var nodeStages = []struct {
	stage progress.NodeStage
	mark  span
}{
	{progress.NodeDraining, span{"◐", warn}}, {progress.NodeStarting, span{"◐", accent}}, {progress.NodeWaiting, span{"○", dim}}, {progress.NodeDone, span{"✓", good}},
}

// addRollNodes lists the nodes that are on the move first, so they are in sight in a large pool.
func addRollNodes(page *sheet, nodes []progress.Node, most int) {
	if len(nodes) == 0 {
		return
	}
	if len(nodes) > most {
		most--
	}
	var rows [][]span
	for _, kind := range nodeStages {
		for _, node := range nodes {
			if node.Stage == kind.stage && len(rows) < most {
				rows = append(rows, []span{kind.mark, {node.Name, plain}, {cmp.Or(node.Version.Short(), "?"), dim}, {string(node.Stage), kind.mark.tone}})
			}
		}
	}
	page.gap()
	page.table(rows)
	if more := len(nodes) - len(rows); more > 0 {
		page.add(spanf(dim, "   and %d more", more))
	}
}

// addEvents fills so many lines with the latest events.
func addEvents(page *sheet, events []progress.Event, room int) {
	log := &sheet{theme: page.theme, width: page.width}
	for _, event := range events[max(len(events)-max(room, 0), 0):] {
		text := span{event.Message, dim}
		switch event.Kind {
		case progress.EventNotice, progress.EventPaused, progress.EventStalled, progress.EventPending:
			text.tone = warn
		case progress.EventWrite:
			text.tone = plain
		}
		if stamp := (span{event.At.Local().Format(time.TimeOnly) + "  ", dim}); text.tone == warn {
			log.wrap(text, stamp)
		} else {
			log.add(stamp, text)
		}
	}
	if len(log.lines) > 0 {
		page.gap()
		page.lines = append(page.lines, log.lines[max(len(log.lines)-room, 0):]...)
	}
}

var codeAfterPlace = regexp.MustCompile(`(?m)^(\S+:\d+): `)

func addReport(page *sheet, run app.Run) {
	if run.Error != "" {
		page.wrap(span{run.Error, bad}, span{"✗ ", bad})
	} else {
		page.wrap(span{run.Result.Summary, strong}, span{"✓ ", good})
	}
	for i, result := range append([]upgrade.Result{*run.Result}, run.Result.Pools...) {
		if page.gap(); i > 0 {
			page.heading(result.Summary)
		}
		for _, fact := range result.Facts() {
			// A line to paste gets a line of its own, below its place.
			text := codeAfterPlace.ReplaceAllString(strings.Join(fact.Lines, "\n"), "$1\n  ")
			page.field(fact.Name, span{text, plain})
		}
	}
}
