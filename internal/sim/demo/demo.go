// Package demo serves a simulated fleet on loopback, and writes the files that
// point poolguard at it.
package demo

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

//go:embed terraform
var terraform embed.FS

//go:embed rollout.yaml
var rollout []byte

// MaxPools is the largest fleet that Start generates.
const MaxPools = 100_000

// Options says which fleet to serve. The zero value, with a Dir, is the mixed
// fleet that shows each problem once.
type Options struct {
	// Dir receives the files, and holds the state. It is created if need be.
	Dir string
	// Pools asks for a generated fleet of exactly so many pools, without Terraform.
	Pools int
	// Clusters spreads the generated pools over so many clusters; without Pools
	// each gets three.
	Clusters int
	// Latency delays every request, to the clouds and to the clusters.
	Latency time.Duration
	// Speed makes rolls and the autoscaler so many times faster. Zero means 1.
	Speed float64
}

// Fleet is a running demo.
type Fleet struct {
	World      *sim.World
	ConfigPath string
	// TerraformDir is empty for a generated fleet.
	TerraformDir string

	dir       string
	network   sim.Loopback
	variables map[string]string
}

// Start builds the fleet and serves it until Close.
func Start(options Options) (*Fleet, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	world := sim.NewWorld(1, sim.DefaultPace().Faster(cmp.Or(options.Speed, 1)))
	f := &Fleet{World: world, dir: dir, ConfigPath: filepath.Join(dir, "config.yaml"), variables: map[string]string{}}
	if options.Pools > 0 || options.Clusters > 0 {
		generate(world, cmp.Or(options.Pools, 3*options.Clusters), options.Clusters)
	} else {
		showcase(world)
		f.TerraformDir = filepath.Join(dir, "infra")
	}
	if err := f.serve(options.Latency); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the demo: %w", err), f.Close())
	}
	return f, nil
}

func (o Options) check() error {
	switch {
	case o.Dir == "":
		return errors.New("the demo needs a folder for its files")
	case o.Pools < 0 || o.Pools > MaxPools:
		return fmt.Errorf("the demo holds 1 to %d pools, not %d", MaxPools, o.Pools)
	case o.Clusters < 0 || (o.Pools > 0 && o.Clusters > o.Pools):
		return fmt.Errorf("%d pools cannot fill %d clusters: ask for fewer clusters", o.Pools, o.Clusters)
	case o.Speed < 0:
		return errors.New("the demo's speed must be above zero")
	}
	return nil
}

// Close stops the servers. It leaves the files.
func (f *Fleet) Close() error { return f.network.Close() }

// Env returns the KEY=value settings that point poolguard at the demo, and keep
// it away from real credentials, state and hosts.
func (f *Fleet) Env() []string {
	return sim.Map(slices.Sorted(maps.Keys(f.variables)), func(name string) string { return name + "=" + f.variables[name] })
}

func (f *Fleet) serve(latency time.Duration) error {
	var file config.Config
	var ownClusters []*sim.Cluster
	for _, account := range f.World.Accounts() {
		if err := kubesim.Serve(&f.network, account); err != nil {
			return err
		}
		account.SetLatency(latency)
		for _, cluster := range account.Clusters {
			cluster.SetLatency(latency)
		}
		entry, err := f.source(account)
		if err != nil {
			return err
		}
		file.Sources = append(file.Sources, entry)
		if cloud, hasCloud := simulatorOf(account); !hasCloud || cloud.NeedsContexts || cloud.SelfHosted {
			ownClusters = append(ownClusters, account.Clusters...)
		}
		if account.Management != nil {
			ownClusters = append(ownClusters, account.Management)
		}
	}
	if f.TerraformDir != "" {
		// A roll takes seconds here, so the small fleet is polled to match.
		file.Refresh = config.Duration(2 * time.Second)
		file.Terraform = []config.Terraform{{Dir: f.TerraformDir}}
		if err := errors.Join(f.writeTerraform(), write(filepath.Join(f.dir, "rollout.yaml"), rollout)); err != nil {
			return err
		}
	}
	text, err := yaml.Marshal(file)
	if err != nil {
		return err
	}
	f.variables["AWS_EC2_METADATA_DISABLED"] = "true"
	f.variables["XDG_STATE_HOME"] = filepath.Join(f.dir, "state")
	f.variables["POOLGUARD_CONFIG"] = f.ConfigPath
	f.variables["KUBECONFIG"] = filepath.Join(f.dir, "kubeconfig")
	return errors.Join(write(f.ConfigPath, text), write(f.variables["KUBECONFIG"], sim.Kubeconfig(ownClusters...)))
}

func (f *Fleet) writeTerraform() error {
	return fs.WalkDir(terraform, "terraform", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := terraform.ReadFile(path)
		if err != nil {
			return err
		}
		return write(filepath.Join(f.TerraformDir, path[len("terraform"):]), text)
	})
}

func write(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
