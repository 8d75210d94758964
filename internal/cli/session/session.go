// Package session is what every command shares: streams, global flags, output, completion and exit codes.
package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/terraform/check"
)

// Schema is the version of every JSON document that the commands here print.
const Schema = 1

// Streams are a command's standard streams. Results go to Out, progress and errors to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Dashboard shows an App until the operator quits or ctx ends, and returns the
// runs that it made.
type Dashboard func(ctx context.Context, opened *app.App) ([]app.Run, error)

// Session is one run of the program: its streams and the flags that every command takes.
type Session struct {
	Streams
	Dashboard Dashboard

	ConfigPath    string
	TerraformDirs []string
	ReadOnly      bool
	refresh       time.Duration
	Output        string
	Kubeconfig    string
	KubeContext   string
	debugLog      string

	// polled is set by PollFleet.
	polled *app.App
}

func (s *Session) BindFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&s.ConfigPath, "config", "",
		"configuration `file` (default $POOLGUARD_CONFIG, else poolguard/config.yaml in your configuration folder)")
	flags.StringArrayVar(&s.TerraformDirs, "terraform", nil, "Terraform `dir`ectory to compare with the pools; repeatable")
	flags.BoolVar(&s.ReadOnly, "read-only", false, "send no write, whatever is asked")
	flags.DurationVar(&s.refresh, "refresh", 0, "how often clouds are polled, in an upgrade too (default 15s)")
	flags.StringVarP(&s.Output, "output", "o", "text",
		"output `format`: text or json; check also has sarif and github, and report markdown")
	flags.StringVar(&s.Kubeconfig, "kubeconfig", "", "kubeconfig `file`, as in kubectl")
	flags.StringVar(&s.KubeContext, "context", "", "kubeconfig `context` to use in place of the current one")
	flags.StringVar(&s.debugLog, "debug-log", "", "append each request and decision to `FILE`, without headers, queries or bodies")
	RefuseRepeats(flags, "context")
	CompleteFlag(root, "context", s.completeContexts)
	CompleteFlag(root, "output", completeFormats)
}

// LoadConfig reads the file and lays the flags over it.
func (s *Session) LoadConfig() (config.Config, error) {
	loaded, err := config.Load(s.ConfigPath, app.SourceKinds())
	if err != nil {
		return config.Config{}, ExitWith(ExitUsage, err)
	}
	for _, dir := range s.TerraformDirs {
		loaded.Terraform = append(loaded.Terraform, config.Terraform{Dir: dir})
	}
	loaded.ReadOnly = loaded.ReadOnly || s.ReadOnly
	if s.refresh < 0 {
		return config.Config{}, UsageErrorf("--refresh must be above zero, like 30s")
	}
	if s.refresh != 0 {
		loaded.Refresh = config.Duration(s.refresh)
	}
	return loaded, nil
}

// OutputFormat returns the value of -o, which must be text, json or one of extra.
func (s *Session) OutputFormat(extra ...string) (string, error) {
	known := append([]string{"text", "json"}, extra...)
	format := strings.ToLower(s.Output)
	if !slices.Contains(known, format) {
		return "", UsageErrorf("-o %s is not known here; use %s", s.Output, strings.Join(known, ", "))
	}
	return format, nil
}

// WantsJSON is format for a command that has only text and JSON.
func (s *Session) WantsJSON() (bool, error) {
	format, err := s.OutputFormat()
	return format == "json", err
}

// PrintJSON writes one indented document to standard output.
func (s *Session) PrintJSON(document any) error { return s.encode(document, "  ") }

// PrintJSONLine writes one document of a stream.
func (s *Session) PrintJSONLine(document any) error { return s.encode(document, "") }

func (s *Session) encode(document any, indent string) error {
	if err := report.WriteJSON(s.Out, document, indent); err != nil {
		return ExitWith(ExitFailed, err)
	}
	return nil
}

// Infof writes a line of progress or advice to standard error.
func (s *Session) Infof(format string, args ...any) {
	fmt.Fprintln(s.Err, model.PrintableLines(fmt.Sprintf(format, args...)))
}

func (s *Session) Options() app.Options {
	return app.Options{Kubeconfig: s.Kubeconfig, Context: s.KubeContext}
}

// Open opens the configured sources, or those that this machine's logins give.
func (s *Session) Open() (*app.App, error) {
	loaded, err := s.LoadConfig()
	if err != nil {
		return nil, err
	}
	return s.OpenConfig(loaded)
}

func (s *Session) OpenConfig(loaded config.Config) (*app.App, error) {
	opened, err := app.Open(loaded, s.Options())
	if err != nil {
		return nil, ExitWith(ExitUsage, err)
	}
	return opened, nil
}

// PollFleet polls every source once. With no source configured or detected it
// returns no statuses and no error. A status that is not OK makes a result partial.
func (s *Session) PollFleet(ctx context.Context, withAddons bool) (check.Fleet, []model.SourceStatus, error) {
	loaded, err := s.LoadConfig()
	if err != nil {
		return check.Fleet{}, nil, err
	}
	loaded.Terraform = nil // the caller reads the directories itself
	opened, err := s.OpenConfig(loaded)
	if errors.Is(err, app.ErrNoSources) {
		return check.Fleet{}, nil, nil
	}
	if err != nil {
		return check.Fleet{}, nil, err
	}
	poll := opened.Poll
	if withAddons {
		poll = opened.PollWithLifecycles
	}
	snapshot := poll(ctx)
	s.polled = opened
	return snapshot.Live(), snapshot.Sources, nil
}

// WithCosts adds to each finding that shrinks a pool what that would do to the pods, if PollFleet has reached its cluster.
func (s *Session) WithCosts(ctx context.Context, findings []model.Finding) []model.Finding {
	if s.polled == nil {
		return findings
	}
	return s.polled.WithCosts(ctx, findings)
}

// ReadNamedTerraform stops an upgrade whose --terraform directory cannot be
// read. One from the configuration only leaves its check undone, since a
// colleague's typo elsewhere must not block the night's work.
func (s *Session) ReadNamedTerraform(ctx context.Context) error {
	dirs := make([]config.Terraform, len(s.TerraformDirs))
	for i, dir := range s.TerraformDirs {
		dirs[i].Dir = dir
	}
	checker := check.New(dirs)
	checker.Load(ctx)
	if err := errors.Join(checker.Judge(check.Fleet{}).Problems...); err != nil {
		return ExitWith(ExitUsage, err)
	}
	return nil
}

// AppCommand is the body of a command that needs the sources.
type AppCommand func(ctx context.Context, opened *app.App, args []string, asJSON bool) error

// WithApp is the start of most commands: it checks -o and opens the sources.
func (s *Session) WithApp(run AppCommand) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		asJSON, err := s.WantsJSON()
		if err != nil {
			return err
		}
		opened, err := s.Open()
		if err != nil {
			return err
		}
		err = run(command.Context(), opened, args, asJSON)
		for _, warning := range slices.Concat(opened.Warnings(), opened.FlushNotices()) {
			s.Infof("poolguard: warning: %s", warning)
		}
		return Failure(err)
	}
}

// ReportProblems prints what could not be read, and returns the exit code for it.
func (s *Session) ReportProblems(snapshot *fleet.Snapshot) (exit error) {
	for _, source := range snapshot.Sources {
		if !source.OK() {
			s.Infof("poolguard: %s", app.Trouble(source))
			exit = ExitWith(ExitPartial, nil)
		}
	}
	for _, problem := range slices.Compact(snapshot.TerraformProblems) {
		s.Infof("poolguard: %s", problem)
		exit = ExitWith(ExitUsage, nil)
	}
	return exit
}
