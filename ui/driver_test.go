package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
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
	app     *app.App
	fixture *cloudtest.Fixture
	// clipboard receives what is sent to the terminal.
	clipboard strings.Builder
	// tamper, if set, changes each update before the dashboard gets it.
	tamper func(app.Update) app.Update
	// polled is the last snapshot, as the fleet made it.
	polled *fleet.Snapshot
}

func mixedFleet() *cloudtest.Fixture {
	fixture := cloudtest.New("ionos", cloudtest.Spec{Pools: []sim.PoolSpec{
		{Name: "workers"},
		{Name: "checkout", Version: "1.24.9", Sizes: []int{4}, Min: 2, Max: 4},
		{Name: "database", Sizes: []int{3}},
		{Name: "spot", Sizes: []int{2}, Labels: map[string]string{"karpenter.sh/nodepool": "spot"}},
	}})
	fixture.World.SetDemand(fixture.Cluster.Pools[1], 5)
	return fixture
}

func newDriver(t testing.TB, fixture *cloudtest.Fixture, profile termenv.Profile) *driver {
	t.Helper()
	settings := config.Config{
		Sources: []config.Source{fixture.Source}, Terraform: []config.Terraform{{Dir: "testdata/infra"}},
		Refresh: config.Duration(time.Second),
	}
	opened, err := app.Open(settings, app.Options{Env: &fixture.Env, StateDir: t.TempDir(), Kubeconfig: os.DevNull})
	if err != nil {
		t.Fatal(err)
	}
	d := &driver{t: t, app: opened, fixture: fixture}
	theme := styles.New(profile, "", func(string) string { return "" })
	d.dashboard = newDashboard(t.Context(), opened, theme, &terminal{output: termenv.NewOutput(&d.clipboard)})
	d.resize(80, 24)
	d.poll()
	return d
}

// withTerraformCopy makes the tests that follow work in a copy of the configuration, which they may write to.
func withTerraformCopy(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "testdata", "infra"), os.DirFS("testdata/infra")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

func drive(t *testing.T, test func(*driver)) {
	t.Helper()
	driveOn(t, mixedFleet, test)
}

func driveOn(t *testing.T, fixture func() *cloudtest.Fixture, test func(*driver)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newDriver(t, fixture(), termenv.Ascii)) })
}

func (d *driver) resize(width, height int) {
	d.deliver(tea.WindowSizeMsg{Width: width, Height: height})
}

func (d *driver) poll() {
	d.polled = d.app.PollInFull(d.t.Context(), true)
	d.show(d.polled, d.ctx.Runs...)
}

func (d *driver) show(snapshot *fleet.Snapshot, runs ...app.Run) {
	update := app.Update{Snapshot: snapshot, Runs: runs, Rollouts: d.app.Rollouts()}
	if d.tamper != nil {
		update = d.tamper(update)
	}
	d.deliver(newUpdateMsg(update))
}

func (d *driver) deliver(msg tea.Msg) {
	_, command := d.Update(msg)
	d.View()
	d.do(command)
}

func (d *driver) do(command tea.Cmd) {
	if command == nil {
		return
	}
	switch msg := command().(type) {
	case tea.BatchMsg:
		for _, one := range msg {
			d.do(one)
		}
	case page.TickMsg, spinner.TickMsg, nil:
		return // each would ask for the next
	default:
		d.deliver(msg)
	}
}

var namedKeys = map[string]tea.KeyType{"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "backspace": tea.KeyBackspace}

// keys presses named keys, and types any other word.
func (d *driver) keys(words ...string) {
	for _, word := range words {
		pressed := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(word)}
		if named, isNamed := namedKeys[word]; isNamed {
			pressed = tea.KeyMsg{Type: named}
		}
		d.deliver(pressed)
	}
}

// clickOn clicks the first place where the screen shows text.
func (d *driver) clickOn(text string) {
	d.t.Helper()
	for y, line := range strings.Split(d.View(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			d.deliver(tea.MouseMsg{X: ansi.StringWidth(before), Y: y, Button: tea.MouseButtonLeft, Action: tea.MouseActionPress})
			return
		}
	}
	d.t.Fatalf("no %q to click on:\n%s", text, d.View())
}

// wantScreen checks that the screen matches each pattern, or with a leading ! that it does not.
func (d *driver) wantScreen(patterns ...string) {
	d.t.Helper()
	for _, wanted := range patterns {
		pattern, negated := strings.CutPrefix(wanted, "!")
		if regexp.MustCompile("(?m)"+pattern).MatchString(d.View()) == negated {
			d.t.Errorf("want %q on the screen:\n%s", wanted, d.View())
		}
	}
}

var poolRow = regexp.MustCompile(`(?m)^│(▌| ). (?:ionos/prod/)?([a-z]+) +[\d?]+ +[\d?-]+ `)

// wantOrder checks the names of the pools on screen, with the selected one in brackets.
func (d *driver) wantOrder(want string) {
	d.t.Helper()
	var names []string
	for _, row := range poolRow.FindAllStringSubmatch(d.View(), -1) {
		if row[1] == "▌" {
			row[2] = "[" + row[2] + "]"
		}
		names = append(names, row[2])
	}
	if got := strings.Join(names, " "); got != want {
		d.t.Errorf("got rows %q, want %q", got, want)
	}
}

// manyRows returns so many copies of a row, each a pool of its own.
func manyRows(like *model.Row, n int) *fleet.Snapshot {
	snapshot := &fleet.Snapshot{}
	for i := range n {
		row := *like
		row.Name, row.Serial = fmt.Sprintf("pool-%02d", i), i
		row.ID, row.Ref = model.PoolID(row.Name), "ionos/prod/"+row.Name
		snapshot.Rows = append(snapshot.Rows, &row)
	}
	return snapshot
}
