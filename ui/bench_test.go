package ui

import (
	"slices"
	"testing"

	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
)

// BenchmarkFrames measures Update and View alone, in colour, with 10,000 pools at 160x45.
func BenchmarkFrames(b *testing.B) {
	d := newDriver(b, mixedFleet(), termenv.ANSI256)
	d.resize(160, 45)
	var updates [2]updateMsg
	for i := range updates {
		updates[i] = newUpdateMsg(app.Update{Snapshot: manyRows(d.polled.Rows[1], 10_000)})
	}
	d.deliver(updates[0])
	measure := func(name string, frame func(n int)) {
		b.Run(name, func(b *testing.B) {
			for n := 0; b.Loop(); n++ {
				frame(n)
			}
		})
	}
	measure("move", func(n int) { d.keys([]string{"j", "k"}[n%2]) })
	measure("snapshot", func(n int) {
		d.ctx.LastInput = d.ctx.Now
		d.deliver(updates[n%2])
	})
	measure("sort", func(int) { d.keys("o") })
	large := manyRows(d.polled.Rows[1], 2)
	for _, row := range large.Rows {
		row.Nodes = slices.Repeat(row.Nodes, 1000)
	}
	d.show(large)
	measure("grid of 5,000 nodes", func(n int) { d.keys([]string{"j", "k"}[n%2]) })
	d.deliver(updates[0])
	d.keys("/")
	measure("filter", func(n int) { d.keys([]string{"#", "backspace"}[n%2]) })
}
