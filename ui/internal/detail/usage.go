package detail

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// nearlyFull is the percentage from which few pods will still fit.
const nearlyFull = 90

// NearlyFull reports whether a percentage deserves a second look.
func NearlyFull(percent model.Count) bool { return percent.Or(0) >= nearlyFull }

// Percent is a share of one of the row's nodes.
func Percent(row *model.Row, percent model.Count) styles.Text {
	return Figure(row, model.PercentText(percent), NearlyFull(percent))
}

func addUsage(doc *layout.Document, row *model.Row) {
	const label = "Requested"
	switch {
	case row.UsageError != "":
		doc.Field(label, styles.Dim("not known: "+row.UsageError))
	case len(row.Nodes) > 0:
		doc.Line(doc.Label(label), styles.Plain("CPU "), Percent(row, row.Usage.CPU()),
			styles.Plain(" · memory "), Percent(row, row.Usage.Memory()))
	}
}
