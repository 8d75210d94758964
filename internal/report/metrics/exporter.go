// Package metrics shows the fleet's newest snapshot to Prometheus.
package metrics

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/poolguard/poolguard/internal/fleet"
)

// scrapesAtOnce bounds the memory that scrapes can take.
const scrapesAtOnce = 8

// Exporter holds a snapshot, and has no way to reach a cloud. The zero value is ready to use.
type Exporter struct {
	latest atomic.Pointer[fleet.Snapshot]
}

// Publish makes a snapshot the one that scrapes see.
func (e *Exporter) Publish(snapshot *fleet.Snapshot) { e.latest.Store(snapshot) }

// Handler serves /metrics and /healthz.
func (e *Exporter) Handler() http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// The fleet's series bypass the registry, which would copy, check and sort the labels of each at every scrape.
	gather := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		own, err := process.Gather()
		return append(familiesOf(e.latest.Load()), own...), err
	})
	options := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: scrapesAtOnce}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(gather, options))
	// A source that is down is no reason to restart the process, so it does not count here.
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return routes
}
