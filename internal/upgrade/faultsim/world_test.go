package faultsim

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// world is one seed's run. Every request and every append first waits for a
// time of its own, to the nanosecond, so only one goroutine acts at any instant
// and the dice are always thrown in the same order.
type world struct {
	story
	*cloudtest.Fixture
	began   time.Time
	known   subject.Cluster
	target  model.Version
	scaleTo upgrade.ScaleRequest
	rollout *rolloutStory
	// twin is a second cluster, with pools of the same names.
	twin    *sim.Cluster
	running sync.WaitGroup

	// mu guards all below, and is never held while time passes.
	mu        sync.Mutex
	dice      dice
	calmed    bool
	machines  []*machine
	processes []*process
	// named are the nodes that an operator has asked to drain or replace.
	named   []string
	serving *exchange
	answers map[string]answer
	replies map[string][]earlierReply
	// misled means that some request has had a false reply.
	misled, refusesRecords bool
	// deleted means that the first pool is gone, perhaps with its cluster.
	deleted, clusterDeleted bool
	// tampered holds the records in the cluster that are not as a process wrote them.
	tampered map[record.Key]bool
	judge    *judge
	trace    []line
	// seen counts what happened, by kind, to show that the stories are not idle.
	seen map[string]int
}

// line is formatted only if someone reads the trace.
type line struct {
	at     time.Duration
	format string
	args   []any
}

func (l line) String() string {
	return fmt.Sprintf("%12.9f ", l.at.Seconds()) + fmt.Sprintf(l.format, l.args...)
}

func newWorld(t *testing.T, s story) (*world, error) {
	ctx := t.Context()
	spec := cloudtest.Spec{Seed: s.seed, Pace: pace, Pools: s.pools, NodePools: s.nodePools, UpToDate: s.wholeCluster, Clusters: 1}
	f := cloudtest.New(s.cloud, spec)
	// The judge ties each change to a request, so writes are delayed here and not by the simulator.
	f.World.Answer(ionossim.BusyPoolQueuesWrites, false)
	// With these answers the right end is a refusal or an abort, and the operators here only resume.
	f.World.Answer(ionossim.ResendingDoesNotRestartARoll, false)
	f.World.Answer(ibmsim.ScaleDownStopsRebalancing, false)
	w := &world{
		story: s, Fixture: f, began: time.Now(), target: f.To, dice: newDice(s.seed, 1),
		machines: []*machine{newMachine("first"), newMachine("second")},
		answers:  map[string]answer{}, tampered: map[record.Key]bool{}, seen: map[string]int{},
		replies: map[string][]earlierReply{}, twin: f.Account.Clusters[1],
	}
	if s.wholeCluster {
		w.target = model.Version(f.Next.Short())
	}
	if err := w.list(ctx); err != nil {
		return nil, err
	}
	w.judge = newJudge(w)
	if s.hasAddons {
		f.World.Do(func() { ekssim.InstallAddons(f.Cluster) })
	}
	if s.prelude != "" {
		if err := w.playPrelude(ctx, store.NewDisk(t.TempDir())); err != nil {
			return nil, err
		}
	}
	w.setHooks(w.decide)
	if s.scale {
		w.scaleTo = w.drawScale()
	}
	if s.idle {
		f.Pool.DemandOnceWritten = model.Known(0)
	}
	for _, pool := range f.Cluster.NodePools() {
		pool.DemandOnceWritten = model.Known(1)
	}
	if s.failRoll {
		f.World.FailRoll(f.Pool, w.dice.IntN(2))
	}
	var err error
	if s.isRollout {
		w.rollout, err = w.drawRollout()
	}
	return w, err
}

func (w *world) setHooks(hook sim.Hook) {
	w.Account.SetHook(hook)
	w.Cluster.SetHook(hook)
	w.Cluster.Records().SetHook(hook)
	w.twin.SetHook(hook)
}

// list finds the pools as a command does, and puts them in the simulator's order.
func (w *world) list(ctx context.Context) error {
	client, err := w.Open()
	if err != nil {
		return err
	}
	listed, err := client.Pools(ctx)
	if err != nil {
		return err
	}
	twin := listed[slices.IndexFunc(listed, func(pool model.Pool) bool { return pool.Cluster.Name == w.twin.Name })]
	listed = slices.DeleteFunc(listed, func(pool model.Pool) bool { return pool.Cluster.Name == w.twin.Name })
	first := listed[0]
	ref := first.Source + "/" + first.Cluster.Name
	w.known = subject.Cluster{Cluster: first.Cluster, Source: first.Source, Cloud: first.Cloud, Ref: ref}
	for _, truth := range w.Cluster.Pools {
		for _, pool := range listed {
			if pool.Name == truth.Name {
				w.known.Pools = append(w.known.Pools, pool)
			}
		}
	}
	if w.odds.badRead == 0 {
		return nil
	}
	return w.learnTwinsReplies(ctx, twin)
}

// drawScale asks for a higher maximum, a larger size, or both, as far as the pool takes them.
func (w *world) drawScale() (request upgrade.ScaleRequest) {
	pool := w.World.Snapshot(w.Pool)
	size := (slices.Max(pool.Zones) + 6) * len(pool.Zones) // beyond what the autoscaler reaches first
	if pool.Bounds.Set {
		request.Max = model.Known(size + len(pool.Zones))
	}
	if !pool.Bounds.Set || (slices.Contains([]string{"ionos", "eks", "gke", "capi", "capi-topology"}, w.cloud) && w.dice.chance(0.5)) {
		request.Desired = model.Known(size)
	}
	return request
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, line{at: time.Since(w.began), format: format, args: args})
}

func (w *world) stormy() bool { return !w.calmed && time.Since(w.began) < w.storm }

// strikes throws for one fault, and notes it if it comes.
func (w *world) strikes(fault string, chance float64) bool {
	if !w.stormy() || !w.dice.chance(chance) {
		return false
	}
	w.happened(fault)
	return true
}

func (w *world) happened(what string) {
	w.seen[what]++
	w.log("** %s", what)
}

// subjectKey names the record of the run as a whole.
func (w *world) subjectKey() record.Key {
	if w.wholeCluster {
		return record.Subject{Cloud: w.known.Cloud, Cluster: w.known.Cluster}.Key()
	}
	return record.SubjectOf(w.known.Pools[0]).Key()
}

const copyField = "record.json"

// sharedRecord is the cluster's copy, or nil if it has none that can be read.
func (w *world) sharedRecord(key record.Key) (found *record.Record) {
	w.World.Do(func() {
		if stored := w.Cluster.Records().ConfigMaps[string(key)]; stored != nil {
			found, _ = record.Decode([]byte(stored.Data[copyField]))
		}
	})
	return found
}

func (w *world) anyPool() *sim.Pool {
	if w.wholeCluster || w.isRollout || w.onNodes.begin == upgrade.ActionMigrate {
		return oneOf(w.dice, w.judge.pools...).pool
	}
	return w.Pool
}
