package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/report/runreport"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/upgrade"
)

type reportCommand struct {
	*session.Session
	cluster, rollout string
	last             int
}

func newReportCommand(s *session.Session) *cobra.Command {
	c := &reportCommand{Session: s}
	command := &cobra.Command{
		Use:   "report POOL",
		Short: "Print the change record of a pool, a cluster or a rollout",
		Long: "Print who changed a pool, when and why, with each write, the sizes, the outcome and the Terraform lines to change.\n" +
			"It reads the cluster's record, so it works on a machine that took no part. It exits 3 if that cannot be read.",
		Example: "  poolguard report prod/workers\n" +
			"  poolguard report --cluster prod -o markdown\n" +
			"  poolguard report --rollout spring.yaml -o json",
		Args:              c.checkArgs,
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE:              c.run,
	}
	flags := command.Flags()
	flags.StringVar(&c.cluster, "cluster", "", "report on a whole `CLUSTER`")
	flags.StringVar(&c.rollout, "rollout", "", "report on the rollout in this `FILE`")
	flags.IntVar(&c.last, "last", 1, "show the last `N` runs in full, and only list the earlier ones")
	command.MarkFlagsMutuallyExclusive("rollout", "last")
	session.RefuseRepeats(flags, "cluster", "rollout")
	session.CompleteFlag(command, "cluster", s.Complete(session.ClustersFor(upgrade.ActionWatch)))
	return command
}

func (c *reportCommand) checkArgs(_ *cobra.Command, args []string) error {
	subjects := len(args)
	for _, flag := range []string{c.cluster, c.rollout} {
		if flag != "" {
			subjects++
		}
	}
	if subjects != 1 {
		return errors.New("give one POOL, --cluster CLUSTER or --rollout FILE")
	}
	if c.last < 1 || c.last > record.RunsKept {
		return fmt.Errorf("--last must be from 1 to %d, which is as many runs as a record keeps", record.RunsKept)
	}
	return nil
}

func (c *reportCommand) run(command *cobra.Command, args []string) error {
	format, err := c.OutputFormat("markdown")
	if err != nil {
		return err
	}
	c.ReadOnly = true
	opened, err := c.Open()
	if err != nil {
		return err
	}
	report, err := c.read(command.Context(), opened, args)
	if _, isMistake := errors.AsType[spec.Mistake](err); isMistake {
		return session.ExitWith(session.ExitUsage, err)
	}
	if err = errors.Join(err, command.Context().Err()); err != nil {
		return session.Failure(err)
	}
	switch format {
	case "json":
		err = c.PrintJSON(report)
	case "markdown":
		_, err = fmt.Fprint(c.Out, report.Markdown())
	default:
		_, err = fmt.Fprint(c.Out, report.Text())
	}
	if err == nil && len(report.Problems) > 0 {
		return session.ExitWith(session.ExitPartial, errors.New(report.Problems[0]))
	}
	return session.Failure(err)
}

func (c *reportCommand) read(ctx context.Context, opened *app.App, args []string) (*runreport.Report, error) {
	switch {
	case c.rollout != "":
		file, err := opened.LoadRollout(c.rollout)
		if err != nil {
			return nil, err
		}
		return opened.ReportRollout(ctx, file)
	case c.cluster != "":
		cluster, err := opened.FindCluster(ctx, c.cluster, app.ToRead)
		if err != nil {
			return nil, err
		}
		return opened.ReportCluster(ctx, cluster, c.last), nil
	}
	pool, err := opened.FindPool(ctx, args[0], app.ToRead)
	if err != nil {
		return nil, err
	}
	return opened.ReportPool(ctx, pool, c.last), nil
}
