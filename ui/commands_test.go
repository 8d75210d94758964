package ui

import (
	"strings"
	"testing"
	"time"
)

func TestThePromptCompletesCommandsPoolsNodesAndContexts(t *testing.T) {
	drive(t, func(d *driver) {
		d.addContexts()
		d.keys(":cl", "tab")
		d.wantScreen(`^ :clusters`)
		d.keys("enter", ":no", "tab", "data", "tab", "tab")
		second := d.ctx.RowByRef("ionos/prod/database").Nodes[1].Name
		d.wantScreen(`\[6 Clusters\]`, `^ :node `+second)
		d.keys("enter")
		d.wantScreen(`Nodes of ionos/prod/database`, `▌  `+second)
		d.keys(":pool spot", "enter")
		d.wantScreen(`╭─ ionos/prod/spot `)
		d.keys(":nonsense", "enter")
		d.wantScreen(`No command, pool, node or context matches :nonsense`)
		d.keys(":ctx prod", "enter")
		d.wantScreen(`/ionos/prod/ .*4 of 4 pools`)
	})
}

func TestAnotherContextIsOpenedUnlessARunIsGoing(t *testing.T) {
	drive(t, func(d *driver) {
		d.addContexts()
		upgradeUntil(twoNodesDone)(d)
		d.keys(":ctx stag", "enter")
		d.wantScreen(`A run is going`)
		if d.nextContext != "" {
			t.Fatal("it left a run")
		}
		d.show(d.polled)
		d.keys(":ctx", "enter", "j", "enter")
		if d.nextContext != "staging" {
			t.Errorf("it left for %q", d.nextContext)
		}
	})
}

func TestEveryListCanBeFiltered(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("2", "/!0-0", "enter")
		d.wantScreen(`1 of 2`, `▌.*00000-1`, `!00000-0`)
		d.keys("6", "/quiet", "enter")
		d.wantScreen(`Nothing matches`)
		d.keys("esc")
		d.wantScreen(`▌.* ionos/prod `)
	})
}

func TestEnterLeadsFromEachReasonToItsAction(t *testing.T) {
	for pool, want := range map[string]string{
		"checkout": `Pools for apps/checkout`, "workers": `back to Terraform`, "database": `Upgrade ionos/prod/database`,
	} {
		drive(t, func(d *driver) {
			d.keys(":"+pool, "enter", "enter")
			d.wantScreen(want)
		})
	}
}

func TestAFailedRolloutOffersKeysAndCanGoOnWithoutThePool(t *testing.T) {
	drive(t, func(d *driver) {
		d.reach("rollout-failed")
		d.wantScreen(`enter retry  S skip it`, `!poolguard rollout run`)
		d.keys("S", "y")
		time.Sleep(15 * time.Minute)
		d.poll()
		d.wantScreen(`database .*skipped`, `enter approve`)
	})
}

func TestAClusterPastUpstreamsEndOfLifeIsMarked(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("6")
		d.wantScreen(`▌  ionos/prod .*upstream 2023-07-28`)
		time.Sleep(time.Until(time.Date(2023, 8, 1, 0, 0, 0, 0, time.UTC)))
		d.show(d.polled)
		d.wantScreen(`▌! ionos/prod `)
	})
}

func TestWithoutAnyDirectoryTerraformIsMentionedOnce(t *testing.T) {
	drive(t, func(d *driver) {
		snapshot := *d.polled
		snapshot.TerraformKnown = false
		d.resize(160, 45)
		d.show(&snapshot)
		if count := strings.Count(d.View(), "not checked"); count != 1 {
			t.Errorf("%d times:\n%s", count, d.View())
		}
	})
}
