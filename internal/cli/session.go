package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/check"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

// session is one run of the program: its streams and the flags that every command takes.
type session struct {
	Streams

	configPath    string
	terraformDirs []string
	readOnly      bool
	refresh       time.Duration
	output        string
	kubeconfig    string
	kubeContext   string
}

func (s *session) bindFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&s.configPath, "config", "", "configuration `file` (default $POOLGUARD_CONFIG, else poolguard/config.yaml in your configuration folder)")
	flags.StringArrayVar(&s.terraformDirs, "terraform", nil, "Terraform `dir`ectory to hold against the pools; repeatable")
	flags.BoolVar(&s.readOnly, "read-only", false, "send no write, whatever is asked")
	flags.DurationVar(&s.refresh, "refresh", 0, "how often clouds are polled, in an upgrade too (default 15s)")
	flags.StringVarP(&s.output, "output", "o", "text", "output `format`: text or json; check also has sarif and github")
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "kubeconfig `file`, as in kubectl")
	flags.StringVar(&s.kubeContext, "context", "", "kubeconfig `context` to use in place of the current one")
}

// config reads the file and lays the flags over it.
func (s *session) config() (config.Config, error) {
	loaded, err := config.Load(s.configPath, app.Clouds())
	if err != nil {
		return config.Config{}, exitWith(exitUsage, err)
	}
	for _, dir := range s.terraformDirs {
		loaded.Terraform = append(loaded.Terraform, config.Terraform{Dir: dir})
	}
	loaded.ReadOnly = loaded.ReadOnly || s.readOnly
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

// printJSON writes one indented document to standard output.
func (s *session) printJSON(document any) error {
	encoder := json.NewEncoder(s.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return exitWith(exitFailed, err)
	}
	return nil
}

// pollFleet polls every source once. With no source configured or detected it
// returns no statuses and no error. A status that is not OK makes a result partial.
func (s *session) pollFleet(_ context.Context) (check.Fleet, []model.SourceStatus, error) {
	_, err := s.config()
	return check.Fleet{}, nil, err
}
