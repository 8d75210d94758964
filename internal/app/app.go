// Package app is what the dashboard and the commands both call: it opens the
// sources and owns the running upgrades.
package app

import (
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

// Clouds lists the kinds of source that a configuration may name.
func Clouds() []model.Cloud {
	var names []model.Cloud
	for _, provider := range Providers {
		names = append(names, provider.Cloud)
	}
	return append(names, kube.Cloud)
}
