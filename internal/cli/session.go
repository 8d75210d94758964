package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/check"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
)

// session is one run of the program: its streams and the flags that every command takes.
type session struct {
	Streams
	dashboard Dashboard

	configPath    string
	terraformDirs []string
	readOnly      bool
	refresh       time.Duration
	output        string
	kubeconfig    string
	kubeContext   string
	debugLog      string
}

func (s *session) bindFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&s.configPath, "config", "",
		"configuration `file` (default $POOLGUARD_CONFIG, else poolguard/config.yaml in your configuration folder)")
	flags.StringArrayVar(&s.terraformDirs, "terraform", nil, "Terraform `dir`ectory to compare with the pools; repeatable")
	flags.BoolVar(&s.readOnly, "read-only", false, "send no write, whatever is asked")
	flags.DurationVar(&s.refresh, "refresh", 0, "how often clouds are polled, in an upgrade too (default 15s)")
	flags.StringVarP(&s.output, "output", "o", "text", "output `format`: text or json; check also has sarif and github")
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "kubeconfig `file`, as in kubectl")
	flags.StringVar(&s.kubeContext, "context", "", "kubeconfig `context` to use in place of the current one")
	flags.StringVar(&s.debugLog, "debug-log", "", "append each request and decision to `FILE`, without headers, queries or bodies")
	refuseRepeats(flags, "context")
	completeFlag(root, "context", s.completeContexts)
	completeFlag(root, "output", completeFormats)
}

// config reads the file and lays the flags over it.
func (s *session) config() (config.Config, error) {
	loaded, err := config.Load(s.configPath, app.SourceKinds())
	if err != nil {
		return config.Config{}, exitWith(exitUsage, err)
	}
	for _, dir := range s.terraformDirs {
		loaded.Terraform = append(loaded.Terraform, config.Terraform{Dir: dir})
	}
	loaded.ReadOnly = loaded.ReadOnly || s.readOnly
	if s.refresh < 0 {
		return config.Config{}, usageErrorf("--refresh must be above zero, like 30s")
	}
	if s.refresh != 0 {
		loaded.Refresh = config.Duration(s.refresh)
	}
	return loaded, nil
}

// format returns the value of -o, which must be text, json or one of extra.
func (s *session) format(extra ...string) (string, error) {
	known := append([]string{"text", "json"}, extra...)
	format := strings.ToLower(s.output)
	if !slices.Contains(known, format) {
		return "", usageErrorf("-o %s is not known here; use %s", s.output, strings.Join(known, ", "))
	}
	return format, nil
}

// wantsJSON is format for a command that has only text and JSON.
func (s *session) wantsJSON() (bool, error) {
	format, err := s.format()
	return format == "json", err
}

// printJSON writes one indented document to standard output.
func (s *session) printJSON(document any) error { return s.encode(document, "  ") }

// printJSONLine writes one document of a stream.
func (s *session) printJSONLine(document any) error { return s.encode(document, "") }

func (s *session) encode(document any, indent string) error {
	if err := report.WriteJSON(s.Out, document, indent); err != nil {
		return exitWith(exitFailed, err)
	}
	return nil
}

// tell writes a line of progress or advice to standard error.
func (s *session) tell(format string, args ...any) {
	fmt.Fprintln(s.Err, model.PrintableLines(fmt.Sprintf(format, args...)))
}

func (s *session) options() app.Options {
	return app.Options{Kubeconfig: s.kubeconfig, Context: s.kubeContext}
}

// open opens the configured sources, or those that this machine's logins give.
func (s *session) open() (*app.App, error) {
	loaded, err := s.config()
	if err != nil {
		return nil, err
	}
	return s.openConfig(loaded)
}

func (s *session) openConfig(loaded config.Config) (*app.App, error) {
	opened, err := app.Open(loaded, s.options())
	if err != nil {
		return nil, exitWith(exitUsage, err)
	}
	return opened, nil
}

// pollFleet polls every source once. With no source configured or detected it
// returns no statuses and no error. A status that is not OK makes a result partial.
func (s *session) pollFleet(ctx context.Context) (check.Fleet, []model.SourceStatus, error) {
	loaded, err := s.config()
	if err != nil {
		return check.Fleet{}, nil, err
	}
	loaded.Terraform = nil // the caller reads the directories itself
	opened, err := s.openConfig(loaded)
	if errors.Is(err, app.ErrNoSources) {
		return check.Fleet{}, nil, nil
	}
	if err != nil {
		return check.Fleet{}, nil, err
	}
	snapshot := opened.Poll(ctx)
	return snapshot.Live(), snapshot.Sources, nil
}

// readNamedTerraform stops an upgrade whose --terraform directory cannot be
// read. One from the configuration only leaves its check undone, since a
// colleague's typo elsewhere must not block the night's work.
func (s *session) readNamedTerraform(ctx context.Context) error {
	dirs := make([]config.Terraform, len(s.terraformDirs))
	for i, dir := range s.terraformDirs {
		dirs[i].Dir = dir
	}
	checker := check.New(dirs)
	checker.Load(ctx)
	if err := errors.Join(checker.Judge(check.Fleet{}).Problems...); err != nil {
		return exitWith(exitUsage, err)
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
