package cloudtest

import (
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/aks"
	"github.com/poolguard/poolguard/internal/clouds/eks"
	"github.com/poolguard/poolguard/internal/clouds/gke"
	"github.com/poolguard/poolguard/internal/clouds/ibm"
	"github.com/poolguard/poolguard/internal/clouds/ionos"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/sim/ionossim"
)

// secretVariable holds the account's secret in a fixture's environment.
const secretVariable = "SIMULATED_SECRET"

// variant joins a client to its simulator.
type variant struct {
	name     string
	provider clouds.Provider
	simulate func(*sim.World, string) *sim.Account
	// kind is the cluster's kind, and sizes the default pool's size in each zone.
	kind  string
	sizes []int
	// configure completes the source, and the environment, for an account.
	configure func(*Fixture)
}

func withToken(f *Fixture) { f.Source.TokenEnv = secretVariable }

var variants = []variant{
	{name: "ionos", provider: ionos.Provider, simulate: ionossim.New, sizes: []int{5}, configure: withToken},
	{name: "eks", provider: eks.Provider, simulate: ekssim.New, sizes: []int{3, 3}, configure: withAWSKeys},
	{name: "gke", provider: gke.Provider, simulate: gkesim.New, sizes: []int{3, 3}, configure: withGoogleToken},
	{name: "ibm-vpc", provider: ibm.Provider, simulate: ibmsim.New, kind: ibmsim.VPC, sizes: []int{3, 3}, configure: withAPIKey},
	{name: "ibm-classic", provider: ibm.Provider, simulate: ibmsim.New, kind: ibmsim.Classic, sizes: []int{3, 3}, configure: withAPIKey},
	{name: "aks", provider: aks.Provider, simulate: akssim.New, sizes: []int{5}, configure: withAzureToken},
}

func (v variant) source(account *sim.Account) config.Source {
	return config.Source{Cloud: v.provider.Cloud, Name: account.Name, Endpoint: account.Address}
}

func withAWSKeys(f *Fixture) {
	f.Source.Regions = []string{f.Account.Traits.Region}
	f.Variables["AWS_ACCESS_KEY_ID"], f.Variables["AWS_SECRET_ACCESS_KEY"] = ekssim.AccessKey, f.Account.Secret
}

func withGoogleToken(f *Fixture) {
	f.Source.Projects, f.Source.TokenEnv = []string{gkesim.Project}, secretVariable
	f.Variables[secretVariable] = f.Account.AccessToken()
}

func withAPIKey(f *Fixture) {
	f.Source.APIKeyEnv, f.Source.AuthEndpoint = secretVariable, f.Account.Address
}

func withAzureToken(f *Fixture) {
	f.Source.Subscriptions, f.Source.TokenEnv = []string{akssim.Subscription}, secretVariable
	f.Variables[secretVariable] = f.Account.AccessToken()
}
