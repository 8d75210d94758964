// Package simulators lists the simulated clouds.
package simulators

import (
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/sim/capisim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
)

// All has one entry for each cloud in providers.All.
var All = []sim.Simulator{
	ionossim.Simulator,
	ekssim.Simulator,
	gkesim.Simulator,
	ibmsim.Simulator,
	akssim.Simulator,
	capisim.Simulator,
}
