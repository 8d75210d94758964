package faultsim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const (
	// calmVisits is how many commands may be needed once the faults have stopped.
	calmVisits = 6
	// longestVisit is far more than a run takes here, and less than the engine waits for a node.
	longestVisit = 15 * time.Minute
)

// visit is one operator running one command.
type visit struct {
	machine  *machine
	action   upgrade.Action
	readOnly bool
}

// play tells the story: operators come, one after another or side by side,
// until the run is over, and then each machine returns with its journal.
func (w *world) play(ctx context.Context) {
	w.running.Go(w.stir)
	for calm := 0; calm < calmVisits && !w.overAndQuiet(); {
		var next visit
		var patience, gap time.Duration
		w.locked(func() {
			next, patience, gap = w.nextVisit(), longestVisit, w.dice.between(time.Second, 25*time.Second)
			if !w.stormy() {
				calm++
				gap += record.LeaseLength / 2
				w.discardTampered()
			} else if w.dice.chance(w.odds.overlap) {
				patience = w.dice.between(time.Second, 40*time.Second)
			}
		})
		p := w.start(ctx, next)
		select {
		case <-p.exited:
		case <-p.stalled:
		case <-time.After(patience):
		}
		if w.over() {
			continue
		}
		if time.Sleep(gap); !w.stormy() {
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
	time.Sleep(record.LeaseLength)
	w.locked(w.discardTampered)
	// The last driver goes first, since it may not have told the cluster of the end.
	<-w.start(ctx, visit{machine: w.judge.lastDriver, action: upgrade.ActionResume}).exited
	w.locked(func() { w.judge.finished = true })
	for _, m := range w.machines {
		if stale(m) {
			w.locked(func() { w.happened("return with a stale journal") })
			<-w.start(ctx, visit{machine: m, action: upgrade.ActionResume}).exited
		}
	}
}

// openAnywhere reports whether a journal or the cluster has not heard of a run's end.
func (w *world) openAnywhere() bool {
	keys := append(sim.Map(w.judge.pools, func(v *poolVerdict) record.Key { return v.key }), w.subjectKey())
	return slices.ContainsFunc(keys, func(key record.Key) bool {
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
	if driver := w.judge.lastDriver; driver != nil && !w.stormy() && w.sharedRecord(w.subjectKey()) == nil {
		next.machine = driver
	}
	// Without the cluster's copy, only the newest journal is sure to have the original bounds.
	for key := range w.tampered {
		if next.machine.last(key) != nil || !w.stormy() {
			next.machine = w.judge.drivers[key].machine
		}
	}
	switch {
	case w.judge.needless:
		next.action = upgrade.ActionAbort
	case !last.Open() && w.freezeFirst:
		next.action = upgrade.ActionFreeze
	case w.freezeLooksUnfinished(last, next.machine): // so upgrade is refused, and names resume
	case !last.Open(), last.Phase == model.PhaseFrozen, w.upgradeLooksUnbegun(next.machine):
		next.action = upgrade.ActionUpgrade
	case w.strikes("abort", w.odds.abort):
		next.action = upgrade.ActionAbort
	}
	next.readOnly = w.strikes("read-only operator", w.odds.readOnly)
	return next
}

// freezeLooksUnfinished is true for a colleague if the cluster was never told of a freeze's last step.
func (w *world) freezeLooksUnfinished(last *record.Record, from *machine) bool {
	shared := w.sharedRecord(w.subjectKey())
	return !w.stormy() && from != w.judge.lastDriver && last.Open() && last.Phase == model.PhaseFrozen && shared.Open() && shared.Phase != model.PhaseFrozen
}

// upgradeLooksUnbegun is true for a colleague if the cluster was never told that an upgrade took a freeze over.
func (w *world) upgradeLooksUnbegun(from *machine) bool {
	shared := w.sharedRecord(w.subjectKey())
	return !w.stormy() && from != w.judge.lastDriver && shared.Open() && shared.Phase == model.PhaseFrozen
}

func (w *world) start(ctx context.Context, v visit) *process {
	ctx, cancel := context.WithTimeout(ctx, longestVisit)
	p := &process{
		w: w, machine: v.machine, readOnly: v.readOnly, cancel: cancel,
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
				w.judge.exited(p, result, ctx.Err())
			}
			p.die()
		})
	})
	return p
}

func (p *process) command(ctx context.Context, action upgrade.Action) (upgrade.Result, error) {
	w, own := p.w, *p.w.Fixture
	own.Env.Base, own.Env.ReadOnly = p, p.readOnly
	client, err := own.Open()
	if err != nil {
		return upgrade.Result{}, err
	}
	engine := &upgrade.Engine{Cloud: client.Writer, Clusters: client.Kube, Local: p, Operator: "oncall@" + p.machine.name, Refresh: refresh}
	plan, err := w.plan(ctx, engine, action)
	if err != nil {
		return upgrade.Result{}, err
	}
	if slices.ContainsFunc(plan.Warnings, func(warning string) bool { return strings.Contains(warning, "records cannot be read") }) {
		return upgrade.Result{}, errors.New("the operator will not freeze a pool unseen by colleagues")
	}
	w.locked(func() {
		w.judge.needless = w.judge.needless || (action == upgrade.ActionUpgrade && plan.Nothing != "" && w.judge.onTarget())
		// A person vouches for the hold that the team chose, and not for a forged one.
		if len(w.tampered) == 0 && plan.Hold.Or(0) < forgedHold {
			plan.Vouch()
		}
	})
	return plan.Run(ctx, func(event upgrade.Event) {
		if event.Kind != upgrade.EventStatus {
			w.locked(func() { w.judge.told(p, event) })
		}
	})
}

func (w *world) plan(ctx context.Context, engine *upgrade.Engine, action upgrade.Action) (*upgrade.Plan, error) {
	request := upgrade.Request{AllowGrowth: w.allowGrowth, Headroom: w.headroom, Accept: []model.CheckID{model.CheckPoolUnsettled}}
	if action == upgrade.ActionUpgrade {
		request.Target.Version = w.target
	}
	if w.wholeCluster {
		return map[upgrade.Action]func(context.Context, upgrade.Cluster, upgrade.Request) (*upgrade.Plan, error){
			upgrade.ActionUpgrade: engine.PlanCluster, upgrade.ActionResume: engine.PlanClusterResume, upgrade.ActionAbort: engine.PlanClusterAbort,
		}[action](ctx, w.known, request)
	}
	return map[upgrade.Action]func(context.Context, model.Pool, upgrade.Request) (*upgrade.Plan, error){
		upgrade.ActionUpgrade: engine.PlanUpgrade, upgrade.ActionFreeze: engine.PlanFreeze,
		upgrade.ActionResume: engine.PlanResume, upgrade.ActionAbort: engine.PlanAbort,
	}[action](ctx, w.known.Pools[0], request)
}
