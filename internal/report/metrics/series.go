package metrics

import (
	"cmp"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
)

// gauge describes one metric. Its name follows "poolguard_".
type gauge struct{ name, help string }

var (
	desired = &gauge{"pool_desired_nodes", "The size that the cloud steers the pool to."}
	minimum = &gauge{"pool_min_nodes", "The autoscaler's minimum."}
	maximum = &gauge{"pool_max_nodes", "The autoscaler's maximum."}
	live    = &gauge{"pool_live_nodes", "The nodes that exist."}
	ready   = &gauge{"pool_ready_nodes", "The nodes that are ready."}
	sick    = &gauge{"pool_sick_nodes", "The nodes that are ready, although another of their conditions is bad."}

	frozen      = &gauge{"pool_frozen", "1 if a freeze or an upgrade holds the pool, and else 0."}
	frozenSince = &gauge{"pool_frozen_since_timestamp_seconds", "When the freeze or the upgrade began."}
	frozenSize  = &gauge{"pool_frozen_nodes", "The size at which the pool is frozen."}
	runInfo     = &gauge{"pool_run_info", "Who holds the pool, why, and in which phase. Always 1."}
	reasons     = &gauge{"pool_health", "A reason to look at the pool. Always 1."}
	poolPending = &gauge{"pool_pending_pods", "The cluster's pending pods that could run on the pool."}
	removed     = &gauge{"pool_terraform_removed_nodes", "The nodes that the next Terraform apply would remove."}

	clusterPending = &gauge{"cluster_pending_pods", "The pods that the scheduler could not place."}
	endOfSupport   = &gauge{"cluster_end_of_support_timestamp_seconds", "When standard support of the cluster's version ends."}

	sourceUp     = &gauge{"source_up", "1 if the source answered its last poll in full, and else 0."}
	sourceAnswer = &gauge{"source_last_success_timestamp_seconds", "When the source last answered in full."}
	unreadable   = &gauge{"terraform_read_errors", "The Terraform directories and files that could not be read."}
)

type labels []*dto.LabelPair

// with returns the labels and one more.
func (l labels) with(name, value string) labels {
	return append(slices.Clip(l), &dto.LabelPair{Name: &name, Value: new(model.Printable(value))})
}

// scrape gathers the series of one snapshot.
type scrape struct {
	series map[*gauge][]*dto.Metric
	// seen holds the refs of the pools so far.
	seen    map[string]bool
	takenAt time.Time
}

// familiesOf gives no series for what is not known. snapshot may be nil.
func familiesOf(snapshot *fleet.Snapshot) (families []*dto.MetricFamily) {
	if snapshot == nil {
		return nil
	}
	s := scrape{series: map[*gauge][]*dto.Metric{}, seen: make(map[string]bool, len(snapshot.Rows)), takenAt: snapshot.TakenAt}
	s.addSources(snapshot)
	// Only the snapshot's own rows have Terraform's verdict.
	judged := make(map[int]*model.Row, len(snapshot.Rows))
	for _, row := range snapshot.Rows {
		judged[row.Serial] = row
	}
	for _, cluster := range snapshot.Clusters {
		name := strings.TrimPrefix(cluster.Ref, cluster.Source+"/")
		of := labels{}.with("cloud", string(cluster.Cloud)).with("cluster", name)
		s.addCluster(cluster, of.with("source", cluster.Source))
		for _, row := range cluster.Rows {
			s.addPool(cluster, judged[row.Serial], of.with("pool", s.distinctName(row)).with("source", cluster.Source))
		}
	}
	for g, series := range s.series {
		family := &dto.MetricFamily{Name: new("poolguard_" + g.name), Help: &g.help, Type: dto.MetricType_GAUGE.Enum(), Metric: series}
		families = append(families, family)
	}
	slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return families
}

func (s scrape) add(g *gauge, of labels, value float64) {
	byName := func(a, b *dto.LabelPair) int { return cmp.Compare(a.GetName(), b.GetName()) }
	if !slices.IsSortedFunc(of, byName) {
		of = slices.SortedFunc(slices.Values(of), byName)
	}
	s.series[g] = append(s.series[g], &dto.Metric{Label: of, Gauge: &dto.Gauge{Value: &value}})
}

func (s scrape) addCount(g *gauge, of labels, count model.Count) {
	if n, known := count.Get(); known {
		s.add(g, of, float64(n))
	}
}

func (s scrape) addTime(g *gauge, of labels, at time.Time) {
	if !at.IsZero() {
		s.add(g, of, float64(at.Unix()))
	}
}

func (s scrape) addSources(snapshot *fleet.Snapshot) {
	for _, source := range snapshot.Sources {
		of := labels{}.with("source", source.Name)
		switch {
		case source.OK():
			s.add(sourceUp, of, 1)
		case source.Polled:
			s.add(sourceUp, of, 0)
		}
		s.addTime(sourceAnswer, of, source.AnsweredAt)
	}
	if snapshot.TerraformKnown {
		s.add(unreadable, nil, float64(len(snapshot.TerraformProblems)))
	}
}

func knowsPending(cluster *fleet.Cluster) bool { return cluster.Answered && cluster.Pending != nil }

func (s scrape) addCluster(cluster *fleet.Cluster, of labels) {
	if knowsPending(cluster) {
		s.add(clusterPending, of, float64(len(cluster.Pending)))
	}
	s.addTime(endOfSupport, of, cluster.Lifecycle.EndOfSupport)
}

// distinctName adds the id to a name that the cluster has twice, since Prometheus drops a series that repeats.
func (s scrape) distinctName(row *model.Row) string {
	ref := model.Printable(row.Ref)
	if s.seen[ref] {
		return row.Name + "@" + string(row.ID)
	}
	s.seen[ref] = true
	return row.Name
}

func (s scrape) addPool(cluster *fleet.Cluster, row *model.Row, of labels) {
	for i, reason := range row.Health {
		isSame := func(other model.Health) bool { return other.Reason == reason.Reason }
		if !slices.ContainsFunc(row.Health[:i], isSame) {
			s.add(reasons, of.with("reason", string(reason.Reason)).with("severity", string(reason.Severity)), 1)
		}
	}
	switch run := row.Run; {
	case row.Frozen:
		s.add(frozen, of, 1)
		s.addTime(frozenSince, of, run.Since)
		if run.LeastDesired.IsKnown() {
			s.add(frozenSize, of, float64(run.Size))
		}
		s.add(runInfo, of.with("operator", run.Operator).with("phase", string(run.Phase)).with("reason", run.Reason), 1)
	case run == nil && cluster.RecordsRead:
		s.add(frozen, of, 0)
	}
	if knowsPending(cluster) {
		s.add(poolPending, of, float64(len(row.Pending)))
	}
	if row.Stale {
		return // a scrape would give old counts the time of now
	}
	s.addCount(desired, of, row.Desired)
	s.addCount(minimum, of, row.Min)
	s.addCount(maximum, of, row.Max)
	s.addCount(live, of, row.Live)
	if row.Nodes != nil {
		s.add(sick, of, float64(len(health.SickNodes(row, s.takenAt))))
	}
	s.addCount(ready, of, row.Ready)
	s.addCount(removed, of, removedByTerraform(row))
}

// removedByTerraform is unknown for a pool that no directory declares, or whose declaration cannot be worked out.
func removedByTerraform(row *model.Row) model.Count {
	most, known := 0, row.Declared() && row.Desired.IsKnown()
	for _, finding := range row.Findings {
		switch {
		case finding.Silenced != "":
		case finding.Shrinks && finding.To.Below(finding.From):
			most = max(most, finding.From.Or(0)-finding.To.Or(0))
		case finding.Shrinks, finding.Rule == "unresolved":
			known = false
		}
	}
	if most == 0 && !known {
		return model.Count{}
	}
	return model.Known(most)
}
