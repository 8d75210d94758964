package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
)

type statusCommand struct {
	*session.Session
	query  session.FilterFlag
	failOn model.Severity
	usage  bool
}

func newStatusCommand(s *session.Session) *cobra.Command {
	c := &statusCommand{Session: s}
	command := &cobra.Command{
		Use:   "status",
		Short: "Poll every source once and print its pools, worst first",
		Long: "Poll every source once and print its pools, worst first.\n" +
			"It exits 3 if a source or a cluster's records did not answer. Unhealthy pools change the exit code only with --fail-on.",
		Example: "  poolguard status --filter is:frozen\n  poolguard status --filter cluster:prod --fail-on warning",
		Args:    cobra.NoArgs,
		RunE:    s.WithApp(c.run),
	}
	command.Flags().Var(&c.query, "filter", "only the pools that match this `QUERY`, as in the dashboard")
	command.Flags().Func("fail-on", "exit 1 if a listed pool has a reason of this `SEVERITY` or worse: error or warning", c.setFailOn)
	command.Flags().BoolVar(&c.usage, "usage", false, "also show how much of each pool's CPU and memory is requested; this reads every pod")
	session.CompleteFlag(command, "fail-on", session.FixedWords("error", "warning"))
	return command
}

func (c *statusCommand) setFailOn(word string) error {
	c.failOn = model.Severity(strings.ToLower(word))
	if c.failOn != model.SeverityError && c.failOn != model.SeverityWarning {
		return errors.New("use error or warning")
	}
	return nil
}

func (c *statusCommand) run(ctx context.Context, opened *app.App, _ []string, asJSON bool) (err error) {
	snapshot := opened.PollInFull(ctx, c.usage)
	rows := slices.DeleteFunc(slices.Clone(snapshot.Rows), func(row *model.Row) bool { return !c.query.Keeps(row) })
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case asJSON:
		err = c.PrintJSON(report.StatusOf(snapshot.TakenAt, snapshot.Sources, rows))
	case len(rows) > 0:
		err = report.WriteStatus(c.Out, rows, c.usage, snapshot.TerraformKnown)
	case len(snapshot.Rows) > 0:
		c.Infof("None of the %s matches the filter.", model.Plural(len(snapshot.Rows), "pool"))
	case !snapshot.Partial():
		c.Infof("Every source answered, and none has a node pool.")
	}
	if !asJSON {
		c.mentionPendingPods(snapshot, rows)
	}
	return errors.Join(err, c.verdict(rows), c.ReportProblems(snapshot), c.refuseUnknownNames(snapshot),
		c.reportUnreadRecords(snapshot), reportUnreadUsage(c.Session, snapshot))
}

// mentionPendingPods counts by cluster, since a pod that no pool could run is in no row.
func (c *statusCommand) mentionPendingPods(snapshot *fleet.Snapshot, rows []*model.Row) {
	isListed := map[fleet.ClusterKey]bool{}
	for _, row := range rows {
		isListed[fleet.ClusterKeyOf(&row.Pool)] = true
	}
	for _, cluster := range snapshot.Clusters {
		if len(cluster.Pending) > 0 && isListed[fleet.ClusterKey{Source: cluster.Source, ID: cluster.ID}] {
			pods := model.Plural(len(cluster.Pending), "pod")
			fmt.Fprintf(c.Out, "pending: %s: %s; `"+model.Program+" explain POOL` says why\n", model.Printable(cluster.Ref), pods)
		}
	}
}

// refuseUnknownNames keeps a mistyped name from passing a scheduled check for ever.
func (c *statusCommand) refuseUnknownNames(snapshot *fleet.Snapshot) error {
	word, found := c.query.Lasting().Unmatched(snapshot.Rows)
	if !found {
		word, found = c.query.Misspelled(snapshot.Rows)
	}
	if !found || c.failOn == "" || snapshot.Partial() {
		return nil
	}
	return session.UsageErrorf("--filter %s names nothing in the fleet, so --fail-on would check nothing; "+
		"`"+model.Program+" status` lists the pools", word)
}

// reportUnreadRecords names each cluster in which a pool may be frozen out of our sight.
func (c *statusCommand) reportUnreadRecords(snapshot *fleet.Snapshot) (exit error) {
	inScope := c.query.Lasting()
	mayBeFrozen := func(row *model.Row) bool { return row.RecordsError != "" && inScope.Keeps(row) }
	for _, cluster := range snapshot.Clusters {
		if slices.ContainsFunc(cluster.Rows, mayBeFrozen) {
			c.Infof("poolguard: the records of %s cannot be read, so a freeze or a run may not show: %s", cluster.Ref, cluster.RecordsError)
			exit = session.ExitWith(session.ExitPartial, nil)
		}
	}
	return exit
}

func (c *statusCommand) verdict(rows []*model.Row) error {
	failing := 0
	for _, row := range rows {
		if c.failOn != "" && row.Severity().Rank() >= c.failOn.Rank() {
			failing++
		}
	}
	if failing == 0 {
		return nil
	}
	return session.ExitWith(session.ExitFailed, fmt.Errorf("--fail-on %s is met by %s", c.failOn, model.Plural(failing, "pool")))
}

func reportUnreadUsage(s *session.Session, snapshot *fleet.Snapshot) (exit error) {
	for _, cluster := range snapshot.Clusters {
		if len(cluster.Rows) > 0 && cluster.Rows[0].UsageError != "" {
			s.Infof("poolguard: the usage of %s is not known: %s", cluster.Ref, cluster.Rows[0].UsageError)
			exit = session.ExitWith(session.ExitPartial, nil)
		}
	}
	return exit
}
