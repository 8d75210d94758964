package ui

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	if os.Getenv(panicVariable) != "" {
		os.Exit(runUntilPanic())
	}
	os.Exit(m.Run())
}

// driver is a dashboard on a simulated cloud and a fake clock. It runs each
// command as soon as it is returned, so a test never waits.
type driver struct {
	*dashboard
	t       testing.TB
	fixture *cloudtest.Fixture
}

func newDriver(t testing.TB) *driver {
	t.Helper()
	fixture := cloudtest.New("ionos", cloudtest.Spec{Pools: []sim.PoolSpec{
		{Name: "workers"},
		{Name: "checkout", Version: "1.24.9", Sizes: []int{4}, Min: 2, Max: 4},
		{Name: "database", Sizes: []int{3}},
		{Name: "spot", Sizes: []int{2}, Labels: map[string]string{"karpenter.sh/nodepool": "spot"}},
	}})
	fixture.World.SetDemand(fixture.Cluster.Pools[1], 5)
	settings := config.Config{Sources: []config.Source{fixture.Source}, Terraform: []config.Terraform{{Dir: "testdata/infra"}}}
	opened, err := app.Open(settings, app.Options{Env: &fixture.Env, StateDir: t.TempDir(), Kubeconfig: os.DevNull})
	if err != nil {
		t.Fatal(err)
	}
	outside := &outside{ctx: t.Context(), app: opened, output: termenv.NewOutput(io.Discard)}
	d := &driver{dashboard: newDashboard(outside, themeFor(termenv.Ascii, "", func(string) string { return "" })), t: t, fixture: fixture}
	d.send(tea.WindowSizeMsg{Width: 80, Height: 24})
	d.poll()
	return d
}

func drive(t *testing.T, test func(*driver)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newDriver(t)) })
}

func (d *driver) poll() { d.show(d.app.Poll(d.t.Context())) }

func (d *driver) show(snapshot *fleet.Snapshot) {
	d.send(digest(d.theme, app.Update{Snapshot: snapshot, Runs: d.runs}))
}

func (d *driver) send(message tea.Msg) {
	_, command := d.Update(message)
	d.View()
	d.do(command)
}

func (d *driver) do(command tea.Cmd) {
	if command == nil {
		return
	}
	switch message := command().(type) {
	case tea.BatchMsg:
		for _, one := range message {
			d.do(one)
		}
	case tick, nil:
	default:
		d.send(message)
	}
}

// keys presses named keys, and types any other word.
func (d *driver) keys(words ...string) {
	for _, word := range words {
		key := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(word)}
		if named, isNamed := map[string]tea.KeyType{"enter": tea.KeyEnter, "esc": tea.KeyEsc, "down": tea.KeyDown}[word]; isNamed {
			key = tea.KeyMsg{Type: named}
		}
		d.send(key)
	}
}

func (d *driver) wantOrder(want string) {
	d.t.Helper()
	var names []string
	for _, row := range d.pools.shown {
		if row == d.pools.chosen() {
			names = append(names, "["+row.Name+"]")
		} else if row != nil {
			names = append(names, row.Name)
		}
	}
	if got := strings.Join(names, " "); got != want {
		d.t.Errorf("got rows %q, want %q", got, want)
	}
}

// manyRows returns so many copies of a row, each a pool of its own.
func manyRows(like *model.Row, n int, name func(int) string) *fleet.Snapshot {
	snapshot := &fleet.Snapshot{}
	for i := range n {
		row := *like
		row.Name, row.Serial = name(i), i
		row.ID, row.Ref = model.PoolID(row.Name), "ionos/prod/"+row.Name
		snapshot.Rows = append(snapshot.Rows, &row)
	}
	return snapshot
}
