package diagnose

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report/timeline"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const (
	chartWidth  = 78
	chartHeight = 8
	// longestSpan is far more than any source remembers.
	longestSpan = 366 * 24 * time.Hour
)

// NewTimelineCommand returns `poolguard timeline`.
func NewTimelineCommand(s *session.Session) *cobra.Command {
	since := time.Now().Add(-timeline.DefaultSpan)
	command := &cobra.Command{
		Use:   "timeline POOL",
		Short: "Show what happened to a pool: its nodes, the autoscaler, the cloud and our runs",
		Long: "Show a pool's size over time, and in one order what its nodes, the autoscaler, the cloud and poolguard did.\n" +
			"It stores nothing, and says how far back each source reaches. It exits 3 if one could not be read.",
		Example: "  poolguard timeline prod/workers\n  poolguard timeline prod/workers --since 3d",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one POOL, as `" + model.Program + " status` lists it; any unambiguous tail will do")
			}
			return nil
		},
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
			cluster, row, err := opened.FindInCluster(ctx, args[0])
			if err != nil {
				return err
			}
			found := opened.Timeline(ctx, cluster, row, since)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return errors.Join(printTimeline(s, found, asJSON), partialIf(found.Partial()))
		}),
	}
	const usage = "begin at this `TIME`: an age such as 3h or 7d, a date, or a date and time (default 12h)"
	command.Flags().Func("since", usage, func(text string) (err error) {
		now := time.Now()
		since, err = session.ParseSince(text, now)
		if err == nil && (!since.Before(now) || now.Sub(since) > longestSpan) {
			return errors.New("give a time within the past year")
		}
		return err
	})
	return command
}

func printTimeline(s *session.Session, t timeline.Timeline, asJSON bool) error {
	if asJSON {
		return s.PrintJSON(struct {
			Schema int `json:"schema"`
			timeline.Timeline
		}{session.Schema, t})
	}
	var p session.Page
	p.Linef("%s since %s %s", t.Pool, t.Stamp(t.Since), t.Since.Local().Format("MST"))
	p.Linef("")
	for _, line := range t.Chart(chartWidth, chartHeight) {
		p.Linef("%s", line)
	}
	p.Linef("")
	for _, entry := range t.Entries {
		mark := " "
		if entry.Warning {
			mark = "!"
		}
		p.Linef("%s %s %-10s  %s", t.Stamp(entry.At), mark, entry.Origin, entry.Text())
	}
	if len(t.Entries) == 0 {
		p.Linef("No source tells of anything in this time.")
	}
	p.Linef("")
	p.Section("How far back each source reaches", len(t.Sources), func() {
		for _, source := range t.Sources {
			p.Linef("%s: %s", source.Name, source.Text(t.Until))
		}
	})
	_, err := fmt.Fprint(s.Out, p.String())
	return err
}
