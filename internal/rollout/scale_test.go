package rollout_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

// A fake clock needs a test, so these benchmarks are tests whose size is a flag. They assert no time:
//
//	go test ./internal/rollout -run AtScale -v -clusters 200 -pools 1000
var (
	clusterCount = flag.Int("clusters", 10, "how many clusters of each cloud the rollout at scale takes")
	poolCount    = flag.Int("pools", 20, "how many pools of each cloud the plan at scale takes")
)

// documentedRates are the limits in docs/clouds.md. AKS has two buckets, which are added here.
var documentedRates = map[string]struct{ perSecond, burst float64 }{
	"ionos": {8, 250}, "eks": {10, 200}, "gke": {20, 200}, "ibm-vpc": {10, 90}, "aks": {2, 455},
}

// meter is a leaky bucket that remembers how full it has been.
type meter struct {
	mu                   sync.Mutex
	perSecond            float64
	level, peak, counted float64
	last                 time.Time
}

func (m *meter) hook(sim.Request) sim.Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.level = max(m.level-time.Since(m.last).Seconds()*m.perSecond, 0) + 1
	m.last, m.peak = time.Now(), max(m.peak, m.level)
	m.counted++
	return sim.Fault{}
}

func TestTwoMinorVersionsAtScale(t *testing.T) {
	for cloud, limit := range documentedRates {
		t.Run(cloud, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pools := []sim.PoolSpec{{Name: "web", Sizes: []int{2}, Min: 1, Max: 4}}
				fixture := cloudtest.New(cloud, cloudtest.Spec{Pools: pools, Clusters: *clusterCount - 1})
				for _, cluster := range fixture.Account.Clusters {
					cluster.Version = fixture.From
				}
				requests := &meter{perSecond: limit.perSecond, last: time.Now()}
				fixture.Account.SetHook(requests.hook)
				r := newRig(t, fixture,
					"{name: test, to: NEXT, accept: [version-unconfirmed], stages: [{name: all, clusters: ['*/*'], parallel: 10}]}")
				began := time.Now()
				r.must(r.run(none))
				t.Logf("%d clusters in %s and %.0f requests; the largest burst was %.0f of %.0f",
					*clusterCount, time.Since(began).Round(time.Second), requests.counted, requests.peak, limit.burst)
				if requests.peak > limit.burst || len(r.started()) != 4**clusterCount {
					t.Errorf("a burst of %.0f requests, and %d runs", requests.peak, len(r.started()))
				}
				for _, cluster := range fixture.Account.Clusters {
					r.wantOn(fixture.Next, cluster.Pools[0])
				}
				time.Sleep(time.Minute) // a client may still be fetching its catalog
			})
		})
	}
}

func TestAPlanAtScale(t *testing.T) {
	const poolsInCluster = 10
	for cloud := range documentedRates {
		t.Run(cloud, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var pools []sim.PoolSpec
				for n := range poolsInCluster {
					pools = append(pools, sim.PoolSpec{Name: fmt.Sprint("pool", n), Sizes: []int{2}, Min: 1, Max: 4})
				}
				fixture := cloudtest.New(cloud, cloudtest.Spec{Pools: pools, Clusters: *poolCount/poolsInCluster - 1})
				r := newRig(t, fixture, "{name: test, to: TO, stages: [{name: all, pools: ['*/*/*']}]}")
				var mu sync.Mutex
				calls := map[string]int{}
				fixture.Account.SetHook(func(request sim.Request) sim.Fault {
					mu.Lock()
					defer mu.Unlock()
					calls[request.Call]++
					return sim.Fault{}
				})
				began := time.Now()
				process, view, err := r.read(t.Context())
				r.must(err)
				t.Logf("the poll takes %s: %v", time.Since(began).Round(time.Second), calls)
				defer func() { t.Logf("with the plan: %v", calls) }()
				steps := process.Plan(t.Context(), view).Stages[0].Steps
				t.Logf("%d pools in %d requests, which the cloud's rate limit stretches to %s",
					len(steps), fixture.Account.Traffic().Reads, time.Since(began).Round(time.Second))
				for _, step := range steps {
					if !step.OK || step.Target == (model.Target{}) || len(steps) != *poolCount {
						t.Fatalf("of %d steps, %s is not ready: %v", len(steps), step.Ref, step.Err)
					}
				}
				time.Sleep(time.Minute)
			})
		})
	}
}
