package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

func TestHealthReasons(t *testing.T) {
	now, n := time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC), model.Known
	pods, saved := make([]model.PendingPod, 2), model.Bounds{Set: true, Min: 3, Max: 7}
	for want, change := range map[string]func(*model.Row){
		"":                                    func(*model.Row) {},
		"info at-maximum: at maximum":         func(r *model.Row) { r.Max = n(5) },
		"error at-maximum: at max, 2 pending": func(r *model.Row) { r.Max, r.Pending = n(5), pods },
		"error cannot-grow: unable to grow":   func(r *model.Row) { r.Autoscaler = []model.AutoscalerGroup{{ScaleUp: "Backoff"}} },
		"info below-desired: 5 of 6 live":     func(r *model.Row) { r.Desired, r.ShortSince = n(6), now.Add(-time.Minute) },
		"error below-desired: 5 of 6 live for 9m": func(r *model.Row) {
			r.Desired, r.ShortSince = n(6), now.Add(-9*time.Minute)
		},
		"info nodes-not-ready: 1 not ready":    func(r *model.Row) { r.Ready, r.Nodes = n(4), []model.Node{{Created: now}} },
		"error nodes-not-ready: 1 not ready":   func(r *model.Row) { r.Ready, r.Nodes = n(4), []model.Node{{Created: now, WasReady: true}} },
		"warning below-minimum: below minimum": func(r *model.Row) { r.Min = n(6) },
		"error terraform-shrinks: Terraform 5 → 3": func(r *model.Row) {
			r.Findings = []model.Finding{
				{Rule: "pool-replaced", Severity: model.SeverityError, Silenced: "planned"},
				{Severity: model.SeverityError, Shrinks: true, From: n(5), To: n(3)},
			}
		},
		"warning frozen-forgotten: frozen for 9h": func(r *model.Row) {
			r.Run = &model.RunSummary{Phase: model.PhaseFrozen, Since: now.Add(-9 * time.Hour)}
		},
		"warning frozen-forgotten: frozen, owner quiet": func(r *model.Row) {
			r.Run = &model.RunSummary{Phase: model.PhaseWatch, Quiet: true}
		},
		"error upgrade-failed: upgrade failed; error at-maximum: pinned, 2 pending": func(r *model.Row) {
			r.Run, r.Min, r.Max, r.Pending = &model.RunSummary{Phase: model.PhaseFailed, Saved: saved}, n(5), n(5), pods
		},
		"warning stale: data 4m old; warning cluster-unreachable: cluster silent": func(r *model.Row) {
			r.Stale, r.ReadAt, r.ClusterError = true, now.Add(-4*time.Minute), "timeout"
		},
		"warning out-of-support: out of support; info version-behind: version behind": func(r *model.Row) {
			r.Version, r.Cluster.OutOfSupport = "1.30.2", true
		},
	} {
		row := &model.Row{Pool: model.Pool{
			Version: "1.31.4", Cluster: model.Cluster{Version: "1.31.4"}, State: model.StateReady, Autoscaling: model.On,
			Size: model.Size{Desired: n(5), Min: n(3), Max: n(7), Live: n(5), Ready: n(5)},
		}}
		change(row)
		var got []string
		for _, health := range Health(row, now) {
			got = append(got, fmt.Sprintf("%s %s: %s", health.Severity, health.Reason, health.Brief))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
