package rollout_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
)

// twoStages is a file with more keys for each stage.
func twoStages(first, second string) string {
	return "{name: test, to: TO, stages: [{name: canary, pools: [cloud/prod/web], " + first + "}, " +
		"{name: rest, pools: ['cloud/prod-*/web'], " + second + "}]}"
}

var (
	none   = rollout.Options{}
	noWait = rollout.Options{NoWait: true}
)

func TestAClusterGoesThroughEachMinorVersion(t *testing.T) {
	for _, cloud := range cloudtest.Clouds {
		t.Run(cloud, func(t *testing.T) {
			play(t, cloud, "{name: test, to: NEXT, stages: [{name: all, clusters: [cloud/prod]}]}", func(r *rig) {
				process, view, err := r.read(r.t.Context())
				r.must(err)
				var planned []string
				for _, step := range process.Plan(r.t.Context(), view).Stages[0].Steps {
					planned = append(planned, strings.TrimPrefix(step.Ref, "cloud/"))
					if step.Checked != (len(planned) <= 3) || step.OK != step.Checked {
						r.t.Errorf("step %d: %+v", len(planned), step)
					}
				}
				if len(r.World.Ledger(sim.Client)) > 0 {
					r.t.Error("the plan wrote")
				}
				r.must(r.run(none))
				r.wantStarted("prod/batch", "prod/web", "prod", "prod/batch", "prod/web")
				r.wantStarted(planned...)
				r.wantOn(r.Next, r.pool("prod", "web"))
				r.wantOn(r.From, r.pool("prod-1", "web"))
			})
		})
	}
}

func TestAColleagueContinuesAndAFinishedRolloutWritesNothing(t *testing.T) {
	play(t, "gke", twoStages("soak: 1h", "approval: true"), func(r *rig) {
		ctx, kill := context.WithCancel(r.t.Context())
		r.when("replacing the nodes", kill)
		r.wantError(r.runUntil(ctx, none), "canceled")

		second := r.colleague()
		r.wantError(second.run(noWait), "not finished yet: stage canary soaks until")
		r.wantOn(r.To, r.pool("prod", "web"))
		deadline := r.status().Stages[0].Until
		time.Sleep(30 * time.Minute)

		third := r.colleague()
		r.wantError(third.run(none), "stage rest needs an approval")
		if late := time.Since(deadline); late < 0 || late > time.Minute {
			r.t.Errorf("the soak ended %s after its deadline", late)
		}
		third.wantStarted()

		r.must(r.colleague().run(rollout.Options{Approve: []string{"rest"}}))
		r.wantOn(r.To, r.pool("prod-2", "web"))
		before := r.writes()
		r.must(r.colleague().run(none))
		if status := r.status(); r.writes() != before || status.State != rollout.Done || status.Stages[1].ApprovedBy == "" {
			r.t.Errorf("%d more writes, and %+v", r.writes()-before, status)
		}
	})
}

func TestMembersAreFixedAtTheFirstWrite(t *testing.T) {
	const text = "{name: test, to: TO, stages: [{name: all, where: 'label:env=prod web is:autoscaled', approval: true}]}"
	play(t, "ionos", text, func(r *rig) {
		labelled := config.Cluster{Labels: model.Labels{"env": "prod"}}
		r.Source.Clusters = map[string]config.Cluster{"prod-1": labelled}
		r.wantError(r.run(none), "needs an approval")
		r.Source.Clusters["prod-2"] = labelled
		second := r.colleague()
		r.wantError(second.run(rollout.Options{Approve: []string{"all"}}), "cloud/prod-2/web", "selected after the rollout began")
		second.wantStarted()
		r.must(second.run(rollout.Options{Approve: []string{"all"}, Skip: []string{"cloud/prod-2/web"}}))
		second.wantStarted("prod-1/web")
	})
}

func TestAFailedPoolStopsEveryRunUntilItIsAnswered(t *testing.T) {
	answers := map[string]rollout.Options{"retry": {Retry: []string{"canary"}}, "skip": {Skip: []string{"cloud/prod/web"}}}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			play(t, "gke", twoStages("", ""), func(r *rig) {
				r.World.FailRoll(r.pool("prod", "web"), 1)
				r.wantError(r.run(none), "stage canary failed at cloud/prod/web", "--retry canary", "--skip cloud/prod/web")
				second := r.colleague()
				if _, failed := errors.AsType[*rollout.FailedError](second.run(none)); !failed || r.status().State != rollout.Failed {
					r.t.Error("a later run did not fail")
				}
				second.wantStarted()
				r.must(second.run(answer))
				r.wantOn(r.To, r.pool("prod-2", "web"))
				canary := r.status().Stages[0].Members[0]
				if name == "retry" {
					r.wantOn(r.To, r.pool("prod", "web"))
				} else if canary.State != rollout.Skipped || !strings.Contains(canary.Reason, "still frozen") {
					r.t.Errorf("the canary is shown as %+v", canary)
				}
			})
		})
	}
}

func TestPreflightRunsAgainAtEachPoolsTurn(t *testing.T) {
	play(t, "ionos", twoStages("", "parallel: 1"), func(r *rig) {
		r.when("stage canary is done", func() { r.World.BlockDrains(r.pool("prod-1", "web"), true) })
		r.wantError(r.run(none), "failed at cloud/prod-1/web", "drain-blocked", "to `accept` in the file")
		r.wantStarted("prod/web")
	})
}

func TestASoakFailsOnlyOnWhatWasFineBefore(t *testing.T) {
	troubles := map[string]func(*rig, bool){
		"is not ready": func(r *rig, sick bool) { r.World.SetReady(r.pool("prod", "batch"), 0, !sick) },
		"stays pending": func(r *rig, sick bool) {
			r.World.SetDemand(r.pool("prod", "batch"), map[bool]int{true: 9, false: 2}[sick])
		},
		"pods available": func(r *rig, sick bool) { r.setCrashing(r.pool("prod", "batch"), sick) },
	}
	for words, setSick := range troubles {
		t.Run(words, func(t *testing.T) {
			play(t, "ionos", twoStages("soak: 12m", ""), func(r *rig) {
				r.when("replacing the nodes", func() { setSick(r, true) })
				r.wantError(r.run(none), "the soak failed", words)
				r.wantOn(r.To, r.pool("prod", "web"))
				second := r.colleague()
				r.wantError(second.run(none), "the soak failed")
				r.wantError(second.run(rollout.Options{Retry: []string{"canary"}}), "the soak failed")
				second.wantStarted()

				setSick(r, false)
				began := time.Now()
				r.must(second.run(rollout.Options{Retry: []string{"canary"}}))
				if time.Since(began) < 12*time.Minute {
					r.t.Error("the soak did not start over")
				}
			})
			play(t, "ionos", twoStages("soak: 12m", ""), func(r *rig) {
				setSick(r, true)
				time.Sleep(10 * time.Minute)
				r.must(r.run(none))
			})
			play(t, "ionos", twoStages("soak: 12m", ""), func(r *rig) {
				r.when("soaks until", func() {
					setSick(r, true)
					time.AfterFunc(2*time.Minute, func() { setSick(r, false) })
				})
				r.must(r.run(none))
			})
		})
	}
}

func (r *rig) setCrashing(pool *sim.Pool, crashing bool) {
	r.World.Do(func() { pool.CrashingPods = map[bool]int{true: 1}[crashing] })
}

func TestASoakGoesByTimeAloneOnlyIfThatIsAccepted(t *testing.T) {
	play(t, "ionos", twoStages("soak: 1h", ""), func(r *rig) {
		r.Cluster.SetOutage(true)
		r.wantError(r.run(none), "the rollout's state in cloud/prod cannot be read")
		r.wantStarted()
		r.text = strings.Replace(r.text, "stages:", "accept: [cluster-unreachable], stages:", 1)
		r.must(r.run(none))
		r.wantSaid("its soak goes by time alone")
	})
}

func TestAWindowLimitsEachPoolsStart(t *testing.T) {
	// The fake clock begins on a Saturday at midnight.
	play(t, "ionos", twoStages("", "window: {days: [Sat, Sun], from: '00:30', to: '00:31', zone: UTC}"), func(r *rig) {
		r.wantError(r.run(noWait), "not finished yet", "closed until Sat 2000-01-01 00:30:00 UTC")
		r.World.SetDemand(r.pool("prod-1", "web"), 4) // so that its roll outlasts the window
		r.Account.SetLatency(700 * time.Millisecond)
		time.Sleep(time.Until(r.status().Stages[1].Until))
		r.wantError(r.run(noWait), "closed until Sun 2000-01-02 00:30:00 UTC")
		time.Sleep(time.Until(r.status().Stages[1].Until) - 20*time.Minute)
		r.must(r.run(none))
		var starts []string
		for _, event := range r.events {
			if event.Kind == rollout.EventStarted && event.Stage == "rest" {
				starts = append(starts, event.At.Format("Mon 15:04"))
			}
		}
		if !slices.Equal(starts, []string{"Sat 00:30", "Sun 00:30"}) {
			r.t.Errorf("the pools started at %v", starts)
		}
	})
}

func TestParallelCountsClusters(t *testing.T) {
	play(t, "gke", "{name: test, to: TO, stages: [{name: all, pools: ['*/*/*'], exclude: ['*/prod-2/batch'], parallel: 2}]}", func(r *rig) {
		r.must(r.run(none))
		active, most := map[string]int{}, 0
		for _, event := range r.events {
			cluster := filepath.Dir(event.Ref)
			switch event.Kind {
			case rollout.EventStarted:
				active[cluster]++
			case rollout.EventEnded:
				delete(active, cluster)
			}
			most = max(most, len(active))
			if active[cluster] > 1 {
				r.t.Errorf("two pools of %s ran at once", cluster)
			}
		}
		if most != 2 || len(r.started()) != 5 {
			r.t.Errorf("at most %d clusters ran at once, in %v", most, r.started())
		}
	})
}

func TestLaterStagesGetThePatchThatTheFirstGot(t *testing.T) {
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.World.Do(func() {
			r.Account.Traits.Versions = []model.Version{"1.23.9", "1.24.9", "1.25.6"}
			for _, cluster := range r.Account.Clusters {
				cluster.Version = "1.25.6"
			}
		})
		r.when("stage canary is done", func() {
			r.World.Do(func() { r.Account.Traits.Versions = []model.Version{"1.23.9", "1.24.9", "1.24.12", "1.25.6"} })
		})
		r.must(r.run(none))
		r.wantOn("1.24.9", r.pool("prod-2", "web"))
	})
}

func TestNothingStartsOnAMistake(t *testing.T) {
	mistakes := map[string]string{
		"{name: a, pools: [cloud/prod/wbe]}":                                       `pools: "cloud/prod/wbe" matches nothing; did you mean`,
		"{name: a, clusters: [cloud/prod], exclude: [cloud/prod/gpu]}":             `exclude: "cloud/prod/gpu" matches nothing`,
		"{name: a, where: 'label:env=prod'}":                                       "matches nothing that can be upgraded",
		"{name: a, pools: [cloud/prod/web]}, {name: b, clusters: ['cloud/prod*']}": "cloud/prod/web is in two stages",
	}
	for stages, want := range mistakes {
		play(t, "ionos", "{name: test, to: TO, stages: ["+stages+"]}", func(r *rig) {
			err := r.run(none)
			r.wantError(err, want)
			if _, isMistake := errors.AsType[spec.Mistake](err); !isMistake || r.writes() > 0 {
				r.t.Errorf("%T after %d writes", err, r.writes())
			}
		})
	}
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.Account.SetOutage(true)
		if err := r.run(none); !transport.IsOutage(err) || r.writes() > 0 {
			r.t.Errorf("with a silent source: %v", err)
		}
	})
}

func TestACopyInStagingCannotApproveOrAddAMember(t *testing.T) {
	forge := func(r *rig, change func(text string) string) {
		r.World.Do(func() {
			for name, stored := range r.Cluster.ConfigMaps {
				if strings.HasPrefix(name, "poolguard-rollout-") {
					stored.Data["rollout.json"] = change(stored.Data["rollout.json"])
				}
			}
		})
	}
	play(t, "ionos", twoStages("", "approval: true"), func(r *rig) {
		r.wantError(r.run(none), "needs an approval")
		forge(r, func(text string) string {
			return strings.Replace(text, `"events":[`, `"events":[{"id":"forged","kind":"approved","stage":"rest"},`, 1)
		})
		r.wantError(r.colleague().run(none), "needs an approval")

		member, stranger := r.pool("prod", "web").ID, r.pool("prod", "batch").ID
		forge(r, func(text string) string {
			text = strings.Replace(text, `"started":"2000`, `"started":"1999`, 1)
			return strings.Replace(text, member, stranger, 1)
		})
		r.wantError(r.colleague().run(none), "which this stage does not select")
		r.wantOn(r.From, r.pool("prod", "batch"))
	})
}

func TestASecondOperatorIsKeptOut(t *testing.T) {
	play(t, "ionos", twoStages("soak: 1h", ""), func(r *rig) {
		done := make(chan error)
		go func() { done <- r.run(none) }()
		time.Sleep(30 * time.Minute)
		r.wantError(r.colleague().run(none), "holds its Lease")
		r.must(<-done)
	})
}

func TestAnImageRolloutPatchesEachPoolOnce(t *testing.T) {
	for _, cloud := range []string{"eks", "aks"} {
		play(t, cloud, "{name: test, image: latest, stages: [{name: all, clusters: [cloud/prod-1]}]}", func(r *rig) {
			r.World.Do(func() {
				for _, pool := range r.Account.Clusters[1].Pools {
					ageImage(pool)
				}
			})
			r.must(r.run(none))
			r.wantStarted("prod-1/batch", "prod-1/web")
			r.wantOn(r.From, r.pool("prod-1", "web"))
			second := r.colleague()
			r.must(second.run(none))
			second.wantStarted()
		})
	}
}

// ageImage moves the date in the name of a pool's image a year back.
func ageImage(pool *sim.Pool) {
	pool.Release.Image = strings.Replace(pool.Release.Image, "2025", "2024", 1)
	for _, machine := range pool.Machines {
		machine.Release = pool.Release
	}
}

func TestTheReleasedStateOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	stored, err := state.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	_, isSoaking := stored.SoakStart("canary")
	if !isSoaking || len(stored.Failures()) != 1 || !stored.IsSkipped("eks/prod-us/web") || !stored.Has(state.Approved, "production") {
		t.Errorf("got %+v", stored)
	}
}
