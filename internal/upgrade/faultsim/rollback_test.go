package faultsim

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// prelude is how far an upgrade came before the story, whose operators roll it back.
type prelude string

const (
	finished    prelude = "finished"
	failed      prelude = "failed"
	interrupted prelude = "interrupted"
)

// rollbackStoryOf rolls a pool or a cluster back, or upgrades a cluster that has add-ons.
func rollbackStoryOf(seed uint64) story {
	s, d := storyOf(seed), newDice(seed, 6)
	s.freezeFirst, s.thaw, s.scale, s.noProviderID, s.headroom = false, false, false, false, 0
	s.odds.damage, s.odds.loseCopy, s.odds.deletion = 0, 0, 0 // without its record, an upgrade has no way back
	s.cloud, s.wholeCluster, s.prelude = oneOf(d, "eks", "gke", "aks", "capi"), false, oneOf(d, finished, failed, interrupted)
	switch seed % 6 {
	case 0:
		s.cloud, s.wholeCluster, s.prelude = "eks", true, ""
	case 1:
		s.cloud, s.wholeCluster, s.prelude = oneOf(d, "eks", "eks", "gke", "aks"), true, finished
	}
	s.hasAddons = s.wholeCluster && s.cloud == "eks"
	s.pools = []sim.PoolSpec{drawPool(d, s.cloud, "workers")}
	return s
}

// playPrelude upgrades in calm weather, from a machine that never returns.
func (w *world) playPrelude(ctx context.Context, journal store.Local) error {
	w.World.Answer(akssim.HalfARollHasNoWayBack, false) // with a yes, the right end is a refusal
	client, err := w.Open()
	if err != nil {
		return err
	}
	engine := &upgrade.Engine{Cloud: client.Writer, Clusters: client.Kube, Local: journal, Operator: "earlier", Refresh: refresh}
	plan, err := engine.Plan(ctx, w.request(upgrade.ActionUpgrade, 0))
	if err != nil {
		return err
	}
	if w.prelude == failed {
		w.World.FailRoll(w.Pool, 1)
	}
	running, interrupt := context.WithCancel(ctx)
	defer interrupt()
	_, err = engine.Start(running, plan, upgrade.Approval{}, func(event progress.Event) {
		if w.prelude == interrupted && event.Phase == model.PhaseWatch {
			interrupt()
		}
	}).Wait()
	if (err == nil) != (w.prelude == finished) {
		return fmt.Errorf("the upgrade that was to be %s ended in: %w", w.prelude, err)
	}
	w.target, w.began = w.judge.pools[0].original.Release.Version, time.Now()
	w.judge.read = len(w.World.Ledger())
	return nil
}

// nextRollbackAction never resumes: to a colleague who has not heard of the rollback, that would be the upgrade.
func (w *world) nextRollbackAction() upgrade.Action {
	last := w.judge.records[w.subjectKey()]
	if last.Open() && (last.Aborting || w.strikes("abort", w.odds.abort)) {
		return upgrade.ActionAbort
	}
	return upgrade.ActionRollback
}

// addonWritten judges an update: one at a time, in its direction, and once.
func (j *judge) addonWritten(x *exchange, e sim.Entry) {
	j.w.happened("add-on updated")
	j.wasAllowed(x, j.w.subjectKey())
	j.w.World.Do(func() {
		own := e.Addon.Operation
		for _, other := range j.w.Cluster.Operations {
			isRepeat := other.Addon == e.Addon && other.Target == own.Target && !other.Failed() && !x.repeat
			if other != own && other.Addon != nil && other.Started.After(j.w.began) && (isRepeat || other.Running()) {
				j.breach(6, "add-on %s was updated twice, or beside another", e.Addon.Name)
			}
		}
		if isDown := addon.Version(own.Target.Image).Compare(addon.Version(e.Addon.Version)) < 0; isDown != (j.w.prelude != "") {
			j.breach(5, "add-on %s went from %s to %s", e.Addon.Name, e.Addon.Version, own.Target.Image)
		}
	})
}

// concludeAddons wants their settings kept whatever happened, and each fit for the control plane after a success.
func (j *judge) concludeAddons(succeeded bool) {
	fresh := &sim.Cluster{ClusterSpec: j.w.Cluster.ClusterSpec}
	ekssim.InstallAddons(fresh)
	j.w.World.Do(func() {
		for i, now := range j.w.Cluster.Addons {
			first := fresh.Addons[i]
			if now.Configuration != first.Configuration || now.Role != first.Role || now.Edited != first.Edited ||
				!slices.Equal(now.Associations, first.Associations) {
				j.breach(5, "the settings of add-on %s went from %+v to %+v", now.Name, first, now)
			}
			isLevel := now.Name != addon.KubeProxy || model.Version(now.Version).Matches(j.w.Cluster.Version)
			if succeeded && (!isLevel || !ekssim.Supports(now.Name, now.Version, j.w.Cluster.Version)) {
				j.breach(exitZeroIsTrue, "add-on %s ends on %s, beside a control plane on %s", now.Name, now.Version, j.w.Cluster.Version)
			}
		}
	})
}

func TestRollbacksAndAddonsHoldUnderFaults(t *testing.T) {
	t.Parallel()
	wanted := []string{"crash before a write", "crash after a write", "takeover", "abort", "add-on updated", "outcome rolled-back"}
	runSeeds(t, max(*seedCount/5, 1), func(t *testing.T, seed uint64) *world { return run(t, rollbackStoryOf(seed)) }, wanted)
}
