// Package fleet polls sources side by side, and joins what the cloud, the
// cluster and Terraform know into immutable snapshots.
package fleet

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/terraform/check"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// clustersAtOnce bounds the node lists that one source has in flight.
	clustersAtOnce = 24
	// Changes are gathered for this long, so that a burst costs one snapshot.
	gatherTime = 40 * time.Millisecond
	// A large fleet spends at most one part in so many on building snapshots.
	buildShare = 10
)

// Source is one opened source.
type Source struct {
	Name     string
	Cloud    model.Cloud
	ReadOnly bool
	Client   clouds.Source
	Clusters *kube.Connector
	// Labels returns those of a cluster, by its name. It may be nil.
	Labels func(cluster string) model.Labels
}

// Journals is this machine's side of the records.
type Journals interface {
	Journals() (map[record.Key]*record.Record, map[record.Key]error)
	Locked(record.Key) bool
}

// Fleet holds what every source last reported.
type Fleet struct {
	refresh    time.Duration
	checker    *check.Checker
	journals   Journals
	changed    chan struct{}
	refreshNow broadcast
	crashed    func(error)
	// published is the newest snapshot of Run.
	published atomic.Pointer[Snapshot]
	costs     atomic.Pointer[Costs]

	mu      sync.Mutex
	sources []*sourceState
	local   localRecords
	serials int
}

// New sends no request. checker may be nil.
func New(sources []Source, refresh time.Duration, checker *check.Checker, journals Journals) *Fleet {
	f := &Fleet{refresh: refresh, checker: checker, journals: journals, changed: make(chan struct{}, 1)}
	for _, source := range sources {
		f.sources = append(f.sources, &sourceState{
			Source:         source,
			status:         model.SourceStatus{Name: source.Name, Cloud: source.Cloud, ReadOnly: source.ReadOnly},
			clusters:       map[model.ClusterID]*clusterState{},
			listSlots:      semaphore.NewWeighted(clustersAtOnce),
			lifecycleSlots: semaphore.NewWeighted(lifecyclesAtOnce),
		})
	}
	return f
}

// Scope says how much one poll reads.
type Scope struct {
	// Source, if set, is the only one to ask.
	Source string
	// Cluster, if set, is the only one whose Kubernetes API is read.
	Cluster model.ClusterID
	// CloudsOnly leaves the clusters and Terraform out, which is enough to find a cloud's pool.
	CloudsOnly bool
	// Usage also reads what the pods request, and Costs what Terraform's shrinks would do to them.
	Usage, Costs bool
	// Inventory also reads what a forecast needs, with the same list of nodes.
	Inventory bool
	// Lifecycles adds each cluster's, which a running fleet always reads.
	Lifecycles bool
}

// Poll asks every source once. It is for a Fleet that is not running.
func (f *Fleet) Poll(ctx context.Context, scope Scope) *Snapshot {
	f.ReadJournals()
	var work sync.WaitGroup
	if f.checker != nil && !scope.CloudsOnly {
		work.Go(func() { f.checker.Load(ctx) })
	}
	for _, source := range f.sources {
		if scope.Source != "" && scope.Source != source.Name {
			continue
		}
		work.Go(func() {
			_ = f.pollSource(ctx, source, func(cluster *clusterState, _ bool) { // the snapshot has the error
				if !scope.CloudsOnly && (scope.Cluster == "" || scope.Cluster == cluster.cluster.ID) {
					work.Go(func() { f.readClusterOnce(ctx, source, cluster, scope) })
				}
				if scope.Lifecycles {
					work.Go(func() { f.readLifecycle(ctx, source, cluster) })
				}
			})
		})
	}
	work.Wait()
	snapshot := f.snapshot()
	if scope.Costs && slices.ContainsFunc(snapshot.Findings, hasCost) {
		f.costs.Store(new(f.CostsOf(ctx, snapshot.Clusters, snapshot.Findings)))
		return f.snapshot()
	}
	return snapshot
}

// Run polls and watches until ctx ends, and publishes a snapshot after each change.
func (f *Fleet) Run(ctx context.Context, publish func(*Snapshot)) {
	var work sync.WaitGroup
	defer work.Wait()
	defer f.Recover()
	for _, source := range f.sources {
		f.spawn(&work, func() { f.keepPolling(ctx, source, &work) })
	}
	f.spawn(&work, func() {
		for ctx.Err() == nil {
			woken := f.refreshNow.next()
			f.ReadJournals()
			f.wait(ctx, f.refresh, woken)
		}
	})
	if f.checker != nil {
		f.spawn(&work, func() { f.keepCostsCurrent(ctx) })
		f.spawn(&work, func() {
			f.checker.Load(ctx)
			f.signal()
			// Where files cannot be watched, they are read again at each poll.
			for f.checker.Watch(ctx, f.signal) != nil && f.wait(ctx, f.refresh, f.refreshNow.next()) {
				f.checker.Load(ctx)
				f.signal()
			}
		})
	}
	for {
		began := time.Now()
		f.published.Store(f.snapshot())
		publish(f.published.Load())
		if transport.Sleep(ctx, max(gatherTime, buildShare*time.Since(began))) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-f.changed:
		}
	}
}

// OnPanic sets who is told of a panic in the background. Call it before Run.
func (f *Fleet) OnPanic(crashed func(error)) { f.crashed = crashed }

// Recover is deferred by every goroutine that outlives a call.
func (f *Fleet) Recover() {
	if f.crashed == nil {
		return
	}
	if cause := recover(); cause != nil {
		f.crashed(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
	}
}

func (f *Fleet) spawn(work *sync.WaitGroup, job func()) {
	work.Go(func() {
		defer f.Recover()
		job()
	})
}

// RefreshNow cuts every wait short, except one that a server asked for.
func (f *Fleet) RefreshNow() { f.refreshNow.wake() }

func (f *Fleet) signal() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// update changes a cluster's state and has its rows built again.
func (f *Fleet) update(cluster *clusterState, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	cluster.dirty = true
	f.signal()
}

// wait reports false once ctx has ended.
func (f *Fleet) wait(ctx context.Context, d time.Duration, woken <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-woken:
	}
	return ctx.Err() == nil
}

// broadcast wakes everyone who waits.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
