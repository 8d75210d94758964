package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/report"
)

func newStatusCommand(s *session.Session) *cobra.Command {
	usage := false
	command := &cobra.Command{
		Use:   "status",
		Short: "Poll every source once and print its pools, worst first",
		Long: "Poll every source once and print its pools, worst first.\n" +
			"It exits 3 if a source did not answer. Unhealthy pools do not change the exit code.",
		Args: cobra.NoArgs,
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) (err error) {
			snapshot := opened.PollInFull(ctx, usage)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case asJSON:
				err = s.PrintJSON(report.StatusOf(snapshot.TakenAt, snapshot.Sources, snapshot.Rows))
			case len(snapshot.Rows) > 0:
				err = report.WriteStatus(s.Out, snapshot.Rows, usage)
			case !snapshot.Partial():
				s.Infof("Every source answered, and none has a node pool.")
			}
			return errors.Join(err, s.ReportProblems(snapshot), reportUnreadUsage(s, snapshot))
		}),
	}
	command.Flags().BoolVar(&usage, "usage", false, "also show how much of each pool's CPU and memory is requested; this reads every pod")
	return command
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
