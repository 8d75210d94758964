package rollouts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

type runFlags struct {
	readFlags
	options     rollout.Options
	yes, dryRun bool
}

func newRunCommand(s *session.Session) *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Start a rollout, or continue it",
		Long: "Start a rollout, or continue it from wherever it stopped, on this machine or another.\n" +
			"It exits 1 if a pool or a soak has failed, and 4 if it is not finished yet.",
		Example: "  poolguard rollout run spring.yaml\n" +
			"  poolguard rollout run spring.yaml --yes --no-wait\n" +
			"  poolguard rollout run spring.yaml --approve production",
	}
	flags := command.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask; this approves no stage and accepts no failed check")
	flags.BoolVar(&f.dryRun, "dry-run", false, "the same as rollout plan")
	flags.BoolVar(&f.options.NoWait, "no-wait", false, "exit 4 at a soak or a closed window")
	flags.StringSliceVar(&f.options.Approve, "approve", nil, "approve this `STAGE`; repeatable")
	flags.StringSliceVar(&f.options.Retry, "retry", nil, "upgrade what has failed, was aborted or is new in this `STAGE`; repeatable")
	flags.StringArrayVar(&f.skip, "skip", nil, "go on without this pool or cluster, by its full `REF`; repeatable")
	flags.StringArrayVar(&f.options.Unskip, "unskip", nil, "take back the skip of this `REF`; repeatable")
	f.bind(command)
	session.BindReason(flags, &f.options.Reason)
	session.CompleteFlag(command, "approve", completeStages)
	session.CompleteFlag(command, "retry", completeStages)
	return onFile(s, command, &f.readFlags, f.run)
}

func completeStages(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	file, err := spec.Load(args[0], app.CheckIDs())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return file.StageNames(), cobra.ShellCompDirectiveNoFileComp
}

func (f *runFlags) run(ctx context.Context, o opened) error {
	session.SurviveClosedOutput()
	f.options.Skip = f.skip
	if err := o.view.CheckOptions(f.options); err != nil {
		return err
	}
	if f.dryRun && len(f.skip)+len(f.options.Unskip)+len(f.options.Retry) > 0 {
		return session.ExitWith(session.ExitUsage,
			errors.New("--dry-run shows only what is stored, so leave out --skip, --unskip and --retry"))
	}
	if f.dryRun {
		return printPlan(ctx, o)
	}
	if err := o.view.RefusePaused(); err != nil {
		return o.conclude(err)
	}
	if err := o.view.Unread(); err != nil {
		return err
	}
	if o.view.IsFinished() && len(f.options.Unskip) == 0 {
		o.Infof("Rollout %s is finished, so nothing is written.", o.view.File.Name)
		return o.conclude(nil)
	}
	if err := f.confirm(ctx, o); err != nil {
		return session.ExitWith(session.ExitFailed, err)
	}
	events := session.NewQueue(o.Session, o.printEvent)
	f.options.Observer = func(event rollout.Event) {
		if event.IsNews() || (event.Kind == rollout.EventProgress && event.Progress.Kind != progress.EventStatus) {
			events.Add(event)
		}
	}
	if session.IsTerminal(o.In) {
		f.options.Ask = func(ctx context.Context, stage string) bool {
			events.Flush()
			return o.Confirm(ctx, fmt.Sprintf("Approve stage %s of rollout %s?", stage, o.view.File.Name)) == nil
		}
	}
	last, err := o.rollout.Run(ctx, o.view, f.options)
	events.Close()
	if ctx.Err() != nil {
		const interrupted = "interrupted; pools in flight stay frozen until the same command is run again"
		return session.ExitWith(session.ExitFailed, errors.New(interrupted))
	}
	o.view = o.rollout.After(ctx, o.view, last)
	return o.conclude(err)
}

func (f *runFlags) confirm(ctx context.Context, o opened) error {
	if err := o.rollout.RefuseReadOnly(o.view); err != nil || f.yes {
		return err
	}
	if session.IsTerminal(o.In) {
		fmt.Fprint(o.Err, planText(o.plan(ctx)))
	}
	return o.Confirm(ctx, "Run rollout "+o.view.File.Name+"?")
}

func (o opened) printEvent(event rollout.Event) {
	if o.asJSON {
		_ = o.PrintJSONLine(struct { // the rollout goes on without its reader
			Schema int `json:"schema"`
			rollout.Event
		}{session.Schema, event})
		return
	}
	kind, message := string(event.Kind), event.Sentence()
	if event.Progress != nil {
		kind = string(event.Progress.Kind)
	}
	o.Infof("%s  %-8s  %s", event.At.Local().Format(time.TimeOnly), kind, message)
	if event.Result == nil {
		return
	}
	for _, line := range slices.Concat(event.Result.Notes, event.Result.Terraform) {
		o.Infof("%18s  %s", "", line)
	}
}

// conclude prints the status, and passes on how the run ended.
func (o opened) conclude(runErr error) (err error) {
	status := o.view.Status(time.Now())
	if o.asJSON {
		result := struct {
			Schema int       `json:"schema"`
			At     time.Time `json:"at"`
			Event  string    `json:"event"`
			rollout.Status
			Error string `json:"error,omitempty"`
		}{Schema: session.Schema, At: time.Now().UTC(), Event: "result", Status: status}
		if runErr != nil {
			result.Error = runErr.Error()
		}
		err = o.PrintJSONLine(result)
	} else {
		_, err = fmt.Fprint(o.Out, statusText(status))
	}
	if runErr != nil || errors.Is(err, syscall.EPIPE) {
		return runErr
	}
	return err
}
