// Package brief says each thing of a plan once, for the commands and the wizard. The plan itself keeps the rest.
package brief

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// namesShown is how many pools one line names.
const namesShown = 5

// Parts returns a plan, and those of its pools that have something to do.
func Parts(plan *upgrade.Plan) []*upgrade.Plan {
	idle := func(pool *upgrade.Plan) bool { return pool.Nothing != "" }
	return append([]*upgrade.Plan{plan}, slices.DeleteFunc(slices.Clone(plan.Pools), idle)...)
}

// shared is something that one or more parts of a plan say. pools is empty if it is the whole plan's.
type shared[T comparable] struct {
	said  T
	pools []string
}

func gather[T comparable](plan *upgrade.Plan, of func(*upgrade.Plan) []T) (all []shared[T]) {
	for _, part := range append([]*upgrade.Plan{plan}, plan.Pools...) {
		for _, said := range of(part) {
			i := slices.IndexFunc(all, func(other shared[T]) bool { return other.said == said })
			if i < 0 {
				i, all = len(all), append(all, shared[T]{said: said})
			}
			if part != plan {
				all[i].pools = append(all[i].pools, part.Pool.Name)
			}
		}
	}
	return all
}

func (s shared[T]) prefix() string {
	if len(s.pools) == 0 {
		return ""
	}
	return model.ListSome(s.pools, namesShown) + ": "
}

// Checks returns the checks that have one of the statuses, in that order. A pool's names its pool, and a remedy stands once.
func Checks(plan *upgrade.Plan, statuses ...model.CheckStatus) (checks []model.Check) {
	all := gather(plan, func(part *upgrade.Plan) []model.Check { return part.Checks })
	given := map[string]bool{}
	for _, status := range statuses {
		for _, one := range all {
			check := one.said
			if check.Status != status {
				continue
			}
			check.Message = one.prefix() + check.Message
			if given[check.Remedy] {
				check.Remedy = ""
			}
			given[check.Remedy] = true
			checks = append(checks, check)
		}
	}
	return checks
}

// Count is how many checks of a plan and of its pools have a status.
func Count(plan *upgrade.Plan, status model.CheckStatus) (n int) {
	for _, check := range plan.Checks {
		if check.Status == status {
			n++
		}
	}
	for _, pool := range plan.Pools {
		n += Count(pool, status)
	}
	return n
}

// Verdict counts the checks, worst first: "1 check failed, 11 passed". It is empty if there are none.
func Verdict(plan *upgrade.Plan) string {
	var counts []string
	for _, kind := range []struct {
		status model.CheckStatus
		word   string
	}{
		{model.CheckFailed, "failed"}, {model.CheckAccepted, "accepted"}, {model.CheckWarning, "warned"},
		{model.CheckPassed, "passed"}, {model.CheckNotChecked, "not checked"},
	} {
		n := Count(plan, kind.status)
		switch {
		case n == 0:
		case counts == nil && kind.status != model.CheckNotChecked:
			counts = append(counts, model.Plural(n, "check")+" "+kind.word)
		default:
			counts = append(counts, fmt.Sprint(n, " ", kind.word))
		}
	}
	return strings.Join(counts, ", ")
}

// nodeDomain matches what is the same in the name of each of a cluster's nodes on EC2.
var nodeDomain = regexp.MustCompile(`\b(ip-[\d-]+)\.[a-z\d.-]+\.internal\b`)

// Warnings returns those of a plan and of its pools.
func Warnings(plan *upgrade.Plan) (warnings []string) {
	for _, one := range gather(plan, func(part *upgrade.Plan) []string { return part.Warnings }) {
		warnings = append(warnings, one.prefix()+nodeDomain.ReplaceAllString(one.said, "$1"))
	}
	return warnings
}

// Notes returns those of a plan and of its pools, the long ones in short. One that holds for every pool names none.
func Notes(plan *upgrade.Plan) (notes []string) {
	for _, one := range gather(plan, shortNotes) {
		if len(one.pools) == len(Parts(plan))-1 {
			one.pools = nil
		}
		notes = append(notes, one.prefix()+one.said)
	}
	return notes
}

func shortNotes(plan *upgrade.Plan) []string {
	notes := slices.Clone(plan.Notes)
	for i, note := range notes {
		switch {
		case strings.HasPrefix(note, upgrade.PinnedAt):
			notes[i] = Pinned
		case note == plan.Can.RollNote && !plan.Can.Roll.ByKarpenter:
			notes[i] = roll(plan)
		}
	}
	return notes
}

// Pinned is the note of a freeze that allows no growth.
const Pinned = "Pinned: new pods may stay Pending, unless you --allow-growth."

// WholeNotes returns a plan's own notes in full, with the pace of its roll, which the cloud's note leaves out.
func WholeNotes(plan *upgrade.Plan) []string {
	i := slices.Index(plan.Notes, plan.Can.RollNote)
	if i < 0 {
		return plan.Notes
	}
	return slices.Insert(slices.Clone(plan.Notes), i, fmt.Sprintf("Rolls %s.", plan.Can.Roll))
}

// roll keeps all of the cloud's note that can cost pods or nodes.
func roll(plan *upgrade.Plan) string {
	text := pace(plan) + whenBlocked(plan.Can.Roll)
	if plan.Can.WriteRestartsRoll {
		text += " After a failure, any write to the pool restarts it."
	}
	return text
}

func whenBlocked(roll model.Roll) string {
	after := "in the end"
	if roll.DrainLimit > 0 {
		after = "after " + roll.DrainLimitText()
	}
	switch roll.DrainEnd {
	case model.DrainDeletesPods:
		return " It overrides disruption budgets " + after + "."
	case model.DrainFailsRoll, model.DrainQuarantines:
		return " A blocked drain fails it " + after + "."
	case model.DrainSkipped:
		return " It removes nodes without a drain."
	}
	return ""
}

func pace(plan *upgrade.Plan) string {
	if plan.Can.Cancel {
		return fmt.Sprintf("Rolls %s.", plan.Can.Roll)
	}
	return fmt.Sprintf("Rolls %s, and cannot be stopped.", plan.Can.Roll)
}

// Facts returns a line for each add-on, and the one that says how an upgrade can be undone.
func Facts(plan *upgrade.Plan) (lines []string) {
	for _, change := range plan.Addons {
		lines = append(lines, "Add-on "+change.String()+".")
	}
	if plan.Undo != "" {
		lines = append(lines, "Undo: "+plan.Undo+".")
	}
	return lines
}

var nodeList = regexp.MustCompile(`nodes \S+, .*`)

// Writes names a plan's own writes, in their order.
func Writes(plan *upgrade.Plan) string {
	whys := make([]string, len(plan.Writes))
	for i, write := range plan.Writes {
		whys[i] = nodeList.ReplaceAllString(write.Why, "the nodes")
		if len(plan.Nodes) == 1 { // the title names it
			whys[i] = strings.ReplaceAll(write.Why, "node "+plan.Nodes[0], "the node")
		}
	}
	return strings.Join(whys, "; ")
}
