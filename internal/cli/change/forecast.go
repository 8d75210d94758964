package change

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func NewForecastCommand(s *session.Session) *cobra.Command {
	var request app.ForecastRequest
	command := &cobra.Command{
		Use:   "forecast POOL",
		Short: "Show what a roll or a resize would do to the workloads, and write nothing",
		Long: "Play a roll of the pool in its cloud's own way or, with --desired, a resize that removes the nodes that hurt most.\n" +
			"It writes nothing, and a kubeconfig is enough. It exits 1 if pods would be stranded or lost, or a drain blocked.",
		Example: "  poolguard forecast prod/workers\n  poolguard forecast prod/workers --desired 3",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return errors.New("give one POOL, as `poolguard status` lists it; any unambiguous tail will do")
			case request.Headroom < 0 || request.Headroom > model.MaxHeadroom:
				return fmt.Errorf("--headroom must be from 0 to %d", model.MaxHeadroom)
			case request.Headroom > 0 && request.Desired.IsKnown():
				return errors.New("--headroom is for a roll, and --desired for a resize; give one of them")
			}
			return nil
		},
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
			row, err := opened.FindRow(ctx, args[0])
			if err != nil {
				return err
			}
			played, err := opened.Forecast(s.WithWaitNotice(ctx), row, request)
			if err != nil {
				return err
			}
			return errors.Join(printForecast(s, row.Ref, played, asJSON), exitOfForecast(played))
		}),
	}
	flags := command.Flags()
	flags.Var(session.CountFlag{Count: &request.Desired}, "desired", "play a resize to this size in place of a roll")
	flags.IntVar(&request.Headroom, "headroom", 0, "play the roll with `N` extra nodes added first")
	session.RefuseRepeats(flags, "desired", "headroom")
	return command
}

func exitOfForecast(played model.Forecast) error {
	switch {
	case played.Harmful():
		return session.ExitWith(session.ExitFailed, nil)
	case played.Partial():
		return session.ExitWith(session.ExitPartial, nil)
	}
	return nil
}

func printForecast(s *session.Session, ref string, played model.Forecast, asJSON bool) error {
	if asJSON {
		return s.PrintJSON(struct {
			Schema int    `json:"schema"`
			Pool   string `json:"pool"`
			model.Forecast
		}{session.Schema, ref, played})
	}
	var p session.Page
	entry := func(word, text, remedy string) {
		p.Linef("%-11s  %s", word, text)
		if remedy != "" {
			p.Linef("%-11s  %s", "", remedy)
		}
	}
	p.Linef("%s: %s", ref, played.Change)
	p.Indented(func() {
		if played.RemovedNodes != nil {
			p.Linef("The cloud chooses the nodes. These would hurt most: %s.", model.ListSome(played.RemovedNodes, nodesShown))
		}
		for _, impact := range played.Workloads {
			entry(string(impact.Effect), impact.String()+": "+impact.Reason, impact.Remedy)
		}
		for _, risk := range played.Risks {
			entry("risk", risk.Subject+": "+risk.Reason, risk.Remedy)
		}
		for i, omission := range played.NotChecked {
			if i == 0 || omission.Reason != played.NotChecked[i-1].Reason { // one cause can leave two checks undone
				entry(model.CheckNotChecked.Word(), omission.Reason, "")
			}
		}
		p.Linef("%s", played.Summary())
		p.Linef("The smallest size that strands nothing is %s. A roll needs a headroom of %d.", played.SafeSize, played.Headroom)
	})
	_, err := fmt.Fprint(s.Out, p.String())
	return err
}

const nodesShown = 5
