package faultsim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// people are a rollout's colleagues, with their second thoughts. Each field is the chance at one visit.
type people struct {
	abort, skip, freeze, edit, remake float64
	// newMachine is one that has no state, and blind that it cannot read ConfigMaps.
	newMachine, blind float64
}

func drawPeople(d dice) people {
	sometimes := func(share, chance float64) float64 {
		if d.chance(share) {
			return chance
		}
		return 0
	}
	return people{
		abort: sometimes(0.35, 0.7), skip: sometimes(0.3, 0.4), freeze: sometimes(0.25, 0.4), edit: sometimes(0.2, 0.5),
		remake: sometimes(0.2, 0.5), newMachine: sometimes(0.5, 0.5), blind: 0.5,
	}
}

// refusal is a person's no to the upgrade of one pool. Each time is zero while it does not hold.
type refusal struct {
	aborted, skipped, frozen time.Time
	// abortedRun may still be brought to its end.
	abortedRun string
}

// secondThought returns a colleague's command in place of a run of the rollout, if one comes.
func (w *world) secondThought(next visit) (visit, bool) {
	next.pool = w.dice.IntN(2)
	verdict := w.judge.pools[next.pool]
	shared := w.sharedRecord(verdict.key)
	switch {
	case shared.Open() && shared.Kind == record.KindUpgrade && w.strikes("abort", w.people.abort):
		next.action = upgrade.ActionAbort
	case !shared.Open() && w.strikes("freeze", w.people.freeze):
		next.action = upgrade.ActionFreeze
	default:
		return next, false
	}
	return next, true
}

// thawVisit ends a freeze that a journal or the cluster knows of, once the weather is calm.
func (w *world) thawVisit() (visit, bool) {
	isFreeze := func(r *record.Record) bool { return r.Open() && r.Kind == record.KindFreeze }
	for i, verdict := range w.judge.pools {
		holder := slices.IndexFunc(w.machines, func(m *machine) bool { return isFreeze(m.last(verdict.key)) })
		if holder >= 0 || isFreeze(w.sharedRecord(verdict.key)) {
			return visit{machine: w.machines[max(holder, 0)], action: upgrade.ActionThaw, pool: i}, true
		}
	}
	return visit{}, false
}

func (w *world) isQuiet() bool {
	return !slices.ContainsFunc(w.processes, func(p *process) bool { return !p.dead })
}

// remakePool deletes an upgraded pool and makes it again under its name, on the old version.
func (w *world) remakePool(ctx context.Context) error {
	var old *poolVerdict
	w.locked(func() {
		candidate := w.judge.pools[w.dice.IntN(2)]
		isIdle := w.isQuiet() && !w.openAnywhere() && !w.World.Snapshot(candidate.pool).Busy
		if isIdle && candidate.isUpgraded() && w.strikes("pool made again", w.people.remake) {
			old = candidate
		}
	})
	if old == nil {
		return nil
	}
	time.Sleep(2 * refresh) // a late write may still be on its way
	index := slices.Index(w.judge.pools, old)
	spec := w.pools[index]
	spec.Version = w.From
	var made *sim.Pool
	w.World.Do(func() {
		w.Cluster.Pools = slices.DeleteFunc(w.Cluster.Pools, func(pool *sim.Pool) bool { return pool == old.pool })
		made = w.Cluster.AddPool(spec)
	})
	known, err := w.findUnseen(ctx, spec.Name)
	w.locked(func() {
		w.known.Pools[index] = known
		verdict := w.judge.newVerdict(made, known)
		verdict.refusal.skipped = old.refusal.skipped
		w.judge.pools[index] = verdict
		w.judge.deleted = append(w.judge.deleted, old.pool)
		w.rollout.wasRearranged = true
	})
	return err
}

// findUnseen lists a pool past every fault and the judge.
func (w *world) findUnseen(ctx context.Context, name string) (model.Pool, error) {
	w.setHooks(nil)
	defer w.setHooks(w.decide)
	for {
		client, err := w.Open()
		if err != nil {
			return model.Pool{}, err
		}
		pool, err := client.Find(ctx, name)
		if !transport.IsOutage(err) {
			return pool, err
		}
		time.Sleep(refresh)
	}
}

func (v *poolVerdict) isUpgraded() bool {
	return !slices.ContainsFunc(v.w.World.Snapshot(v.pool).Versions, func(version model.Version) bool {
		return !version.Matches(v.w.target)
	})
}

// noteRefusals reads from the cluster, as a colleague could, which pools people have said no to.
func (j *judge) noteRefusals() {
	var states string
	j.w.World.Do(func() {
		for _, home := range []*sim.Cluster{j.w.Cluster, j.w.Cluster.Records()} {
			for _, stored := range home.ConfigMaps {
				states += stored.Data["rollout.json"]
			}
		}
	})
	for i, v := range j.pools {
		if v.refusal.skipped.IsZero() && strings.Contains(states, fmt.Sprintf(`"kind":"skipped","ref":%q`, j.w.known.Pools[i].Ref)) {
			v.refusal.skipped = time.Now()
		}
		shared := j.w.sharedRecord(v.key)
		if shared != nil && shared.Kind == record.KindUpgrade && shared.Aborting && shared.Run != v.refusal.abortedRun {
			v.refusal.aborted, v.refusal.abortedRun = time.Now(), shared.Run
		}
		isFrozen := shared != nil && shared.Kind == record.KindFreeze && shared.Phase == model.PhaseFrozen
		v.refusal.frozen = cmp.Or(v.refusal.frozen, time.Now())
		if !isFrozen {
			v.refusal.frozen = time.Time{}
		}
	}
}

// mayHaveRetried reports whether any run with --retry was there to see an abort.
func (j *judge) mayHaveRetried(aborted time.Time) bool {
	return slices.ContainsFunc(j.w.processes, func(p *process) bool {
		return len(p.options.Retry) > 0 && (!p.dead || p.ended.After(aborted))
	})
}

// objection says which no a process of the rollout should have known of, or returns "".
func (v *poolVerdict) objection(p *process) string {
	knew := func(since time.Time) bool { return !since.IsZero() && since.Before(p.began) }
	switch {
	case knew(v.refusal.skipped):
		return "was skipped"
	case knew(v.refusal.frozen):
		return "a colleague had frozen"
	case knew(v.refusal.aborted) && !v.mayHaveRetried(v.refusal.aborted):
		return "a colleague had aborted"
	}
	return ""
}

// judgeRefusals is told of each record that a rollout's process saves. No write comes without one.
func (j *judge) judgeRefusals(p *process, r *record.Record) {
	for i, v := range j.pools {
		if v.key != r.Key() || r.Kind != record.KindUpgrade || !r.Open() || r.Aborting {
			continue
		}
		if objection := v.objection(p); objection != "" {
			j.breach(noStaysNo, "%s began to upgrade %s, which %s", p.name, v.pool.Name, objection)
		}
		if !selects(p.file, j.w.known.Pools[i].Ref) {
			j.breach(noStaysNo, "%s began to upgrade %s, which its file does not select", p.name, v.pool.Name)
		}
	}
}

func selects(file *spec.File, ref string) bool {
	return slices.ContainsFunc(file.Stages, func(stage spec.Stage) bool { return spec.Matches(stage.Pools, ref) })
}

// isBlindTo is true of a read of ConfigMaps that a process has no access to.
func (p *process) isBlindTo(x *exchange) bool {
	return !x.toCloud && !x.Write && strings.Contains(x.Call, "configmap") && time.Since(p.began) < p.blindFor
}
