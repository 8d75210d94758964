package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/forecast/inventory"
	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/check"
)

// Snapshot is the fleet at one moment. Nothing in it is ever changed.
type Snapshot struct {
	TakenAt time.Time
	Sources []model.SourceStatus
	// Rows are ordered worst first, and Clusters by ref.
	Rows     []*model.Row
	Clusters []*Cluster
	// Findings are all of Terraform's, matched to a pool or not, and
	// TerraformProblems the directories that could not be read.
	Findings          []model.Finding
	TerraformProblems []string
	TerraformKnown    bool
}

// Cluster is one cluster with its rows.
type Cluster struct {
	model.Cluster
	Source string
	Cloud  model.Cloud
	// Ref is SOURCE/CLUSTER.
	Ref     string
	Address string
	// ListError is why the cloud's pools could not all be listed.
	ListError string
	// Answered means that the Kubernetes API answers; Error says why it does
	// not, and is empty until it has been asked.
	Answered bool
	Error    string
	// WrongCluster means that the API at Address belongs to another cluster.
	WrongCluster bool
	// Unproven says why its NodePools may be another cluster's, if they may.
	Unproven string
	// Pending is nil until it has been read.
	Pending      []model.PendingPod
	PendingError string
	Autoscaler   *model.AutoscalerStatus
	// AutoscalerErr is why its status could not be read, if so.
	AutoscalerErr error
	// Inventory is set only by a poll whose Scope asks for it.
	Inventory *inventory.Cluster
	// Lifecycle knows nothing until it has been read, and LifecycleError says why a part is missing.
	Lifecycle      model.Lifecycle
	LifecycleError string
	Addons         ClusterAddons
	// RecordsRead means that the cluster's records are known, so that a row without a Run is not frozen.
	RecordsRead  bool
	RecordsError string
	// Abort is set if the last upgrade of its control plane was aborted.
	Abort *model.Abort
	// LastUpgrade is that of the whole cluster, or nil if none is on record.
	LastUpgrade *model.Upgraded
	// Run is the open record of a run over the whole cluster.
	Run *model.RunSummary
	// Rows lack Terraform's verdict. The first CloudPools are the cloud's own.
	Rows       []*model.Row
	CloudPools int
}

// Partial reports whether some source did not answer in full.
func (s *Snapshot) Partial() bool {
	return slices.ContainsFunc(s.Sources, func(source model.SourceStatus) bool { return !source.OK() })
}

// Live is the snapshot as Terraform's rules take it.
func (s *Snapshot) Live() check.Fleet {
	live := check.Fleet{Pools: make([]model.Pool, len(s.Rows)), Complete: map[model.Cloud]bool{}}
	clusterRuns := map[model.ClusterID]bool{}
	for _, cluster := range s.Clusters {
		clusterRuns[cluster.ID] = cluster.Run != nil
		if addons := cluster.Addons.Installed; len(addons) > 0 {
			installed := check.LiveAddons{Ref: cluster.Ref, Cloud: cluster.Cloud, Cluster: cluster.Cluster, Addons: addons}
			live.Addons = append(live.Addons, installed)
		}
	}
	for i, row := range s.Rows {
		live.Pools[i] = row.Pool
		live.Pools[i].Held = whyHeld(row, clusterRuns[row.Cluster.ID])
	}
	for _, source := range s.Sources {
		complete, seen := live.Complete[source.Cloud]
		live.Complete[source.Cloud] = source.OK() && (complete || !seen)
	}
	return live
}

func whyHeld(row *model.Row, inClusterRun bool) string {
	switch {
	case row.Run != nil:
		return "it is in an open run"
	case inClusterRun:
		return "its cluster is in an open run"
	case row.Stale:
		return "its figures are stale"
	case row.ClusterError != "" && row.Min.IsKnown() && row.Min == row.Desired:
		return "it is at its minimum, and its cluster does not answer whether that is a freeze"
	}
	return ""
}

func (f *Fleet) snapshot() *Snapshot {
	snapshot := f.joinAll(time.Now())
	snapshot.Clusters = withoutTwins(snapshot.Clusters)
	for _, cluster := range snapshot.Clusters {
		snapshot.Rows = append(snapshot.Rows, cluster.Rows...)
	}
	if f.checker != nil {
		snapshot.addTerraform(f.checker.Judge(snapshot.Live()), f.knownCosts())
	}
	sortWorstFirst(snapshot.Rows)
	return snapshot
}

func (f *Fleet) joinAll(now time.Time) *Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshot := &Snapshot{TakenAt: now}
	for _, source := range f.sources {
		status := source.status
		clusters := slices.SortedFunc(maps.Values(source.clusters), func(a, b *clusterState) int {
			return cmp.Or(strings.Compare(a.cluster.Name, b.cluster.Name), cmp.Compare(a.cluster.ID, b.cluster.ID))
		})
		for i, cluster := range clusters {
			ref := source.Name + "/" + distinctName(clusters, i)
			if cluster.dirty || cluster.joined.Ref != ref {
				cluster.joined, cluster.dirty = f.join(source, cluster, ref, now), false
			}
			snapshot.Clusters = append(snapshot.Clusters, cluster.joined)
			if source.Cloud == kube.Cloud && status.Error == "" && cluster.nodesErr != nil {
				status.Error = "cluster " + cluster.cluster.Name + ": " + cluster.nodesErr.Error() // nodes are all that it has
			}
		}
		snapshot.Sources = append(snapshot.Sources, status)
	}
	slices.SortStableFunc(snapshot.Clusters, func(a, b *Cluster) int { return strings.Compare(a.Source, b.Source) })
	return snapshot
}

func (s *Snapshot) addTerraform(result check.Result, costs Costs) {
	s.TerraformKnown, s.Findings = true, costs.Added(result.Findings)
	for _, problem := range result.Problems {
		s.TerraformProblems = append(s.TerraformProblems, problem.Error())
	}
	for i, row := range s.Rows {
		if verdict, judged := result.Verdicts[row.ID]; judged {
			row = new(*row)
			row.Verdict = verdict
			row.Findings = costs.Added(verdict.Findings)
			row.Health = health.Of(row, s.TakenAt)
			s.Rows[i] = row
		}
	}
}

// urgency is higher for a row that should be looked at sooner. Rows with
// nothing above info rank alike, unless someone is working on them.
func urgency(row *model.Row) int {
	switch {
	case row.Severity().Rank() > model.SeverityInfo.Rank():
		return health.Urgency(row.Health[0])
	case row.Run != nil || row.State == model.StateUpgrading:
		return 1
	}
	return 0
}

func sortWorstFirst(rows []*model.Row) {
	type ranked struct {
		urgency int
		ref     string
		row     *model.Row
	}
	ranks := make([]ranked, len(rows))
	for i, row := range rows {
		ranks[i] = ranked{urgency(row), row.Ref, row}
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		if a.urgency != b.urgency {
			return b.urgency - a.urgency
		}
		return strings.Compare(a.ref, b.ref)
	})
	for i, rank := range ranks {
		rows[i] = rank.row
	}
}

// NodePools returns the rows of the cluster's NodePools.
func (c *Cluster) NodePools() []*model.Row {
	return slices.DeleteFunc(slices.Clone(c.Rows), func(row *model.Row) bool { return row.Kind() != model.SubjectNodePool })
}
