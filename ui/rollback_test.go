package ui

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

func oneGKEPool() *cloudtest.Fixture { return cloudtest.New("gke", cloudtest.Spec{}) }

func TestAnUpgradeIsRolledBackFromItsReport(t *testing.T) {
	driveOn(t, oneGKEPool, func(d *driver) {
		d.wantScreen(`!roll back`)
		d.keys("u", "enter", "enter", "enter")
		d.wantScreen(`Undo: the key B`)
		d.keys("workers", "enter")
		d.awaitRun()
		d.wantScreen(`B roll back to ` + d.fixture.From.Short())
		d.keys("B", "enter")
		d.wantGolden("rollback-plan")
		d.wantScreen(`To roll back, type the pool's name`)
		d.keys("workers", "enter")
		d.awaitRun()
		d.wantScreen(`\[Report\]`, `!B roll back`)
		if version := d.fixture.World.Snapshot(d.fixture.Pool).Versions[0]; version != d.fixture.From {
			t.Errorf("the pool runs %s:\n%s", version, d.View())
		}
	})
}

func TestWhereThereIsNoWayBackEnterLeadsToAMigration(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("j", "B")
		d.wantScreen(`cannot be rolled back`, `enter migrate`)
		d.keys("enter")
		d.wantScreen(`Migrate ionos/prod/workers`, `\[New pool\]`)
	})
}

func TestARolloutIsPausedAndResumedFromItsPage(t *testing.T) {
	drive(t, func(d *driver) {
		d.reach("rollout-paused")
		d.wantScreen(`paused by .*`, `errors\)`, `enter resume`, `!approve`)
		d.keys("enter", "y")
		d.awaitRun()
		d.wantScreen(`!paused by .*reason`, `enter approve`)
	})
}

func TestARolloutSaysThatItAcceptsNoFailedCheck(t *testing.T) {
	drive(t, func(d *driver) {
		markTwo(d)
		d.keys("u", "enter", "enter", "enter")
		d.wantScreen(`\[Confirm\]`, `This accepts no failed check`)
	})
}
