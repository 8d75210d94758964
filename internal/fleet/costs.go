package fleet

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

// costAge is how long the dashboard shows a cost before it works it out again.
const costAge = 5 * time.Minute

type shrink struct {
	pool     model.PoolID
	from, to model.Count
}

func shrinkOf(finding model.Finding) shrink { return shrink{finding.PoolID, finding.From, finding.To} }

func hasCost(finding model.Finding) bool { return finding.Shrinks && finding.To.Below(finding.From) }

// Costs say what the shrinks of Terraform findings would do to the pods. An empty one could not be worked out.
type Costs map[shrink]string

// Added returns the findings, each with its cost.
func (c Costs) Added(findings []model.Finding) []model.Finding {
	if len(c) == 0 {
		return findings
	}
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if hasCost(finding) {
			findings[i] = finding.WithCost(c[shrinkOf(finding)])
		}
	}
	return findings
}

// CostsOf forecasts the shrink of each finding. It reads the objects of each cluster that has one, once.
func (f *Fleet) CostsOf(ctx context.Context, clusters []*Cluster, findings []model.Finding) Costs {
	byPool := map[model.PoolID][]model.Finding{}
	for _, finding := range findings {
		if hasCost(finding) {
			byPool[finding.PoolID] = append(byPool[finding.PoolID], finding)
		}
	}
	costs := Costs{}
	var mu sync.Mutex
	_ = parallel.Each(clusters, func(_ int, cluster *Cluster) error { // a finding stands without its cost
		found := f.costsIn(ctx, cluster, byPool)
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(costs, found)
		return nil
	})
	return costs
}

func (f *Fleet) costsIn(ctx context.Context, cluster *Cluster, byPool map[model.PoolID][]model.Finding) Costs {
	if !cluster.Answered || !slices.ContainsFunc(cluster.Rows, func(row *model.Row) bool { return byPool[row.ID] != nil }) {
		return nil
	}
	source := f.sources[slices.IndexFunc(f.sources, func(s *sourceState) bool { return s.Name == cluster.Source })]
	whole := source.forecasterOf(ctx, cluster.Cluster)
	costs := Costs{}
	for _, row := range cluster.Rows {
		for _, finding := range byPool[row.ID] {
			costs[shrinkOf(finding)] = ""
			if whole != nil {
				costs[shrinkOf(finding)] = whole.For(source.ForecastPool(row)).CostOf(finding)
			}
		}
	}
	return costs
}

// forecasterOf returns nil if the cluster's objects cannot be read.
func (s Source) forecasterOf(ctx context.Context, cluster model.Cluster) *forecast.Forecaster {
	client, err := s.Clusters.Client(ctx, cluster)
	if err != nil {
		return nil
	}
	objects, err := client.Inventory(ctx)
	if err != nil {
		return nil
	}
	return forecast.New(objects, forecast.Pool{})
}

// ForecastPool describes one of the source's rows for a forecast.
func (s Source) ForecastPool(row *model.Row) forecast.Pool {
	writer, writes := s.Client.(clouds.Writer)
	return forecast.PoolOf(row.Pool, row.Nodes, writes && row.ReadOnly == "" && writer.Capabilities(row.Pool).SizePerZone)
}

// keepCostsCurrent works out the costs that the newest snapshot lacks, for the clusters on screen.
func (f *Fleet) keepCostsCurrent(ctx context.Context) {
	readAt := map[shrink]time.Time{}
	for f.wait(ctx, time.Second, nil) {
		snapshot := f.published.Load()
		if snapshot == nil {
			continue
		}
		due := slices.DeleteFunc(slices.Clone(snapshot.Findings), func(finding model.Finding) bool {
			return !hasCost(finding) || time.Since(readAt[shrinkOf(finding)]) < costAge
		})
		if len(due) == 0 {
			continue
		}
		found := f.CostsOf(ctx, f.onScreen(snapshot.Clusters), due)
		if len(found) == 0 {
			continue
		}
		costs := Costs{}
		maps.Copy(costs, f.knownCosts())
		for shrink, cost := range found {
			costs[shrink], readAt[shrink] = cost, time.Now()
		}
		f.costs.Store(&costs)
		f.signal()
	}
}

func (f *Fleet) knownCosts() Costs {
	if costs := f.costs.Load(); costs != nil {
		return *costs
	}
	return nil
}

func (f *Fleet) onScreen(clusters []*Cluster) (shown []*Cluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for _, source := range f.sources {
		for _, cluster := range clusters {
			state := source.clusters[cluster.ID]
			if cluster.Source == source.Name && state != nil && state.onScreen(now) {
				shown = append(shown, cluster)
			}
		}
	}
	return shown
}
