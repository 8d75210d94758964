package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func retry(stage string) rollout.Options { return rollout.Options{Retry: []string{stage}} }

func skip(ref string) rollout.Options { return rollout.Options{Skip: []string{"cloud/" + ref}} }

func TestAnAbortedCanaryStopsEveryRunUntilItIsAnswered(t *testing.T) {
	for _, cloud := range []string{"gke", "ionos"} { // one cancels its roll, and the other ends it
		for _, answer := range []rollout.Options{retry("canary"), skip("prod/web")} {
			play(t, cloud, twoStages("", ""), func(r *rig) {
				r.interruptAt("replacing the nodes")
				r.command(upgrade.ActionAbort, "prod/web", "errors are up")
				r.command(upgrade.ActionFreeze, "prod/web", "")
				r.command(upgrade.ActionThaw, "prod/web", "")

				job := r.colleague()
				r.wantError(job.run(none), "stopped at cloud/prod/web", "aborted by", "errors are up", "--retry canary")
				job.wantStarted()
				job.wantStanding("prod/web", rollout.Failed)
				r.must(job.run(answer))
				r.wantOn(r.To, r.pool("prod-2", "web"))
			})
		}
	}
}

func TestAMachineThatCannotReadTheStateWritesNothing(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusForbidden} {
		play(t, "ionos", twoStages("", "approval: true"), func(r *rig) {
			r.wantError(r.run(skip("prod/web")), "needs an approval")
			r.Account.Clusters[2].SetHook(func(request sim.Request) sim.Fault {
				if strings.Contains(request.Call, "configmap") {
					return sim.Fault{Status: status}
				}
				return sim.Fault{}
			})
			before := r.writes()
			err := r.colleague().run(none)
			if !transport.IsOutage(err) || r.writes() != before {
				r.t.Errorf("%d writes, and %v", r.writes()-before, err)
			}
		})
	}
}

func TestASkipHoldsUntilItIsTakenBack(t *testing.T) {
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.must(r.run(skip("prod/web")))
		r.must(r.colleague().run(none))
		r.wantOn(r.From, r.pool("prod", "web"))
		r.wantError(r.run(rollout.Options{Unskip: []string{"cloud/prod/web"}}), "although its stage has passed")
		r.must(r.colleague().run(retry("canary")))
		r.wantOn(r.To, r.pool("prod", "web"))
	})
}

func TestAnEditedTargetIsRefusedUntilTheFirstIsFinished(t *testing.T) {
	play(t, "ionos", twoStages("", "approval: true"), func(r *rig) {
		r.wantError(r.run(skip("prod/web")), "needs an approval")
		edited := r.colleague()
		edited.text = strings.Replace(r.text, "TO", string(r.To), 1)
		r.wantError(edited.run(none), "is not finished", "restore the target")
		r.must(r.run(rollout.Options{Approve: []string{"rest"}}))
		r.wantError(edited.run(none), "needs an approval")
	})
}

func TestAColleaguesFreezeStopsTheRolloutUntilItsThaw(t *testing.T) {
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.colleague().command(upgrade.ActionFreeze, "prod-1/web", "migration, do not touch")
		process, view, err := r.read(r.t.Context())
		r.must(err)
		step := process.Plan(r.t.Context(), view).Stages[1].Steps[0]
		if step.OK || !strings.Contains(fmt.Sprint(step.Checks), "do not touch") {
			r.t.Errorf("the plan has %+v", step)
		}
		r.wantError(r.run(retry("rest")), "stopped at cloud/prod-1/web", "do not touch")
		r.wantStarted("prod/web")
		r.command(upgrade.ActionThaw, "prod-1/web", "")
		r.must(r.run(none))
	})
}

func TestAVersionThatTheCloudMayNotHaveStopsTheRolloutBeforeAnyWrite(t *testing.T) {
	wanted := map[string]string{
		"eks": "1.43 is not on offer", "gke": "1.43 is not on offer", "ibm-vpc": "1.43 is not on offer",
		"aks": "--accept version-unconfirmed", "ionos": "--accept version-unconfirmed",
	}
	for cloud, want := range wanted {
		play(t, cloud, "{name: test, to: '1.43', stages: [{name: all, clusters: [cloud/prod]}]}", func(r *rig) {
			r.wantError(r.run(none), "nothing was changed", want)
			if writes := r.World.Ledger(sim.Client); len(writes) > 0 || !r.status().Started.IsZero() {
				r.t.Errorf("%s got %v", cloud, writes)
			}
		})
	}
}

func TestAPoolThatNoStageHasUpgradedKeepsARolloutFromBeingDone(t *testing.T) {
	changes := map[string]func(*rig){
		"added to the file": func(r *rig) {
			r.text = strings.Replace(r.text, "[cloud/prod/web]", "[cloud/prod/web, cloud/prod/batch]", 1)
		},
		"made again": func(r *rig) {
			r.World.Do(func() {
				r.Cluster.Pools = r.Cluster.Pools[1:]
				r.Cluster.AddPool(sim.PoolSpec{Name: "web", Version: r.From, Sizes: []int{2}, Min: 1, Max: 4})
			})
		},
	}
	for name, change := range changes {
		for _, cloud := range []string{"ionos", "gke"} { // the id of a pool is new on one, and its name on the other
			t.Run(name+" on "+cloud, func(t *testing.T) {
				play(t, cloud, twoStages("", ""), func(r *rig) {
					r.must(r.run(none))
					change(r)
					job := r.colleague()
					r.wantError(job.run(none), "stage canary stopped at cloud/prod/", "--retry canary")
					job.wantStarted()
					r.must(job.run(retry("canary")))
					if len(job.started()) != 1 || r.status().State != rollout.Done {
						r.t.Errorf("it started %v, and is %s", job.started(), r.status().State)
					}
				})
			})
		}
	}
}

func TestAFilterSparesByWholeNames(t *testing.T) {
	play(t, "ionos", "{name: test, to: TO, stages: [{name: all, where: 'cluster:prod !batch'}]}", func(r *rig) {
		r.must(r.run(none))
		r.wantStarted("prod/web")
	})
	play(t, "ionos", "{name: test, to: TO, stages: [{name: all, clusters: [cloud/prod], where: '!batch'}]}", func(r *rig) {
		r.must(r.run(none))
		r.wantStarted("prod/web")
	})
	mistakes := map[string]string{
		"to: TO, stages: [{name: all, where: 'cluster:prod !bacth'}]": `"!bacth" names nothing`,
		"to: 1.3, stages: [{name: all, where: 'cluster:prod'}]":       "older than every pool",
	}
	for text, want := range mistakes {
		play(t, "ionos", "{name: test, "+text+"}", func(r *rig) { r.wantError(r.run(none), want) })
	}
}

func TestASoakFailsOnAWorkloadThatGotWorse(t *testing.T) {
	play(t, "ionos", twoStages("soak: 12m", ""), func(r *rig) {
		batch := r.pool("prod", "batch")
		r.setCrashing(batch, true)
		r.when("replacing the nodes", func() { r.World.Do(func() { batch.CrashingPods = 2 }) })
		r.wantError(r.run(none), "the soak failed", "pods available")
	})
}

func TestASoakThatIsRaisedHalfwayLastsLonger(t *testing.T) {
	play(t, "ionos", twoStages("soak: 10m", ""), func(r *rig) {
		r.wantError(r.run(noWait), "soaks until")
		time.Sleep(time.Hour)
		r.text = strings.Replace(r.text, "10m", "1d", 1)
		r.wantError(r.run(noWait), "soaks until Sun")
		r.wantStarted("prod/web")
	})
}

func TestAMaximumThatStaysRaisedIsReportedByEveryRun(t *testing.T) {
	play(t, "ionos", twoStages("headroom: 3", "approval: true"), func(r *rig) {
		r.World.SetDemand(r.pool("prod", "web"), 2)
		r.wantError(r.run(none), "needs an approval")
		r.wantError(r.colleague().run(rollout.Options{Approve: []string{"rest"}}), "cloud/prod/web", "the maximum stays at 5")
		r.wantOn(r.To, r.pool("prod-2", "web"))
		if status := r.status(); status.State == rollout.Done || !strings.Contains(status.Stages[0].Members[0].Reason, "stays at 5") {
			r.t.Errorf("got %+v", status)
		}
		r.must(r.run(skip("prod/web")))
	})
}

func TestAnApprovalIsAskedForUntilTheNoticeArrives(t *testing.T) {
	play(t, "ionos", twoStages("approval: true", ""), func(r *rig) {
		sent := 0
		r.deliver = func(context.Context, model.Notice) bool {
			sent++
			return sent > 1
		}
		for range 3 {
			r.wantError(r.run(none), "needs an approval")
		}
		if sent != 2 {
			r.t.Errorf("it was sent %d times, want once in vain and once more", sent)
		}
	})
}

func TestAFinishedImageRolloutNamesNewerImagesAndBeginsAgain(t *testing.T) {
	play(t, "eks", "{name: test, image: latest, stages: [{name: all, clusters: [cloud/prod]}]}", func(r *rig) {
		age := func() {
			r.World.Do(func() {
				for _, pool := range r.Cluster.Pools {
					ageImage(pool)
				}
			})
		}
		age()
		r.must(r.run(skip("prod/batch")))
		age()
		job := r.colleague()
		process, view, err := job.read(r.t.Context())
		r.must(err)
		if !view.IsFinished() || !strings.Contains(fmt.Sprint(view.Warnings), "a newer image for cloud/prod/web; ") {
			r.t.Fatalf("the warnings are %q", view.Warnings)
		}
		view, err = process.NextRound(view)
		r.must(err)
		before := len(r.World.Ledger(sim.Client))
		_, err = process.Run(r.t.Context(), view, none)
		r.must(err)
		written := r.World.Ledger(sim.Client)[before:]
		if len(written) == 0 || slices.ContainsFunc(written, func(entry sim.Entry) bool { return entry.Pool.Name != "web" }) {
			r.t.Errorf("the next round wrote %v", written)
		}
		if status := r.status(); status.State != rollout.Done || len(status.Warnings) > 0 {
			r.t.Errorf("got %+v", status)
		}
	})
}

func TestAStateFolderThatTakesNoWriteIsOneFailure(t *testing.T) {
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.must(os.Symlink("missing/folder", filepath.Join(r.stateDir, "journals")))
		err := r.run(none)
		if !errors.Is(err, store.ErrUnwritable) || transport.IsOutage(err) {
			r.t.Errorf("got %v", err)
		}
		r.wantStarted("prod/web")
	})
}
