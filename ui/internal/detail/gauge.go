package detail

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Figure never lets a stale or unknown figure look like a good one.
func Figure(row *model.Row, text string, notable bool) styles.Text {
	switch {
	case row.Stale || text == "?" || text == "-":
		return styles.Dim(text)
	case notable:
		return styles.Warn(text)
	}
	return styles.Plain(text)
}

// State is the row's state where that tells something, in a tone that says whether it needs a look.
func State(row *model.Row) styles.Text {
	word := row.NotableState()
	if row.State == model.StateUnknown {
		return styles.Warn(word) // the cloud's own word, whatever it spells
	}
	switch model.State(word) {

	case model.StateFailed:
		return styles.Bad(word)
	case model.StateUpgrading, model.StateBusy, "frozen", "rolling back":
		return styles.Accent(word)
	}
	return styles.Warn(word)
}

// Gauge places live (●) and desired (○) on a bar from min to max. The ends of
// the bar mean exactly at the bound; a size beyond one takes the bracket's place.
// A pool without a range gets a single word.
func Gauge(row *model.Row, width int) []styles.Text {
	low, hasMin := row.Min.Get()
	high, hasMax := row.Max.Get()
	switch {
	case row.Karpenter != nil:
		return []styles.Text{fullestLimit(row.Karpenter)}
	case row.Frozen && (row.Autoscaling == model.Off || (hasMin && low == high)):
		return []styles.Text{styles.Accent("pinned")}
	case row.Autoscaling == model.Off:
		return []styles.Text{styles.Dim("fixed")}
	case !hasMin || !hasMax:
		return []styles.Text{styles.Dim("?")}
	}
	cells := slices.Repeat([]styles.Text{styles.ToneBorder.Text("─")}, width)
	cells[0].Value, cells[width-1].Value = "[", "]"
	place := func(count model.Count, glyph string) {
		n, known := count.Get()
		switch {
		case !known:
			return
		case n < low:
			cells[0] = styles.Warn("<")
		case n > high:
			cells[width-1] = styles.Warn(">")
		case n == high:
			cells[width-2] = Figure(row, glyph, low < high)
		case n == low:
			cells[1] = Figure(row, glyph, false)
		default:
			cells[2+(n-low)*(width-4)/(high-low)] = Figure(row, glyph, false)
		}
	}
	place(row.Desired, "○")
	place(row.Live, "●")
	return cells
}

// GaugeWithBounds is Gauge between its two figures, or nil for a pool without a range.
func GaugeWithBounds(row *model.Row, width int) []styles.Text {
	bar := Gauge(row, width)
	if len(bar) == 1 {
		return nil
	}
	return slices.Concat([]styles.Text{styles.Dim(row.Min.String() + " ")}, bar, []styles.Text{styles.Dim(" " + row.Max.String())})
}

var sparks = []rune("▁▂▃▄▅▆▇█")

// Sparkline draws the live size at recent polls, scaled to its own range, so a
// steady pool is a low flat line.
func Sparkline(row *model.Row, width int) styles.Text {
	trend := row.Trend
	if len(trend) == 0 {
		return styles.Dim("")
	}
	low, high := slices.Min(trend), slices.Max(trend)
	points := min(len(trend), width)
	var bars strings.Builder
	for i := range points {
		// A cell stands for several polls, and shows their lowest: a dip matters most.
		size := slices.Min(trend[i*len(trend)/points : (i+1)*len(trend)/points])
		if i == points-1 {
			size = trend[len(trend)-1]
		}
		bars.WriteRune(sparks[int(size-low)*(len(sparks)-1)/max(int(high-low), 2)])
	}
	if low == high {
		return styles.Dim(bars.String())
	}
	return styles.Accent(bars.String())
}
