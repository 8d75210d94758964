// Package cli holds poolguard's commands, flags and prompts.
package cli

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/change"
	"github.com/poolguard/poolguard/internal/cli/diagnose"
	"github.com/poolguard/poolguard/internal/cli/rollouts"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
)

// Streams are a command's standard streams.
type Streams = session.Streams

// Run executes one command line and returns its exit code.
func Run(args []string, streams Streams, dashboard session.Dashboard) int {
	ctx, stop := session.UntilSignalled()
	defer stop()
	slog.SetDefault(slog.New(slog.DiscardHandler))

	s := &session.Session{Streams: streams, Dashboard: dashboard}
	root := newRootCommand(s)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	code, err := session.ExitOf(err, command.CommandPath())
	if err != nil {
		fmt.Fprintln(s.Err, "poolguard:", model.PrintableLines(err.Error()))
	}
	return code
}

func newRootCommand(s *session.Session) *cobra.Command {
	var query session.FilterFlag
	root := &cobra.Command{
		Use:         "poolguard",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: model.Program},
		Short:       "Show Kubernetes node pools across clouds, and upgrade them without losing capacity",
		Long: `poolguard shows every Kubernetes node pool that you answer for, warns where Terraform
would shrink one, and upgrades them without losing capacity.

With no command it opens the dashboard. "` + model.Program + ` demo" does so on a simulated fleet.

Exit codes: 0 fine; 1 findings, or a change refused or failed; 2 bad usage or
unreadable input; 3 a source did not answer, so the result is partial;
4 a rollout is not finished yet.`,
		Version:       buildInfo().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(command *cobra.Command, _ []string) error {
			return showDashboard(command.Context(), s, query.String())
		},
	}
	root.Flags().Var(&query, "filter", "open the dashboard on the pools that match this `QUERY`, such as a node's name")
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		return s.OpenDebugLog(command.CommandPath(), buildInfo().String())
	}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	s.BindFlags(root)
	addGroup(root, "Look:",
		newStatusCommand(s),
		newClustersCommand(s),
		diagnose.NewExplainCommand(s),
		diagnose.NewNodesCommand(s),
		diagnose.NewTimelineCommand(s),
		newCheckCommand(s),
		change.NewPreflightCommand(s),
		change.NewForecastCommand(s),
		change.NewWatchCommand(s),
		newHistoryCommand(s),
		newReportCommand(s),
		newServeCommand(s),
	)
	addGroup(root, "Change:",
		change.NewUpgradeCommand(s),
		change.NewResumeCommand(s),
		change.NewAbortCommand(s),
		change.NewFreezeCommand(s),
		change.NewThawCommand(s),
		change.NewScaleCommand(s),
		change.NewCordonCommand(s),
		change.NewUncordonCommand(s),
		change.NewDrainCommand(s),
		change.NewReplaceCommand(s),
		change.NewMigrateCommand(s),
		change.NewRollbackCommand(s),
		rollouts.NewCommand(s),
	)
	addGroup(root, "Set up:", newDemoCommand(s), newInitCommand(s), newDoctorCommand(s), newVersionCommand(s))
	nameProgramInExamples(root)
	return root
}

// Commands returns the tree of commands, from which the man pages and the completions are made.
func Commands() *cobra.Command { return newRootCommand(&session.Session{}) }

func nameProgramInExamples(command *cobra.Command) {
	command.Example = strings.ReplaceAll(command.Example, " poolguard ", " "+model.Program+" ")
	for _, child := range command.Commands() {
		nameProgramInExamples(child)
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
