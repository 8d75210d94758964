package detail

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/grid"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// Percent is a share of one of the row's nodes.
func Percent(row *model.Row, percent model.Count) styles.Text {
	return Figure(row, model.PercentText(percent), grid.NearlyFull(percent))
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
