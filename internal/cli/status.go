package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/report"
)

func newStatusCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Poll every source once and print its pools, worst first",
		Long: "Poll every source once and print its pools, worst first.\n" +
			"It exits 3 if a source did not answer. Unhealthy pools do not change the exit code.",
		Args: cobra.NoArgs,
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) (err error) {
			snapshot := opened.Poll(ctx)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case asJSON:
				err = s.PrintJSON(report.StatusOf(snapshot.TakenAt, snapshot.Sources, snapshot.Rows))
			case len(snapshot.Rows) > 0:
				err = report.WriteStatus(s.Out, snapshot.Rows)
			case !snapshot.Partial():
				s.Infof("Every source answered, and none has a node pool.")
			}
			return errors.Join(err, s.ReportProblems(snapshot))
		}),
	}
}
