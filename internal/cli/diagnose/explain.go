// Package diagnose has the commands that answer "why?". They only read.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/health/scaling"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const (
	// nodesShown is how many nodes of one cause the text names.
	nodesShown = 5
	// clustersAtOnce bounds the memory, since each cluster's pods are held whole.
	clustersAtOnce = 4
)

// NewExplainCommand returns `poolguard explain`.
func NewExplainCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "explain [POOL]",
		Short: "Say why a pool does not shrink or grow, or rank the fleet by nodes that could go",
		Long: "Say for each node what the cluster autoscaler or Karpenter would decide, and why pending pods get no new node.\n" +
			"It writes nothing, and a kubeconfig is enough. It exits 3 if something could not be read.",
		Example:           "  poolguard explain prod/workers\n  poolguard explain",
		Args:              atMostOnePool,
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
			if len(args) == 0 {
				return explainFleet(ctx, s, opened, asJSON)
			}
			return explainPool(ctx, s, opened, args[0], asJSON)
		}),
	}
}

func atMostOnePool(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("give one POOL, as `" + model.Program + " status` lists it, or none for the whole fleet")
	}
	return nil
}

func partialIf(isPartial bool) error {
	if isPartial {
		return session.ExitWith(session.ExitPartial, nil)
	}
	return nil
}

// eachCluster reads the clusters that have pools, and names on standard error those that fail.
func eachCluster[T any](s *session.Session, snapshot *fleet.Snapshot, read func(*fleet.Cluster) ([]T, error)) ([]T, error) {
	results, errs := make([][]T, len(snapshot.Clusters)), make([]error, len(snapshot.Clusters))
	var work errgroup.Group
	work.SetLimit(clustersAtOnce)
	for i, cluster := range snapshot.Clusters {
		work.Go(func() error {
			if len(cluster.Rows) > 0 {
				results[i], errs[i] = read(cluster)
			}
			return nil
		})
	}
	_ = work.Wait() // errs keeps each error
	failures := errors.Join(errs...)
	if errors.Is(failures, context.Canceled) {
		return nil, context.Canceled
	}
	for _, err := range errs {
		if err != nil {
			s.Infof("poolguard: %v", err)
		}
	}
	return append([]T{}, slices.Concat(results...)...), errors.Join(s.ReportProblems(snapshot), partialIf(failures != nil))
}

func explainPool(ctx context.Context, s *session.Session, opened *app.App, word string, asJSON bool) error {
	session.SpendMemoryOnSpeed()
	cluster, row, err := opened.FindWithInventory(s.WithWaitNotice(ctx), word)
	if err != nil {
		return err
	}
	explanations, err := opened.Explain(s.WithWaitNotice(ctx), cluster, row)
	if err != nil {
		return err
	}
	explanation := explanations[0]
	if asJSON {
		err = s.PrintJSON(struct {
			Schema int `json:"schema"`
			scaling.Explanation
		}{session.Schema, explanation})
	} else {
		_, err = fmt.Fprint(s.Out, explanationText(explanation))
	}
	return errors.Join(err, partialIf(len(explanation.NotChecked) > 0))
}

func explanationText(x scaling.Explanation) string {
	var p session.Page
	if len(x.Causes) == 0 {
		p.Linef("%s: %s", x.Pool, x.Summary)
	}
	for i, cause := range x.Causes {
		title := fmt.Sprintf("%s (%s)", cause.Title, cause.Reason)
		if i == 0 && cause.Title == x.Summary {
			title = x.Pool + ": " + title
		} else if i == 0 {
			p.Linef("%s: %s", x.Pool, x.Summary)
		}
		if p.Len() > 0 {
			p.Linef("")
		}
		p.Section(title, len(cause.Nodes), func() {
			for _, line := range cause.Lines(nodesShown) {
				p.Linef("%s", line)
			}
			for _, remedy := range cause.Remedies(nodesShown) {
				p.Linef("fix: %s", remedy)
			}
		})
	}
	p.Linef("")
	if len(x.Growth) == 0 {
		p.Linef("No pod is waiting for a node.")
	}
	p.Section("Growth", len(x.Growth), func() {
		for _, hold := range x.Growth {
			p.Linef("%s: %s", hold.Reason, hold.Message)
			if hold.Remedy != "" {
				p.Linef("  fix: %s", hold.Remedy)
			}
		}
	})
	p.Linef("")
	p.Linef("The rules are %s.", x.Rules)
	if assumed := x.Assumptions(); assumed != "" {
		p.Linef("Assumed: %s.", assumed)
	}
	for _, omission := range x.NotChecked {
		p.Linef("Not checked: %s", omission)
	}
	return p.String()
}

func explainFleet(ctx context.Context, s *session.Session, opened *app.App, asJSON bool) error {
	pools, exit := eachCluster(s, opened.Poll(ctx), func(cluster *fleet.Cluster) ([]scaling.Explanation, error) {
		return opened.Explain(ctx, cluster, cluster.Rows...)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	slices.SortFunc(pools, func(a, b scaling.Explanation) int {
		return cmp.Or(b.CouldGo-a.CouldGo, b.Removable-a.Removable, strings.Compare(a.Pool, b.Pool))
	})
	table := [][]string{{"POOL", "NODES", "CAN GO", "COULD GO", "GROWTH", "SUMMARY"}}
	for _, x := range pools {
		table = append(table, []string{
			x.Pool, strconv.Itoa(len(x.Nodes)), strconv.Itoa(x.Removable), strconv.Itoa(x.CouldGo), growthWord(x), briefOf(x),
		})
		for _, omission := range x.NotChecked {
			s.Infof("poolguard: not checked for %s: %s", x.Pool, model.Printable(omission))
			exit = errors.Join(exit, partialIf(true))
		}
	}
	if asJSON {
		return errors.Join(s.PrintJSON(struct {
			Schema int                   `json:"schema"`
			Pools  []scaling.Explanation `json:"pools"`
		}{session.Schema, pools}), exit)
	}
	return errors.Join(report.WriteTable(s.Out, table), exit)
}

func growthWord(x scaling.Explanation) string {
	if len(x.Growth) == 0 {
		return "-"
	}
	return string(x.Growth[0].Reason)
}

func briefOf(x scaling.Explanation) string {
	if len(x.Causes) == 0 || x.Causes[0].Title == x.Summary {
		return x.Summary
	}
	return fmt.Sprintf("%s (%s)", x.Summary, x.Causes[0].Reason)
}
