package upgrade_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// rig is a simulated cloud on a fake clock, and one operator with a state folder.
type rig struct {
	*cloudtest.Bench
	*upgrade.Engine
	context context.Context
	disk    *store.Disk
	pool    model.Pool
	events  []progress.Event
	// on, if set, is told of each event as it happens.
	on func(progress.Event)
}

func run(t *testing.T, cloud string, spec cloudtest.Spec, test func(*rig)) {
	t.Helper()
	cloudtest.Run(t, cloud, spec, func(b *cloudtest.Bench) { test(newRig(b, "first")) })
}

func runOn(t *testing.T, clouds []string, test func(*rig)) {
	t.Helper()
	for _, cloud := range clouds {
		t.Run(cloud, func(t *testing.T) { run(t, cloud, cloudtest.Spec{}, test) })
	}
}

func newRig(b *cloudtest.Bench, machine string) *rig {
	client, err := b.Open()
	b.Must(err)
	disk := store.NewDisk(b.T.TempDir())
	engine := &upgrade.Engine{
		Cloud: client.Writer, Clusters: client.Kube, Local: disk, Operator: "oncall@" + machine, Refresh: 2 * time.Second,
	}
	return &rig{Bench: b, Engine: engine, context: b.T.Context(), disk: disk, pool: b.Known()}
}

// colleague is another operator, on a machine with no journal.
func (r *rig) colleague() *rig { return newRig(r.Bench, "second") }

func (r *rig) ctx() context.Context { return r.context }

func (r *rig) observe(event progress.Event) {
	r.events = append(r.events, event)
	if r.on != nil {
		r.on(event)
	}
}

// once runs f at the first event of a phase.
func (r *rig) once(phase model.Phase, f func()) {
	r.on = func(event progress.Event) {
		if event.Phase == phase {
			r.on = nil
			f()
		}
	}
}

func (r *rig) plan(plan *upgrade.Plan, err error) *upgrade.Plan {
	r.T.Helper()
	r.Must(err)
	return plan
}

func (r *rig) planUpgrade(request upgrade.Request) *upgrade.Plan {
	r.T.Helper()
	request.Action, request.Target.Version = upgrade.ActionUpgrade, model.Version(r.To.Short())
	return r.plan(r.planRequest(request))
}

func (r *rig) planRequest(request upgrade.Request) (*upgrade.Plan, error) {
	request.Pool = r.pool
	return r.Plan(r.ctx(), request)
}

func (r *rig) planAction(action upgrade.Action) (*upgrade.Plan, error) {
	return r.planRequest(upgrade.Request{Action: action})
}

func (r *rig) planClusterAction(action upgrade.Action) (*upgrade.Plan, error) {
	return r.planRequest(upgrade.Request{Action: action, Cluster: new(r.cluster())})
}

func (r *rig) runUpgrade(ctx context.Context, observer progress.Observer) (upgrade.Result, error) {
	return r.Start(ctx, r.planUpgrade(upgrade.Request{}), upgrade.Approval{}, observer).Wait()
}

// tryConfirmed is try for an operator who has confirmed the plan at a terminal.
func (r *rig) tryConfirmed(plan *upgrade.Plan) (upgrade.Result, error) {
	return r.Start(r.ctx(), plan, upgrade.Approval{Confirmed: true}, r.observe).Wait()
}

func (r *rig) try(plan *upgrade.Plan) (upgrade.Result, error) {
	return r.Start(r.ctx(), plan, upgrade.Approval{}, r.observe).Wait()
}

// do runs a plan that must work.
func (r *rig) do(plan *upgrade.Plan, err error) upgrade.Result {
	r.T.Helper()
	result, err := r.try(r.plan(plan, err))
	r.Must(err)
	return result
}

func (r *rig) upgrade() upgrade.Result { return r.do(r.planUpgrade(upgrade.Request{}), nil) }
func (r *rig) freeze() upgrade.Result  { return r.do(r.planAction(upgrade.ActionFreeze)) }
func (r *rig) resume() upgrade.Result  { return r.do(r.planAction(upgrade.ActionResume)) }

// interruptIn begins an upgrade and presses Ctrl-C in a phase, after any last deed.
func (r *rig) interruptIn(phase model.Phase, lastDeed func()) {
	r.T.Helper()
	ctx, cancel := context.WithCancel(r.ctx())
	defer cancel()
	r.once(phase, func() {
		lastDeed()
		cancel()
	})
	result, err := r.runUpgrade(ctx, r.observe)
	r.wantError(err, "interrupted", "poolguard resume "+r.pool.Ref)
	want(r, "outcome", result.Outcome, upgrade.OutcomeInterrupted)
}

// dieIn leaves an upgrade as a killed process does: with its Lease not given back.
func (r *rig) dieIn(phase model.Phase) {
	r.T.Helper()
	r.interruptIn(phase, func() { r.Cluster.SetOutage(true) })
	r.Cluster.SetOutage(false)
}

// apply changes the pool as a pipeline would, as soon as the cloud takes that.
func (r *rig) apply(bounds model.Bounds, size model.Count) {
	r.Eventually("the apply goes through", func() bool { return r.World.Apply(r.Pool, &bounds, size) })
}

func (r *rig) key() string { return string(record.SubjectOf(r.pool).Key()) }

func (r *rig) sharedRecord() (shared *record.Record) {
	r.T.Helper()
	var err error
	r.World.Do(func() { shared, err = record.Decode([]byte(r.Cluster.ConfigMaps[r.key()].Data["record.json"])) })
	r.Must(err)
	return shared
}

func (r *rig) setSharedText(text string) {
	r.World.Do(func() {
		r.Cluster.ConfigMaps[r.key()] = &sim.ConfigMap{Revision: r.Cluster.NextRevision(), Data: map[string]string{"record.json": text}}
	})
}

func (r *rig) forge(change func(*record.Record)) {
	forged := r.sharedRecord()
	change(forged)
	text, err := json.Marshal(forged)
	r.Must(err)
	r.setSharedText(string(text))
}

func want[T comparable](r *rig, what string, got, want T) {
	r.T.Helper()
	cloudtest.Equal(r.Bench, what, got, want)
}

func saysAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (r *rig) wantError(err error, words ...string) {
	r.T.Helper()
	if err == nil || !saysAll(err.Error(), words) {
		r.T.Fatalf("got error %v, want one that says %q", err, words)
	}
}

func (r *rig) wantLine(lines []string, words ...string) {
	r.T.Helper()
	if !slices.ContainsFunc(lines, func(line string) bool { return saysAll(line, words) }) {
		r.T.Errorf("no line says %q:\n%s", words, strings.Join(lines, "\n"))
	}
}

func (r *rig) wantEvent(kind progress.EventKind, words ...string) {
	r.T.Helper()
	var lines []string
	for _, event := range r.events {
		if event.Kind == kind {
			lines = append(lines, event.Message)
		}
	}
	r.wantLine(lines, words...)
}

// wantUpgraded checks that a pool is on the new version, with its bounds and settings as before.
func (r *rig) wantUpgraded(pool *sim.Pool, before sim.Snapshot) {
	r.T.Helper()
	now := r.World.Snapshot(pool)
	want(r, "bounds", now.Bounds, before.Bounds)
	want(r, "cordoned nodes", now.Cordoned, 0)
	want(r, "settings are as before", maps.Equal(now.Settings, before.Settings), true)
	for _, version := range now.Versions {
		want(r, "a node's version", version.Short(), r.To.Short())
	}
}

func checkOf(plan *upgrade.Plan, id model.CheckID) model.Check {
	return plan.Checks[slices.IndexFunc(plan.Checks, func(c model.Check) bool { return c.ID == id })]
}

func (r *rig) wantEstimateInPool(number, count int) {
	r.T.Helper()
	end := r.events[len(r.events)-1].At
	found := slices.ContainsFunc(r.events, func(e progress.Event) bool {
		left := end.Sub(e.At)
		return e.PoolNumber == number && e.PoolCount == count && e.Remaining > left/2 && e.Remaining < 2*left
	})
	want(r, "an estimate is within a factor of two", found, true)
}
