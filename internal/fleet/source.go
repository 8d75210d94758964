package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// pollTimeout is long because a rate limit can stretch the poll of a large
	// account; each request has a short timeout of its own.
	pollTimeout = 10 * time.Minute
	maxBackoff  = 2 * time.Minute
	jitter      = 0.1
)

type sourceState struct {
	Source
	listSlots, lifecycleSlots *semaphore.Weighted

	status   model.SourceStatus
	clusters map[model.ClusterID]*clusterState
}

// backoff spaces attempts: the refresh interval with jitter, doubled after each failure.
func (f *Fleet) backoff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: f.refresh, RandomizationFactor: jitter, Multiplier: 2,
		MaxInterval: max(f.refresh, min(8*f.refresh, maxBackoff)),
	}
}

func (f *Fleet) keepPolling(ctx context.Context, source *sourceState, work *sync.WaitGroup) {
	pace := f.backoff()
	// Sources start together, so the first pause is shortened at random, to spread them over the interval.
	polling, early := ctx, rand.N(f.refresh)
	for {
		woken, began := f.refreshNow.next(), time.Now()
		err := f.pollSource(polling, source, func(cluster *clusterState, isNew bool) {
			if isNew {
				var watching context.Context
				watching, cluster.stop = context.WithCancel(ctx)
				f.spawn(work, func() { f.keepNodesCurrent(watching, source, cluster) })
				f.spawn(work, func() { f.keepReadingExtras(watching, cluster) })
				f.spawn(work, func() { f.keepUsageCurrent(watching, cluster) })
				f.spawn(work, func() { f.keepReadingLifecycle(watching, source, cluster) })
			}
		})
		// One dead cluster must not slow the polls of its neighbours.
		if err == nil || f.anyAnswered(source, began) {
			pace.Reset()
		}
		asked := transport.RetryAfterOf(err)
		pause := max(pace.NextBackOff()-early*3/4, asked)
		if err != nil {
			f.mu.Lock()
			source.status.RetryAt = time.Now().Add(pause)
			f.mu.Unlock()
			f.signal()
		}
		if transport.Sleep(ctx, asked) != nil || !f.wait(ctx, pause-asked, woken) {
			return
		}
		polling, early = transport.Unhurried(ctx), 0
	}
}

func (f *Fleet) anyAnswered(source *sourceState, since time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, cluster := range source.clusters {
		if !cluster.readAt.Before(since) {
			return true
		}
	}
	return false
}

// pollSource lists a source, and calls listed for each cluster as it arrives,
// under the fleet's lock.
func (f *Fleet) pollSource(ctx context.Context, source *sourceState, listed func(cluster *clusterState, isNew bool)) error {
	listing, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	seen := map[model.ClusterID]bool{}
	var partial []error
	listErr := source.Client.List(listing, func(one clouds.Listing) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if one.Err != nil {
			partial = append(partial, fmt.Errorf("cluster %s: %w", one.Cluster.Name, one.Err))
		}
		cluster, known := source.clusters[one.Cluster.ID]
		if !known {
			cluster = &clusterState{cloud: source.Cloud, connector: source.Clusters, memory: map[model.PoolID]poolMemory{}, stop: func() {}}
			source.clusters[one.Cluster.ID] = cluster
		}
		cluster.setPools(one, time.Now())
		if !seen[one.Cluster.ID] {
			listed(cluster, !known)
		}
		seen[one.Cluster.ID] = true
		f.signal()
	})
	slices.SortFunc(partial, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	err := cmp.Or(listErr, cmp.Or(partial...))
	if listErr == nil && len(partial) > 1 {
		err = fmt.Errorf("%w (and %s more)", err, model.Plural(len(partial)-1, "cluster"))
	}
	var login clouds.Login
	if transport.ClassOf(err) == transport.LoggedOut {
		login = source.Client.Login()
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.signal()
	for id, cluster := range source.clusters {
		switch {
		case seen[id]:
		case listErr == nil:
			cluster.stop()
			delete(source.clusters, id)
		default:
			cluster.setPools(clouds.Listing{Cluster: cluster.cluster, Err: listErr}, time.Now())
		}
	}
	source.setStatus(err, login)
	return err
}

func (s *sourceState) setStatus(err error, login clouds.Login) {
	s.status.Polled, s.status.Error, s.status.RetryAt = true, "", time.Time{}
	s.status.LoggedOut = transport.ClassOf(err) == transport.LoggedOut
	s.status.LoginCommand, s.status.LoginHint = login.Command, login.Hint
	if err != nil {
		s.status.Error = err.Error()
	} else {
		s.status.AnsweredAt = time.Now()
	}
}
