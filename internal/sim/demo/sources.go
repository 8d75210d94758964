package demo

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/simulators"
)

// simulatorOf reports false for the self-managed clusters, which have no cloud.
func simulatorOf(account *sim.Account) (sim.Simulator, bool) {
	i := slices.IndexFunc(simulators.All, func(cloud sim.Simulator) bool { return cloud.Name == account.Traits.Cloud })
	if i < 0 {
		return sim.Simulator{}, false
	}
	return simulators.All[i], true
}

// source returns an account's entry in the configuration. Each names its login
// outright, so that no client goes looking for a real one.
func (f *Fleet) source(account *sim.Account) (entry config.Source, err error) {
	switch cloud, hasCloud := simulatorOf(account); {
	case !hasCloud:
		entry.Contexts = sim.Map(account.Clusters, func(c *sim.Cluster) string { return c.Name })
	case cloud.LoginByFile != nil:
		var text string
		entry, text = cloud.LoginByFile(account)
		entry.CredentialsFile = filepath.Join(f.dir, "credentials", account.Name)
		err = write(entry.CredentialsFile, []byte(text))
	default:
		var variables map[string]string
		name := "POOLGUARD_DEMO_" + strings.ToUpper(strings.ReplaceAll(account.Name, "-", "_"))
		entry, variables = cloud.LoginByVariable(account, name)
		maps.Copy(f.variables, variables)
	}
	entry.Cloud, entry.Name = account.Traits.Cloud, account.Name
	if account.Management == nil {
		entry.Endpoint = account.Address
	}
	return entry, err
}
