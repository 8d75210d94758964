package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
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
		if taken[name]++; taken[name] > 1 {
			name = fmt.Sprint(name, "-", taken[name])
		}
		sources[i].Name = name
	}
	return sources
}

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
	opened := fleet.Source{Name: source.Name, Cloud: source.Cloud, ReadOnly: env.ReadOnly || source.Cloud == kube.Cloud}
	options := kube.Options{
		ReadOnly: opened.ReadOnly, Kubeconfig: kubeconfig, ClusterContexts: source.ClusterContexts,
		Access: func(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
			return opened.Client.Access(ctx, cluster)
		},
	}
	// Each cluster has a CA of its own, so it cannot share the clouds' connections.
	if _, isNetwork := env.Base.(*http.Transport); !isNetwork {
		options.Base = env.Base
	}
	opened.Clusters = kube.NewConnector(options)
	i := slices.IndexFunc(Providers, func(p clouds.Provider) bool { return p.Cloud == source.Cloud })
	if i < 0 {
		opened.Client = kube.Contexts{Connector: opened.Clusters, Names: source.Contexts}
		return opened, nil
	}
	env.ConfigMaps = opened.Clusters
	var err error
	opened.Client, err = Providers[i].Open(source, env)
	return opened, err
}
