package upgrade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

var cloudsThatRoll = []string{"ionos", "eks", "gke", "aks"}

// watch follows a pool while a pipeline begins its work a few polls later.
func (r *rig) watch(pipeline func()) (upgrade.Result, error) {
	time.AfterFunc(5*time.Second, pipeline)
	result, err := r.try(r.plan(r.planRequest(upgrade.Request{Action: upgrade.ActionWatch, Timeout: time.Minute})))
	want(r, "writes", r.Writes(), 0)
	return result, err
}

func (r *rig) foreignRoll() { want(r, "the roll began", r.World.ForeignRoll(r.Pool, r.To), true) }

func TestWatchSeesARollToItsEnd(t *testing.T) {
	runOn(t, cloudsThatRoll, func(r *rig) {
		before := r.Truth()
		result, err := r.watch(r.foreignRoll)
		r.Must(err)
		want(r, "outcome", result.Outcome, upgrade.OutcomeUpgraded)
		r.wantUpgraded(r.Pool, before)
		r.wantEvent(progress.EventProgress, "2 of ", "nodes replaced")
	})
}

func TestWatchDoesNotTakeSurgeForTheSize(t *testing.T) {
	runOn(t, cloudsThatRoll, func(r *rig) {
		r.foreignRoll()
		time.Sleep(2 * time.Second)
		_, err := r.watch(func() {})
		r.Must(err)
	})
}

func TestWatchFailsIfThePoolEndsSmaller(t *testing.T) {
	runOn(t, cloudsThatRoll, func(r *rig) {
		_, err := r.watch(func() {
			r.apply(r.Truth().Bounds, model.Known(4))
			r.Eventually("the roll begins", func() bool { return r.World.ForeignRoll(r.Pool, r.To) })
		})
		r.wantError(err, "shrank from", "to 4")
		r.wantEvent(progress.EventNotice, "has fallen", "to 4")
	})
}

func TestWatchFailsWithTheRoll(t *testing.T) {
	runOn(t, cloudsThatRoll, func(r *rig) {
		r.World.FailRoll(r.Pool, 2)
		result, err := r.watch(r.foreignRoll)
		r.wantError(err, "the roll of "+r.pool.Ref+" failed")
		want(r, "outcome", result.Outcome, upgrade.OutcomeFailed)
	})
}

func TestWatchGivesUpOnARollThatNeverBegins(t *testing.T) {
	runOn(t, cloudtest.Clouds, func(r *rig) {
		result, err := r.watch(func() {})
		r.Must(err)
		want(r, "outcome", result.Outcome, upgrade.OutcomeNothing)
	})
}

func TestWatchWaitsOutAnOutage(t *testing.T) {
	run(t, "eks", cloudtest.Spec{}, func(r *rig) {
		result, err := r.watch(func() {
			r.foreignRoll()
			time.Sleep(3 * time.Second) // the watch has seen it begin
			r.Account.SetOutage(true)
			time.Sleep(10 * time.Minute)
			r.Account.SetOutage(false)
		})
		r.Must(err)
		want(r, "outcome", result.Outcome, upgrade.OutcomeUpgraded)
		r.wantEvent(progress.EventPaused, "the cloud does not answer")
	})
}

// replaceByHand reimages so many machines, with a long rest after each.
func (r *rig) replaceByHand(machines int) {
	for range machines {
		r.World.Do(func() {
			target := r.Pool.ReleaseOf(r.To)
			r.Pool.Machines[slices.IndexFunc(r.Pool.Machines, func(m *sim.Machine) bool { return m.Release != target })].Reimage(target)
		})
		time.Sleep(2 * time.Minute)
	}
}

func TestWatchSitsOutThePausesBetweenMachines(t *testing.T) {
	run(t, "ibm-classic", cloudtest.Spec{}, func(r *rig) {
		before := r.Truth()
		result, err := r.watch(func() { r.replaceByHand(before.Live) })
		r.Must(err)
		want(r, "outcome", result.Outcome, upgrade.OutcomeUpgraded)
		r.wantUpgraded(r.Pool, before)
		time.Sleep(2 * time.Minute)
	})
}

func TestWatchSaysWhenReplacementsStopHalfway(t *testing.T) {
	run(t, "ibm-classic", cloudtest.Spec{}, func(r *rig) {
		_, err := r.watch(func() { r.replaceByHand(3) })
		r.wantError(err, "stopped with 3 of 6 nodes done")
	})
}

func TestWatchCountsTheNodesThatTheRollBeganWithAndClaimsNoHold(t *testing.T) {
	runOn(t, cloudsThatRoll, func(r *rig) {
		first := r.Truth().Desired()
		result, err := r.watch(func() {
			r.apply(r.Truth().Bounds, model.Known(first+2))
			time.Sleep(20 * time.Second)
			r.foreignRoll()
		})
		r.Must(err)
		for _, event := range r.events {
			want(r, "a hold is claimed", event.Hold.IsKnown(), false)
			if strings.Contains(event.Message, "nodes replaced") {
				want(r, "nodes to replace", event.Total, first+2)
			}
		}
		want(r, "the report's hold", result.Hold, model.Count{})
		r.wantLine(result.Facts()[1].Lines, fmt.Sprintf("against %d when first seen", first))
	})
}
