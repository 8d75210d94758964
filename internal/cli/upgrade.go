package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// requestFlags gathers an upgrade.Request from the command line.
type requestFlags struct {
	upgrade.Request
	accept []string
}

func (f *requestFlags) bindTarget(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar((*string)(&f.Target.Version), "to", "", "Kubernetes `VERSION`; 1.31 means the newest 1.31 on offer")
	flags.StringVar(&f.Target.Image, "image", "", "node image, latest or an `ID`, where the cloud has that")
	flags.StringVar(&f.Target.TemplateVersion, "launch-template-version", "", "launch template version `N`, where the cloud has that")
}

func (f *requestFlags) bindAccept(command *cobra.Command) {
	command.Flags().StringSliceVar(&f.accept, "accept", nil, "go on although this `CHECK` fails; repeatable")
	_ = command.RegisterFlagCompletionFunc("accept", cobra.FixedCompletions(checkNames(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (f *requestFlags) bindGrowth(command *cobra.Command) {
	command.Flags().BoolVar(&f.AllowGrowth, "allow-growth", false, "keep the floor only, and leave the maximum as it is")
}

func (f *requestFlags) bindHold(command *cobra.Command) {
	f.bindGrowth(command)
	command.Flags().IntVar(&f.Headroom, "headroom", 0, "add `N` spare nodes first")
}

func checkNames() []string {
	var names []string
	for _, id := range app.CheckIDs() {
		names = append(names, string(id))
	}
	return names
}

func (f *requestFlags) check() error {
	for _, id := range f.accept {
		id = strings.ToLower(strings.TrimSpace(id))
		if known := checkNames(); !slices.Contains(known, id) {
			return fmt.Errorf("--accept %s: there is no such check; %s", id, model.Suggest(id, known, "the checks are "+strings.Join(known, ", ")))
		}
		f.Accept = append(f.Accept, model.CheckID(id))
	}
	if f.Headroom < 0 || f.Headroom > upgrade.MostHeadroom {
		return fmt.Errorf("--headroom must be from 0 to %d", upgrade.MostHeadroom)
	}
	return nil
}

func (f *requestFlags) checkTarget() error {
	if strings.EqualFold(f.Target.Image, model.LatestImage) {
		f.Target.Image = model.LatestImage
	}
	switch {
	case f.Target.IsZero():
		return errors.New("say what to upgrade to, with --to VERSION, --image or --launch-template-version")
	case !record.ValidTarget(model.Target{Version: f.Target.Version}):
		return fmt.Errorf("--to %q is not a Kubernetes version; write it like 1.31 or 1.31.4", f.Target.Version)
	case !record.ValidTarget(f.Target):
		return errors.New("--image and --launch-template-version take one word of letters, digits, dots and dashes")
	}
	return f.check()
}

// with binds the flags to one of the engine's planners.
func with[Subject any](f *requestFlags, plan func(*upgrade.Engine, context.Context, Subject, upgrade.Request) (*upgrade.Plan, error)) func(*upgrade.Engine, context.Context, Subject) (*upgrade.Plan, error) {
	return func(engine *upgrade.Engine, ctx context.Context, subject Subject) (*upgrade.Plan, error) {
		return plan(engine, ctx, subject, f.Request)
	}
}

func newUpgradeCommand(s *session) *cobra.Command {
	flags := &requestFlags{}
	c := &change{
		session: s, streams: true, check: flags.checkTarget,
		planPool: with(flags, (*upgrade.Engine).PlanUpgrade), planCluster: with(flags, (*upgrade.Engine).PlanCluster),
	}
	command := c.attach(&cobra.Command{
		Use:   "upgrade POOL --to VERSION",
		Short: "Upgrade a pool while it is frozen at its live size",
		Long: "Check, record the bounds, freeze the pool at its live size, upgrade it, and give the bounds back.\n" +
			"With --cluster it takes the control plane and then each pool. If it is interrupted, `resume` carries on.",
		Example: "  poolguard upgrade prod/workers --to 1.31.4\n  poolguard upgrade prod/workers --image latest --allow-growth\n  poolguard upgrade --cluster prod --to 1.32 --dry-run",
	})
	flags.bindTarget(command)
	flags.bindAccept(command)
	flags.bindHold(command)
	return command
}

func newResumeCommand(s *session) *cobra.Command {
	flags := &requestFlags{}
	c := &change{
		session: s, streams: true, check: flags.check,
		planPool: with(flags, (*upgrade.Engine).PlanResume), planCluster: with(flags, (*upgrade.Engine).PlanClusterResume),
	}
	command := c.attach(&cobra.Command{Use: "resume POOL", Short: "Carry on an interrupted or failed upgrade, yours or a colleague's"})
	flags.bindAccept(command)
	flags.bindGrowth(command)
	return command
}

func newAbortCommand(s *session) *cobra.Command {
	flags := &requestFlags{}
	c := &change{
		session: s, streams: true, check: flags.check,
		planPool: with(flags, (*upgrade.Engine).PlanAbort), planCluster: with(flags, (*upgrade.Engine).PlanClusterAbort),
	}
	command := c.attach(&cobra.Command{Use: "abort POOL", Short: "Stop an upgrade, as far as the cloud can, and give the bounds back"})
	flags.bindAccept(command)
	return command
}

func newFreezeCommand(s *session) *cobra.Command {
	flags := &requestFlags{}
	c := &change{session: s, check: flags.check, planPool: with(flags, (*upgrade.Engine).PlanFreeze)}
	command := c.attach(&cobra.Command{Use: "freeze POOL", Short: "Hold a pool at its live size, for maintenance done by other means"})
	flags.bindHold(command)
	return command
}

func newThawCommand(s *session) *cobra.Command {
	flags := &requestFlags{}
	c := &change{session: s, check: flags.check, planPool: with(flags, (*upgrade.Engine).PlanThaw)}
	command := c.attach(&cobra.Command{Use: "thaw POOL", Short: "Give a frozen pool its bounds back"})
	flags.bindAccept(command)
	return command
}
