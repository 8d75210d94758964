// Package cli holds poolguard's commands, flags and prompts.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
)

// Streams are a command's standard streams. Results go to Out, progress and errors to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Dashboard shows an App until the operator quits or ctx ends, and returns the
// runs that it made.
type Dashboard func(ctx context.Context, opened *app.App) ([]app.Run, error)

// Run executes one command line and returns its exit code.
func Run(args []string, streams Streams, dashboard Dashboard) int {
	ctx, stop := untilSignalled()
	defer stop()
	slog.SetDefault(slog.New(slog.DiscardHandler))

	s := &session{Streams: streams, dashboard: dashboard}
	root := newRootCommand(s)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	code, err := exitOf(err, command.CommandPath())
	if err != nil {
		fmt.Fprintln(s.Err, "poolguard:", model.PrintableLines(err.Error()))
	}
	return code
}

func newRootCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:   "poolguard",
		Short: "Show Kubernetes node pools across clouds, and upgrade them without losing capacity",
		Long: `poolguard shows every Kubernetes node pool that you answer for, warns where Terraform
would shrink one, and upgrades them without losing capacity.

With no command it opens the dashboard. "poolguard demo" does so on a simulated fleet.

Exit codes: 0 fine; 1 findings, or a change refused or failed; 2 bad usage or
unreadable input; 3 a source did not answer, so the result is partial.`,
		Version:       buildInfo().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(command *cobra.Command, _ []string) error { return s.showDashboard(command.Context()) },
	}
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error { return s.openDebugLog(command.CommandPath()) }
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	s.bindFlags(root)
	addGroup(root, "Look:", newStatusCommand(s), newCheckCommand(s), newPreflightCommand(s), newWatchCommand(s), newHistoryCommand(s))
	addGroup(root, "Change:",
		newUpgradeCommand(s), newResumeCommand(s), newAbortCommand(s), newFreezeCommand(s), newThawCommand(s), newScaleCommand(s))
	addGroup(root, "Set up:", newDemoCommand(s), newInitCommand(s), newDoctorCommand(s), newVersionCommand(s))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
