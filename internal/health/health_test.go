package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

var threeAM = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func healthyRow() *model.Row {
	n := model.Known
	return &model.Row{Pool: model.Pool{
		Ref: "ionos/prod/web", Version: "1.31.4", Cluster: model.Cluster{Version: "1.31.4"},
		State: model.StateReady, Autoscaling: model.On,
		Size: model.Size{Desired: n(5), Min: n(3), Max: n(7), Live: n(5), Ready: n(5)},
	}}
}

func nodesOn(versions ...model.Version) []model.Node {
	nodes := make([]model.Node, len(versions))
	for i, version := range versions {
		nodes[i] = model.Node{Version: version, Ready: true}
	}
	return nodes
}

func TestHealthReasons(t *testing.T) {
	now, n := threeAM, model.Known
	pods, saved := []*model.PendingPod{{}, {}}, model.Bounds{Set: true, Min: 3, Max: 7}
	mixed := nodesOn("1.31.4", "1.30.9", "1.31.4", "1.31.4", "1.31.4")
	rollingWithOneLess := &model.RunSummary{
		Phase: model.PhaseWatch, Target: model.Target{Version: "1.32"}, Size: 5, LeastDesired: n(5), LeastLive: n(4),
	}
	for _, c := range []struct {
		want   string
		change func(*model.Row)
	}{
		{"", func(*model.Row) {}},
		{"info at-maximum: at maximum", func(r *model.Row) { r.Max = n(5) }},
		{"error at-maximum: at max, 2 pending", func(r *model.Row) { r.Max, r.Pending = n(5), pods }},
		{"error cannot-grow: unable to grow", func(r *model.Row) { r.Autoscaler = []model.AutoscalerGroup{{ScaleUp: "Backoff"}} }},
		{"warning cannot-grow: autoscaler halted", func(r *model.Row) { r.AutoscalerHalted = true }},
		{"error cannot-grow: autoscaler halted", func(r *model.Row) { r.AutoscalerHalted, r.Pending = true, pods }},
		{"info below-desired: 5 of 6 live", func(r *model.Row) { r.Desired, r.ShortSince = n(6), now.Add(-time.Minute) }},
		{"error below-desired: 5 of 6 live for 9m", func(r *model.Row) { r.Desired, r.ShortSince = n(6), now.Add(-9*time.Minute) }},
		{"info nodes-not-ready: 1 not ready", func(r *model.Row) { r.Ready, r.Nodes = n(4), []model.Node{{Created: now}} }},
		{"error nodes-not-ready: 1 not ready", func(r *model.Row) {
			r.Ready, r.Nodes = n(4), []model.Node{{Created: now, WasReady: true}}
		}},
		{"error below-frozen-size: frozen at 6, wants 5; info frozen: frozen at 6", func(r *model.Row) {
			r.Run = &model.RunSummary{Phase: model.PhaseFrozen, Since: now, Size: 6, LeastDesired: n(6), LeastLive: n(6)}
		}},
		{"error below-frozen-size: frozen at 5, has 3; info upgrading: to 1.32", func(r *model.Row) {
			r.Run, r.Live, r.Ready = rollingWithOneLess, n(3), n(3)
		}},
		{"info upgrading: to 1.32", func(r *model.Row) { r.Run, r.Live, r.Ready = rollingWithOneLess, n(4), n(4) }},
		{"info upgrading: rolling, not frozen", func(r *model.Row) {
			r.State, r.StillSince = model.StateUpgrading, now.Add(-20*time.Minute)
		}},
		{"warning roll-stalled: roll stalled; info upgrading: rolling, not frozen", func(r *model.Row) {
			r.State, r.StillSince = model.StateUpgrading, now.Add(-time.Hour)
		}},
		{"info upgrading: rolling, not frozen", func(r *model.Row) {
			r.State, r.StillSince, r.SoaksDuringRoll = model.StateUpgrading, now.Add(-time.Hour), true
		}},
		{"warning roll-stalled: shrink stalled", func(r *model.Row) { r.Blockers = []model.Blocker{{Node: "a"}} }},
		{"", func(r *model.Row) {
			r.Machines = []model.Machine{{State: model.MachineStarting, Since: now.Add(-9 * time.Minute)}}
		}},
		{"error cannot-grow: node has not joined", func(r *model.Row) {
			r.Machines = []model.Machine{{State: model.MachineStarting, Since: now.Add(-11 * time.Minute)}}
		}},
		{"error cannot-grow: unable to grow", func(r *model.Row) { r.Autoscaler = []model.AutoscalerGroup{{Unregistered: 2}} }},
		{"warning below-minimum: below minimum", func(r *model.Row) { r.Min = n(6) }},
		{"", func(r *model.Row) { r.State, r.Desired, r.Live, r.Ready = model.StateStopped, n(0), n(0), n(0) }},
		{"", func(r *model.Row) { r.State, r.Desired = model.StateStopped, model.Count{} }},
		{"error terraform-shrinks: next apply 5 → 3", func(r *model.Row) {
			r.Findings = []model.Finding{
				{Rule: "pool-replaced", Severity: model.SeverityError, Silenced: "planned"},
				{Severity: model.SeverityError, Shrinks: true, From: n(5), To: n(3)},
			}
		}},
		{"error terraform: next apply fails", func(r *model.Row) {
			r.Findings = []model.Finding{{Rule: "bounds-exclude-size", Severity: model.SeverityError}}
		}},
		{"warning frozen-forgotten: frozen for 9h", func(r *model.Row) {
			r.Run = &model.RunSummary{Phase: model.PhaseFrozen, Since: now.Add(-9 * time.Hour)}
		}},
		{"warning frozen-forgotten: run unattended", func(r *model.Row) {
			r.Run = &model.RunSummary{Phase: model.PhaseWatch, Quiet: true}
		}},
		{"error upgrade-failed: upgrade failed; error at-maximum: frozen, 2 pending", func(r *model.Row) {
			r.Run, r.Min, r.Max, r.Pending = &model.RunSummary{Phase: model.PhaseFailed, Saved: saved}, n(5), n(5), pods
		}},
		{"warning stale: data 4m old; warning cluster-unreachable: no cluster data", func(r *model.Row) {
			r.Stale, r.ReadAt, r.ClusterError = true, now.Add(-4*time.Minute), "timeout"
		}},
		{"warning out-of-support: out of support; info version-behind: version behind", func(r *model.Row) {
			r.Version, r.Cluster.OutOfSupport = "1.30.2", true
		}},

		{"warning mixed-versions: 1 of 5 on 1.30.9", func(r *model.Row) { r.Nodes = mixed }},
		{"warning mixed-versions: 2 of 2 on 1.30.9", func(r *model.Row) { r.Nodes = nodesOn("1.30.9", "1.30.9") }},
		{"warning mixed-versions: 1 of 2 on 1.31.4", func(r *model.Row) { r.Nodes = nodesOn("1.31.4", "1.32.1") }},
		{"warning mixed-versions: 1 of 2 on 1.30.9", func(r *model.Row) {
			r.Machines = []model.Machine{{Version: "1.30.9", State: model.MachineRunning}, {Version: "1.31.4", State: model.MachineRunning}}
		}},
		{"info mixed-versions: 1 of 5 on 1.30.9", func(r *model.Row) { r.Nodes, r.ReadOnly = mixed, "Karpenter's" }},
		{"info upgrading: rolling, not frozen", func(r *model.Row) { r.Nodes, r.State = mixed, model.StateUpgrading }},
		{"", func(r *model.Row) {
			r.Version, r.Nodes = "1.31", nodesOn("1.31.4-eks-2d5f260", "1.31.4-eks-113cf36", "")
		}},

		{"info nodes-not-ready: 1 not ready", func(r *model.Row) {
			parked := model.Node{Version: "1.30.9", Stopped: true, WasReady: true}
			r.KeepsStoppedNodes, r.Ready, r.Nodes = true, n(4), []model.Node{parked, {Created: now, Version: "1.31.4"}}
		}},
		{"warning state-unknown: state unknown", func(r *model.Row) { r.State, r.StateDetail = model.StateUnknown, "HIBERNATING" }},
		{"warning state-unknown: state unknown", func(r *model.Row) { r.Unrecognized = `strategy "SIDEWAYS"` }},
	} {
		row := healthyRow()
		c.change(row)
		var got []string
		for _, health := range Of(row, now) {
			got = append(got, fmt.Sprintf("%s %s: %s", health.Severity, health.Reason, health.Brief))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestHealthMessagesSayWhatIsWrongAndWhatToRun(t *testing.T) {
	const unattended = "oncall@bastion began this run 12m ago and was last seen 5m ago; " +
		"the pool stays frozen until someone runs `poolguard resume ionos/prod/web`"
	for want, change := range map[string]func(*model.Row){
		"1 of 3 nodes still on 1.30.9": func(r *model.Row) { r.Nodes = nodesOn("1.31.4", "1.30.9", "1.31.4") },
		`reports "HIBERNATING"`:        func(r *model.Row) { r.State, r.StateDetail = model.StateUnknown, "HIBERNATING" },
		unattended: func(r *model.Row) {
			since, seen := threeAM.Add(-12*time.Minute), threeAM.Add(-5*time.Minute)
			r.Run = &model.RunSummary{Phase: model.PhaseWatch, Quiet: true, Operator: "oncall@bastion", Since: since, LastSeen: seen}
		},
	} {
		row := healthyRow()
		change(row)
		if got := Of(row, threeAM); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
