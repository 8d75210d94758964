package rollouts

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/state"
)

// decision is `rollout pause` or `rollout resume`.
type decision struct {
	yes    bool
	dryRun bool
	reason string
}

func (d *decision) attach(s *session.Session, command *cobra.Command, run func(context.Context, opened) error) *cobra.Command {
	command.Flags().BoolVarP(&d.yes, "yes", "y", false, "do not ask")
	command.Flags().BoolVar(&d.dryRun, "dry-run", false, "show the rollout's status and write nothing")
	session.BindReason(command.Flags(), &d.reason)
	return onFile(s, command, &readFlags{}, run)
}

func newPauseCommand(s *session.Session) *cobra.Command {
	var d decision
	return d.attach(s, &cobra.Command{
		Use:     "pause FILE",
		Short:   "Let the running upgrades finish, and start no more",
		Long:    "Let the running upgrades finish, and start no more. Until `rollout resume`, every `rollout run` exits 4, on any machine.",
		Example: "  poolguard rollout pause spring.yaml --reason 'errors on the canary'",
	}, d.pause)
}

func newResumeCommand(s *session.Session) *cobra.Command {
	var d decision
	return d.attach(s, &cobra.Command{Use: "resume FILE", Short: "End a pause, so that the next run goes on"}, d.resume)
}

func (d *decision) pause(ctx context.Context, o opened) error {
	name := o.view.File.Name
	if err := o.view.RefusePause(); err != nil {
		return err
	}
	if d.dryRun {
		return o.printStatus()
	}
	if err := d.confirm(ctx, o, "Pause rollout "+name+"?"); err != nil {
		return err
	}
	if err := o.rollout.Pause(ctx, o.view, d.reason); err != nil {
		return err
	}
	o.Infof("Rollout %s is paused. Upgrades that are running will finish.", name)
	return o.printStatus()
}

func (d *decision) resume(ctx context.Context, o opened) error {
	name, pause := o.view.File.Name, o.view.Pause()
	// A resume that only this machine knows is sent again.
	if len(o.view.State.All(state.Paused)) == 0 {
		o.Infof("Rollout %s is not paused, so nothing is written.", name)
		return cmp.Or(o.printStatus(), o.view.Unread())
	}
	if d.dryRun {
		return o.printStatus()
	}
	question := "Resume rollout " + name + "?"
	if pause != nil {
		question = fmt.Sprintf("Rollout %s is %s. Resume it?", name, pause)
	}
	if err := d.confirm(ctx, o, question); err != nil {
		return err
	}
	if err := o.rollout.Resume(ctx, o.view, d.reason); err != nil {
		return err
	}
	o.Infof("Rollout %s is no longer paused. `%s` goes on with it.", name, rollout.RunCommand(o.view.File))
	return o.printStatus()
}

func (d *decision) confirm(ctx context.Context, o opened, question string) error {
	if err := o.rollout.RefuseReadOnly(o.view); err != nil || d.yes {
		return err
	}
	return o.Confirm(ctx, question)
}
