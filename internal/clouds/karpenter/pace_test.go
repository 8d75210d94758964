package karpenter

import (
	"testing"
	"time"
)

func TestHowManyNodesMayGoAtOnce(t *testing.T) {
	mondayNoon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	officeHours := budget{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: "8h"}
	for _, c := range []struct {
		budgets          driftBudgets
		nodes, now, most int
		window           string
	}{
		{driftBudgets{defaultBudget}, 5, 1, 1, ""},
		{driftBudgets{defaultBudget}, 30, 3, 4, ""},
		{driftBudgets{{Nodes: "100%"}, {Nodes: "2"}}, 30, 2, 2, ""},
		{
			driftBudgets{officeHours}, 6, 0, 6,
			`its disruption budget with the schedule "0 9 * * mon-fri" allows no drift until Mon 17:00 UTC`,
		},
		{driftBudgets{{Nodes: "0", Schedule: "@daily", Duration: "1h"}, {Nodes: "1"}}, 6, 1, 1, ""},
		{driftBudgets{{Nodes: "0", Schedule: "@daily", Duration: "25h"}}, 6, 0, 1,
			`its disruption budget with the schedule "@daily" allows no drift now`},
	} {
		now, most := c.budgets.activeAt(mondayNoon).allowed(c.nodes), c.budgets.mostAtOnce(c.nodes, mondayNoon)
		if window := c.budgets.window(mondayNoon); now != c.now || most != c.most || window != c.window {
			t.Errorf("%v of %d nodes: %d now, at most %d, and %q", c.budgets, c.nodes, now, most, window)
		}
	}
}
