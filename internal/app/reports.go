package app

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/report/runreport"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// ReportPool reports on a pool's last runs, so many of them in full.
func (a *App) ReportPool(ctx context.Context, pool model.Pool, last int) *runreport.Report {
	own := a.readRuns(ctx, pool)[0]
	cluster := subject.Cluster{Cluster: pool.Cluster, Source: pool.Source, Cloud: pool.Cloud, Ref: path.Dir(pool.Ref)}
	var filled []model.Pool
	for _, run := range own.Runs[max(len(own.Runs)-last, 0):] {
		if run.Into.ID != "" {
			filled = append(filled, unnamed([]model.Pool{cluster.Member(run.Into)}, filled)...)
		}
	}
	return runreport.OfPool(own, a.readRuns(ctx, filled...), last)
}

// ReportCluster is ReportPool for a control plane and its pools.
func (a *App) ReportCluster(ctx context.Context, cluster *fleet.Cluster, last int) *runreport.Report {
	controlPlane := model.Pool{Source: cluster.Source, Cloud: cluster.Cloud, Cluster: cluster.Cluster, Ref: cluster.Ref}
	subjects := a.readRuns(ctx, slices.Concat([]model.Pool{controlPlane}, ClusterOf(cluster).Pools, nodePoolsOf(cluster))...)
	report := runreport.OfCluster(subjects[0], subjects[1:], last)
	if cluster.ListError != "" {
		report.Problems = append(report.Problems, "pools may be missing: "+cluster.ListError)
	}
	return report
}

// ReportRollout reports on a rollout's stages, and on every run that it made.
func (a *App) ReportRollout(ctx context.Context, file *spec.File) (*runreport.Report, error) {
	view, err := a.Rollout(file).Read(ctx)
	if err != nil {
		return nil, err
	}
	var members []model.Pool
	for _, stage := range view.State.Stages {
		for _, cluster := range stage.Clusters {
			if cluster.ControlPlane {
				members = append(members, cluster.Subject())
			}
			for _, pool := range cluster.Pools {
				members = append(members, cluster.SubjectOf(pool))
			}
		}
	}
	// A stored name lacks the cluster's address, and the pool's figures.
	listed := map[record.Key]model.Pool{}
	for _, cluster := range view.Snapshot.Clusters {
		controlPlane := model.Pool{Source: cluster.Source, Cloud: cluster.Cloud, Cluster: cluster.Cluster, Ref: cluster.Ref}
		for _, pool := range append(ClusterOf(cluster).Pools, controlPlane) {
			listed[record.SubjectOf(pool).Key()] = pool
		}
		// A rollout's state does not name NodePools. Of their runs, the report keeps those that it made.
		if slices.ContainsFunc(members, func(member model.Pool) bool { return member.Cluster.ID == cluster.ID }) {
			members = append(members, unnamed(nodePoolsOf(cluster), members)...)
		}
	}
	for i, member := range members {
		if pool, found := listed[record.SubjectOf(member).Key()]; found {
			members[i] = pool
		}
	}
	return runreport.OfRollout(view, a.readRuns(ctx, members...)), nil
}

func nodePoolsOf(cluster *fleet.Cluster) (pools []model.Pool) {
	for _, row := range cluster.Rows {
		if row.Karpenter != nil && row.ReadOnly == "" {
			pools = append(pools, row.Pool)
		}
	}
	return pools
}

func unnamed(pools, named []model.Pool) []model.Pool {
	return slices.DeleteFunc(pools, func(pool model.Pool) bool {
		return slices.ContainsFunc(named, func(other model.Pool) bool { return other.ID == pool.ID })
	})
}

// readRuns reads the records of pools, or without an ID of control planes.
func (a *App) readRuns(ctx context.Context, pools ...model.Pool) []runreport.Subject {
	history, _ := a.disk.History() // it only adds to what the records say
	byRun := map[string][]record.Entry{}
	for _, entry := range history {
		byRun[entry.Run] = append(byRun[entry.Run], entry)
	}
	subjects := make([]runreport.Subject, len(pools))
	_ = parallel.Each(pools, func(i int, pool model.Pool) error { // each subject has its own error
		stores := store.Stores{Local: a.disk, Subject: record.SubjectOf(pool), Connect: a.connectTo(pool)}
		stores.Bounds, _ = pool.Bounds()
		subject := runreport.Subject{Ref: pool.Ref, History: byRun}
		subject.Runs, subject.Err = stores.Runs(ctx)
		if len(subject.Runs) > 0 {
			a.addTerraformAdvice(ctx, &subject.Runs[len(subject.Runs)-1], pool)
		}
		subjects[i] = subject
		return nil
	})
	return subjects
}

func (a *App) connectTo(pool model.Pool) store.Connect {
	return func(ctx context.Context) (*kube.Client, error) {
		if !slices.ContainsFunc(a.sources, func(s fleet.Source) bool { return s.Name == pool.Source }) {
			return nil, fmt.Errorf("no source is named %s", pool.Source)
		}
		return a.source(pool.Source).Clusters.RecordsClient(ctx, pool.Cluster)
	}
}

// addTerraformAdvice asks this machine's directories about a pool's newest run, if its operator had none that declares the pool.
func (a *App) addTerraformAdvice(ctx context.Context, run *record.Run, pool model.Pool) {
	if a.checker == nil || run.TerraformChecked || run.Outcome == "" || !pool.Desired.IsKnown() {
		return
	}
	a.loadTerraform.Do(func() { a.checker.Load(ctx) })
	run.Terraform, run.TerraformChecked = terraform{a}.Advice(pool), terraform{a}.Verdict(pool).Declared()
}
