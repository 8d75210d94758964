package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// screens lead from the first screen to each of the others.
var screens = map[string]func(*driver){
	"pools":    func(*driver) {},
	"grouped":  func(d *driver) { d.keys("z", "o") },
	"no-match": func(d *driver) { d.keys("/is:broken") },
	"detail":   func(d *driver) { d.keys("j", "enter") },
	"pending":  func(d *driver) { d.keys("2") },
	"findings": func(d *driver) { d.keys("3") },
	"help":     func(d *driver) { d.keys("?") },
	"stale":    func(d *driver) { d.logOut() },
	"sources":  func(d *driver) { d.logOut(); d.keys("5") },
	"scale":    func(d *driver) { d.keys("s", "6") },
	"version":  func(d *driver) { d.keys("j", "u") },
	"hold":     func(d *driver) { d.keys("j", "u", "enter", "+") },
	"checks":   func(d *driver) { d.keys("j", "u", "enter", "enter") },
	"plan":     func(d *driver) { d.keys("j", "u", "enter", "enter", "a", "enter") },
	"confirm":  func(d *driver) { d.keys("j", "u", "enter", "enter", "a", "enter", "enter", "work") },
	"progress": func(d *driver) { d.upgradeUntil("2 of 5") },
	"upgrades": func(d *driver) { d.upgradeUntil("2 of 5"); d.keys("4") },
	"quit":     func(d *driver) { d.upgradeUntil("2 of 5"); d.keys("q") },
	"report":   func(d *driver) { d.upgradeUntil("") },
}

func (d *driver) logOut() {
	d.fixture.Account.ExpireCredentials(true)
	time.Sleep(3 * time.Minute)
	d.poll()
}

// upgradeUntil runs a real upgrade, and shows it as it stood at the event that
// begins with message, or at its end.
func (d *driver) upgradeUntil(message string) {
	d.app.Refresh = time.Second
	d.keys("j", "u", "enter", "enter", "a")
	run, reached := app.Run{Plan: d.top().(*wizard).plan, Started: time.Now()}, false
	result, err := d.app.Execute(d.t.Context(), run.Plan, upgrade.Approval{}, func(event progress.Event) {
		if !reached && event.Kind != progress.EventStatus {
			run.Status, run.Events = event.Status, append(run.Events, event)
			reached = message != "" && strings.HasPrefix(event.Message, message)
		}
	})
	if err != nil {
		d.t.Fatal(err)
	}
	if !reached {
		run.Result = &result
	}
	d.stack, d.runs = []view{&runView{scene: d.scene}}, []app.Run{run}
	d.show(d.snapshot)
}

// Set UPDATE=1 to write the golden files again, and then read their diff.
func TestGoldenScreens(t *testing.T) {
	for name, reach := range screens {
		t.Run(name, func(t *testing.T) {
			drive(t, func(d *driver) {
				reach(d)
				var got strings.Builder
				for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 160, Height: 45}} {
					d.send(size)
					fmt.Fprintf(&got, "-- %dx%d --\n%s\n", size.Width, size.Height, d.View())
				}
				compare(t, filepath.Join("testdata", "golden", name+".txt"), regexp.MustCompile(`(?m) +$`).ReplaceAllString(got.String(), ""))
			})
		})
	}
}

func compare(t *testing.T, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || string(want) != got {
		t.Errorf("%v\n%s", err, udiff.Unified(path, "screen", string(want), got))
	}
}

func TestNoScreenOutgrowsAnySizeOrPassesAnEscapeOn(t *testing.T) {
	const hostile = "日本語👩‍👩‍👧\x1b]0;title\a\x1b[2J\u009b31m\r\nnext\u202eline"
	for name, reach := range screens {
		drive(t, func(d *driver) {
			for _, row := range d.snapshot.Rows {
				row.Health = append([]model.Health{{Severity: model.SeverityError, Brief: hostile, Message: strings.Repeat(hostile, 9)}}, row.Health...)
				row.Ref, row.StateDetail = "ionos/"+hostile+"/"+row.Name, hostile
			}
			d.pools.taken = nil
			d.show(d.snapshot)
			reach(d)
			for _, size := range [][2]int{{1, 1}, {40, 10}, {41, 11}, {79, 23}, {100, 30}, {117, 12}, {250, 70}} {
				d.send(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
				lines := strings.Split(d.View(), "\n")
				if len(lines) > size[1] {
					t.Errorf("%s at %v: %d lines", name, size, len(lines))
				}
				for _, line := range lines {
					if ansi.StringWidth(line) > size[0] || line != model.Printable(line) {
						t.Errorf("%s at %v: %q", name, size, line)
					}
				}
			}
		})
	}
}
