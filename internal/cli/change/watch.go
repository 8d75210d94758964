package change

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func NewWatchCommand(s *session.Session) *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "watch POOL",
		Short: "Follow a roll that someone else started, and fail if the pool shrinks",
		Long: "Follow a roll that someone else started, Terraform included, to its end. It never writes.\n" +
			"It exits 1 if the roll fails, or if the desired size is ever lower than it was first seen, surge aside.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
			pool, err := opened.FindPool(ctx, args[0], app.ToRead)
			if err != nil {
				return err
			}
			plan, err := opened.Plan(ctx, upgrade.Request{Action: upgrade.ActionWatch, Pool: pool, Timeout: timeout})
			if err != nil {
				return err
			}
			result, err := execute(ctx, s, opened, plan, upgrade.Approval{}, asJSON)
			if result.Outcome == upgrade.OutcomeFailed && result.Summary == "" {
				return err // the pool could not be read
			}
			return conclude(s, result, err, asJSON)
		}),
	}
	command.Flags().DurationVar(&timeout, "timeout", app.DefaultWatch, "how long to wait for a roll to begin")
	return command
}
