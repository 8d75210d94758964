package cloudtest

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/providers"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/simulators"
)

// variant joins a client to one kind of cluster in its simulator.
type variant struct {
	sim.Variant
	provider  clouds.Provider
	simulator sim.Simulator
}

var variants = allVariants()

func allVariants() (all []variant) {
	simulatorOf := map[model.Cloud]sim.Simulator{}
	for _, simulator := range simulators.All {
		simulatorOf[simulator.Name] = simulator
	}
	for _, provider := range providers.All {
		simulator, found := simulatorOf[provider.Cloud]
		if !found {
			panic("cloudtest: " + provider.Cloud + " has no entry in simulators.All")
		}
		for _, kind := range simulator.Variants {
			all = append(all, variant{Variant: kind, provider: provider, simulator: simulator})
		}
	}
	return all
}
