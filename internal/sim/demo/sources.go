package demo

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/akssim"
	"github.com/poolguard/poolguard/internal/sim/ekssim"
	"github.com/poolguard/poolguard/internal/sim/gkesim"
)

// configFile is the part of poolguard's configuration that the demo writes.
type configFile struct {
	Sources   []source    `yaml:"sources"`
	Terraform []directory `yaml:"terraform,omitempty"`
	Refresh   string      `yaml:"refresh,omitempty"`
}

type directory struct {
	Dir string `yaml:"dir"`
}

type source struct {
	Cloud           model.Cloud `yaml:"cloud"`
	Name            string      `yaml:"name"`
	Endpoint        string      `yaml:"endpoint,omitempty"`
	AuthEndpoint    string      `yaml:"authEndpoint,omitempty"`
	TokenEnv        string      `yaml:"tokenEnv,omitempty"`
	APIKeyEnv       string      `yaml:"apiKeyEnv,omitempty"`
	CredentialsFile string      `yaml:"credentialsFile,omitempty"`
	Profile         string      `yaml:"profile,omitempty"`
	Regions         []string    `yaml:"regions,omitempty,flow"`
	Projects        []string    `yaml:"projects,omitempty,flow"`
	Subscriptions   []string    `yaml:"subscriptions,omitempty,flow"`
	Contexts        []string    `yaml:"contexts,omitempty,flow"`
}

// source returns an account's entry in the configuration. Each names its login
// outright, so that no client goes looking for a real one.
func (f *Fleet) source(account *sim.Account) (source, error) {
	entry := source{Cloud: account.Traits.Cloud, Name: account.Name, Endpoint: account.Address}
	var err error
	switch entry.Cloud {
	case "ionos":
		entry.TokenEnv = f.export(account)
	case "eks":
		entry.Profile, entry.Regions = "demo", []string{account.Traits.Region}
		entry.CredentialsFile, err = f.keyFile(account, "[demo]\naws_access_key_id = %s\naws_secret_access_key = %s\n", ekssim.AccessKey, account.Secret)
	case "gke":
		entry.Projects, entry.AuthEndpoint = []string{gkesim.Project}, account.Address+gkesim.TokenPath
		entry.CredentialsFile, err = f.keyFile(account, "%s", gkesim.Credentials(account))
	case "ibm":
		entry.APIKeyEnv, entry.AuthEndpoint = f.export(account), account.Address
	case "aks":
		entry.Subscriptions, entry.TokenEnv = []string{akssim.Subscription}, f.export(account)
		f.variables[entry.TokenEnv] = account.AccessToken()
	default:
		entry.Contexts = sim.Map(account.Clusters, func(c *sim.Cluster) string { return c.Name })
	}
	return entry, err
}

// export puts an account's secret in the environment and returns the variable's name.
func (f *Fleet) export(account *sim.Account) string {
	name := "POOLGUARD_DEMO_" + strings.ToUpper(strings.ReplaceAll(account.Name, "-", "_"))
	f.variables[name] = account.Secret
	return name
}

// keyFile writes an account's credentials and returns their path.
func (f *Fleet) keyFile(account *sim.Account, format string, args ...any) (string, error) {
	path := filepath.Join(f.dir, "credentials", account.Name)
	return path, write(path, fmt.Appendf(nil, format, args...))
}
