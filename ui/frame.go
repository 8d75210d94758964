package ui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
)

// totals are the header's figures.
type totals struct {
	nodes, errors, warnings     int
	pending, findings, underWay int
	// uncounted means that some pool's live size is not in nodes.
	uncounted bool
	// oldest is when the oldest figures on screen were read.
	oldest time.Time
}

func totalsOf(snapshot *fleet.Snapshot) (t totals) {
	for _, row := range snapshot.Rows {
		t.nodes, t.uncounted = t.nodes+row.Live.Or(0), t.uncounted || !row.Live.IsKnown()
		switch row.Severity() {
		case model.SeverityError:
			t.errors++
		case model.SeverityWarning:
			t.warnings++
		}
		if underWay(row) {
			t.underWay++
		}
		if t.oldest.IsZero() || row.ReadAt.Before(t.oldest) {
			t.oldest = row.ReadAt
		}
	}
	for _, cluster := range snapshot.Clusters {
		t.pending += len(cluster.Pending)
	}
	t.findings = len(snapshot.Findings) + len(snapshot.TerraformProblems)
	return t
}

func underWay(row *model.Row) bool { return row.Run != nil || row.State == model.StateUpgrading }

func (d *dashboard) head() []line {
	lines := []line{d.titleLine(), d.tabLine()}
	if trouble, found := d.troubleLine(); found {
		lines = append(lines, trouble)
	}
	return lines
}

func (d *dashboard) titleLine() line {
	title := lineOf(span{" poolguard ", badge})
	if d.app.ReadOnly() {
		title = title.with(blank(1), span{" READ-ONLY ", alarm})
	}
	nodes := model.Plural(d.totals.nodes, "node")
	if d.totals.uncounted {
		nodes = fmt.Sprintf("%d+ nodes", d.totals.nodes)
	}
	size := spanf(plain, "  %s · %s", model.Plural(len(d.snapshot.Rows), "pool"), nodes)
	var long, short []span
	for _, count := range []struct {
		n        int
		severity model.Severity
	}{{d.totals.errors, model.SeverityError}, {d.totals.warnings, model.SeverityWarning}} {
		if mark := markOf(count.severity); count.n > 0 {
			long = append(long, spanf(mark.tone, "  %s %s", mark.text, model.Plural(count.n, string(count.severity))))
			short = append(short, spanf(mark.tone, "  %s %d", mark.text, count.n))
		}
	}
	// What says how far the screen can be trusted is the last to go.
	right := d.freshness()
	for _, left := range []line{title.with(size).with(long...), title.with(size).with(short...), title.with(short...)} {
		if d.widthOf(left.spans...)+d.widthOf(right...) < d.width {
			return d.spread(left, right, d.width)
		}
	}
	return d.spread(title, right, d.width)
}

func (d *dashboard) freshness() []span {
	answered, failed := 0, false
	for _, source := range d.snapshot.Sources {
		if source.OK() {
			answered++
		}
		failed = failed || source.Error != ""
	}
	sources := spanf(dim, "%d/%d sources", answered, len(d.app.Config.Sources))
	if failed {
		sources.tone = bad
	}
	if d.totals.oldest.IsZero() {
		return []span{sources, blank(1)}
	}
	age := d.now.Sub(d.totals.oldest)
	data := spanf(dim, "%s old ", model.Age(age))
	if age > 3*d.app.Refresh+10*time.Second {
		data = spanf(warn, "! %s old ", model.Age(age))
	}
	return []span{sources, {" · ", dim}, data}
}

func (d *dashboard) tabLine() line {
	var l line
	for i, t := range d.tabs {
		name := t.name
		if n := t.count(); n > 0 {
			name = fmt.Sprintf("%s (%d)", name, n)
		}
		if i == d.current {
			l = l.with(spanf(accent, "[%d %s]", i+1, name))
		} else {
			l = l.with(spanf(dim, " %d ", i+1), span{name + " ", plain})
		}
	}
	return l
}

// troubleLine names the first thing that keeps the screen from being whole.
func (d *dashboard) troubleLine() (line, bool) {
	failing := slices.DeleteFunc(slices.Clone(d.snapshot.Sources), func(s model.SourceStatus) bool { return s.Error == "" })
	switch {
	case len(failing) > 0:
	case len(d.snapshot.TerraformProblems) > 0:
		return lineOf(span{" ! Terraform not read: " + d.snapshot.TerraformProblems[0], warn}), true
	default:
		return line{}, false
	}
	source := failing[max(slices.IndexFunc(failing, func(s model.SourceStatus) bool { return s.LoggedOut }), 0)]
	name := source.Name
	if len(failing) > 1 {
		name += fmt.Sprintf(" (and %d more)", len(failing)-1)
	}
	if source.LoggedOut && len(source.LoginCommand) > 0 {
		return lineOf(spanf(bad, " ✗ %s is logged out. ", name), span{bindingOf(logIn).shown, accent}, span{" runs: " + app.CommandLine(source.LoginCommand), plain}), true
	}
	if source.LoggedOut {
		return lineOf(spanf(bad, " ✗ %s is logged out: ", name), span{cmp.Or(source.LoginHint, source.Error), plain}), true
	}
	return lineOf(spanf(bad, " ✗ %s does not answer: ", name), span{source.Error, plain}), true
}

func (d *dashboard) foot() line {
	if d.command != nil {
		return lineOf(span{" :", accent}).with(d.command.spans(true)...)
	}
	if d.flash.text != "" && d.now.Sub(d.flashed) < flashTime {
		return lineOf(span{" " + d.flash.text, d.flash.tone})
	}
	hints, always := d.top().hints(), hintsFor(showHelp, quit)
	if t, canType := d.top().(typist); (canType && t.typing()) || slices.Contains(d.top().actions(), quit) {
		always = nil
	}
	for len(hints) > 0 && d.widthOf(hintSpans(slices.Concat(hints, always))...) > d.width {
		hints = hints[:len(hints)-1]
	}
	return lineOf(hintSpans(slices.Concat(hints, always))...)
}

func hintSpans(hints []hint) (spans []span) {
	for _, h := range hints {
		spans = append(spans, span{" " + h.key, accent}, span{" " + h.word + " ", dim})
	}
	return spans
}
