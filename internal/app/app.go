// Package app is what the dashboard and the commands both call: it opens the
// sources and owns the running upgrades.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/report/notify"
	"github.com/poolguard/poolguard/internal/terraform/check"
)

// DefaultRefresh is the time between two polls unless the operator sets another.
const DefaultRefresh = 15 * time.Second

// ErrNoSources means that there is neither a configuration nor a login to go by.
var ErrNoSources = errors.New(`no source is configured, and no credentials were found. To add one, do any of these:
  log in with your cloud's own tool, or export its credentials (such as IONOS_TOKEN or AWS_PROFILE)
  select a kubeconfig context, with kubectl or with --context
  run "` + model.Program + ` init" to write a configuration file
To look around first, run "` + model.Program + ` demo", which needs no account`)

// Options are what the environment and the flags add to the configuration.
type Options struct {
	Kubeconfig, Context string
	// Env and StateDir replace those of this process.
	Env      *clouds.Env
	StateDir string
}

// App is an opened configuration.
type App struct {
	Config  config.Config
	Refresh time.Duration
	// FirstFilter is the query with which the dashboard opens.
	FirstFilter string

	kubeconfig *kube.Kubeconfig
	operator   string
	sources    []fleet.Source
	fleet      *fleet.Fleet
	checker    *check.Checker
	disk       *store.Disk
	// notifier is nil in read-only mode.
	notifier *notify.Notifier
	// loadTerraform is for commands whose poll left the directories out.
	loadTerraform sync.Once
	latest        atomic.Pointer[fleet.Snapshot]
	serving       atomic.Bool
	runs          runs
}

// Open builds the clients. It sends no request.
func Open(cfg config.Config, options Options) (*App, error) {
	env, kubeconfig := options.env(), kube.NewKubeconfig(options.Kubeconfig, options.Context)
	if options.Kubeconfig != "" || options.Context != "" {
		if err := kubeconfig.Check(); err != nil {
			return nil, err
		}
	}
	if len(cfg.Sources) == 0 {
		cfg.Sources = detect(env, kubeconfig, false)
	}
	if len(cfg.Sources) == 0 {
		return nil, cmp.Or(kubeconfig.Check(), ErrNoSources)
	}
	if options.Context != "" {
		cfg.Sources = withContext(cfg.Sources, options.Context)
	}
	disk, err := options.Disk()
	if err != nil {
		return nil, err
	}
	a := &App{Config: cfg, Refresh: cmp.Or(time.Duration(cfg.Refresh), DefaultRefresh), disk: disk, kubeconfig: kubeconfig}
	a.operator, err = operatorName(env.Getenv("POOLGUARD_OPERATOR"), cfg.Operator)
	if err != nil {
		return nil, err
	}
	for _, source := range cfg.Sources {
		env.ReadOnly = cfg.ReadOnly || source.ReadOnly
		opened, err := openSource(source, env, kubeconfig)
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", source.Name, err)
		}
		a.sources = append(a.sources, opened)
	}
	if len(cfg.Terraform) > 0 {
		a.checker = check.New(cfg.Terraform)
	}
	a.openNotifier(env.Getenv)
	a.fleet = fleet.New(a.sources, a.Refresh, a.checker, a.disk)
	a.runs.changed = make(chan struct{}, 1)
	return a, nil
}

func (o Options) env() clouds.Env {
	if o.Env != nil {
		return *o.Env
	}
	home, _ := os.UserHomeDir() // without one, no login file is found
	return clouds.Env{Getenv: os.Getenv, Home: home, ConfigDir: config.UserDir()}
}

// Disk returns the store of journals and history.
func (o Options) Disk() (*store.Disk, error) {
	if o.StateDir != "" {
		return store.NewDisk(o.StateDir), nil
	}
	dir, err := config.StateDir()
	return store.NewDisk(dir), err
}

// Poll asks every source, cluster and Terraform directory once.
func (a *App) Poll(ctx context.Context) *fleet.Snapshot { return a.poll(ctx, fleet.Scope{}) }

// PollWithLifecycles is Poll, and also asks what is to become of each cluster's version.
func (a *App) PollWithLifecycles(ctx context.Context) *fleet.Snapshot {
	return a.poll(ctx, fleet.Scope{Lifecycles: true})
}

func (a *App) poll(ctx context.Context, scope fleet.Scope) *fleet.Snapshot {
	if !scope.CloudsOnly {
		a.loadTerraform.Do(func() {})
	}
	snapshot := a.fleet.Poll(ctx, scope)
	a.latest.Store(snapshot)
	return snapshot
}

// History returns the writes made from this machine, oldest first.
func (a *App) History() ([]record.Entry, error) { return a.disk.History() }

// ReadOnly reports whether no source takes a write.
func (a *App) ReadOnly() bool {
	return !slices.ContainsFunc(a.sources, func(s fleet.Source) bool { return !s.ReadOnly })
}
