package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

func newDemoCommand(s *session.Session) *cobra.Command {
	var options demo.Options
	command := &cobra.Command{
		Use:   "demo",
		Short: "Open the dashboard on a simulated fleet",
		Long: "Open the dashboard on a simulated fleet, through the real clients over loopback.\n" +
			"It touches no real credentials or state, and everything in it may be upgraded, scaled and frozen.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := needTerminal(s); err != nil {
				return session.UsageErrorf("the demo's dashboard needs a terminal; "+
					"`%s demo serve` runs the simulated fleet for the other commands", model.Program)
			}
			return withDemo(options, func(fleet *demo.Fleet) error { return showDemo(command.Context(), s, fleet) })
		},
	}
	command.PersistentFlags().IntVar(&options.Pools, "pools", 0, "simulate `N` generated pools in place of the mixed fleet")
	command.PersistentFlags().Float64Var(&options.Speed, "speed", 1, "run rolls and the autoscaler so many `times` faster")
	command.AddCommand(&cobra.Command{
		Use:   "serve",
		Short: "Run the simulated fleet alone, for the other commands",
		Long:  "Run the simulated fleet until interrupted, and print the variables that point every other command at it.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withDemo(options, func(fleet *demo.Fleet) error { return serveDemo(command.Context(), s, fleet) })
		},
	})
	return command
}

func withDemo(options demo.Options, use func(*demo.Fleet) error) (err error) {
	if options.Pools < 0 || options.Pools > demo.MaxPools {
		return session.UsageErrorf("--pools must be from 1 to %d", demo.MaxPools)
	}
	if !(options.Speed >= 0.01 && options.Speed <= 1000) {
		return session.UsageErrorf("--speed must be from 0.01 to 1000")
	}
	options.Dir, err = os.MkdirTemp("", "poolguard-demo-")
	if err != nil {
		return session.ExitWith(session.ExitFailed, err)
	}
	defer os.RemoveAll(options.Dir)
	fleet, err := demo.Start(options)
	if err != nil {
		return session.ExitWith(session.ExitFailed, fmt.Errorf("cannot start the simulated fleet: %w", err))
	}
	defer fleet.Close()
	return use(fleet)
}

func showDemo(ctx context.Context, s *session.Session, fleet *demo.Fleet) error {
	for _, setting := range fleet.Env() {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return session.ExitWith(session.ExitFailed, err)
		}
	}
	s.ConfigPath, s.Kubeconfig, s.KubeContext = fleet.ConfigPath, "", ""
	// The runs end with the fleet that they ran on, so there is nothing to resume.
	return inEachContext(ctx, s, "", func(_ *app.App, _ []app.Run, err error) error {
		if err != nil {
			return session.ExitWith(session.ExitFailed, err)
		}
		return nil
	})
}

func serveDemo(ctx context.Context, s *session.Session, fleet *demo.Fleet) error {
	asJSON, err := s.WantsJSON()
	if err != nil {
		return err
	}
	variables := map[string]string{}
	var exports strings.Builder
	for _, setting := range fleet.Env() {
		name, value, _ := strings.Cut(setting, "=")
		variables[name] = value
		fmt.Fprintf(&exports, "export %s=%s\n", name, model.ShellWord(value))
	}
	if asJSON {
		err = s.PrintJSONLine(map[string]any{"schema": session.Schema, "env": variables})
	} else {
		_, err = fmt.Fprint(s.Out, exports.String())
	}
	if err != nil {
		return session.Failure(err)
	}
	s.Infof("# The simulated fleet is up. Paste the lines above into another shell, and try\n"+
		"#   %[1]s status\n"+
		"#   %[1]s check\n"+
		"#   %[1]s upgrade prod/workers-1 --to 1.24.9 --accept terraform-downscale\n"+
		"#   %[1]s rollout plan \"$(dirname \"$POOLGUARD_CONFIG\")/rollout.yaml\"\n"+
		"# Ctrl-C stops it.", model.Program)
	<-ctx.Done()
	return nil
}
