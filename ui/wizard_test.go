package ui

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/ui/internal/run"
)

func TestNoRunOfSlipsStartsAWrite(t *testing.T) {
	for _, first := range []string{"u", "U", "s", "f", "R", "A", "B", "I", "X", "enter"} {
		drive(t, func(d *driver) {
			d.keys("j", first, first, "enter", "enter", "enter", "enter", "enter", "enter", "enter")
			d.deliver(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y\ny\n"), Paste: true})
			time.Sleep(time.Minute)
			d.wantScreen(`› Progress › Report|back to Terraform`)
			if writes := d.fixture.Account.Traffic().Writes; writes > 0 {
				t.Errorf("%d writes after %s:\n%s", writes, first, d.View())
			}
		})
	}
}

func TestALateAnswerIsDropped(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("j", "u", "enter")
		_, late := d.Update(tea.KeyMsg{Type: tea.KeyEnter})
		d.keys("esc")
		d.do(late)
		d.wantScreen(`\[Freeze\]`, `Pin it`)

		_, late = d.Update(tea.KeyMsg{Type: tea.KeyEnter})
		d.keys("esc", "esc", "esc", "u")
		d.do(late)
		d.wantScreen(`\[Version\]`)
	})
}

func TestANameTypedEarlierDoesNotConfirmALaterPlan(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("j", "u", "enter", "enter", "a", "enter", "workers", "esc", "enter", "enter")
		d.wantScreen(`That is not its name`)
	})
}

func TestAClusterUpgradeOffersThePoolsThatAreBehindOnlyIfOneIs(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("U")
		d.wantScreen(`\(●\) .*every pool that is behind \(2\)`)
	})
	upToDate := func() *cloudtest.Fixture { return cloudtest.New("ionos", cloudtest.Spec{UpToDate: true}) }
	driveOn(t, upToDate, func(d *driver) {
		d.keys("U")
		d.wantScreen(`!that is behind`, `\(●\) .*WHOLE CLUSTER`)
	})
}

func TestWhatCostsCapacityIsOnScreenAt80x24AndRequestsAreBehindAKey(t *testing.T) {
	ibm := func() *cloudtest.Fixture { return cloudtest.New("ibm-vpc", cloudtest.Spec{}) }
	driveOn(t, ibm, func(d *driver) {
		const oneShort = `one[\s│]+node[\s│]+short`
		d.keys("u", "enter", "enter")
		d.wantScreen(`\d checks passed`, `!Cluster reachable`)
		d.keys("v")
		d.wantScreen(`✓ Cluster reachable`, `!cluster-unreachable`)
		d.keys("enter")
		d.wantScreen(`\[Plan\]`, oneShort, `!ConfigMap`)
		d.keys("v")
		d.wantScreen(oneShort, `type the pool's name`)
		d.resize(160, 45)
		d.wantScreen(`ConfigMap`)
	})
}

func TestAClusterRunShowsItsPoolItsTimeAndAStall(t *testing.T) {
	drive(t, func(d *driver) {
		own := app.Run{
			Plan: &upgrade.Plan{Action: upgrade.ActionUpgrade, Ref: "ionos/prod", OfCluster: true},
			Status: progress.Status{
				Ref: "ionos/prod/workers", Phase: model.PhaseWatch, PoolNumber: 2, PoolCount: 3, Done: 1, Total: 5,
				Started: time.Now().Add(-25 * time.Minute), Remaining: 12 * time.Minute,
			},
		}
		d.do(d.push(run.New(d.ctx, own)))
		d.wantScreen(`pool 2 of 3 · ionos/prod/workers`, `25m0s so far · about 12m left`)

		own.Status.StalledSince = time.Now().Add(-7 * time.Minute)
		own.Status.Blockers = []model.Blocker{{Namespace: "apps", Budget: "db", Pod: "db-0", Node: "node-1"}}
		d.show(d.polled, own)
		d.wantScreen(`Stalled for 7m: budget apps/db`, `!left`)
		d.keys("4")
		d.wantScreen(`pool 2 of 3 · stalled for 7m`)
	})
}

func TestARolloutIsSavedApprovedAndFinishedFromTheDashboard(t *testing.T) {
	drive(t, func(d *driver) {
		markTwo(d)
		runRollout(d)
		saved, err := d.app.LoadRollout(d.ctx.Rollouts[0].File.Path)
		must(t, err)
		if len(saved.Stages) != 2 || !saved.Stages[1].Approval || len(d.ctx.Marks) > 0 {
			t.Fatalf("the file is %+v, and the marks are %v", saved, d.ctx.Marks)
		}
		d.keys("a", "esc")
		time.Sleep(15 * time.Minute)
		if version := d.fixture.World.Snapshot(d.fixture.Pool).Versions[0]; version != d.fixture.From {
			t.Fatalf("the second stage ran without its approval: %s", version)
		}
		d.keys("a", "y")
		time.Sleep(15 * time.Minute)
		d.poll()
		version := d.fixture.World.Snapshot(d.fixture.Pool).Versions[0]
		if version != d.fixture.To || !strings.Contains(d.View(), "finished") {
			t.Errorf("the pool runs %s:\n%s", version, d.View())
		}
	})
}

func TestAReasonGoesFromTheWizardIntoASavedReport(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("/database", "enter", "f", "enter", "tab", "yes, CHG-7", "enter")
		d.wantScreen(`Reason: yes, CHG-7`, `Go ahead`)
		d.keys("y")
		time.Sleep(5 * time.Minute)
		d.poll()
		d.keys("1", "e")
		d.wantScreen(`Freeze of ionos/prod/database: frozen`, `Reason +yes, CHG-7`)
		t.Chdir(t.TempDir())
		d.keys("s")
		saved, _ := filepath.Glob("report-ionos-prod-database-*.md")
		if len(saved) != 1 {
			t.Fatalf("saved %v", saved)
		}
		if text, _ := os.ReadFile(saved[0]); !strings.Contains(string(text), "`yes, CHG-7`") {
			t.Errorf("saved\n%s", text)
		}
		d.keys("esc", "enter")
		d.wantScreen(`CHG-7`)
	})
}

func TestAKeyForOnePoolNeverPreselectsItsCluster(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("u", "enter")
		d.wantScreen(`\[Version\]`, `\(●\) nothing`, `\( \) 1.25.6 +the WHOLE CLUSTER`)
	})
}

func TestANameThatBeginsWithTheDetailsKeyCanBeTyped(t *testing.T) {
	driveOn(t, func() *cloudtest.Fixture {
		return cloudtest.New("ionos", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "vvv"}}})
	},
		func(d *driver) {
			d.keys("u", "enter", "enter", "enter", "V", "v", "v", "v")
			d.wantScreen(`PUT nodepools`, `> vvv`)
		})
}

func TestEnterOnAFailureOfTerraformsLeadsToItsFix(t *testing.T) {
	withTerraformCopy(t)
	drive(t, func(d *driver) {
		d.keys("j", "u", "enter", "enter")
		d.wantScreen(`Terraform would shrink it  FAILED`, `enter fix Terraform`)
		d.keys("enter", "y")
		d.wantScreen(`\[Checks\]`, `!FAILED`)
	})
}

// The count takes in all that stands in the pane, but for its title and the bar of steps.
func TestTheWizardTakesFourScreensAndAtMost180Words(t *testing.T) {
	word := regexp.MustCompile(`[^\s│]*[\pL\d][^\s│]*`)
	drive(t, func(d *driver) {
		d.keys("j")
		var read []string
		for _, keys := range [][]string{{"u"}, {"enter"}, {"enter"}, {"a", "enter"}} {
			d.keys(keys...)
			d.wantScreen(`!more line`)
			read = append(read, word.FindAllString(strings.Join(strings.Split(d.top().View(), "\n")[2:], "\n"), -1)...)
		}
		d.wantScreen(`type the pool's name`)
		t.Log(len(read), "words")
		if len(read) > 180 {
			t.Errorf("%d words: %s", len(read), read)
		}
	})
}
