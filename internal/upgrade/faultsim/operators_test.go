package faultsim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const (
	// calmVisits is how many commands may be needed once the faults have stopped.
	calmVisits = 6
	// maxVisit is far more than a run takes here, and less than the engine waits for a node.
	maxVisit = 25 * time.Minute
)

// visit is one operator running one command.
type visit struct {
	machine                *machine
	action                 upgrade.Action
	readOnly, wrongContext bool
	// pool indexes the story's pools, for a command on one.
	pool    int
	file    *spec.File
	options rollout.Options
	// blindFor is how long the process cannot read ConfigMaps.
	blindFor time.Duration
}

// play tells the story: operators come, one after another or side by side,
// until the run is over, and then each machine returns with its journal.
func (w *world) play(ctx context.Context) {
	w.running.Go(w.stir)
	for calm := 0; calm < calmVisits && !w.overAndQuiet(); {
		var next visit
		var waitTimeout, gap time.Duration
		w.locked(func() {
			next, waitTimeout, gap = w.nextVisit(), maxVisit, w.dice.between(time.Second, 25*time.Second)
			if !w.stormy() {
				calm++
				gap += store.LeaseLength / 2
				w.discardTampered()
			} else if w.dice.chance(w.odds.overlap) {
				waitTimeout = w.dice.between(time.Second, 40*time.Second)
			}
		})
		p := w.start(ctx, next)
		select {
		case <-p.exited:
		case <-p.stalled:
		case <-time.After(waitTimeout):
		}
		if w.over() {
			continue
		}
		time.Sleep(gap)
		if !w.stormy() {
			w.running.Wait()
		}
	}
	w.running.Wait()
	w.returnWithJournals(ctx)
	w.locked(w.judge.conclude)
	time.Sleep(time.Minute) // a client may still be fetching its catalog
}

func (w *world) returnWithJournals(ctx context.Context) {
	stale := func(m *machine) bool { return m.last(w.subjectKey()).Open() }
	if !w.over() || w.judge.lastDriver == nil || !w.openAnywhere() {
		return
	}
	action := upgrade.ActionResume
	if w.deleted {
		action = upgrade.ActionAbort
	}
	time.Sleep(store.LeaseLength)
	w.locked(w.discardTampered)
	// The last driver goes first, since it may not have told the cluster of the end.
	<-w.start(ctx, visit{machine: w.judge.lastDriver, action: action}).exited
	w.locked(func() { w.judge.finished = true })
	for _, m := range w.machines {
		if stale(m) {
			w.locked(func() { w.happened("return with a stale journal") })
			<-w.start(ctx, visit{machine: m, action: action}).exited
		}
	}
}

// openAnywhere reports whether a journal or the cluster has not heard of a run's end.
func (w *world) openAnywhere() bool {
	return slices.ContainsFunc(w.judge.keys(), func(key record.Key) bool {
		return w.sharedRecord(key).Open() || slices.ContainsFunc(w.machines, func(m *machine) bool { return m.last(key).Open() })
	})
}

// over reports whether an upgrade, or an abort, has been brought to its end.
func (w *world) over() (over bool) {
	w.locked(func() { over = w.judge.over() })
	return over
}

// overAndQuiet ends the storm once the run is over. A process that was paused may then still begin another.
func (w *world) overAndQuiet() bool {
	if !w.over() {
		return false
	}
	w.locked(func() { w.calmed = true })
	w.running.Wait()
	return w.over()
}

func (w *world) nextVisit() visit {
	next, last := visit{machine: w.machines[0], action: upgrade.ActionResume}, w.judge.records[w.subjectKey()]
	if w.dice.chance(w.odds.colleague) && len(w.processes) > 0 {
		next.machine = w.machines[1]
	}
	if driver := w.judge.lastDriver; driver != nil && !w.stormy() && (w.deleted || w.sharedRecord(w.subjectKey()) == nil) {
		next.machine = driver
	}
	// Without the cluster's copy, only the newest journal is sure to have the original bounds.
	for _, key := range slices.Sorted(maps.Keys(w.tampered)) {
		if next.machine.last(key) != nil || !w.stormy() {
			next.machine = w.judge.drivers[key].machine
		}
	}
	switch {
	case w.onNodes.begin != "":
		next.action = w.nextNodeAction(next.machine)
	case w.prelude != "":
		next.action = w.nextRollbackAction()
	case w.scale:
		next.action = upgrade.ActionScale
	case w.judge.needless, w.deleted && !w.stormy():
		next.action = upgrade.ActionAbort
	case !last.Open() && w.freezeFirst:
		next.action = upgrade.ActionFreeze
	case w.freezeLooksUnfinished(last, next.machine): // so upgrade is refused, and names resume
	case w.thaw && (last.Phase == model.PhaseFrozen || w.looksOnlyFrozen(next.machine)):
		next.action = upgrade.ActionThaw
	case w.thaw:
	case !last.Open(), last.Phase == model.PhaseFrozen, w.looksOnlyFrozen(next.machine):
		next.action = upgrade.ActionUpgrade
	case w.abortsFailure && last.Phase == model.PhaseFailed, w.strikes("abort", w.odds.abort):
		next.action = upgrade.ActionAbort
	}
	next.readOnly = w.strikes("read-only operator", w.odds.readOnly)
	next.wrongContext = w.strikes("twin cluster", w.odds.wrongContext)
	return next
}

// freezeLooksUnfinished is true for a colleague if the cluster was never told of a freeze's last step.
func (w *world) freezeLooksUnfinished(last *record.Record, from *machine) bool {
	shared := w.sharedRecord(w.subjectKey())
	outdated := last.Open() && last.Phase == model.PhaseFrozen && shared.Open() && shared.Phase != model.PhaseFrozen
	return !w.stormy() && from != w.judge.lastDriver && outdated
}

// looksOnlyFrozen is true for a colleague if the cluster was never told that an upgrade or a thaw took a freeze over.
func (w *world) looksOnlyFrozen(from *machine) bool {
	shared := w.sharedRecord(w.subjectKey())
	return !w.stormy() && from != w.judge.lastDriver && shared.Open() && shared.Phase == model.PhaseFrozen
}

func (w *world) start(ctx context.Context, v visit) *process {
	ctx, cancel := context.WithTimeout(ctx, maxVisit)
	p := &process{
		visit: v, w: w, cancel: cancel, began: time.Now(), misled: map[string]bool{},
		stalled: make(chan struct{}, 1), exited: make(chan struct{}), sizeReads: map[string]time.Time{},
	}
	w.locked(func() {
		w.processes = append(w.processes, p)
		p.id = len(w.processes)
		p.name = fmt.Sprintf("%s#%d", v.machine.name, p.id)
		w.log("%s runs %s", p.name, v.action)
	})
	w.running.Go(func() {
		defer close(p.exited)
		p.takeTime("starting", time.Millisecond)
		result, err := p.command(ctx, v.action)
		w.locked(func() {
			if !p.dead {
				w.log("%s ends %q: %v", p.name, result.Outcome, err)
				w.judge.exited(p, result, err, ctx.Err())
			}
			p.die()
		})
	})
	return p
}
