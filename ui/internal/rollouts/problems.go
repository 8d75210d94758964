package rollouts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// refsShown is how many members one line names.
const refsShown = 6

// problem is a warning, or a check that has not passed, with the members that have it.
type problem struct {
	mark  styles.Text
	title string
	refs  []string
	// details has each member's own words.
	details []string
	remedy  string
	stops   bool
}

type problems []*problem

func (all *problems) add(mark styles.Text, title, ref string) *problem {
	i := slices.IndexFunc(*all, func(other *problem) bool { return other.title == title && other.mark == mark })
	if i < 0 {
		i, *all = len(*all), append(*all, &problem{mark: mark, title: title})
	}
	found := (*all)[i]
	if ref != "" && !slices.Contains(found.refs, ref) {
		found.refs = append(found.refs, ref)
	}
	return found
}

func (all *problems) addCheck(check model.Check, ref string) {
	mark, title := styles.MarkWarning, check.Title()
	switch check.Status {
	case model.CheckPassed:
		return
	case model.CheckFailed:
		mark = styles.MarkError
	case model.CheckAccepted:
		title += ", accepted"
	case model.CheckNotChecked:
		mark, title = styles.MarkUnknown, "Not checked: "+title
	}
	found := all.add(mark, title, ref)
	found.details = append(found.details, ref+": "+check.Message)
	found.remedy, found.stops = cmp.Or(found.remedy, check.Remedy), check.Status == model.CheckFailed
}

// problemsOf says each thing once, the worst first.
func problemsOf(plan *rollout.Plan) (all problems) {
	for _, blocker := range plan.Blockers {
		all.add(styles.MarkError, blocker, "")
	}
	for _, warning := range plan.Warnings {
		all.add(styles.MarkWarning, warning, "")
	}
	for _, stage := range plan.Stages {
		for _, step := range stage.Steps {
			if step.Error != "" {
				all.add(styles.MarkUnknown, step.Error, step.Ref)
			}
			for _, warning := range step.Warnings {
				all.add(styles.MarkWarning, warning, step.Ref)
			}
			for _, check := range step.Checks {
				all.addCheck(check, step.Ref)
			}
		}
	}
	order := []styles.Text{styles.MarkError, styles.MarkWarning, styles.MarkUnknown}
	slices.SortStableFunc(all, func(a, b *problem) int { return slices.Index(order, a.mark) - slices.Index(order, b.mark) })
	return all
}

// addProblems gives a failure in full, and the rest too if detailed is set.
func addProblems(doc *layout.Document, plan *rollout.Plan, detailed bool) {
	indent := styles.Space(2)
	for _, found := range problemsOf(plan) {
		if found.details == nil || (!found.stops && !detailed) {
			refs := model.ListSome(found.refs, refsShown)
			doc.Item(found.mark, found.mark.Tone.Text(strings.TrimSuffix(found.title+" ("+refs+")", " ()")))
			continue
		}
		doc.Item(found.mark, found.mark.Tone.Text(found.title))
		for _, detail := range found.details {
			doc.Wrap(styles.Plain(detail), indent)
		}
		doc.Wrap(styles.Plain(words.Advice(found.remedy)), styles.Dim("  Remedy  "))
	}
}
