package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/report"
)

// appCommand is the body of a command that needs the sources.
type appCommand func(ctx context.Context, opened *app.App, args []string, asJSON bool) error

// withApp is the start of most commands: it checks -o and opens the sources.
func (s *session) withApp(run appCommand) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		asJSON, err := s.wantsJSON()
		if err != nil {
			return err
		}
		opened, err := s.open()
		if err != nil {
			return err
		}
		err = run(command.Context(), opened, args, asJSON)
		for _, warning := range opened.Warnings() {
			s.tell("poolguard: warning: %s", warning)
		}
		return failure(err)
	}
}

func newStatusCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Poll every source once and print its pools, worst first",
		Long: "Poll every source once and print its pools, worst first.\n" +
			"It exits 3 if a source did not answer. Unhealthy pools do not change the exit code.",
		Args: cobra.NoArgs,
		RunE: s.withApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) (err error) {
			snapshot := opened.Poll(ctx)
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case asJSON:
				err = s.printJSON(report.StatusOf(snapshot.TakenAt, snapshot.Sources, snapshot.Rows))
			case len(snapshot.Rows) > 0:
				err = report.WriteStatus(s.Out, snapshot.Rows)
			case !snapshot.Partial():
				s.tell("Every source answered, and none has a node pool.")
			}
			return errors.Join(err, s.troubles(snapshot))
		}),
	}
}

// troubles tells of what could not be read, and returns the exit code for it.
func (s *session) troubles(snapshot *fleet.Snapshot) (exit error) {
	for _, source := range snapshot.Sources {
		if !source.OK() {
			s.tell("poolguard: %s", app.Trouble(source))
			exit = exitWith(exitPartial, nil)
		}
	}
	for _, problem := range slices.Compact(snapshot.TerraformProblems) {
		s.tell("poolguard: %s", problem)
		exit = exitWith(exitUsage, nil)
	}
	return exit
}
