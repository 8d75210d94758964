package metrics_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/report/metrics"
)

func scrape(handler http.Handler, encoding string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encoding)
	handler.ServeHTTP(reply, request)
	return reply
}

// scrapeRows returns the series of one cluster that has not answered.
func scrapeRows(rows ...*model.Row) string {
	for i, row := range rows {
		row.Serial, row.Ref = i, "eks/prod/"+row.Name
	}
	exporter := &metrics.Exporter{}
	exporter.Publish(&fleet.Snapshot{
		Sources: []model.SourceStatus{{Name: "unasked"}}, Rows: rows,
		Clusters: []*fleet.Cluster{{Source: "eks", Cloud: "eks", Ref: "eks/prod", Rows: rows}},
	})
	lines := regexp.MustCompile(`(?m)^poolguard_.*\n`).FindAllString(scrape(exporter.Handler(), "").Body.String(), -1)
	return strings.Join(lines, "")
}

func sized(name string, desired int) *model.Row {
	return &model.Row{Pool: model.Pool{ID: model.PoolID(fmt.Sprint(desired)), Name: name, Size: model.Size{Desired: model.Known(desired)}}}
}

func TestWhatIsNotKnownHasNoSeries(t *testing.T) {
	stale := sized("stale", 3)
	stale.Stale = true
	const want = `poolguard_pool_desired_nodes{cloud="eks",cluster="prod",pool="empty",source="eks"} 0` + "\n"
	if got := scrapeRows(sized("empty", 0), stale); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestNamesakesGetASeriesEach(t *testing.T) {
	got := scrapeRows(sized("web", 1), sized("web", 2))
	if !strings.Contains(got, `pool="web",`) || !strings.Contains(got, `pool="web@2",`) {
		t.Errorf("got\n%s", got)
	}
}

func TestAReasonStaysOneLabelsText(t *testing.T) {
	row := sized("web", 1)
	row.Frozen, row.Run = true, &model.RunSummary{Reason: "a\"} 1\nup{x=\"\\\x1b[2J\xff"}
	parser := expfmt.NewTextParser(prommodel.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrapeRows(row)))
	if err != nil || len(families) != 3 {
		t.Fatalf("got %v, %v", families, err)
	}
	if got := families["poolguard_pool_run_info"].GetMetric()[0].GetLabel()[5].GetValue(); got != "a\"} 1 up{x=\"\\\ufffd[2J\ufffd" {
		t.Errorf("the reason is %q", got)
	}
}

func TestEveryAlertLinksToItsPartOfTheRunbook(t *testing.T) {
	rules, rulesErr := os.ReadFile("../../../deploy/poolguard.rules.yaml")
	runbook, runbookErr := os.ReadFile("../../../docs/monitoring.md")
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1)
	if len(alerts) == 0 {
		t.Fatal(rulesErr, runbookErr)
	}
	for _, alert := range alerts {
		link, heading := "monitoring.md#"+strings.ToLower(alert[1])+"\n", "### "+alert[1]+"\n"
		if !strings.Contains(string(rules), link) || !strings.Contains(string(runbook), heading) {
			t.Errorf("%s lacks its link or its section", alert[1])
		}
	}
}

func TestTheAlertsFireUnderPromtool(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is missing: install Debian's prometheus package")
	}
	if out, err := exec.Command("promtool", "test", "rules", "testdata/alerts.yaml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// cloudInMemory has so many pools, ten to a cluster. Each is at its maximum, and every tenth is replaced at each poll.
type cloudInMemory struct {
	clouds.Source
	pools, polls int
}

func (c *cloudInMemory) List(_ context.Context, yield func(clouds.Listing)) error {
	c.polls++
	seven := model.Known(7)
	for n := range c.pools / 10 {
		name := fmt.Sprint("cluster-", n)
		listing := clouds.Listing{Cluster: model.Cluster{ID: model.ClusterID(name), Name: name, Version: "1.33"}}
		for _, id := range []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 10 + c.polls} {
			listing.Pools = append(listing.Pools, model.Pool{
				ID: model.PoolID(fmt.Sprint(name, "/", id)), Name: fmt.Sprint("pool-", id), Version: "1.32", State: model.StateReady,
				Autoscaling: model.On, Size: model.Size{Desired: seven, Min: model.Known(1), Max: seven, Live: seven, Ready: seven},
			})
		}
		yield(listing)
	}
	return nil
}

func poller(b *testing.B, pools int) func() *fleet.Snapshot {
	sources := []fleet.Source{{Name: "eks", Cloud: "eks", Client: &cloudInMemory{pools: pools}}}
	polled := fleet.New(sources, time.Minute, nil, store.NewDisk(b.TempDir()))
	return func() *fleet.Snapshot {
		snapshot := polled.Poll(b.Context(), fleet.Scope{CloudsOnly: true})
		for _, cluster := range snapshot.Clusters {
			cluster.Answered, cluster.RecordsRead, cluster.Pending = true, true, []model.PendingPod{}
		}
		return snapshot
	}
}

func BenchmarkScrapeOf10000Pools(b *testing.B) {
	exporter := &metrics.Exporter{}
	exporter.Publish(poller(b, 10_000)())
	handler := exporter.Handler()
	for b.Loop() {
		scrape(handler, "gzip")
	}
	b.ReportMetric(float64(strings.Count(scrape(handler, "").Body.String(), "\npoolguard_")), "series")
}

func BenchmarkHeapOver1000Polls(b *testing.B) {
	exporter, poll := &metrics.Exporter{}, poller(b, 1000)
	handler := exporter.Handler()
	heapAfter := func(polls int) float64 {
		for range polls {
			exporter.Publish(poll())
			scrape(handler, "gzip")
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second one empties the sync.Pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1024
	}
	before := heapAfter(50) // the trends are full by then
	for b.Loop() {
		b.ReportMetric(heapAfter(1000), "KiB-after")
	}
	b.ReportMetric(before, "KiB-before")
	runtime.KeepAlive(poll)
}
