package app

import (
	"github.com/poolguard/poolguard/internal/clouds/providers"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

// Providers are the clouds that poolguard can write to.
var Providers = providers.All

// SourceKinds lists the kinds of source that a configuration may name.
func SourceKinds() []config.Kind {
	var kinds []config.Kind
	for _, provider := range Providers {
		kinds = append(kinds, config.Kind{Cloud: provider.Cloud, Keys: provider.Keys, Sample: provider.Sample})
	}
	kubeconfig := config.Kind{
		Cloud: kube.Cloud, Keys: []string{"contexts", "writable"}, Sample: "{cloud: kube, contexts: [lab]}", HasNoAccounts: true,
	}
	return append(kinds, kubeconfig)
}

// Clouds lists the names of SourceKinds.
func Clouds() []model.Cloud {
	var names []model.Cloud
	for _, kind := range SourceKinds() {
		names = append(names, kind.Cloud)
	}
	return names
}
