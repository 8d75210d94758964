package rollout_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// rig is the clusters prod, prod-1 and prod-2 of the source "cloud" on a fake clock, and one operator.
type rig struct {
	*cloudtest.Fixture
	t        testing.TB
	stateDir string
	// text is the file. NEXT and TO stand for the fixture's minor versions.
	text string

	mu     sync.Mutex
	events []rollout.Event
	// on, if set, is told of each event.
	on      func(rollout.Event)
	deliver func(context.Context, model.Notice) bool
}

func play(t *testing.T, cloud, text string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		pools := []sim.PoolSpec{{Name: "web", Sizes: []int{2}, Min: 1, Max: 4}, {Name: "batch", Sizes: []int{2}, Min: 1, Max: 4}}
		test(newRig(t, cloudtest.New(cloud, cloudtest.Spec{Pools: pools, Clusters: 2}), text))
		time.Sleep(time.Minute) // a client may still be fetching its catalog
	})
}

func newRig(t testing.TB, fixture *cloudtest.Fixture, text string) *rig {
	fixture.Source.Name = "cloud"
	return &rig{Fixture: fixture, t: t, stateDir: t.TempDir(), text: text}
}

func (r *rig) colleague() *rig { return newRig(r.t, r.Fixture, r.text) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// read is a new process.
func (r *rig) read(ctx context.Context, skipping ...string) (*rollout.Rollout, *rollout.View, error) {
	text := strings.NewReplacer("NEXT", string(r.Next.Minor()), "TO", string(r.To.Minor())).Replace(r.text)
	file, err := spec.Parse([]byte(text), app.CheckIDs())
	r.must(err)
	process := r.open().Rollout(file)
	process.Deliver = r.deliver
	view, err := process.Read(ctx, skipping...)
	return process, view, err
}

func (r *rig) open() *app.App {
	settings := config.Config{Sources: []config.Source{r.Source}, Refresh: config.Duration(5 * time.Second)}
	kubeconfig := os.DevNull
	if management := r.Account.Management; management != nil {
		kubeconfig = filepath.Join(r.t.TempDir(), "kubeconfig")
		r.must(os.WriteFile(kubeconfig, sim.Kubeconfig(append(slices.Clone(r.Account.Clusters), management)...), 0o600))
	}
	opened, err := app.Open(settings, app.Options{Env: &r.Env, StateDir: r.stateDir, Kubeconfig: kubeconfig})
	r.must(err)
	return opened
}

// command runs one of the commands on a pool, such as abort.
func (r *rig) command(action upgrade.Action, ref, reason string) {
	r.t.Helper()
	opened, ctx := r.open(), r.t.Context()
	pool, err := opened.FindPool(ctx, "cloud/"+ref, app.ToWrite)
	r.must(err)
	plan, err := opened.Plan(ctx, upgrade.Request{Action: action, Pool: pool})
	r.must(err)
	_, err = opened.Execute(ctx, plan, upgrade.Approval{Reason: reason}, nil)
	r.must(err)
}

// interruptAt runs the rollout until an event says these words.
func (r *rig) interruptAt(words string) {
	r.t.Helper()
	ctx, kill := context.WithCancel(r.t.Context())
	r.when(words, kill)
	r.wantError(r.runUntil(ctx, none), "canceled")
}

func (r *rig) runUntil(ctx context.Context, options rollout.Options) error {
	process, view, err := r.read(ctx, options.Skip...)
	if err != nil {
		return err
	}
	options.Observer = func(event rollout.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if event.IsNews() {
			r.events = append(r.events, event)
		}
		if r.on != nil {
			r.on(event)
		}
	}
	_, err = process.Run(ctx, view, options)
	return err
}

func (r *rig) run(options rollout.Options) error { return r.runUntil(r.t.Context(), options) }

func (r *rig) status() rollout.Status {
	_, view, err := r.read(r.t.Context())
	r.must(err)
	return view.Status(time.Now())
}

func (r *rig) wantError(err error, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.t.Fatalf("got %v, want %q", err, word)
		}
	}
}

func (r *rig) wantSaid(words string) {
	r.t.Helper()
	if !slices.ContainsFunc(r.events, func(event rollout.Event) bool { return strings.Contains(event.Message, words) }) {
		r.t.Errorf("no event says %q", words)
	}
}

// started lists the refs of this operator's runs, without the source.
func (r *rig) started() (refs []string) {
	for _, event := range r.events {
		if event.Kind == rollout.EventStarted {
			refs = append(refs, strings.TrimPrefix(event.Ref, "cloud/"))
		}
	}
	return refs
}

func (r *rig) wantStarted(refs ...string) {
	r.t.Helper()
	if !slices.Equal(r.started(), refs) {
		r.t.Fatalf("it started %v, want %v", r.started(), refs)
	}
}

func (r *rig) pool(cluster, name string) *sim.Pool {
	return r.World.Pool(r.Account.Name, cluster, name)
}

func (r *rig) wantOn(version model.Version, pool *sim.Pool) {
	r.t.Helper()
	now := r.World.Snapshot(pool)
	if slices.ContainsFunc(now.Versions, func(v model.Version) bool { return !v.Matches(version) }) || now.Bounds.String() != "1..4" {
		r.t.Errorf("%s/%s has %v in %s, want %s in 1..4", pool.Cluster.Name, pool.Name, now.Versions, now.Bounds, version)
	}
}

func (r *rig) writes() (total int) {
	for _, cluster := range r.Account.Clusters {
		total += cluster.Traffic().Writes
	}
	return total + r.Account.Traffic().Writes
}

// when runs f once, at the first event that says these words.
func (r *rig) when(words string, f func()) {
	r.on = func(event rollout.Event) {
		if strings.Contains(event.Message, words) {
			r.on = nil
			f()
		}
	}
}
