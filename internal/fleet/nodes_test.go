package fleet

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/transport"
)

func reply(status int, body string) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}
}

// nodeTraffic counts the requests for nodes that pass a proxy.
type nodeTraffic struct{ lists, watches atomic.Int32 }

// breakWatches puts a proxy before the fixture that answers every watch itself.
func breakWatches(fixture *cloudtest.Fixture, answer transport.Func) *nodeTraffic {
	network, traffic := fixture.Env.Base, &nodeTraffic{}
	fixture.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		if request.URL.Query().Get("watch") == "true" {
			traffic.watches.Add(1)
			return answer(request)
		}
		if request.URL.Path == "/api/v1/nodes" && request.URL.Query().Get("continue") == "" {
			traffic.lists.Add(1)
		}
		return network.RoundTrip(request)
	})
	return traffic
}

var brokenWatches = map[string]transport.Func{
	"closed unanswered": func(*http.Request) (*http.Response, error) { return nil, io.EOF },
	"answered and cut":  func(*http.Request) (*http.Response, error) { return reply(http.StatusOK, ""), nil },
	"answered 500":      func(*http.Request) (*http.Response, error) { return reply(http.StatusInternalServerError, "{}"), nil },
	"answered 403":      func(*http.Request) (*http.Response, error) { return reply(http.StatusForbidden, "{}"), nil },
	"always expired":    func(*http.Request) (*http.Response, error) { return reply(http.StatusGone, "{}"), nil },
	"never answered": func(request *http.Request) (*http.Response, error) {
		<-request.Context().Done()
		return nil, request.Context().Err()
	},
}

func TestWithoutAWatchNodesAreListedAtTheRefreshIntervalAndShowTheirTrueAge(t *testing.T) {
	for name, answer := range brokenWatches {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fixture := cloudtest.New("ionos", cloudtest.Spec{})
				traffic := breakWatches(fixture, answer)
				r := run(t, fixture)
				r.after(time.Minute, "workers")
				for ready := 4; ready >= 0; ready-- {
					wantChangeToShow(r, fixture, ready)
				}
				lists, watches := traffic.lists.Load(), traffic.watches.Load()
				r.after(40*refresh, "workers")
				lists, watches = traffic.lists.Load()-lists, traffic.watches.Load()-watches
				// One attempt to watch is several requests, since reads are retried.
				if lists < 30 || lists > 50 || watches < 1 || watches > 100 {
					t.Errorf("in 40 refresh intervals: %d lists and %d watches", lists, watches)
				}
			})
		})
	}
}

// wantChangeToShow fails one more node. Until the row shows that, it must not claim to be newer.
func wantChangeToShow(r *running, fixture *cloudtest.Fixture, ready int) {
	r.t.Helper()
	changedAt := time.Now()
	fixture.World.SetReady(fixture.Pool, ready, false)
	for time.Since(changedAt) < 2*refresh {
		row := r.after(time.Second, "workers")
		if row.Ready == model.Known(ready) {
			return
		}
		if row.ReadAt.After(changedAt) {
			r.t.Fatalf("%s ready is labelled as read %s after it became %d", row.Ready, row.ReadAt.Sub(changedAt), ready)
		}
	}
	r.t.Fatalf("the row has not shown %d ready after %s", ready, 2*refresh)
}

func TestARepeatedPageTokenEndsTheListWithAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixture := cloudtest.New("ionos", cloudtest.Spec{})
		network, pages := fixture.Env.Base, 0
		fixture.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
			if request.URL.Path != "/api/v1/nodes" || pages > 100 {
				return network.RoundTrip(request)
			}
			pages++
			return reply(http.StatusOK, `{"apiVersion":"v1","kind":"NodeList","metadata":{"continue":"same"},"items":[]}`), nil
		})
		row := New([]Source{sourceOf(t, fixture)}, refresh, nil, &fixedJournals{}).Poll(t.Context(), Scope{}).Rows[0]
		if pages != 2 || row.Ready.IsKnown() || !strings.Contains(row.ClusterError, "repeats a page") {
			t.Errorf("after %d pages: ready %s, error %q", pages, row.Ready, row.ClusterError)
		}
	})
}

func TestOnePollFindsAStalledRollThatOnlyARecordTellsOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fixture := cloudtest.New("ibm-vpc", cloudtest.Spec{})
		source, journals := sourceOf(t, fixture), &fixedJournals{}
		subject := record.SubjectOf(New([]Source{source}, refresh, nil, journals).Poll(t.Context(), Scope{}).Rows[0].Pool)
		journals.records = map[record.Key]*record.Record{subject.Key(): {Subject: subject, Phase: model.PhaseWatch}}
		fixture.World.BlockDrains(fixture.Pool, true)
		fixture.World.Do(func() { fixture.Pool.Machines[0].Cordon(true) })

		row := New([]Source{source}, refresh, nil, journals).Poll(t.Context(), Scope{}).Rows[0]
		if !hasReason(row, "roll-stalled") {
			t.Errorf("got %+v", row.Health)
		}
	})
}

// boundsInCluster is a cloud that reads its pools' bounds from the Kubernetes API.
type boundsInCluster struct{ clouds.Source }

func (s boundsInCluster) List(ctx context.Context, yield func(clouds.Listing)) error {
	return s.Source.List(ctx, func(listing clouds.Listing) {
		for i := range listing.Pools {
			listing.Pools[i].BoundsInCluster = true
		}
		yield(listing)
	})
}

func TestNothingIsShownOfAnotherClusterWithAPoolOfTheSameName(t *testing.T) {
	for _, cloud := range []string{"ionos", "eks", "ibm-vpc"} {
		synctest.Test(t, func(t *testing.T) {
			fixture := cloudtest.New(cloud, cloudtest.Spec{Clusters: 1})
			fixture.World.SetDemand(fixture.Account.Clusters[1].Pools[0], 30)
			source := sourceOf(t, fixture)
			twin, _, err := New([]Source{source}, refresh, nil, &fixedJournals{}).Poll(t.Context(), Scope{}).FindCluster("prod-1")
			if err != nil {
				t.Fatal(err)
			}
			toTwin := func(ctx context.Context, _ model.Cluster) (clouds.Access, error) {
				return source.Client.Access(ctx, twin.Cluster)
			}
			misled := source
			misled.Client = boundsInCluster{source.Client}
			misled.Clusters = kube.NewConnector(kube.Options{Base: fixture.Env.Base, Access: toTwin})

			r := runSources(t, misled)
			row := r.after(3*time.Minute, "prod/workers")
			cluster := r.latest.Load().ClusterOf(row)
			if cluster.Answered || !strings.Contains(row.ClusterError, "belongs to another cluster") {
				t.Errorf("%s: answered %t, error %q", cloud, cluster.Answered, row.ClusterError)
			}
			showsBounds := row.Max.IsKnown() || row.Autoscaling != model.SwitchUnknown
			if row.Nodes != nil || row.Ready.IsKnown() || cluster.Pending != nil || showsBounds {
				t.Errorf("%s: the twin shows through: %+v, %d pods", cloud, row.Size, len(cluster.Pending))
			}
			if own := r.after(0, "prod-1/workers"); !own.Ready.IsKnown() || !own.Max.IsKnown() {
				t.Errorf("%s: the twin itself: %+v", cloud, own.Size)
			}
		})
	}
}
