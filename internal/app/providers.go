package app

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/aks"
	"github.com/poolguard/poolguard/internal/clouds/eks"
	"github.com/poolguard/poolguard/internal/clouds/gke"
	"github.com/poolguard/poolguard/internal/clouds/ibm"
	"github.com/poolguard/poolguard/internal/clouds/ionos"
)

// Providers are the clouds that poolguard can write to, one line each.
var Providers = []clouds.Provider{
	ionos.Provider,
	eks.Provider,
	gke.Provider,
	ibm.Provider,
	aks.Provider,
}
