package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/page"
)

// showUsage tells the backend whose percentages are on screen, since it reads the running pods of no other cluster.
// It is not called for keys, so scrolling past a cluster reads nothing.
func (d *dashboard) showUsage() tea.Cmd {
	rows := []*model.Row{d.top().Selection().Pool}
	if list, isList := d.top().(page.UsageShower); isList {
		rows = list.RowsWithUsage()
	}
	var clusters []fleet.ClusterKey
	for _, row := range rows {
		if row != nil && !slices.Contains(clusters, fleet.ClusterKeyOf(&row.Pool)) {
			clusters = append(clusters, fleet.ClusterKeyOf(&row.Pool))
		}
	}
	if clusters == nil {
		return nil
	}
	backend := d.ctx.Backend
	return func() tea.Msg {
		backend.ShowUsage(clusters)
		return nil
	}
}
