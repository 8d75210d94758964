// Package cli holds poolguard's commands, flags and prompts.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/model"
)

// Streams are a command's standard streams. Results go to Out, progress and errors to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run executes one command line and returns its exit code.
func Run(args []string, streams Streams) int {
	s := &session{Streams: streams}
	root := newRootCommand(s)
	root.SetArgs(args)
	code, err := exitOf(root.ExecuteContext(context.Background()))
	if err != nil {
		fmt.Fprintln(s.Err, "poolguard:", model.PrintableLines(err.Error()))
	}
	return code
}

func newRootCommand(s *session) *cobra.Command {
	root := &cobra.Command{Use: "poolguard", SilenceErrors: true, SilenceUsage: true}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	s.bindFlags(root)
	root.AddCommand(newCheckCommand(s))
	return root
}
