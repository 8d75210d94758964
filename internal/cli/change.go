package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// schema is the version of every JSON document that the commands here print.
const schema = 1

// change is one command that writes: it plans, shows, asks and runs.
type change struct {
	*session
	app.Intent
	yes bool
	// cluster is the value of --cluster, and accept those of --accept.
	cluster string
	accept  []string
	check   func() error
}

func newChange(s *session, action upgrade.Action) *change {
	c := &change{session: s, Intent: app.Intent{Action: action}}
	c.check = c.checkRequest
	return c
}

// long is true of the commands that run for hours. They take --cluster, and
// with -o json they stream every event, not just the result.
func (c *change) long() bool {
	return c.Action == upgrade.ActionUpgrade || c.Action == upgrade.ActionResume || c.Action == upgrade.ActionAbort
}

// attach gives a command what all changes share.
func (c *change) attach(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask; this accepts no failed check")
	flags.BoolVar(&c.DryRun, "dry-run", false, "show the plan and write nothing")
	if c.long() {
		flags.StringVar(&c.cluster, "cluster", "", "take a whole `CLUSTER` in place of one pool")
		_ = command.RegisterFlagCompletionFunc("cluster", c.completeClusters) // the flag exists
	}
	command.ValidArgsFunction = c.completePool
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case c.cluster != "" && len(args) > 0:
			return errors.New("give a POOL or --cluster, not both")
		case c.cluster == "" && len(args) != 1:
			return errors.New("give one POOL, as `poolguard status` lists it; any unambiguous tail will do")
		}
		return c.check()
	}
	command.RunE = c.withApp(c.run)
	return command
}

func (c *change) plan(ctx context.Context, opened *app.App, args []string) (_ *upgrade.Plan, err error) {
	if use := app.Use(!c.DryRun); c.cluster != "" {
		c.Cluster, err = opened.FindCluster(ctx, c.cluster, use)
	} else {
		c.Pool, err = opened.FindPool(ctx, args[0], use)
	}
	if err != nil {
		return nil, err
	}
	return opened.Plan(ctx, c.Intent)
}

func (c *change) run(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
	if c.Action == upgrade.ActionUpgrade {
		if err := c.readNamedTerraform(ctx); err != nil {
			return err
		}
	}
	plan, err := c.plan(ctx, opened, args)
	if err != nil {
		return err
	}
	if err := c.show(plan, asJSON); err != nil {
		return err
	}
	if err := plan.Refusal(); err != nil || c.DryRun {
		return refused(err)
	}
	if plan.Nothing == "" {
		if err := c.confirm(ctx, plan); err != nil {
			return refused(err)
		}
	}
	result, err := plan.Run(ctx, c.observer(asJSON && c.long()))
	return c.conclude(result, err, asJSON)
}

func refused(err error) error {
	if err == nil {
		return nil
	}
	return exitWith(exitFailed, err)
}

func (c *change) show(plan *upgrade.Plan, asJSON bool) error {
	if asJSON && (c.long() || c.DryRun) {
		if err := c.printJSONLine(planEvent{head: headOf("plan"), Plan: plan}); err != nil || c.DryRun {
			return err
		}
	}
	if c.DryRun {
		_, err := fmt.Fprint(c.Out, planText(plan))
		return err
	}
	if plan.Nothing == "" {
		fmt.Fprint(c.Err, planText(plan))
	}
	return nil
}

func (c *change) confirm(ctx context.Context, plan *upgrade.Plan) error {
	switch interactive := isTerminal(c.In); {
	case c.yes && plan.Doubt == "":
		return nil
	case !interactive && plan.Doubt != "":
		return errors.New(plan.Doubt + ". Nothing was changed: that needs a confirmation at a terminal, which --yes does not give")
	case !interactive:
		return errors.New("nothing was changed: there is no terminal to ask on; pass --yes to go ahead")
	}
	question := fmt.Sprintf("%s %s?", titled(string(plan.Action)), plan.Ref)
	if plan.Doubt != "" {
		question = titled(plan.Doubt) + ". Obey it all the same?"
	}
	answer, err := c.ask(ctx, question+" [y/N] ")
	if err != nil || !slices.Contains([]string{"y", "yes", strings.ToLower(path.Base(plan.Ref))}, strings.ToLower(answer)) {
		return errors.New("not confirmed; nothing was changed")
	}
	plan.Vouch()
	return nil
}

// ask reads one line, and gives up when ctx ends.
func (s *session) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(s.Err, model.Printable(question))
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(s.In).ReadString('\n') // the end of the input is a no
		answered <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answered:
		return answer, nil
	case <-ctx.Done():
		fmt.Fprintln(s.Err)
		return "", ctx.Err()
	}
}
