// Package providers lists the clouds that poolguard can write to.
package providers

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/aks"
	"github.com/poolguard/poolguard/internal/clouds/capi"
	"github.com/poolguard/poolguard/internal/clouds/eks"
	"github.com/poolguard/poolguard/internal/clouds/gke"
	"github.com/poolguard/poolguard/internal/clouds/ibm"
	"github.com/poolguard/poolguard/internal/clouds/ionos"
)

// All has one line for each cloud.
var All = []clouds.Provider{
	ionos.Provider,
	eks.Provider,
	gke.Provider,
	ibm.Provider,
	aks.Provider,
	capi.Provider,
}
