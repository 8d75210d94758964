package fleet

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/sim"
)

const refresh = 15 * time.Second

// running is a fleet of simulated sources, on a fake clock.
type running struct {
	*Fleet
	t      *testing.T
	latest atomic.Pointer[Snapshot]
}

func sourceOf(t *testing.T, fixture *cloudtest.Fixture) Source {
	t.Helper()
	client, err := fixture.Open()
	if err != nil {
		t.Fatal(err)
	}
	return Source{Name: fixture.Source.Name, Cloud: fixture.Source.Cloud, Client: client, Clusters: client.Kube}
}

func run(t *testing.T, fixtures ...*cloudtest.Fixture) *running {
	t.Helper()
	var sources []Source
	for _, fixture := range fixtures {
		sources = append(sources, sourceOf(t, fixture))
	}
	return runSources(t, sources...)
}

func runSources(t *testing.T, sources ...Source) *running {
	r := &running{Fleet: New(sources, refresh, nil, &fixedJournals{}), t: t}
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		r.Run(ctx, r.latest.Store)
		close(stopped)
	}()
	t.Cleanup(func() {
		cancel()
		<-stopped
		time.Sleep(time.Hour) // lets the simulated requests in flight end
	})
	return r
}

// fixedJournals holds records that a process on this machine is driving.
type fixedJournals struct{ records map[record.Key]*record.Record }

func (j *fixedJournals) Journals() (map[record.Key]*record.Record, map[record.Key]error) {
	return j.records, nil
}

func (*fixedJournals) Locked(record.Key) bool { return true }

func hasReason(row *model.Row, reason model.Reason) bool {
	return slices.ContainsFunc(row.Health, func(health model.Health) bool { return health.Reason == reason })
}

// after lets the fake clock run, and returns a pool's row or nil.
func (r *running) after(d time.Duration, ref string) *model.Row {
	time.Sleep(d)
	synctest.Wait()
	row, _, _ := r.latest.Load().FindPool(ref)
	return row
}

func TestASlowSourceDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick := cloudtest.New("ionos", cloudtest.Spec{}), cloudtest.New("eks", cloudtest.Spec{})
		slow.Account.SetLatency(20 * time.Second)
		r := run(t, slow, quick)
		if row := r.after(time.Second, "eks/prod/workers"); row == nil || !row.Ready.IsKnown() {
			t.Fatalf("after a second the quick source shows %+v", row)
		}
		if sources := r.latest.Load().Sources; sources[0].OK() || !sources[1].OK() {
			t.Errorf("got %+v", sources)
		}
	})
}

func TestRowsOutliveAnOutageAndRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixture := cloudtest.New("ionos", cloudtest.Spec{})
		r := run(t, fixture)
		first := r.after(time.Second, "workers")
		fixture.Account.SetOutage(true)
		stale := r.after(time.Minute, "workers")
		if !stale.Stale || stale.Desired != first.Desired || !stale.ReadAt.Equal(first.ReadAt) || !hasReason(stale, "stale") {
			t.Errorf("in the outage: %+v", stale)
		}
		fixture.Account.SetOutage(false)
		if row := r.after(3*time.Minute, "workers"); row.Stale || r.latest.Load().Partial() {
			t.Errorf("after the outage: %+v", row)
		}
		if first.Stale {
			t.Error("an earlier snapshot was changed")
		}
	})
}

func TestRetryAfterIsHonouredEvenByRefreshNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixture := cloudtest.New("ionos", cloudtest.Spec{})
		fixture.Account.SetHook(func(sim.Request) sim.Fault {
			return sim.Fault{Status: http.StatusTooManyRequests, RetryAfter: 10 * time.Minute}
		})
		r := run(t, fixture)
		r.after(time.Second, "workers")
		fixture.Account.SetHook(nil)
		before := fixture.Account.Traffic()
		r.RefreshNow()
		r.after(9*time.Minute, "workers")
		if fixture.Account.Traffic() != before {
			t.Error("a request was sent during the pause that the server asked for")
		}
		if r.after(2*time.Minute, "workers") == nil {
			t.Error("the source did not come back")
		}
	})
}

func TestNodesAreWatchedAndASilentClusterLeavesReadyUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixture := cloudtest.New("ionos", cloudtest.Spec{})
		r := run(t, fixture)
		r.after(time.Second, "workers")
		fixture.World.SetReady(fixture.Pool, 0, false)
		if row := r.after(100*time.Millisecond, "workers"); row.Ready != model.Known(4) || row.Severity() != model.SeverityError {
			t.Errorf("long before the next poll: ready %s, %v", row.Ready, row.Health)
		}
		fixture.Cluster.SetOutage(true)
		if row := r.after(2*refresh, "workers"); row.Ready.IsKnown() || row.Live != model.Known(5) || row.ClusterError == "" {
			t.Errorf("without the cluster: %+v", row.Size)
		}
		fixture.Cluster.SetOutage(false)
		if row := r.after(3*time.Minute, "workers"); row.Ready != model.Known(4) {
			t.Errorf("with the cluster back: %+v", row.Size)
		}
	})
}

func TestTheRowsOfAClusterAddUpToItsNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := run(t, cloudtest.New("eks", cloudtest.Spec{Pools: []sim.PoolSpec{
			{Name: "web", Sizes: []int{2, 1}, Min: 1, Max: 5},
			{Name: "a", Sizes: []int{2}, Labels: map[string]string{"karpenter.sh/nodepool": "web"}},
			{Name: "b", Sizes: []int{1}, Labels: map[string]string{"team": "x"}},
		}}))
		r.after(time.Second, "web")
		var got []string
		for _, row := range r.latest.Load().Rows {
			got = append(got, row.Name+" "+row.Live.String()+" of "+row.Desired.String())
			if (row.ReadOnly == "") != (row.Name == "web") {
				t.Errorf("%s: read-only is %q", row.Name, row.ReadOnly)
			}
		}
		slices.Sort(got)
		if want := "unlabelled 1 of ?, web 3 of 3, web@karpenter 2 of ?"; strings.Join(got, ", ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	})
}

func TestSteadyPollingOfManyClustersKeepsToTheRateLimit(t *testing.T) {
	// Requests a minute: each cloud's published limit, or ours where it has none.
	for cloud, limit := range map[string]int{"ionos": 600, "ibm-vpc": 1200, "gke": 3000, "aks": 60, "eks": 1200} {
		synctest.Test(t, func(t *testing.T) {
			fixture := cloudtest.New(cloud, cloudtest.Spec{Clusters: 199})
			fixture.Account.SetLatency(100 * time.Millisecond)
			r := run(t, fixture)
			r.after(4*time.Minute, "")
			before := fixture.Account.Traffic().Reads
			r.after(time.Minute, "")
			requests, snapshot := fixture.Account.Traffic().Reads-before, r.latest.Load()
			if requests > limit || requests == 0 || len(snapshot.Rows) != 200 || snapshot.Partial() {
				t.Errorf("%s: %d requests a minute, limit %d; %d rows; %+v", cloud, requests, limit, len(snapshot.Rows), snapshot.Sources)
			}
		})
	}
}

func TestARollThatGetsNoNodeIsStalledOnEveryCloud(t *testing.T) {
	for _, cloud := range []string{"ionos", "eks", "gke", "aks", "capi"} {
		synctest.Test(t, func(t *testing.T) {
			fixture := cloudtest.New(cloud, cloudtest.Spec{})
			r := run(t, fixture)
			fixture.World.SetStockOut(fixture.Pool, "the zone is sold out")
			fixture.World.ForeignRoll(fixture.Pool, fixture.To)
			if row := r.after(5*time.Minute, "workers"); hasReason(row, "roll-stalled") {
				t.Errorf("%s is stalled too soon: %+v", cloud, row.Health)
			}
			row := r.after(35*time.Minute, "workers")
			length := regexp.MustCompile(` for (3.|40)m`)
			isStall := func(h model.Health) bool { return h.Reason == "roll-stalled" && length.MatchString(h.Message) }
			if !slices.ContainsFunc(row.Health, isStall) {
				t.Errorf("%s: %+v", cloud, row.Health)
			}
		})
	}
}

func TestPendingPodsAreWatchedAndNotListedAtEachPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixture := cloudtest.New("eks", cloudtest.Spec{})
		var lists atomic.Int32
		fixture.Pool.Cluster.SetHook(func(request sim.Request) sim.Fault {
			if request.Call == "list pods" {
				lists.Add(1)
			}
			return sim.Fault{}
		})
		r := run(t, fixture)
		r.after(time.Minute, "workers")
		before := lists.Load()
		fixture.World.SetDemand(fixture.Pool, 50)
		if row := r.after(12*time.Minute, "workers"); len(row.Pending) == 0 {
			t.Error("no pod is pending")
		}
		fixture.World.SetDemand(fixture.Pool, 1)
		if row := r.after(time.Minute, "workers"); len(row.Pending) > 0 {
			t.Errorf("%d pods are still pending", len(row.Pending))
		}
		if more := lists.Load() - before; before == 0 || more > 3 {
			t.Errorf("%d lists at first, and %d more in some 50 polls", before, more)
		}
	})
}
