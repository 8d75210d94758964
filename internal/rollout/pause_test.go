package rollout_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/sim"
)

func (r *rig) pause(reason string) {
	r.t.Helper()
	process, view, err := r.read(r.t.Context())
	r.must(err)
	r.must(process.Pause(r.t.Context(), view, reason))
}

func (r *rig) resume() {
	r.t.Helper()
	process, view, err := r.read(r.t.Context())
	r.must(err)
	r.must(process.Resume(r.t.Context(), view, ""))
}

// runAndPauseAt has someone pause the rollout as soon as a run of it says these words.
func (r *rig) runAndPauseAt(words string, by *rig) error {
	var pausing sync.WaitGroup
	defer pausing.Wait()
	r.when(words, func() { pausing.Go(func() { by.pause("errors are up") }) })
	return r.run(none)
}

func TestAPauseLetsThePoolFinishAndStopsEveryRun(t *testing.T) {
	for _, words := range []string{"replacing the nodes", "soaks until"} {
		play(t, "ionos", twoStages("soak: 1h", ""), func(r *rig) {
			err := r.runAndPauseAt(words, r.colleague())
			r.wantError(err, rollout.ErrNotFinished.Error(), "paused by", "errors are up", "rollout resume")
			r.wantStarted("prod/web")
			r.wantOn(r.To, r.pool("prod", "web"))

			job, writes := r.colleague(), r.writes()
			r.wantError(job.run(retry("canary")), "paused by")
			if r.writes() != writes || job.status().Pause == nil {
				r.t.Errorf("%d writes, and the status %+v", r.writes()-writes, job.status())
			}
			r.colleague().resume()
			r.must(r.run(none))
			r.wantOn(r.To, r.pool("prod-2", "web"))
		})
	}
}

func TestAPauseStopsTheNextPoolOfTheSameStage(t *testing.T) {
	play(t, "ionos", "{name: test, to: TO, stages: [{name: all, pools: ['cloud/*/web']}]}", func(r *rig) {
		r.wantError(r.runAndPauseAt("replacing the nodes", r.colleague()), "paused by")
		r.wantStarted("prod/web")
	})
}

func TestStagingCannotEndThePauseOfProduction(t *testing.T) {
	play(t, "ionos", twoStages("", ""), func(r *rig) {
		r.wantError(r.runAndPauseAt("replacing the nodes", r.colleague()), "paused by")
		refuseWrites := func(request sim.Request) sim.Fault {
			if request.Write {
				return sim.Fault{Status: http.StatusForbidden}
			}
			return sim.Fault{}
		}
		r.Account.Clusters[1].SetHook(refuseWrites)
		r.Account.Clusters[2].SetHook(refuseWrites)
		process, view, err := r.colleague().read(r.t.Context())
		r.must(err)
		r.wantError(process.Resume(r.t.Context(), view, ""), "did not take the resume")
		r.wantError(r.colleague().run(none), "paused by")
	})
}
