package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/session"
)

// A release build sets these with -ldflags. Any other build has Go's own stamp.
var version, commit string

// pseudoVersion ends in the commit, which is all that a module download keeps of it.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})`)

type build struct {
	Schema  int    `json:"schema"`
	Version string `json:"version"`
	Commit  string `json:"commit"`
	Go      string `json:"go"`
}

func buildInfo() build {
	var stamped build
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped.Version = strings.Trim(info.Main.Version, "()")
		if match := pseudoVersion.FindStringSubmatch(info.Main.Version); match != nil {
			stamped.Commit = match[1]
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				stamped.Commit = setting.Value
			}
		}
	}
	return build{
		Schema: session.Schema, Version: cmp.Or(version, stamped.Version, "devel"),
		Commit: cmp.Or(commit, stamped.Commit, "unknown"), Go: runtime.Version(),
	}
}

func (b build) String() string {
	return fmt.Sprintf("%s (commit %s, %s, %s/%s)", b.Version, b.Commit, b.Go, runtime.GOOS, runtime.GOARCH)
}

func newVersionCommand(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the commit",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			asJSON, err := s.WantsJSON()
			if err != nil {
				return err
			}
			if asJSON {
				return s.PrintJSON(buildInfo())
			}
			_, err = fmt.Fprintln(s.Out, "poolguard", buildInfo())
			return session.Failure(err)
		},
	}
}
