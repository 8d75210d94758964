package rollout_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/state"
)

func TestARolloutIsNotFinishedWhileAnOpenRunCouldBeOutOfSight(t *testing.T) {
	play(t, "gke", "{name: test, to: TO, stages: [{name: all, pools: [cloud/prod/web]}]}", func(r *rig) {
		ctx, kill := context.WithCancel(r.t.Context())
		r.when("replacing the nodes", kill)
		r.wantError(r.runUntil(ctx, none), "canceled")
		time.Sleep(time.Hour) // the cloud ends the roll, and the pool stays frozen

		r.Cluster.SetOutage(true)
		second, before := r.colleague(), r.writes()
		r.wantError(second.run(none), "the rollout's state in cloud/prod cannot be read", "cluster-unreachable")
		status := second.status()
		if r.writes() != before || status.State == rollout.Done || status.Stages[0].Count(rollout.Unknown) != 1 {
			r.t.Errorf("%d more writes, and %+v", r.writes()-before, status)
		}

		r.Cluster.SetOutage(false)
		r.must(second.run(none))
		r.wantOn(r.To, r.pool("prod", "web"))

		r.Cluster.SetOutage(true)
		r.text = strings.Replace(r.text, "stages:", "accept: [cluster-unreachable], stages:", 1)
		r.must(r.colleague().run(none))
	})
}

func TestAStageHasNotPassedWhileOneOfItsRunsIsOpen(t *testing.T) {
	play(t, "gke", twoStages("", ""), func(r *rig) {
		ctx, kill := context.WithCancel(r.t.Context())
		r.when("replacing the nodes", kill)
		r.wantError(r.runUntil(ctx, none), "canceled")
		time.Sleep(time.Hour)

		// A process that has lost the Lease can still leave this in its own machine's state.
		second := r.colleague()
		_, view, err := second.read(r.t.Context())
		r.must(err)
		text, err := json.Marshal(view.State.With("oncall", time.Now(), state.Event{Kind: state.Passed, Stage: "canary"}))
		r.must(err)
		r.must(store.NewDisk(second.stateDir).WriteRollout(state.KeyOf(view.File.Name, view.File.Target()), text))

		if canary := second.status().Stages[0]; canary.State == rollout.Done {
			r.t.Errorf("the stage is %+v", canary)
		}
		r.must(second.run(none))
		second.wantStarted("prod/web", "prod-1/web", "prod-2/web")
		r.wantOn(r.To, r.pool("prod", "web"))
	})
}
