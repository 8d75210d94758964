package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

func newInitCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration file from this machine's profiles and contexts",
		Long: "Write a first configuration file from the profiles, projects and contexts on this machine.\n" +
			"It holds no secret, sends no request, and never replaces a file that exists.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return s.writeFirstConfig() },
	}
	// A new file changes nothing that exists, so init does not ask; scripts may still say yes.
	command.Flags().BoolP("yes", "y", false, "has no effect, since init asks nothing")
	return command
}

func (s *session) writeFirstConfig() error {
	asJSON, err := s.wantsJSON()
	if err != nil {
		return err
	}
	path := cmp.Or(s.configPath, config.DefaultPath())
	if path == "" {
		return usageErrorf("there is no configuration folder; name a file with --config")
	}
	first := config.Config{Version: config.FormatVersion, Sources: app.Detect(s.options()), ReadOnly: s.readOnly}
	for _, dir := range s.terraformDirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return exitWith(exitUsage, err)
		}
		first.Terraform = append(first.Terraform, config.Terraform{Dir: dir})
	}
	if err := config.Create(path, first, app.SourceKinds()); errors.Is(err, fs.ErrExist) {
		return exitWith(exitFailed, fmt.Errorf("%s exists and was left as it is; edit it, or name another file with --config", path))
	} else if err != nil {
		return exitWith(exitFailed, err)
	}
	if asJSON {
		return s.printJSON(struct {
			Schema  int    `json:"schema"`
			Path    string `json:"path"`
			Sources int    `json:"sources"`
		}{schema, path, len(first.Sources)})
	}
	fmt.Fprintf(s.Out, "Wrote %s with %s.\n", model.Printable(path), model.Plural(len(first.Sources), "source"))
	if len(first.Sources) == 0 {
		s.tell("No login was found on this machine. The file's comments show how to add a source.")
	} else {
		s.tell("Next: `poolguard doctor` tries each source, and `poolguard` opens the dashboard.")
	}
	return nil
}
