// Package cloudtest joins each cloud's real client to its simulator, in memory,
// and holds the conformance suite that every cloud must pass.
package cloudtest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

// secretVariable holds the account's secret in a fixture's environment.
const secretVariable = "SIMULATED_SECRET"

// All names every writable variant that New can build, and Clouds those that also upgrade control planes.
var (
	All    = namesOf(variants)
	Clouds = namesOf(slices.DeleteFunc(slices.Clone(variants), func(v variant) bool { return v.simulator.SelfHosted }))
)

func namesOf(variants []variant) []string {
	return sim.Map(variants, func(v variant) string { return v.Name })
}

// Spec describes a small world. The zero value is cluster "prod" with one pool,
// "workers", which is a minor version behind it and has room to move both ways.
type Spec struct {
	Seed uint64
	// Pace is sim.DefaultPace if it is zero.
	Pace sim.Pace
	// Pools replaces the default pool. A pool without a Version is at
	// Fixture.From, and one without Sizes has the default pool's size and bounds.
	Pools []sim.PoolSpec
	// UpToDate puts pools without a Version at Fixture.To, as EKS demands
	// before its control plane moves.
	UpToDate bool
	// NodePools names pools of Karpenter's to add, with three nodes each.
	NodePools []string
	// Clusters adds so many more clusters with the same pools: prod-1, prod-2...
	Clusters int
}

// Fixture is a world and the means to reach it. Build it inside a synctest
// bubble if it is to be used in one.
type Fixture struct {
	World   *sim.World
	Account *sim.Account
	// Cluster and Pool are the first of each.
	Cluster *sim.Cluster
	Pool    *sim.Pool
	// From is the pools' version, To the control plane's, and Next what that can move to.
	From, To, Next model.Version

	Provider clouds.Provider
	Wire     sim.Wire
	Source   config.Source
	// Env lacks only ConfigMaps, which Open adds. Its Getenv reads Variables.
	Env       clouds.Env
	Variables map[string]string
	// Kubeconfig is set only where the source needs one.
	Kubeconfig *kube.Kubeconfig
}

// New builds a world on one of All. It panics on any other name.
func New(cloud string, spec Spec) *Fixture {
	i := slices.Index(All, cloud)
	if i < 0 {
		panic(fmt.Sprintf("cloudtest: %q is not one of %v", cloud, All))
	}
	v := variants[i]
	f := &Fixture{World: sim.NewWorld(spec.Seed, spec.Pace), Provider: v.provider, Wire: v.simulator.Wire}
	f.Account = v.simulator.New(f.World, string(v.provider.Cloud))
	versions := f.Account.Traits.Versions
	newest := versions[len(versions)-3:]
	f.From, f.To, f.Next = newest[0], newest[1], newest[2]
	f.addCluster("prod", v, spec)
	for n := range spec.Clusters {
		f.addCluster(fmt.Sprint("prod-", n+1), v, spec)
	}
	f.Cluster = f.Account.Clusters[0]
	f.Pool = f.Cluster.Pools[0]

	network := &sim.Memory{}
	if err := kubesim.Serve(network, f.Account); err != nil {
		panic(err)
	}
	f.Source, f.Variables = v.simulator.LoginByVariable(f.Account, secretVariable)
	f.Source.Cloud = v.provider.Cloud
	f.Source.Name = f.Account.Name
	f.Source.Endpoint = f.Account.Address
	if management := f.Account.Management; management != nil {
		f.Kubeconfig = kube.KubeconfigOf(sim.Kubeconfig(append(slices.Clone(f.Account.Clusters), management)...))
	}
	// Folders that cannot exist keep every client off this machine's real logins.
	nowhere := os.DevNull + ".none"
	f.Env = clouds.Env{Getenv: func(name string) string { return f.Variables[name] }, Home: nowhere, ConfigDir: nowhere, Base: network}
	return f
}

func (f *Fixture) addCluster(name string, v variant, spec Spec) {
	pools, version := spec.Pools, f.From
	if spec.UpToDate {
		version = f.To
	}
	cluster := f.Account.AddCluster(sim.ClusterSpec{Name: name, Kind: v.Kind, Version: f.To})
	if pools == nil {
		pools = []sim.PoolSpec{{Name: "workers"}}
	}
	for _, pool := range pools {
		pool.Version = cmp.Or(pool.Version, version)
		if pool.Sizes == nil {
			// 5 nodes in 3..7 with one zone, 6 in 2..10 with two.
			zones := len(v.Sizes)
			pool.Sizes = v.Sizes
			pool.Min = (v.Sizes[0] - 2) * zones
			pool.Max = (v.Sizes[0] + 2) * zones
		}
		cluster.AddPool(pool)
	}
	for _, name := range spec.NodePools {
		cluster.AddNodePool(name, 3)
	}
}

// Client is one operator's view of a fixture.
type Client struct {
	clouds.Writer
	clouds.ControlPlanes
	Kube   *kube.Connector
	source string
}

// Open returns a new client, wired as the product wires it.
func (f *Fixture) Open() (*Client, error) {
	client := &Client{source: f.Source.Name}
	client.Kube = kube.NewConnector(kube.Options{
		Base: f.Env.Base, ReadOnly: f.Env.ReadOnly, Kubeconfig: f.Kubeconfig,
		Access: func(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
			return client.Access(ctx, cluster)
		},
	})
	env := f.Env
	env.ConfigMaps, env.Contexts = client.Kube, client.Kube
	source, err := f.Provider.Open(f.Source, env)
	if err != nil {
		return nil, err
	}
	client.Writer = source.(clouds.Writer)
	client.ControlPlanes, _ = source.(clouds.ControlPlanes)
	return client, nil
}

// Pools lists every pool, ordered by ref. It fails if any cluster's listing does.
func (c *Client) Pools(ctx context.Context) (pools []model.Pool, err error) {
	var mu sync.Mutex
	var partial error
	err = c.List(ctx, func(listing clouds.Listing) {
		mu.Lock()
		defer mu.Unlock()
		partial = cmp.Or(partial, listing.Err)
		for _, pool := range listing.Pools {
			pool.Source, pool.Ref = c.source, c.source+"/"+pool.Cluster.Name+"/"+pool.Name
			pools = append(pools, pool)
		}
	})
	slices.SortFunc(pools, func(a, b model.Pool) int { return strings.Compare(a.Ref, b.Ref) })
	return pools, cmp.Or(err, partial)
}

// Find returns a pool of cluster prod as a listing shows it.
func (c *Client) Find(ctx context.Context, name string) (model.Pool, error) {
	pools, err := c.Pools(ctx)
	for _, pool := range pools {
		if pool.Cluster.Name == "prod" && pool.Name == name {
			return pool, nil
		}
	}
	return model.Pool{}, cmp.Or(err, fmt.Errorf("prod has no pool %s", name))
}

// Addons implements clouds.Addons for any cloud.
func (c *Client) Addons(ctx context.Context, cluster model.Cluster) ([]addon.Addon, error) {
	cloud, hasAddons := c.Writer.(clouds.Addons)
	if !hasAddons {
		return nil, nil
	}
	return cloud.Addons(ctx, cluster)
}

// PreflightRollback implements clouds.Rollbacks. The engine asks only a cloud that can go back.
func (c *Client) PreflightRollback(ctx context.Context, subject model.Pool, to model.Target) (model.Target, []model.Check) {
	return c.Writer.(clouds.Rollbacks).PreflightRollback(ctx, subject, to)
}
