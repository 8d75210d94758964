// Package change holds the commands that plan or make a change, and preflight and watch.
package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// change is one command that writes: it plans, shows, asks and runs.
type change struct {
	*session.Session
	request upgrade.Request
	yes     bool
	verbose bool
	reason  string
	// cluster is the value of --cluster.
	cluster string
	check   func() error
	// find puts what the arguments name into the request.
	find func(context.Context, *app.App, []string) error
}

func newChange(s *session.Session, action upgrade.Action) *change {
	c := &change{Session: s, request: upgrade.Request{Action: action}}
	c.check = c.checkRequest
	c.find = c.findSubject
	return c
}

// long is true of the commands that may run for hours. With -o json they stream every event, not just the result.
func (c *change) long() bool {
	evicts := []upgrade.Action{upgrade.ActionDrain, upgrade.ActionReplace, upgrade.ActionMigrate}
	return c.takesCluster() || slices.Contains(evicts, c.request.Action)
}

func (c *change) takesCluster() bool {
	actions := []upgrade.Action{upgrade.ActionUpgrade, upgrade.ActionResume, upgrade.ActionAbort, upgrade.ActionRollback}
	return slices.Contains(actions, c.request.Action)
}

// attach gives a command what all changes share.
func (c *change) attach(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask; this accepts no failed check")
	flags.BoolVar(&c.request.DryRun, "dry-run", false, "show the plan and write nothing")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "show every check, note and request of the plan")
	session.BindReason(flags, &c.reason)
	if c.takesCluster() {
		flags.StringVar(&c.cluster, "cluster", "", "take a whole `CLUSTER` in place of one pool")
		session.RefuseRepeats(flags, "cluster")
		session.CompleteFlag(command, "cluster", c.Complete(session.ClustersFor(c.request.Action)))
	}
	command.ValidArgsFunction = c.Complete(session.OnePoolFor(c.request.Action))
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case c.cluster != "" && len(args) > 0:
			return errors.New("give a POOL or --cluster, not both")
		case c.cluster == "" && len(args) != 1:
			return errors.New("give one POOL, as `" + model.Program + " status` lists it; any unambiguous tail will do")
		}
		return c.check()
	}
	command.RunE = c.WithApp(c.run)
	return command
}

// findSubject puts the pool or the cluster into the request. A dry run takes only the names that the real one would.
func (c *change) findSubject(ctx context.Context, opened *app.App, args []string) (err error) {
	if c.cluster == "" {
		c.request.Pool, err = opened.FindPool(ctx, args[0], app.ToWrite)
	} else {
		var cluster *fleet.Cluster
		cluster, err = opened.FindCluster(ctx, c.cluster, app.ToWrite)
		if err == nil {
			c.request.Cluster = app.ClusterOf(cluster)
		}
	}
	if session.AppliesTo(c.request.Action, nil) || (!errors.Is(err, fleet.ErrNoMatch) && c.request.Pool.ReadOnly == "") {
		return err
	}
	// The cloud no longer lists it, but its record may still be open.
	deleted, found := opened.FindDeleted(ctx, cmp.Or(c.cluster, cmp.Or(args...)), c.cluster != "")
	if !found {
		return err
	}
	c.request.Pool = deleted
	if c.cluster != "" {
		c.request.Cluster = &subject.Cluster{Cluster: deleted.Cluster, Source: deleted.Source, Cloud: deleted.Cloud, Ref: deleted.Ref}
	}
	return nil
}

func (c *change) run(ctx context.Context, opened *app.App, args []string, asJSON bool) error {
	session.SurviveClosedOutput()
	if c.request.Action == upgrade.ActionUpgrade {
		if err := c.ReadNamedTerraform(ctx); err != nil {
			return err
		}
	}
	if err := c.find(ctx, opened, args); err != nil {
		return err
	}
	plan, err := opened.Plan(c.WithWaitNotice(ctx), c.request)
	if err != nil {
		return err
	}
	if err := c.show(plan, asJSON); err != nil {
		return err
	}
	refusal := plan.ShortRefusal()
	if asJSON {
		refusal = plan.Refusal()
	}
	if refusal != nil || c.request.DryRun {
		return refused(refusal)
	}
	var approval upgrade.Approval
	if plan.Nothing == "" {
		approval, err = c.confirm(ctx, plan)
		if err != nil {
			return refused(err)
		}
	}
	approval.Reason = c.reason
	result, err := execute(ctx, c.Session, opened, plan, approval, asJSON && c.long())
	return conclude(c.Session, result, err, asJSON)
}

func refused(err error) error {
	if err == nil {
		return nil
	}
	return session.ExitWith(session.ExitFailed, err)
}

func (c *change) show(plan *upgrade.Plan, asJSON bool) error {
	if asJSON && (c.long() || c.request.DryRun) {
		if err := c.PrintJSONLine(planEvent{head: headOf("plan"), Plan: plan}); err != nil || c.request.DryRun {
			return err
		}
	}
	if c.request.DryRun {
		_, err := fmt.Fprint(c.Out, planText(plan, c.verbose))
		return err
	}
	if plan.Nothing == "" {
		fmt.Fprint(c.Err, planText(plan, c.verbose))
	}
	return nil
}

func (c *change) confirm(ctx context.Context, plan *upgrade.Plan) (upgrade.Approval, error) {
	reason, interactive := plan.ConfirmReason, session.IsTerminal(c.In)
	switch {
	case c.yes && reason == "":
		return upgrade.Approval{}, nil
	case !interactive && reason != "":
		return upgrade.Approval{}, errors.New(reason + ". Nothing was changed: " +
			"that needs a confirmation at a terminal, which --yes does not give")
	case !interactive:
		return upgrade.Approval{}, errors.New("nothing was changed: there is no terminal to ask on; pass --yes to go ahead")
	}
	question := fmt.Sprintf("%s %s?", titled(string(plan.Action)), plan.Ref)
	if len(plan.Nodes) > 0 || plan.Into != "" || plan.Action == upgrade.ActionRollback {
		question = plan.Title() + "?"
	}
	if reason != "" {
		question = titled(reason) + ". Anyone with cluster access could have written this record. Continue?"
	}
	answer, err := c.Ask(ctx, question+" [y/N] ")
	if err != nil || !slices.Contains([]string{"y", "yes", strings.ToLower(path.Base(plan.Ref))}, strings.ToLower(answer)) {
		return upgrade.Approval{}, errors.New("not confirmed; nothing was changed")
	}
	return upgrade.Approval{Confirmed: true}, nil
}
