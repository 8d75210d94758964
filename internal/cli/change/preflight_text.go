package change

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
)

// standing is what a verdict comes to, worst first.
type standing int

const (
	notReady standing = iota
	unread
	warned
	ready
	done
)

var standingWords = [...]string{"NOT ready", "not checked", "ready with warnings", "ready", "up to date"}

// standing goes by its own checks, so a control plane can be ready although one of its pools is not.
func (v verdict) standing() standing {
	has := func(status model.CheckStatus) bool {
		return slices.ContainsFunc(v.Checks, func(check model.Check) bool { return check.Status == status })
	}
	switch {
	case v.Error != "":
		return unread
	case v.Nothing != "":
		return done
	case has(model.CheckFailed):
		return notReady
	case has(model.CheckWarning), has(model.CheckAccepted):
		return warned
	}
	return ready
}

func writeVerdict(p *session.Page, v verdict) {
	title := fmt.Sprintf("%s may go to %s", v.Ref, v.Target)
	switch v.standing() {
	case unread:
		p.Linef("%s: not checked: %s", v.Ref, v.Error)
		return
	case done:
		p.Linef("%s", v.Nothing)
		return
	}
	if !v.OK {
		title = fmt.Sprintf("%s is NOT ready for %s", v.Ref, v.Target)
	}
	p.Section(title, 1, func() {
		p.PreflightChecks(v.Checks)
		if v.Forecast != nil {
			p.Linef("Forecast: %s", v.Forecast.Summary())
		}
	})
}

// writeSummary counts the control planes and the pools by their standing.
func writeSummary(p *session.Page, verdicts []verdict) {
	for _, noun := range []string{"control plane", "pool"} {
		var counts [len(standingWords)]int
		total := 0
		for _, v := range verdicts {
			if v.Cluster == (noun != "pool") {
				counts[v.standing()]++
				total++
			}
		}
		var parts []string
		for standing, count := range counts {
			if count > 0 {
				parts = append(parts, fmt.Sprintf("%d %s", count, standingWords[standing]))
			}
		}
		if total > 0 {
			p.Linef("%s: %s.", model.Plural(total, noun), strings.Join(parts, ", "))
		}
	}
}

// writeAttention lists the failures and the warnings, worst first, and only counts the checks that could not be made.
func writeAttention(p *session.Page, verdicts []verdict) {
	undone := map[model.CheckID]int{}
	for _, v := range slices.SortedStableFunc(slices.Values(verdicts), func(a, b verdict) int { return int(a.standing() - b.standing()) }) {
		for _, check := range v.Checks {
			if check.Status == model.CheckNotChecked {
				undone[check.ID]++
			}
		}
		if v.standing() > warned {
			continue
		}
		v.Forecast, v.Checks = nil, slices.DeleteFunc(slices.Clone(v.Checks), func(check model.Check) bool {
			return check.Status == model.CheckPassed || check.Status == model.CheckNotChecked
		})
		p.Linef("")
		writeVerdict(p, v)
	}
	p.Linef("")
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(undone)) {
		parts = append(parts, fmt.Sprintf("%s (%d)", id, undone[id]))
	}
	if parts != nil {
		p.Linef("Checks that could not be made: %s.", strings.Join(parts, ", "))
	}
	p.Linef("--verbose lists every pool and every check.")
}
