package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func NewForecastCommand(s *session.Session) *cobra.Command {
	c := &forecastCommand{Session: s}
	command := &cobra.Command{
		Use:   "forecast POOL",
		Short: "Show what a change or an outage would do to the workloads, and write nothing",
		Long: "Play a roll of the pool in its cloud's own way or, with --desired, a resize that removes the nodes that hurt most.\n" +
			"--node plays a drain, --into a migration, and --lose-zone, which takes a CLUSTER, the loss of a zone.\n" +
			"It writes nothing, and a kubeconfig is enough. It exits 1 if pods would be stranded or lost, or a drain blocked.",
		Example: "  poolguard forecast prod/workers\n  poolguard forecast prod/workers --desired 3\n" +
			"  poolguard forecast --node workers-3\n  poolguard forecast prod --lose-zone eu-west-1a",
		Args:              func(_ *cobra.Command, args []string) error { return c.check(args) },
		ValidArgsFunction: s.Complete(session.OnePoolFor(upgrade.ActionWatch)),
		RunE:              s.WithApp(c.run),
	}
	flags := command.Flags()
	flags.Var(session.CountFlag{Count: &c.request.Desired}, "desired", "play a resize to this size in place of a roll")
	flags.IntVar(&c.request.Headroom, "headroom", 0, "play the roll or the drain with `N` extra nodes added first")
	flags.StringSliceVar(&c.nodes, "node", nil, "play a drain of this `NODE`; it needs no POOL, and may be repeated")
	flags.StringVar(&c.into, "into", "", "play a move of the workloads into this `POOL`")
	flags.StringVar(&c.zone, "lose-zone", "", "play the loss of this `ZONE` of a cluster")
	session.RefuseRepeats(flags, "desired", "headroom", "into", "lose-zone")
	session.CompleteFlag(command, "node", s.Complete(session.Nodes))
	session.CompleteFlag(command, "into", s.Complete(session.PoolsFor(upgrade.ActionWatch)))
	command.MarkFlagsMutuallyExclusive("desired", "node", "into", "lose-zone")
	return command
}

func (c *forecastCommand) check(args []string) error {
	switch {
	case len(args) > 1, len(args) == 0 && c.nodes == nil:
		return errors.New("give one POOL, as `" + model.Program + " status` lists it; any unambiguous tail will do")
	case c.request.Headroom < 0 || c.request.Headroom > model.MaxHeadroom:
		return fmt.Errorf("--headroom must be from 0 to %d", model.MaxHeadroom)
	case c.request.Headroom > 0 && c.request.Desired.IsKnown():
		return errors.New("--headroom is for a roll, and --desired for a resize; give one of them")
	case c.request.Headroom > 0 && c.into+c.zone != "":
		return errors.New("--into and --lose-zone work out the extra nodes themselves, so leave --headroom out")
	}
	return nil
}

func (c *forecastCommand) run(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
	session.SpendMemoryOnSpeed()
	if c.zone != "" {
		return c.loseZone(ctx, opened, args[0], asJSON)
	}
	row, err := c.findPool(ctx, opened, args)
	if err == nil && c.into != "" {
		c.request.Into, err = opened.FindRow(ctx, c.into)
	}
	if err != nil {
		return err
	}
	played, err := opened.Forecast(c.WithWaitNotice(ctx), row, c.request)
	if err != nil {
		return err
	}
	if asJSON {
		return errors.Join(c.PrintJSON(struct {
			Schema int    `json:"schema"`
			Pool   string `json:"pool"`
			model.Forecast
		}{session.Schema, row.Ref, played}), exitOfForecast(played))
	}
	needs := fmt.Sprintf("The smallest size that strands nothing is %s. A roll needs a headroom of %d.", played.SafeSize, played.Headroom)
	switch {
	case c.into != "":
		needs = fmt.Sprintf("%s needs %s, with which this was played.", c.request.Into.Ref, model.Plural(played.Headroom, "more node"))
	case c.nodes != nil:
		needs = fmt.Sprintf("The drain needs a headroom of %d.", max(played.Headroom, c.request.Headroom))
	}
	return c.print(row.Ref, played, needs)
}

func (c *forecastCommand) findPool(ctx context.Context, opened *app.App, args []string) (*model.Row, error) {
	if c.nodes == nil {
		return opened.FindRow(ctx, args[0])
	}
	row, names, err := opened.FindNodes(ctx, c.nodes, app.ToRead)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 && !strings.HasSuffix("/"+row.Ref, "/"+args[0]) {
		return nil, fmt.Errorf("node %s is in %s, and not in %s", names[0], row.Ref, args[0])
	}
	c.request.Nodes = names
	return row, nil
}

func (c *forecastCommand) loseZone(ctx context.Context, opened *app.App, word string, asJSON bool) error {
	ref, loss, err := opened.ForecastZoneLoss(c.WithWaitNotice(ctx), word, c.zone)
	if err != nil {
		return err
	}
	if asJSON {
		return errors.Join(c.PrintJSON(struct {
			Schema  int    `json:"schema"`
			Cluster string `json:"cluster"`
			app.ZoneLoss
		}{session.Schema, ref, loss}), exitOfForecast(loss.Forecast))
	}
	var more []string
	for _, pool := range slices.Sorted(maps.Keys(loss.MoreNodes)) {
		text := fmt.Sprintf("%d more in %s", loss.MoreNodes[pool], pool)
		if slices.Contains(loss.BeyondMaximum, pool) {
			text += " (which its maximum does not allow)"
		}
		more = append(more, text)
	}
	needs := "In the other zones it would need these nodes: " + strings.Join(more, ", ") + "."
	switch {
	case more != nil:
	case loss.Pods(model.EffectStranded) > 0:
		needs = "More nodes in the other zones would not help."
	default:
		needs = "The other zones have room for every pod."
	}
	return c.print(ref, loss.Forecast, needs)
}

func (c *forecastCommand) print(ref string, played model.Forecast, needs string) error {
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
		p.Linef("%s", needs)
	})
	_, err := fmt.Fprint(c.Out, p.String())
	return errors.Join(err, exitOfForecast(played))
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

const nodesShown = 5

// forecastCommand holds the flags that choose what to play.
type forecastCommand struct {
	*session.Session
	request    app.ForecastRequest
	nodes      []string
	into, zone string
}
