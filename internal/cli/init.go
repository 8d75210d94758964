package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/schemas"
)

func newInitCommand(s *session.Session) *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration file from this machine's profiles and contexts",
		Long: "Write a first configuration file from the profiles, projects and contexts on this machine.\n" +
			"It holds no secret, sends no request, and never replaces a file that exists.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return writeFirstConfig(s) },
	}
	// A new file changes nothing that exists, so init does not ask; scripts may still say yes.
	command.Flags().BoolP("yes", "y", false, "has no effect, since init asks nothing")
	return command
}

func writeFirstConfig(s *session.Session) error {
	asJSON, err := s.WantsJSON()
	if err != nil {
		return err
	}
	path := cmp.Or(s.ConfigPath, config.DefaultPath())
	if path == "" {
		return session.UsageErrorf("there is no configuration folder; name a file with --config")
	}
	first := config.Config{Version: config.FormatVersion, Sources: app.Detect(s.Options()), ReadOnly: s.ReadOnly}
	for _, dir := range s.TerraformDirs {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return session.ExitWith(session.ExitUsage, err)
		}
		first.Terraform = append(first.Terraform, config.Terraform{Dir: dir})
	}
	err = config.Create(path, schemas.Config.Comment(), first, app.SourceKinds())
	if errors.Is(err, fs.ErrExist) {
		exists := fmt.Errorf("%s exists and was left as it is; edit it, or name another file with --config", path)
		return session.ExitWith(session.ExitFailed, exists)
	}
	if err != nil {
		return session.ExitWith(session.ExitFailed, err)
	}
	if err := schemas.Config.WriteBeside(path); err != nil {
		s.Infof("poolguard: warning: an editor will not check the file, since its schema was not written: %v", err)
	}
	if asJSON {
		return s.PrintJSON(struct {
			Schema  int    `json:"schema"`
			Path    string `json:"path"`
			Sources int    `json:"sources"`
		}{session.Schema, path, len(first.Sources)})
	}
	fmt.Fprintf(s.Out, "Wrote %s with %s.\n", model.Printable(path), model.Plural(len(first.Sources), "source"))
	if len(first.Sources) == 0 {
		s.Infof("No login was found on this machine. The file's comments show how to add a source.")
	} else {
		s.Infof("Next: `%[1]s doctor` tries each source, and `%[1]s` opens the dashboard.", model.Program)
	}
	return nil
}
