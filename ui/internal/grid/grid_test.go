package grid

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

func rowOf(nodes int) *model.Row {
	row := &model.Row{}
	row.Version = "1.33.1"
	for i := range nodes {
		usage := model.Usage{Allocatable: model.Resources{MilliCPU: 100, Memory: 100}, Requested: model.Resources{MilliCPU: 50}, Read: true}
		row.Nodes = append(row.Nodes, model.Node{
			Name: fmt.Sprintf("node-%04d", i), Zone: fmt.Sprint("zone-", i%2), Version: row.Version, Ready: true, Usage: usage,
		})
	}
	return row
}

func wantGrid(t *testing.T, row *model.Row, patterns ...string) {
	t.Helper()
	const height = 10
	doc := layout.NewDocument(styles.New(termenv.Ascii, "", func(string) string { return "" }), 80)
	Grid{Title: "Nodes", Cells: Of(row, time.Now())}.AddTo(doc, height)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(doc.String()) || doc.Len() > height {
			t.Errorf("want %q within %d lines:\n%s", pattern, height, doc)
		}
	}
}

func TestABrokenNodeStaysInSightInAPoolOfAnySize(t *testing.T) {
	for size, want := range map[int]string{4: `│ ✗ not ready`, 60: `zone-1 (▅▅ )+\s+(▅▅ )+✗▅`, 400: `▅✗`, 5000: `(?s)✗▅.*and 4400 more`} {
		row := rowOf(size)
		row.Nodes[size-1].Ready = false
		wantGrid(t, row, want, fmt.Sprintf(`✗ 1 not ready  ● %d ready`, size-1))
	}
}

func TestARollShowsWhichNodesAreOldAndAnUnreadNodeIsNotShownAsEmpty(t *testing.T) {
	row := rowOf(3)
	row.State = model.StateUpgrading
	row.Nodes[0].Version = "1.34.0"
	row.Nodes[1].Cordoned = true
	row.Nodes[2].Usage.Read = false
	wantGrid(t, row, `◐ 1 draining  ○ 1 old  ✓ 1 new`, `CPU  50%`, `CPU    \?`)
}
