package change

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// onNodes is attach for a command that takes nodes of one pool.
func (c *change) onNodes(command *cobra.Command) *cobra.Command {
	c.attach(command)
	command.ValidArgsFunction = c.Complete(session.Nodes)
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("give each NODE as `kubectl get nodes` lists it, or as CLUSTER/NODE")
		}
		return c.check()
	}
	c.find = func(ctx context.Context, opened *app.App, args []string) error {
		row, names, err := opened.FindNodes(ctx, args, app.ToWrite)
		if err == nil {
			c.request.Pool, c.request.Nodes = row.Pool, names
		}
		return err
	}
	return command
}

func NewCordonCommand(s *session.Session) *cobra.Command {
	return newChange(s, upgrade.ActionCordon).onNodes(&cobra.Command{Use: "cordon NODE...", Short: "Keep new pods off some nodes"})
}

func NewUncordonCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionUncordon)
	command := c.onNodes(&cobra.Command{Use: "uncordon NODE...", Short: "Let nodes take pods again, and end the freeze of their drain"})
	c.bindAccept(command)
	return command
}

func NewDrainCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionDrain)
	command := c.onNodes(&cobra.Command{
		Use:   "drain NODE...",
		Short: "Empty nodes, while their pool is frozen",
		Long: "Forecast the drain, freeze the pool, cordon the nodes, and evict their pods within the disruption budgets.\n" +
			"The pool stays frozen until `uncordon` of the last node.",
		Example: "  poolguard drain workers-3\n  poolguard drain prod/workers-3 --headroom 1",
	})
	c.bindStrict(command)
	c.bindAccept(command)
	c.bindHold(command)
	return command
}

func NewReplaceCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionReplace)
	command := c.onNodes(&cobra.Command{
		Use:   "replace NODE...",
		Short: "Replace nodes, with the new ones ready first",
		Long: "Freeze the pool, add a ready node where the cloud allows that, drain the old one, remove its machine, " +
			"and restore the bounds.",
		Example: "  poolguard replace workers-3 --reason 'kernel deadlock'",
	})
	c.bindStrict(command)
	c.bindAccept(command)
	return command
}

func NewMigrateCommand(s *session.Session) *cobra.Command {
	c := newChange(s, upgrade.ActionMigrate)
	move, flags := &c.request.Migration, &c.request.Scale
	command := c.attach(&cobra.Command{
		Use:   "migrate OLD NEW",
		Short: "Move the workloads from one pool to another",
		Long: "Freeze OLD, grow NEW, cordon OLD, and drain its nodes in turn, waiting for the workloads each time.\n" +
			"OLD stays as the way back, until `rollback` opens it again or --finish shrinks it.",
		Example: "  poolguard migrate prod/old prod/new\n  poolguard migrate prod/old prod/new --finish --allow-shrink",
	})
	command.ValidArgsFunction = c.Complete(session.PoolsFor(upgrade.ActionMigrate))
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) != 2:
			return errors.New("give the OLD pool and the NEW one, as `" + model.Program + " status` lists them")
		case move.Batch < 1:
			return errors.New("--batch must be 1 or more")
		case flags.AllowShrink && !move.Finish:
			return errors.New("--allow-shrink goes with --finish; the move itself removes no node")
		}
		return nil
	}
	c.find = func(ctx context.Context, opened *app.App, args []string) (err error) {
		move.Into, err = opened.FindPool(ctx, args[1], app.ToWrite)
		return cmp.Or(c.findSubject(ctx, opened, args), err)
	}
	command.Flags().IntVar(&move.Batch, "batch", 1, "drain `N` nodes at a time")
	command.Flags().BoolVar(&move.Finish, "finish", false, "shrink OLD, after a migration that has ended")
	command.Flags().BoolVar(&flags.AllowShrink, "allow-shrink", false, "allow --finish to remove nodes")
	session.RefuseRepeats(command.Flags(), "batch")
	c.bindStrict(command)
	c.bindAccept(command)
	return command
}
