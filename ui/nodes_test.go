package ui

import (
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/sim"
)

// awaitRun lets the run that the wizard has started come to its end.
func (d *driver) awaitRun() {
	time.Sleep(10 * time.Minute)
	d.poll()
	d.show(d.polled, d.app.Runs()...)
}

func TestADeadNodeIsReplacedInFiveKeysAndItsName(t *testing.T) {
	sick := func() *cloudtest.Fixture {
		fixture := cloudtest.New("ionos", cloudtest.Spec{})
		fixture.World.SetReady(fixture.Pool, 1, false)
		return fixture
	}
	driveOn(t, sick, func(d *driver) {
		var name string
		d.fixture.World.Do(func() { name = d.fixture.Account.Traits.Node(d.fixture.Pool.Machines[1]).Name })
		d.keys("X", "X")
		d.wantScreen(`Replace `+name, `FAILED`)
		d.keys("a", "enter")
		d.wantScreen(`type the node's name`)
		d.keys(name, "enter")
		d.awaitRun()
		d.wantScreen(`replaced[\s│]+node[\s│]+` + name)
	})
}

func TestAMigrationOffersItsRollbackAndItsFinish(t *testing.T) {
	twoPools := func() *cloudtest.Fixture {
		return cloudtest.New("ionos", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "aged"}, {Name: "young"}}})
	}
	driveOn(t, twoPools, func(d *driver) {
		d.keys("I")
		d.wantScreen(`\(●\) young`)
		d.keys("enter", "aged", "enter")
		d.awaitRun()
		d.keys("esc")
		d.wantScreen(`B roll back`, `I finish`)
		d.keys("I", "enter")
		d.wantScreen(`no[\s│]+way[\s│]+back`)
		d.keys("esc", "esc", "B")
		d.wantScreen(`Roll back ionos/prod/aged`)
	})
}
