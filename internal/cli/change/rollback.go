package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/rollback"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func NewRollbackCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionRollback)
	command := c.attach(&cobra.Command{
		Use:   "rollback POOL",
		Short: "Undo the last upgrade or a migration",
		Long: "Take a pool back to where its last upgrade came from, finished or half done, while it is frozen at its live size.\n" +
			"On the old pool of a migration, open that again. If the cloud has no way back, it exits 1 and changes nothing.",
		Example: "  poolguard rollback prod/workers --reason 'pods crash on 1.34'\n" +
			"  poolguard rollback --cluster prod --dry-run\n" +
			"  poolguard rollback --rollout spring.yaml",
	})
	var path string
	command.Flags().StringVar(&path, "rollout", "", "take all that the rollout in this `FILE` has upgraded, last stage first")
	session.RefuseRepeats(command.Flags(), "rollout")
	checkSubject, runOnSubject := command.Args, command.RunE
	command.Args = func(command *cobra.Command, args []string) error {
		switch {
		case path == "":
			return checkSubject(command, args)
		case len(args) > 0 || c.cluster != "":
			return errors.New("give one of POOL, --cluster and --rollout")
		}
		return c.check()
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if path == "" {
			return runOnSubject(command, args)
		}
		return c.WithApp(func(ctx context.Context, opened *app.App, _ []string, asJSON bool) error {
			return c.rollBackRollout(ctx, opened, path, asJSON)
		})(command, args)
	}
	c.bindStrict(command)
	c.bindAccept(command)
	c.bindHold(command)
	return command
}

func (c *change) rollBackRollout(ctx context.Context, opened *app.App, path string, asJSON bool) error {
	session.SurviveClosedOutput()
	plan, err := opened.PlanRolloutRollback(c.WithWaitNotice(ctx), path, c.request)
	if _, isMistake := errors.AsType[spec.Mistake](err); isMistake {
		return session.ExitWith(session.ExitUsage, err)
	}
	if err != nil {
		return err
	}
	if err := c.showRolloutRollback(plan, asJSON); err != nil {
		return err
	}
	if err := plan.Refusal(); err != nil || c.request.DryRun || len(plan.Steps) == 0 {
		return refused(cmp.Or(err, plan.Incomplete()))
	}
	if !c.yes {
		if err := c.Confirm(ctx, "Pause rollout "+plan.Name+", and roll it back?"); err != nil {
			return refused(err)
		}
	}
	return refused(plan.Run(ctx, c.reason, func(ctx context.Context, step rollback.Step) error {
		approval := upgrade.Approval{Reason: c.reason, Confirmed: !c.yes}
		result, err := execute(ctx, c.Session, opened, step.Plan, approval, asJSON)
		return conclude(c.Session, result, err, asJSON)
	}))
}

func (c *change) showRolloutRollback(plan *rollback.Plan, asJSON bool) error {
	if asJSON {
		return c.PrintJSONLine(struct {
			head
			*rollback.Plan
		}{headOf("plan"), plan})
	}
	var p session.Page
	p.Linef("Roll back rollout %s: %s", plan.Name, model.Plural(len(plan.Steps), "step"))
	for _, line := range plan.NoWayBack {
		p.Linef("No way back for %s.", line)
	}
	for _, note := range plan.Notes {
		p.Linef("Nothing to do: %s.", note)
	}
	out := c.Err
	if c.request.DryRun {
		out = c.Out
	}
	text := p.String()
	for _, step := range plan.Steps {
		text += planText(step.Plan, c.verbose)
	}
	_, err := fmt.Fprint(out, text)
	return err
}
