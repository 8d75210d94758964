package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/rollout/state"
	"github.com/poolguard/poolguard/internal/rollout/symptoms"
	"github.com/poolguard/poolguard/internal/transport"
)

// maxGrace is how long something may be unhealthy before it fails a long soak. Pods and nodes take a while to start.
const maxGrace = 5 * time.Minute

// takeBaseline stores what is unhealthy in each cluster of a stage, just before the stage's first write.
func (r *runner) takeBaseline(ctx context.Context, stage spec.Stage, members []state.Cluster) error {
	if stage.SoakTime() == 0 {
		return nil
	}
	defer r.lock()()
	missing := slices.DeleteFunc(slices.Clone(members), func(cluster state.Cluster) bool {
		_, taken := r.state().Find(state.Baseline, stage.Name, cluster.Ref)
		return taken || r.listed.cluster(cluster) == nil
	})
	if len(missing) == 0 {
		return nil
	}
	events := make([]state.Event, len(missing))
	err := parallel.Each(missing, func(i int, cluster state.Cluster) error {
		found, err := r.healthOf(ctx, cluster)
		events[i] = found.Baseline(stage.Name, cluster.Ref)
		if err == nil && len(found.Unchecked) > 0 {
			err = errors.New("the login may not list " + strings.Join(found.Unchecked, " or "))
		}
		if err != nil && !r.file.Accepts(model.CheckClusterUnreachable) {
			return transport.Errorf(transport.Unavailable, "the soak needs the health of %s before the stage: %v", cluster.Ref, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.recordLocked(ctx, events...)
}

// healthOf is for the holder of the lock, or for the soak, which runs alone.
func (r *runner) healthOf(ctx context.Context, cluster state.Cluster) (found symptoms.Health, err error) {
	of := r.replicas[slices.IndexFunc(r.replicas, func(known *replica) bool { return known.Ref == cluster.Ref })]
	if of.client == nil {
		of.client, err = r.connect(ctx, cluster)
	}
	if err != nil {
		return found, err
	}
	client, err := r.rollout.Backend.Engine(cluster.Source).Clusters.Client(ctx, cluster.Identity)
	if err == nil {
		err = refuseOtherServer(client, of.client)
	}
	if err != nil {
		return found, err
	}
	return symptoms.Read(ctx, client)
}

// soakWatch follows one cluster through a soak.
type soakWatch struct {
	cluster  state.Cluster
	baseline state.Event
	// firstSeen holds the symptoms of the last look.
	firstSeen map[string]time.Time
	// failure is a symptom that has outlasted the grace, and unchecked what could not be looked at.
	failure, unchecked string
}

// soak watches a stage's clusters until its deadline. It goes on past that while something is unhealthy, until that clears or fails.
func (r *runner) soak(ctx context.Context, stage spec.Stage, members []state.Cluster) error {
	deadline, err := r.beginSoak(ctx, stage, members)
	if err != nil {
		return err
	}
	var watches []*soakWatch
	for _, cluster := range members {
		baseline, _ := r.state().Find(state.Baseline, stage.Name, cluster.Ref)
		if r.listed.cluster(cluster) != nil || r.view.whySilent(cluster.Source) != "" {
			watches = append(watches, &soakWatch{cluster: cluster, baseline: baseline})
		}
	}
	// One reply can be wrong, so the soak ends on two clean checks in a row.
	for cleanChecks := 0; ; {
		if err := r.stopIfPaused(ctx); err != nil {
			return err
		}
		began := time.Now()
		isClean, err := r.checkHealth(ctx, stage, watches)
		if err != nil {
			return err
		}
		cleanChecks++
		if !isClean || began.Before(deadline) {
			cleanChecks = 0
		}
		pause := r.rollout.Refresh
		switch {
		case r.file.WasEdited():
			return ErrFileEdited
		case cleanChecks == 2:
			return nil
		case cleanChecks == 1:
			pause = 0
		case isClean && r.options.NoWait:
			return notFinished("stage %s soaks until %s", stage.Name, when(deadline.Local()))
		case isClean:
			pause = min(pause, time.Until(deadline))
		}
		if err := transport.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (r *runner) beginSoak(ctx context.Context, stage spec.Stage, members []state.Cluster) (time.Time, error) {
	// A stage that had nothing to upgrade has no baseline yet.
	if err := r.takeBaseline(ctx, stage, members); err != nil {
		return time.Time{}, err
	}
	if !r.soakHasBegun(stage) {
		if err := r.record(ctx, state.Event{Kind: state.SoakBegan, Stage: stage.Name}); err != nil {
			return time.Time{}, err
		}
	}
	start, _ := r.state().SoakStart(stage.Name)
	deadline := start.Add(stage.SoakTime())
	r.emitf(EventWaiting, stage.Name, "stage %s soaks until %s", stage.Name, when(deadline.Local()))
	return deadline, nil
}

// resetSoak comes before each run, since a soak counts from the stage's last change.
func (r *runner) resetSoak(ctx context.Context, stage spec.Stage) error {
	if !r.soakHasBegun(stage) {
		return nil
	}
	return r.record(ctx, state.Event{Kind: state.SoakReset, Stage: stage.Name})
}

func (r *runner) soakHasBegun(stage spec.Stage) bool {
	_, began := r.state().SoakStart(stage.Name)
	return began
}

// checkHealth reads every cluster once, and records the failures that it finds.
func (r *runner) checkHealth(ctx context.Context, stage spec.Stage, watches []*soakWatch) (isClean bool, err error) {
	grace := min(stage.SoakTime()/2, maxGrace)
	_ = parallel.Each(watches, func(_ int, watch *soakWatch) error { // an error is a symptom
		found, err := r.healthOf(ctx, watch.cluster)
		r.reportUnchecked(stage, watch, found, err)
		switch {
		case r.file.Accepts(model.CheckClusterUnreachable):
		case err != nil:
			found.Symptoms = append(found.Symptoms, symptoms.Symptom{
				Key: "the API", Message: "the cluster does not answer: " + err.Error(),
			})
		case len(found.Unchecked) > 0:
			found.Symptoms = append(found.Symptoms, symptoms.Symptom{
				Key: "the API", Message: "the login may not list " + found.Unchecked[0],
			})
		}
		watch.judge(found.Symptoms, grace)
		return nil
	})
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	var failures []state.Event
	isClean = true
	for _, watch := range watches {
		isClean = isClean && len(watch.firstSeen) == 0
		if watch.failure == "" {
			continue
		}
		message := shortened("the soak failed: " + watch.failure)
		failures = append(failures, state.Event{
			Kind: state.Failed, Stage: stage.Name, Ref: watch.cluster.Ref, Message: message, OfSoak: true,
		})
		r.notify(stage.Name, model.Notice{Event: model.NoticeFailed, Action: "soak", Ref: watch.cluster.Ref, Message: watch.failure})
	}
	if len(failures) == 0 {
		return isClean, nil
	}
	return false, cmp.Or(r.record(ctx, failures...), errHalted)
}

func (r *runner) reportUnchecked(stage spec.Stage, watch *soakWatch, found symptoms.Health, err error) {
	var unchecked string
	switch {
	case err != nil && r.file.Accepts(model.CheckClusterUnreachable):
		unchecked = "the cluster does not answer, so its soak goes by time alone"
	case len(found.Unchecked) > 0:
		unchecked = "the login may not list " + strings.Join(found.Unchecked, " or ") + ", so the soak does not check those"
	}
	if unchecked != "" && unchecked != watch.unchecked {
		r.emit(Event{Kind: EventNotice, Stage: stage.Name, Ref: watch.cluster.Ref, Message: unchecked})
	}
	watch.unchecked = unchecked
}

// judge fails the watch on a symptom that is new since the baseline, was there at the last look too, and has outlasted the grace.
func (w *soakWatch) judge(seen []symptoms.Symptom, grace time.Duration) {
	now, firstSeen := time.Now(), map[string]time.Time{}
	var lasting []string
	for _, found := range seen {
		if found.IsNoWorseThan(w.baseline) || (!w.baseline.At.IsZero() && found.Created.After(w.baseline.At)) {
			continue
		}
		since, seenBefore := w.firstSeen[found.Key]
		firstSeen[found.Key] = cmp.Or(since, now)
		if !found.Since.IsZero() && found.Since.Before(since) {
			since = found.Since
		}
		if seenBefore && now.Sub(since) >= grace {
			lasting = append(lasting, found.Message)
		}
	}
	w.firstSeen = firstSeen
	if len(lasting) > 0 {
		w.failure = fmt.Sprint(lasting[0], model.AndMore(len(lasting)-1))
	}
}
