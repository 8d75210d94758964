package ui

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/pools"
)

func TestRowsHoldStillUnderTheKeysAndTheSelectionFollowsThePool(t *testing.T) {
	drive(t, func(d *driver) {
		d.wantOrder("[checkout] workers database spot")
		d.keys("j")
		time.Sleep(time.Second)
		d.fixture.World.SetReady(d.fixture.Cluster.Pools[2], 0, false)
		d.poll()
		d.wantOrder("checkout [workers] database spot")
		time.Sleep(pools.ReorderDelay)
		d.deliver(page.TickMsg(time.Now()))
		d.wantOrder("checkout database [workers] spot")
	})
}

func TestAScreenLeftAloneGoesBackToTheWorst(t *testing.T) {
	drive(t, func(d *driver) {
		d.show(manyRows(d.polled.Rows[0], 100))
		d.keys("G")
		d.wantScreen("!pool-00", "100/100")
		time.Sleep(pools.IdleTimeout + time.Second)
		d.deliver(page.TickMsg(time.Now()))
		d.wantScreen("pool-00", "─ ionos/prod/pool-99 ─")
	})
}

func TestFilterAndSort(t *testing.T) {
	for keys, want := range map[string]string{
		"/cloud:ion is:sick":  "[checkout] workers",
		"/cloud:eks":          "",
		"/is:":                "[checkout] workers database spot",
		"/is:read":            "[spot]",
		"/!is:autoscaled !SP": "[database]",
		"/terraform":          "[workers]",
		"o":                   "[checkout] database spot workers",
		"ooO":                 "spot database [checkout] workers",
		"zjj":                 "checkout workers [database] spot",
		"zjkk":                "[checkout] workers database spot",
	} {
		drive(t, func(d *driver) {
			d.keys(keys)
			d.wantOrder(want)
		})
	}
}

func TestClicksSelectRowsAndTabsButLeaveNoWizard(t *testing.T) {
	drive(t, func(d *driver) {
		d.clickOn("prod/database")
		d.wantOrder("checkout workers [database] spot")
		d.keys("/s", "enter")
		d.clickOn("prod/workers")
		d.wantOrder("checkout [workers] database spot")
		d.clickOn("Pending")
		d.clickOn("00000-1")
		d.wantScreen(`\[2 Pending`, `▌.*00000-1`)
		d.keys("1", "u")
		d.clickOn("Sources")
		d.wantScreen(`\[Version\]`)
	})
}

func TestCopyOffersWhatIsSelected(t *testing.T) {
	for want, keys := range map[string][]string{
		"ionos/prod/workers": {"j", "c"},
		"ignore_changes":     {"3", "c", "enter"},
		"workers-":           {"j", "enter", "c", "G", "k", "enter"},
		"kubectl describe pod --namespace apps checkout-": {"2", "c", "j", "enter"},
	} {
		drive(t, func(d *driver) {
			d.keys(keys...)
			encoded := strings.TrimSuffix(strings.TrimPrefix(d.clipboard.String(), "\x1b]52;c;"), "\a")
			if got, _ := base64.StdEncoding.DecodeString(encoded); !strings.Contains(string(got), want) {
				t.Errorf("%v copied %q, want %q", keys, got, want)
			}
		})
	}
}

// showChanged shows the pool "workers" alone, after a change to its row.
func (d *driver) showChanged(change func(*model.Row)) {
	row, _, err := d.polled.FindPool("workers")
	must(d.t, err)
	snapshot, changed := *d.polled, *row
	change(&changed)
	changed.Health = health.Of(&changed, time.Now())
	snapshot.Rows = []*model.Row{&changed}
	d.show(&snapshot)
}

func TestAnUnattendedRunShowsInItsRowAtAnyWidth(t *testing.T) {
	drive(t, func(d *driver) {
		d.showChanged(func(row *model.Row) { row.Run = &model.RunSummary{Phase: model.PhaseWatch, Quiet: true} })
		for width := minWidth; width <= 250; width += 5 {
			d.resize(width, 24)
			d.wantScreen(`^│▌‖ .*workers`)
			if width >= 80 {
				d.wantScreen(`^│▌‖ .*workers.* run unattended`)
			}
		}
	})
}

func TestAnUnknownStateIsShownAsItCameAndIsNotOK(t *testing.T) {
	drive(t, func(d *driver) {
		d.showChanged(func(row *model.Row) {
			row.State, row.StateDetail, row.Findings, row.Cluster.Version = model.StateUnknown, "HIBERNATING", nil, row.Version
		})
		d.wantScreen(`▌! .*workers .* state unknown · HIBERNATING`, `1 warning`, `!nothing to report`)
	})
}

func TestAClusterIsMarkedAndUpgradedFromItsTab(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("6", "m", "u")
		d.wantScreen(`\[Version\] › Stages`, `1\.25`)
		d.keys("esc", "esc", "u")
		d.wantScreen(`Upgrade cluster ionos/prod`)
	})
}

func TestAWideListHasTheGaugeTypeZonesAndTotalsAndNoStateThatSaysNothing(t *testing.T) {
	drive(t, func(d *driver) {
		for width := 120; width <= 250; width += 5 {
			d.resize(width, 45)
			d.wantScreen(`MIN\.\.MAX`, `!STATE`, `pods request 47% of \d+ cores`)
		}
		d.resize(160, 45)
		d.wantScreen(`TYPE +ZONES`)
		d.showChanged(func(row *model.Row) { row.State = model.StateBusy })
		d.wantScreen(`STATE`, `workers .* busy `)
		d.resize(80, 24)
		d.wantScreen(`▌◆ ionos/prod/workers .* busy`)
	})
}
