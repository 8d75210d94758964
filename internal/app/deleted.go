package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
)

// FindDeleted looks among the open records, here and in the clusters, for a pool or
// a cluster that word names and that no cloud lists any more. It returns it as a pool,
// which for a cluster has no ID.
func (a *App) FindDeleted(ctx context.Context, word string, wantCluster bool) (model.Pool, bool) {
	found := map[record.Key]model.Pool{}
	for _, open := range a.openRecords(ctx) {
		source, _, _ := strings.Cut(open.Ref, "/")
		isSource := func(s fleet.Source) bool { return s.Name == source && s.Cloud == open.Cloud }
		id := cmp.Or(string(open.Pool), string(open.Cluster.ID))
		named := word == id || strings.HasSuffix(strings.ToLower("/"+open.Ref), strings.ToLower("/"+word))
		if named && wantCluster == (open.Pool == "") && slices.ContainsFunc(a.sources, isSource) {
			pool := model.Pool{ID: open.Pool, Name: open.Name, Source: source, Cloud: open.Cloud, Cluster: open.Cluster, Ref: open.Ref}
			found[open.Key()] = open.Type.Named(pool)
		}
	}
	if len(found) != 1 {
		return model.Pool{}, false
	}
	return slices.Collect(maps.Values(found))[0], true
}

// openRecords returns the subjects of all open records. Those from a cluster are named as this machine names it.
func (a *App) openRecords(ctx context.Context) []record.Subject {
	clusters := a.List(ctx).Clusters
	inClusters := make([][]record.Subject, len(clusters))
	_ = parallel.Each(clusters, func(i int, cluster *fleet.Cluster) error { // a cluster that does not answer shows no record
		client, err := a.source(cluster.Source).Clusters.RecordsClient(ctx, cluster.Cluster)
		if err != nil {
			return err
		}
		records, err := store.InCluster(ctx, client, cluster.ID)
		for _, shared := range records {
			if r := shared.Record; r.Open() && r.Pool != "" {
				ref := cluster.Ref + "/" + r.Name
				subject := record.Subject{
					Type: r.Type, Cloud: cluster.Cloud, Cluster: cluster.Cluster, Pool: r.Pool, Name: r.Name, Ref: ref,
				}
				inClusters[i] = append(inClusters[i], subject)
			}
		}
		return err
	})
	var subjects []record.Subject
	journals, _ := a.disk.Journals()
	for _, journal := range journals {
		if journal.Open() {
			subjects = append(subjects, journal.Subject)
		}
	}
	return append(subjects, slices.Concat(inClusters...)...)
}
