package ui

import (
	"fmt"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
)

// BenchmarkFrames measures Update and View alone, with 10,000 pools at 160x45.
func BenchmarkFrames(b *testing.B) {
	d := newDriver(b)
	d.send(tea.WindowSizeMsg{Width: 160, Height: 45})
	var updates [2]update
	for i := range updates {
		updates[i] = digest(d.theme, app.Update{Snapshot: manyRows(d.snapshot.Rows[1], 10_000, func(n int) string { return fmt.Sprint("pool-", n) })})
	}
	d.send(updates[0])
	for _, c := range []struct {
		name  string
		frame func(n int)
	}{
		{"move", func(n int) { d.keys([]string{"j", "k"}[n%2]) }},
		{"snapshot", func(n int) { d.lastKey = d.now; d.send(updates[n%2]) }},
		{"sort", func(int) { d.keys("o") }},
		{"filter", func(int) { d.pools.setQuery("#"); d.View() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for n := 0; b.Loop(); n++ {
				c.frame(n)
			}
		})
	}
}
