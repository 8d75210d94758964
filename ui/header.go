package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// header is the tab bar, and below it a banner if something keeps the screen from being whole.
func (d *dashboard) header() string {
	theme := d.ctx.Theme
	logo, labels := d.tabBar()
	bar := theme.Line(d.width, slices.Concat(append([][]styles.Text{logo}, labels...)...)...)
	if banner := d.banner(); banner != nil {
		return bar + "\n" + theme.Line(d.width, banner...)
	}
	return bar
}

func (d *dashboard) headerHeight() int {
	if d.banner() != nil {
		return 2
	}
	return 1
}

// tabBar drops the logo, and then the names of the other tabs, until it fits.
func (d *dashboard) tabBar() (logo []styles.Text, labels [][]styles.Text) {
	logo = layout.Texts(styles.ToneBadge.Text(" poolguard "), styles.Space(1))
	labels = d.tabLabels(true)
	width := d.ctx.Theme.Width(slices.Concat(labels...)...)
	switch {
	case width+d.ctx.Theme.Width(logo...) <= d.width:
		return logo, labels
	case width <= d.width:
		return nil, labels
	}
	return nil, d.tabLabels(false)
}

func (d *dashboard) tabLabels(named bool) [][]styles.Text {
	active := " %d %s%s "
	if !d.ctx.Theme.HasShades() {
		active = "[%d %s%s]"
	}
	labels := make([][]styles.Text, len(d.tabs))
	for i, tab := range d.tabs {
		count := ""
		if n := tab.count(d.totals); n > 0 {
			count = fmt.Sprintf(" (%d)", n)
		}
		number := styles.Dim(fmt.Sprintf(" %d ", i+1))
		switch {
		case i == d.current:
			labels[i] = layout.Texts(styles.ToneActiveTab.Text(fmt.Sprintf(active, i+1, tab.name, count)))
		case named:
			labels[i] = layout.Texts(number, styles.Plain(tab.name), styles.Dim(count+" "))
		default:
			labels[i] = layout.Texts(number)
		}
	}
	return labels
}

// tabAt returns the tab whose label covers a column.
func (d *dashboard) tabAt(x int) (int, bool) {
	logo, labels := d.tabBar()
	left := d.ctx.Theme.Width(logo...)
	for i, label := range labels {
		right := left + d.ctx.Theme.Width(label...)
		if x >= left && x < right {
			return i, true
		}
		left = right
	}
	return 0, false
}

// banner names the first thing that keeps the screen from being whole, or is nil.
func (d *dashboard) banner() []styles.Text {
	snapshot := d.ctx.Snapshot
	failing := slices.DeleteFunc(slices.Clone(snapshot.Sources), func(source model.SourceStatus) bool { return source.Error == "" })
	if len(failing) > 0 {
		return sourceBanner(failing)
	}
	if len(snapshot.TerraformProblems) > 0 {
		return layout.Texts(styles.Warn(" ! Terraform not read: " + snapshot.TerraformProblems[0]))
	}
	return nil
}

// sourceBanner prefers a source that is logged out, since the operator can fix that at once.
func sourceBanner(failing []model.SourceStatus) []styles.Text {
	source := failing[max(slices.IndexFunc(failing, func(source model.SourceStatus) bool { return source.LoggedOut }), 0)]
	name := " ✗ " + source.Name
	if len(failing) > 1 {
		name += fmt.Sprintf(" (and %d more)", len(failing)-1)
	}
	switch {
	case source.LoggedOut && len(source.LoginCommand) > 0:
		runs := styles.Plain(" runs: " + app.CommandLine(source.LoginCommand))
		return layout.Texts(styles.Bad(name+" is logged out. "), styles.Accent(keys.LogIn.Help().Key), runs)
	case source.LoggedOut:
		return layout.Texts(styles.Bad(name+" is logged out: "), styles.Plain(cmp.Or(source.LoginHint, source.Error)))
	}
	return layout.Texts(styles.Bad(name+" cannot be read: "), styles.Plain(source.Error))
}
