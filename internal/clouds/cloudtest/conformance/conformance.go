// Package conformance is the suite that every writable cloud passes unchanged:
// its real client and the real engine, against its simulator, on a fake clock.
// It is apart from cloudtest so that the engine's own tests can import that.
package conformance

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

// longestRun ends a run that would otherwise spin on the fake clock for ever.
const longestRun = 3 * time.Hour

type scenario struct {
	name string
	spec cloudtest.Spec
	test func(*trial)
}

// Run runs every scenario on one of cloudtest.Clouds, and shows each exchange to the witnesses.
func Run(t *testing.T, cloud string, witnesses ...Witness) {
	runScenarios(t, cloud, witnesses,
		slices.Concat(reading, writing, upgrading, rollbacks, addons, singleNodes, migrations,
			faults, replies, states, lifecycles, room, histories, permissions))
}

func runScenarios(t *testing.T, cloud string, witnesses []Witness, scenarios []scenario) {
	audit := newAudit(t, witnesses)
	defer audit.report(t)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			if s.spec.Pace == (sim.Pace{}) {
				s.spec.Pace = sim.DefaultPace()
				s.spec.Pace.ScaleDown = 3 * time.Second // many chances to shrink within one roll
			}
			cloudtest.Run(t, cloud, s.spec, func(b *cloudtest.Bench) {
				audit.attach(b)
				s.test(&trial{Bench: b, before: b.Truth(), journal: store.NewDisk(b.T.TempDir()), refresh: 2 * time.Second})
			})
		})
	}
}

// trial is one scenario on one cloud.
type trial struct {
	*cloudtest.Bench
	before  sim.Snapshot
	journal store.Local
	refresh time.Duration
	// watch, if set, is told of each event of a run.
	watch progress.Observer
}

func equal[T comparable](t *trial, what string, got, want T) {
	t.T.Helper()
	cloudtest.Equal(t.Bench, what, got, want)
}

func (t *trial) engine() *upgrade.Engine {
	return &upgrade.Engine{Cloud: t.Client, Clusters: t.Client.Kube, Local: t.journal, Operator: "operator@test", Refresh: t.refresh}
}

func (t *trial) context() context.Context {
	ctx, cancel := context.WithTimeout(t.T.Context(), longestRun)
	t.T.Cleanup(cancel)
	return ctx
}

// run plans a request for the first pool, or for its cluster, and runs it.
func (t *trial) run(request upgrade.Request) error {
	request.Pool = t.Known()
	_, _, err := t.execute(t.context(), request)
	return err
}

func (t *trial) execute(ctx context.Context, request upgrade.Request) (*upgrade.Plan, upgrade.Result, error) {
	plan, err := t.engine().Plan(ctx, request)
	if err != nil {
		return nil, upgrade.Result{}, err
	}
	result, err := t.engine().Start(ctx, plan, upgrade.Approval{}, func(event progress.Event) {
		if event.Kind != progress.EventStatus {
			t.T.Logf("%s %s: %s", event.At.Format(time.TimeOnly), event.Kind, event.Message)
		}
		if t.watch != nil {
			t.watch(event)
		}
	}).Wait()
	return plan, result, err
}

func (t *trial) upgrade(request upgrade.Request) error {
	request.Action, request.Target.Version = upgrade.ActionUpgrade, t.To
	return t.run(request)
}

func (t *trial) freeze() error {
	return t.run(upgrade.Request{Action: upgrade.ActionFreeze})
}

func (t *trial) scale(request upgrade.ScaleRequest) error {
	return t.run(upgrade.Request{Action: upgrade.ActionScale, Scale: request})
}

// idleOnceFrozen makes the autoscaler want the pool's nodes from the moment
// that a run has verified its freeze, and notes the lowest size until the restore.
func (t *trial) idleOnceFrozen() (lowest *sim.Lows) {
	lowest = &sim.Lows{}
	t.watch = func(event progress.Event) {
		if event.Phase == model.PhaseUpgrade || event.Phase == model.PhaseWatch {
			t.World.SetDemand(t.Pool, 1)
			*lowest = t.Truth().Lowest
		}
	}
	return lowest
}

func (t *trial) needControlPlanes() {
	if t.Client.ControlPlanes == nil {
		t.T.Skip("this cloud's control planes cannot be upgraded")
	}
}

func (t *trial) zones() int { return len(t.before.Zones) }

// wantHarmless checks that no write lowered a zone or touched another field.
func (t *trial) wantHarmless() {
	t.T.Helper()
	for _, entry := range t.World.Ledger(sim.Client) {
		if entry.Shrank() {
			t.T.Errorf("%s took the zones from %v to %v", entry.Call, entry.Before.Zones, entry.After.Zones)
		}
	}
	if now := t.Truth().Settings; !maps.Equal(now, t.before.Settings) {
		t.T.Errorf("other fields changed from %v to %v", t.before.Settings, now)
	}
}

// wantUpgraded checks the end of a clean upgrade.
func (t *trial) wantUpgraded() {
	t.T.Helper()
	now := t.Truth()
	for _, version := range now.Versions {
		equal(t, "a machine's version", version, t.To)
	}
	equal(t, "bounds", now.Bounds, t.before.Bounds)
	t.wantHarmless()
}
