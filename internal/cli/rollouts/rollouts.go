// Package rollouts holds the `rollout` commands.
package rollouts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
)

// NewCommand returns `rollout` with its subcommands.
func NewCommand(s *session.Session) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollout",
		Short: "Upgrade many pools and clusters in stages, from one file",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return session.UsageErrorf("say what to do: rollout plan, status, run, pause or resume, with a FILE")
		},
	}
	plan := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show every step and what preflight says of it, and write nothing",
		Long:  "Show every step and what preflight says of it, and write nothing. It exits 1 if a check fails.",
	}
	status := &cobra.Command{Use: "status FILE", Short: "Show what is done, running, waiting and failed"}
	var planFlags readFlags
	planFlags.bind(plan)
	command.AddCommand(onFile(s, plan, &planFlags, printPlan), onFile(s, status, &readFlags{}, showStatus), newRunCommand(s))
	command.AddCommand(newPauseCommand(s), newResumeCommand(s))
	return command
}

// opened is a rollout that has just been read.
type opened struct {
	*session.Session
	rollout *rollout.Rollout
	view    *rollout.View
	asJSON  bool
}

// readFlags change how a rollout is read.
type readFlags struct {
	accept []model.CheckID
	again  bool
	skip   []string
}

func (f *readFlags) bind(command *cobra.Command) {
	session.BindAccept(command, &f.accept)
	command.Flags().BoolVar(&f.again, "again", false, "if the rollout is finished and there are newer images, begin its next round")
}

func (f *readFlags) read(ctx context.Context, of *rollout.Rollout) (*rollout.View, error) {
	if f.again && of.File.Image == "" {
		return nil, spec.NewMistake("--again is for a rollout with `image: latest`; for another version, " +
			"edit `to` once this one is finished")
	}
	of.File.Accept = append(of.File.Accept, f.accept...)
	view, err := of.Read(ctx, f.skip...)
	if err != nil || !f.again {
		return view, err
	}
	return of.NextRound(view)
}

// onFile gives a command its one argument, and reads the rollout before it calls run.
func onFile(s *session.Session, command *cobra.Command, flags *readFlags, run func(context.Context, opened) error) *cobra.Command {
	command.Args = cobra.ExactArgs(1)
	command.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	command.RunE = func(command *cobra.Command, args []string) error {
		file, err := spec.Load(args[0], app.CheckIDs())
		if err != nil {
			return withExitCode(err)
		}
		return s.WithApp(func(ctx context.Context, fleet *app.App, _ []string, asJSON bool) error {
			o := opened{Session: s, rollout: fleet.Rollout(file), asJSON: asJSON}
			o.view, err = flags.read(ctx, o.rollout)
			if err != nil {
				return withExitCode(err)
			}
			for _, warning := range o.view.Warnings {
				s.Infof("poolguard: warning: %s", warning)
			}
			return withExitCode(run(ctx, o))
		})(command, args)
	}
	return command
}

func withExitCode(err error) error {
	_, isMistake := errors.AsType[spec.Mistake](err)
	switch {
	case isMistake:
		return session.ExitWith(session.ExitUsage, err)
	case errors.Is(err, rollout.ErrNotFinished):
		return session.ExitWith(session.ExitNotFinished, err)
	}
	return session.Failure(err)
}

// planReportEvery is how often a plan that takes long says how far it has come.
const planReportEvery = 5 * time.Second

func (o opened) plan(ctx context.Context) *rollout.Plan {
	reports := rate.Sometimes{Interval: planReportEvery}
	reports.Do(func() {}) // a quick plan says nothing
	o.rollout.Planning = func(checked, all int) {
		reports.Do(func() { o.Infof("Checked %d of %s.", checked, model.Plural(all, "cluster")) })
	}
	return o.rollout.Plan(ctx, o.view)
}

func printPlan(ctx context.Context, o opened) error {
	plan := o.plan(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	document := struct {
		Schema int `json:"schema"`
		*rollout.Plan
	}{session.Schema, plan}
	if err := o.print(document, planText(plan)); err != nil {
		return err
	}
	if len(plan.Blockers) > 0 {
		return session.ExitWith(session.ExitFailed, nil)
	}
	var worst error
	for _, stage := range plan.Stages {
		for _, step := range stage.Steps {
			code, _ := session.ExitOf(session.Failure(step.Err), "")
			if code == session.ExitFailed || (step.Checked && !step.OK) {
				return session.ExitWith(session.ExitFailed, nil)
			}
			if code != 0 {
				worst = session.ExitWith(code, nil)
			}
		}
	}
	return cmp.Or(worst, o.view.Unread(), partial(o.view.Status(time.Now())))
}

func showStatus(_ context.Context, o opened) error {
	return cmp.Or(o.printStatus(), o.view.Unread(), partial(o.view.Status(time.Now())))
}

func (o opened) printStatus() error {
	status := o.view.Status(time.Now())
	document := struct {
		Schema int `json:"schema"`
		rollout.Status
	}{session.Schema, status}
	return o.print(document, statusText(status))
}

// partial is the exit code for members whose source or cluster did not answer.
func partial(status rollout.Status) error {
	if slices.ContainsFunc(status.Stages, func(stage rollout.StageStatus) bool { return stage.Count(rollout.Unknown) > 0 }) {
		return session.ExitWith(session.ExitPartial, errors.New("a source or a cluster did not answer, so some members are unknown"))
	}
	return nil
}

func (o opened) print(document any, text string) error {
	if o.asJSON {
		return o.PrintJSON(document)
	}
	_, err := fmt.Fprint(o.Out, text)
	return err
}
