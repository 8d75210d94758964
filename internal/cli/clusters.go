package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/filter"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/report"
)

// clusterJSON has null for all that is not known.
type clusterJSON struct {
	Ref                  string             `json:"ref"`
	ID                   model.ClusterID    `json:"id"`
	Source               string             `json:"source"`
	Cloud                model.Cloud        `json:"cloud"`
	Name                 string             `json:"name"`
	Region               string             `json:"region,omitempty"`
	Version              model.Version      `json:"version"`
	NextVersion          *model.Version     `json:"nextVersion"`
	Pools                int                `json:"pools"`
	PoolsBehind          model.Count        `json:"poolsBehind"`
	AddonsBehind         []addonJSON        `json:"addonsBehind"`
	OutOfSupport         bool               `json:"outOfSupport,omitempty"`
	EndOfSupport         *string            `json:"endOfSupport"`
	DaysLeft             *int               `json:"daysLeft"`
	EndOfExtendedSupport *string            `json:"endOfExtendedSupport"`
	AutoUpgrade          *model.AutoUpgrade `json:"autoUpgrade"`
	AutoUpgradeDetail    string             `json:"autoUpgradeDetail,omitempty"`
	Error                string             `json:"error,omitempty"`
}

type addonJSON struct {
	Name    string        `json:"name"`
	Version addon.Version `json:"version"`
	Newer   addon.Version `json:"newerVersion"`
}

func newClustersCommand(s *session.Session) *cobra.Command {
	var query session.FilterFlag
	command := &cobra.Command{
		Use:   "clusters",
		Short: "List each cluster's version, next version, end of support and auto-upgrade",
		Long: "List each cluster's version, the next one on offer, the pools that are behind it, the end of standard support,\n" +
			"and whether the cloud upgrades it by itself. A ? means that it is not known. It exits 3 if a source did not answer.",
		Args: cobra.NoArgs,
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) error {
			snapshot := opened.PollWithLifecycles(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			clusters := keptClusters(snapshot, query.Filter)
			err := errors.Join(printClusters(s, clusters, asJSON), s.ReportProblems(snapshot))
			for _, cluster := range clusters {
				if cluster.LifecycleError != "" {
					s.Infof("poolguard: %s: %s", cluster.Ref, cluster.LifecycleError)
					err = cmp.Or(err, session.ExitWith(session.ExitPartial, nil))
				}
			}
			return err
		}),
	}
	command.Flags().Var(&query, "filter", "only clusters with a pool that matches this `QUERY`, as in the dashboard")
	return command
}

func keptClusters(snapshot *fleet.Snapshot, query filter.Filter) []*fleet.Cluster {
	if query.IsEmpty() {
		return snapshot.Clusters
	}
	kept := map[model.ClusterID]bool{}
	for _, row := range snapshot.Rows {
		kept[row.Cluster.ID] = kept[row.Cluster.ID] || query.Keeps(row)
	}
	return slices.DeleteFunc(slices.Clone(snapshot.Clusters), func(cluster *fleet.Cluster) bool { return !kept[cluster.ID] })
}

func printClusters(s *session.Session, clusters []*fleet.Cluster, asJSON bool) error {
	now := time.Now()
	if asJSON {
		listed := []clusterJSON{}
		for _, cluster := range clusters {
			listed = append(listed, clusterJSONOf(cluster, now))
		}
		return s.PrintJSON(struct {
			Schema   int           `json:"schema"`
			Clusters []clusterJSON `json:"clusters"`
		}{session.Schema, listed})
	}
	if len(clusters) == 0 {
		s.Infof("No cluster was found.")
		return nil
	}
	table := [][]string{{"CLUSTER", "VERSION", "NEXT", "POOLS BEHIND", "END OF SUPPORT", "AUTO-UPGRADE", "ADD-ONS BEHIND"}}
	for _, cluster := range clusters {
		lifecycle := cluster.Lifecycle
		table = append(table, []string{
			cluster.Ref, cmp.Or(cluster.Version.Short(), "?"), lifecycle.NextText(),
			fmt.Sprintf("%s of %d", cluster.BehindCount(), len(cluster.Rows)),
			lifecycle.SupportText(now, cluster.Cluster), lifecycle.AutoUpgrade.Text(), cluster.Addons.Text(),
		})
	}
	return report.WriteTable(s.Out, table)
}

func clusterJSONOf(cluster *fleet.Cluster, now time.Time) clusterJSON {
	lifecycle := cluster.Lifecycle
	listed := clusterJSON{
		Ref: cluster.Ref, ID: cluster.ID, Source: cluster.Source, Cloud: cluster.Cloud, Name: cluster.Name, Region: cluster.Region,
		Version: cluster.Version, Pools: len(cluster.Rows), PoolsBehind: cluster.BehindCount(), OutOfSupport: cluster.OutOfSupport,
		EndOfSupport: dateOrNull(lifecycle.EndOfSupport), EndOfExtendedSupport: dateOrNull(lifecycle.EndOfExtendedSupport),
		AutoUpgradeDetail: lifecycle.AutoUpgradeDetail, Error: cmp.Or(cluster.ListError, cluster.LifecycleError),
	}
	if cluster.Addons.AreKnown {
		listed.AddonsBehind = []addonJSON{}
	}
	for _, one := range cluster.Addons.Installed {
		if one.Newer != "" {
			listed.AddonsBehind = append(listed.AddonsBehind, addonJSON{Name: one.Name, Version: one.Version, Newer: one.Newer})
		}
	}
	if lifecycle.NextKnown {
		listed.NextVersion = &lifecycle.Next
	}
	if days, known := lifecycle.DaysLeft(now); known {
		listed.DaysLeft = &days
	}
	if lifecycle.AutoUpgrade != "" {
		listed.AutoUpgrade = &lifecycle.AutoUpgrade
	}
	return listed
}

func dateOrNull(date time.Time) *string {
	if date.IsZero() {
		return nil
	}
	return new(date.UTC().Format(time.DateOnly))
}
