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

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/run"
)

// screens lead from the first screen to each of the others.
var screens = map[string][]func(*driver){
	"pools":            nil,
	"grouped":          {press("z", "o")},
	"no-match":         {press("/is:broken")},
	"detail":           {press("j", "enter")},
	"copy":             {press("j", "enter", "c")},
	"pending":          {press("2")},
	"pools-for":        {press("2", "enter")},
	"proposal":         {press("2", "enter", "enter")},
	"nodes":            {press("j", "n")},
	"sick-node":        {(*driver).sicken, press("j", "n")},
	"replace":          {(*driver).sicken, press("j", "n", "enter")},
	"patch":            {press("3", "enter")},
	"prompt":           {press(":", "work")},
	"contexts":         {(*driver).addContexts, press(":ctx", "enter")},
	"filtered-list":    {press("2", "/0-1")},
	"cluster-version":  {press("U")},
	"cluster-plan":     {press("U", "j", "enter", "enter", "a", "enter")},
	"new-pool":         {press("j", "I")},
	"migration-plan":   {press("j", "I", "j", "enter")},
	"migration":        {press("j", "I", "j", "enter", "workers", "enter"), (*driver).awaitRun},
	"change-record":    {press("j", "f", "enter", "y"), (*driver).awaitRun, press("e")},
	"no-way-back":      {press("j", "B")},
	"rollout-paused":   {markTwo, pauseRollout},
	"rollout-failed":   {(*driver).failRoll, markTwo, runRollout},
	"why":              {press("W")},
	"timeline":         {press("T")},
	"pods":             {press("j", "n", "enter")},
	"shrink":           {press("j", "s", "3", "enter")},
	"findings":         {press("3")},
	"clusters":         {(*driver).readLifecycles, press("6", "m")},
	"help":             {press("?")},
	"stale":            {(*driver).logOut},
	"sources":          {(*driver).logOut, press("5")},
	"scale":            {press("s", "6")},
	"version":          {press("j", "u")},
	"freeze":           {press("j", "u", "enter", "+")},
	"checks":           {press("j", "u", "enter", "enter")},
	"passed":           {press("j", "u", "enter", "enter", "a", "v")},
	"plan":             {press("j", "u", "enter", "enter", "a", "enter")},
	"requests":         {press("j", "u", "enter", "enter", "a", "enter", "v")},
	"confirm":          {press("j", "u", "enter", "enter", "a", "enter", "work")},
	"reason":           {press("j", "u", "enter", "enter", "a", "enter", "tab", "CHG-1042")},
	"progress":         {upgradeUntil(twoNodesDone)},
	"upgrades":         {upgradeUntil(twoNodesDone), press("4")},
	"quit":             {upgradeUntil(twoNodesDone), press("q")},
	"abort":            {upgradeUntil(twoNodesDone), press("A")},
	"marked":           {markTwo},
	"rollout-version":  {markTwo, press("u")},
	"rollout-stages":   {markTwo, press("u", "enter", "t")},
	"rollout-plan":     {markTwo, press("u", "enter", "enter")},
	"rollout-confirm":  {markTwo, press("u", "enter", "enter", "a", "enter")},
	"rollout-approval": {markTwo, runRollout},
	"rollout-list":     {markTwo, runRollout, press("4")},
	"report":           {upgradeUntil(func(own app.Run) bool { return own.Result != nil })},
}

func press(keys ...string) func(*driver) { return func(d *driver) { d.keys(keys...) } }

var markTwo = press("/database", "enter", "m", "esc", "/workers", "enter", "m", "esc")

// runRollout runs the marked pools' rollout up to the approval of its second stage.
func runRollout(d *driver) {
	d.keys("u", "enter", "enter", "a", "enter", "1.24", "enter")
	time.Sleep(15 * time.Minute)
	d.poll()
}

// pauseRollout pauses the marked pools' rollout during its first upgrade.
func pauseRollout(d *driver) {
	d.keys("u", "enter", "enter", "a", "enter", "1.24", "enter")
	time.Sleep(5 * time.Second)
	d.poll()
	d.keys("P", "tab", "errors", "enter", "y")
	time.Sleep(2 * time.Minute)
	d.poll()
}

func (d *driver) sicken() {
	d.fixture.World.Do(func() {
		for _, condition := range []string{"DiskPressure", "KernelDeadlock"} {
			machine := d.fixture.Pool.Machines[1]
			machine.Problems = append(machine.Problems, sim.NodeProblem{
				Condition: condition, Reason: "Has" + condition, Message: "the kubelet says so", Since: time.Now().Add(-time.Hour),
			})
		}
	})
	d.poll()
}

func (d *driver) failRoll() { d.fixture.World.FailRoll(d.fixture.Cluster.Pools[2], 1) }

func (d *driver) addContexts() {
	d.ctx.Contexts = []kube.Context{
		{Name: "prod", Address: d.polled.Clusters[0].Address}, {Name: "staging", Address: "https://staging.test"},
	}
	if d.tamper != nil {
		d.ctx.Contexts = poisoned(d.ctx.Contexts)
	}
}

func twoNodesDone(own app.Run) bool { return own.Status.Done == 2 }

func (d *driver) reach(screen string) {
	for _, step := range screens[screen] {
		step(d)
	}
}

func (d *driver) readLifecycles() { d.show(d.app.PollWithLifecycles(d.t.Context())) }

func (d *driver) logOut() {
	d.fixture.Account.ExpireCredentials(true)
	time.Sleep(3 * time.Minute)
	d.poll()
}

// upgradeUntil runs a real upgrade of the pool "workers", and opens its page as it stood when reached became true.
func upgradeUntil(reached func(app.Run) bool) func(*driver) {
	return func(d *driver) {
		row, _, err := d.polled.FindPool("workers")
		must(d.t, err)
		request := upgrade.Request{Action: upgrade.ActionUpgrade, Pool: row.Pool, Target: model.Target{Version: d.fixture.To}}
		plan, err := d.app.Plan(d.t.Context(), request)
		must(d.t, err)
		own := app.Run{Plan: plan, Started: time.Now()}
		approval := upgrade.Approval{Accepted: []model.CheckID{model.CheckTerraformDownscale}, Confirmed: true}
		result, err := d.app.Execute(d.t.Context(), plan, approval, func(event progress.Event) {
			if !reached(own) && event.Kind != progress.EventStatus {
				own.Status, own.Events = event.Status, append(own.Events, event)
			}
		})
		must(d.t, err)
		if !reached(own) {
			own.Result = &result
		}
		d.do(d.push(run.New(d.ctx, own)))
		d.show(d.polled, own)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A run's id is random.
const runIDLength = 26

var runID = regexp.MustCompile(fmt.Sprintf(`\b[A-Z2-7]{%d}\b`, runIDLength))

// Set UPDATE=1 to write the golden files again, and then read their diff.
func TestGoldenScreens(t *testing.T) {
	for name := range screens {
		t.Run(name, func(t *testing.T) {
			drive(t, func(d *driver) {
				d.reach(name)
				d.wantGolden(name)
			})
		})
	}
}

// wantGolden compares the screen at both sizes, and leaves it at the smaller.
func (d *driver) wantGolden(name string) {
	d.t.Helper()
	var got strings.Builder
	for _, size := range [][2]int{{80, 24}, {160, 45}} {
		d.resize(size[0], size[1])
		d.deliver(page.UpdatedMsg{})
		fmt.Fprintf(&got, "-- %dx%d --\n%s\n", size[0], size[1], d.View())
	}
	d.resize(80, 24)
	trimmed := regexp.MustCompile(`(?m) +$`).ReplaceAllString(got.String(), "")
	trimmed = runID.ReplaceAllString(trimmed, strings.Repeat("X", runIDLength))
	compare(d.t, filepath.Join("testdata", "golden", name+".txt"), trimmed)
}

func compare(t testing.TB, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE") != "" {
		must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	if err != nil || string(want) != got {
		t.Errorf("%v\n%s", err, udiff.Unified(path, "screen", string(want), got))
	}
}
