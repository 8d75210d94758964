package ui

import (
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/sim"
)

func TestTheWizardOffersTheHeadroomThatARollNeeds(t *testing.T) {
	fullPoolWithoutSurge := func() *cloudtest.Fixture {
		return cloudtest.New("ibm-classic", cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "batch", Sizes: []int{3}, PodMilliCPU: 1600}}})
	}
	driveOn(t, fullPoolWithoutSurge, func(d *driver) {
		d.resize(160, 45)
		d.keys("u", "enter", "enter")
		d.wantScreen(`Pods would find no node  FAILED`, `Deployment apps/batch-app: 6 pods would find no node until`,
			`Press \+ to add a headroom of 1 node`)
		d.keys("+")
		d.wantScreen(`\[Checks\]`, `6 pods would be evicted, and none stranded`, `enter next`)
	})
}

func TestAPendingPodLeadsToAFilledInScaleForm(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("2", "enter")
		d.wantScreen(`▌✓ checkout +4 +4 .*2 more nodes would do`)
		d.keys("enter")
		d.wantScreen(`Desired +4 → 6`, `Maximum +4 → 6`)
		d.keys("enter")
		d.wantScreen(`\[Plan\]`, `After +6 +2\.\.6`)
	})
}
