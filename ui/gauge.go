package ui

import (
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// gauge places live (●) and desired (○) on a bar from min to max. The ends of
// the bar mean exactly at the bound; a size beyond one takes the bracket's place.
func gauge(row *model.Row, width int) []span {
	low, hasMin := row.Min.Get()
	high, hasMax := row.Max.Get()
	switch {
	case row.Frozen && (row.Autoscaling == model.Off || (hasMin && low == high)):
		return []span{{"pinned", accent}}
	case row.Autoscaling == model.Off:
		return []span{{"fixed", dim}}
	case !hasMin || !hasMax:
		return []span{{"?", dim}}
	}
	cells := slices.Repeat([]span{{"─", dim}}, width)
	cells[0].text, cells[width-1].text = "[", "]"
	place := func(count model.Count, glyph string) {
		n, known := count.Get()
		switch {
		case !known:
		case n < low:
			cells[0] = span{"<", warn}
		case n > high:
			cells[width-1] = span{">", warn}
		case n == high:
			cells[width-2] = countCell(row, glyph, low < high)
		case n == low:
			cells[1] = countCell(row, glyph, false)
		default:
			cells[2+(n-low)*(width-4)/(high-low)] = countCell(row, glyph, false)
		}
	}
	place(row.Desired, "○")
	place(row.Live, "●")
	return cells
}

func gaugeWithBounds(row *model.Row, width int) []span {
	bar := gauge(row, width)
	if len(bar) == 1 {
		return nil // the row says as much
	}
	return slices.Concat([]span{{row.Min.String() + " ", dim}}, bar, []span{{" " + row.Max.String(), dim}})
}

var sparks = []rune("▁▂▃▄▅▆▇█")

// sparkline draws the live size at recent polls, scaled to its own range, so a
// steady pool is a low flat line.
func sparkline(row *model.Row, width int) span {
	trend := row.Trend
	if len(trend) == 0 {
		return span{tone: dim}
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
		return span{bars.String(), dim}
	}
	return span{bars.String(), accent}
}

func progressBar(done, total, width int) []span {
	filled := min(done*width/max(total, 1), width)
	return []span{{strings.Repeat("█", filled), good}, {strings.Repeat("░", width-filled), dim}}
}
