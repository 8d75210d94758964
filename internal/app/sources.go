package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Detect returns a source for every profile, project and context on this machine.
func Detect(options Options) []config.Source {
	return detect(options.env(), kube.NewKubeconfig(options.Kubeconfig, options.Context), true)
}

func detect(env clouds.Env, kubeconfig *kube.Kubeconfig, all bool) []config.Source {
	var sources []config.Source
	for _, provider := range Providers {
		sources = append(sources, provider.Detect(env, all)...)
	}
	if contexts := kubeconfig.Contexts(); all && len(contexts) > 0 {
		sources = append(sources, config.Source{Cloud: kube.Cloud, Contexts: contexts})
	} else if kubeconfig.Current() != "" {
		sources = append(sources, config.Source{Cloud: kube.Cloud})
	}
	taken := map[string]int{}
	for i, source := range sources {
		name := cmp.Or(source.Name, string(source.Cloud))
		taken[name]++
		if taken[name] > 1 {
			name = fmt.Sprint(name, "-", taken[name])
		}
		sources[i].Name = name
	}
	return sources
}

// Contexts lists those of the kubeconfig, which it may have to read.
func (a *App) Contexts() []kube.Context { return a.kubeconfig.Servers() }

// OtherContextError ends a dashboard that is to be opened again, as if with --context.
type OtherContextError struct{ Name string }

func (e OtherContextError) Error() string { return "the dashboard was left for context " + e.Name }

// withContext makes sure that the context named by --context is shown.
func withContext(sources []config.Source, name string) []config.Source {
	shown := slices.ContainsFunc(sources, func(s config.Source) bool {
		return s.Cloud == kube.Cloud && (len(s.Contexts) == 0 || slices.Contains(s.Contexts, name))
	})
	if shown {
		return sources
	}
	return append(slices.Clone(sources), config.Source{Cloud: kube.Cloud, Name: "context", Contexts: []string{name}})
}

func openSource(source config.Source, env clouds.Env, kubeconfig *kube.Kubeconfig) (fleet.Source, error) {
	readOnly := env.ReadOnly || (source.Cloud == kube.Cloud && !source.Writable)
	opened := fleet.Source{Name: source.Name, Cloud: source.Cloud, ReadOnly: readOnly}
	opened.Labels = source.LabelsOf
	options := kube.Options{
		Base: env.Base, ReadOnly: opened.ReadOnly, Kubeconfig: kubeconfig, ClusterContexts: source.ClusterContexts,
		AutoscalerStatus: source.AutoscalerStatus,
		Access: func(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
			return opened.Client.Access(ctx, cluster)
		},
	}
	opened.Clusters = kube.NewConnector(options)
	i := slices.IndexFunc(Providers, func(p clouds.Provider) bool { return p.Cloud == source.Cloud })
	if i < 0 {
		opened.Client = kube.Contexts{Connector: opened.Clusters, Names: source.Contexts}
		return opened, nil
	}
	if source.Problem != "" {
		opened.Client = misconfigured{transport.Errorf(transport.Rejected, "%s", source.Problem)}
		return opened, nil
	}
	env.ConfigMaps, env.Contexts = opened.Clusters, opened.Clusters
	var err error
	opened.Client, err = Providers[i].Open(source, env)
	return opened, err
}

// misconfigured stands in for a source that must send nothing.
type misconfigured struct{ err error }

func (m misconfigured) List(context.Context, func(clouds.Listing)) error { return m.err }
func (m misconfigured) Login() clouds.Login                              { return clouds.Login{} }

func (m misconfigured) Access(context.Context, model.Cluster) (clouds.Access, error) {
	return clouds.Access{}, m.err
}

// Warnings returns what has no effect in the configuration, as far as the last poll tells.
func (a *App) Warnings() []string {
	snapshot := a.latest.Load()
	if snapshot == nil {
		return a.Config.Warnings
	}
	warnings := slices.Clone(a.Config.Warnings)
	for _, source := range a.Config.Sources {
		warnings = append(warnings, unusedContexts(source, snapshot)...)
	}
	return warnings
}

// unusedContexts warns of each clusterContexts entry that names no cluster, if the source answered.
func unusedContexts(source config.Source, snapshot *fleet.Snapshot) (warnings []string) {
	if !slices.ContainsFunc(snapshot.Sources, func(s model.SourceStatus) bool { return s.Name == source.Name && s.OK() }) {
		return nil
	}
	var names []string
	for _, cluster := range snapshot.Clusters {
		if cluster.Source == source.Name {
			names = append(names, cluster.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(source.ClusterContexts)) {
		if !slices.Contains(names, name) {
			advice := model.Suggest(name, names, "correct or remove the entry")
			warning := fmt.Sprintf("clusterContexts names %q, and source %s has no such cluster; %s", name, source.Name, advice)
			warnings = append(warnings, warning)
		}
	}
	return warnings
}
