package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Size is the pool's size from one moment on.
type Size struct {
	At    time.Time `json:"at"`
	Nodes int       `json:"nodes"`
	// Exact is false where nodes that have gone since may be missing, so that Nodes is only the least there were.
	Exact bool `json:"exact"`
}

type change struct {
	at time.Time
	by int
}

// sizesOf walks back from the present size, by the cloud's list of machines if it has one, and else by the nodes.
func sizesOf(in Input, nodes nodes) []Size {
	isWhole := func(log model.ActivityLog) bool {
		return log.CountsMachines && log.Err == nil && !log.Reach.After(in.Since) && hasEveryArrival(log, in)
	}
	if i := slices.IndexFunc(in.Logs, isWhole); i >= 0 && in.Row.Machines != nil {
		var changes []change
		for _, activity := range in.Logs[i].Activities {
			changes = append(changes, change{activity.At, activity.Change})
		}
		staying := slices.DeleteFunc(slices.Clone(in.Row.Machines), func(m model.Machine) bool { return m.State == model.MachineLeaving })
		return walkBack(len(staying), changes, in.Since, in.Since)
	}
	if in.Row.Nodes == nil {
		return []Size{}
	}
	exactFrom := eventReach(in)
	if in.EventsErr != nil {
		exactFrom = in.Now
	}
	var changes []change
	size := 0
	for _, node := range nodes.lives {
		came := node.came
		if came.IsZero() {
			came = eventReach(in) // it was there by then, or its arrival would be known
		}
		changes = append(changes, change{came, 1})
		if node.went.IsZero() {
			size++
			continue
		}
		changes = append(changes, change{node.went, -1})
	}
	for _, stray := range nodes.strays {
		if stray.went.After(exactFrom) {
			exactFrom = stray.went
		}
	}
	return walkBack(size, changes, in.Since, exactFrom)
}

// hasEveryArrival is false for a log with fewer launches than nodes have joined, as when a pool's group was replaced.
func hasEveryArrival(log model.ActivityLog, in Input) bool {
	const longestBoot = 20 * time.Minute
	unexplained := 0
	for _, node := range in.Row.Nodes {
		if node.Created.After(in.Since.Add(longestBoot)) {
			unexplained++
		}
	}
	for _, activity := range log.Activities {
		if activity.At.After(in.Since) {
			unexplained -= max(activity.Change, 0)
		}
	}
	return unexplained <= 0
}

func walkBack(size int, changes []change, since, exactFrom time.Time) (sizes []Size) {
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.by == 0 })
	changes = append(changes, change{at: exactFrom})
	slices.SortStableFunc(changes, func(a, b change) int { return b.at.Compare(a.at) })
	add := func(at time.Time) {
		if len(sizes) == 0 || !sizes[len(sizes)-1].At.Equal(at) {
			sizes = append(sizes, Size{At: at, Nodes: max(size, 0), Exact: !at.Before(exactFrom)})
		}
	}
	for _, c := range changes {
		if c.at.After(since) {
			add(c.at)
			size -= c.by
		}
	}
	add(since)
	slices.Reverse(sizes)
	return sizes
}

// Chart draws the size over time, in so many columns and at most so many rows, above a time axis.
// A column shows the most nodes of its span, so that no short peak is lost. It is nil if no size is known.
func (t Timeline) Chart(width, height int) (lines []string) {
	if len(t.Sizes) == 0 {
		return nil
	}
	most := max(slices.MaxFunc(t.Sizes, func(a, b Size) int { return a.Nodes - b.Nodes }).Nodes, 1)
	margin := len(fmt.Sprint(most))
	columns := t.columns(max(width-margin-2, 1))
	height = min(height, most)
	for row := height; row > 0; row-- {
		level := (most*row + height - 1) / height
		var line strings.Builder
		for _, column := range columns {
			line.WriteString(column.cell(level, row == 1))
		}
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%*d │%s", margin, level, line.String()), " "))
	}
	from, to := t.Stamp(t.Since), t.Stamp(t.Until)
	lines = append(lines,
		fmt.Sprintf("%*s └%s", margin, "", strings.Repeat("─", len(columns))),
		fmt.Sprintf("%*s  %s %*s", margin, "", from, max(len(columns)-len(from)-1, 0), to),
	)
	if slices.ContainsFunc(columns, func(column Size) bool { return !column.Exact && column.Nodes > 0 }) {
		lines = append(lines, fmt.Sprintf("%*s  ░ at least so many: nodes that have gone since may be missing", margin, ""))
	}
	if slices.ContainsFunc(columns, Size.isUnknown) {
		lines = append(lines, fmt.Sprintf("%*s  . not known: any nodes of that time have gone", margin, ""))
	}
	return lines
}

// isUnknown keeps the time before a roll from looking like an empty pool.
func (s Size) isUnknown() bool { return !s.Exact && s.Nodes == 0 }

func (s Size) cell(level int, isLowest bool) string {
	switch {
	case s.isUnknown() && isLowest:
		return "."
	case s.Nodes < level:
		return " "
	case s.Exact:
		return "█"
	}
	return "░"
}

func (t Timeline) columns(count int) []Size {
	columns, next := make([]Size, count), 1
	for i := range columns {
		end := t.Since.Add(t.Until.Sub(t.Since) / time.Duration(count) * time.Duration(i+1))
		columns[i] = t.Sizes[next-1]
		for ; next < len(t.Sizes) && (t.Sizes[next].At.Before(end) || i == count-1); next++ {
			columns[i].Nodes = max(columns[i].Nodes, t.Sizes[next].Nodes)
		}
	}
	return columns
}

// Stamp is a moment in local time.
func (t Timeline) Stamp(at time.Time) string {
	if t.Since.Year() != t.Until.Year() {
		return at.Local().Format("2006-01-02 15:04")
	}
	return at.Local().Format("Jan _2 15:04")
}
