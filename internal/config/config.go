// Package config reads poolguard's configuration file and finds its folders.
package config

import (
	"maps"

	"github.com/poolguard/poolguard/internal/model"
)

// FormatVersion is the version of the file that this release reads.
const FormatVersion = 1

// Config is the whole configuration file.
type Config struct {
	// Version may be left out, and then means 1.
	Version   int         `yaml:"version,omitempty"`
	Sources   []Source    `yaml:"sources,omitempty"`
	Terraform []Terraform `yaml:"terraform,omitempty"`
	ReadOnly  bool        `yaml:"readOnly,omitempty"`
	// Refresh is how often clouds are polled; --refresh overrides it.
	Refresh Duration `yaml:"refresh,omitempty"`
	// Theme is dark, light or empty to follow COLORFGBG.
	Theme string `yaml:"theme,omitempty"`
	// Operator is the name that goes into records; $POOLGUARD_OPERATOR overrides it.
	Operator string `yaml:"operator,omitempty"`
	// Notify lists the webhooks that are told of every run.
	Notify []Notify `yaml:"notify,omitempty"`

	// Path is the file that was read, or empty if there is none.
	Path string `yaml:"-"`
	// Warnings name the keys that have no effect.
	Warnings []string `yaml:"-"`
}

// Source is one account, or one set of kubeconfig contexts.
type Source struct {
	Cloud model.Cloud `yaml:"cloud"`
	// Name defaults to the cloud.
	Name     string `yaml:"name,omitempty"`
	Endpoint string `yaml:"endpoint,omitempty"`
	ReadOnly bool   `yaml:"readOnly,omitempty"`
	// Writable lets a source that is only a kubeconfig change Karpenter's NodePools.
	Writable bool `yaml:"writable,omitempty"`
	// ClusterContexts maps a cluster's name to the kubeconfig context that reaches it.
	ClusterContexts map[string]string `yaml:"clusterContexts,omitempty"`
	// AutoscalerStatus is the NAMESPACE/NAME of the cluster autoscaler's ConfigMap, where that is not the default.
	AutoscalerStatus string `yaml:"autoscalerStatus,omitempty"`
	// Labels apply to every cluster, and Clusters adds to them by a cluster's name.
	Labels   model.Labels       `yaml:"labels,omitempty"`
	Clusters map[string]Cluster `yaml:"clusters,omitempty"`

	// TokenEnv and APIKeyEnv name the variable that holds the secret.
	TokenEnv  string `yaml:"tokenEnv,omitempty"`
	APIKeyEnv string `yaml:"apiKeyEnv,omitempty"`
	// AuthEndpoint is the login service, where a cloud has one apart from Endpoint.
	AuthEndpoint string `yaml:"authEndpoint,omitempty"`
	// CredentialsFile is a key file to use in place of the default credentials.
	CredentialsFile string `yaml:"credentialsFile,omitempty"`
	// InstanceMetadata allows credentials from the machine's metadata service.
	InstanceMetadata bool `yaml:"instanceMetadata,omitempty"`

	// ReadAdminSecret lets Cluster API's own kubeconfig for a cluster stand in for a context.
	ReadAdminSecret bool `yaml:"readAdminSecret,omitempty"`

	Profile       string   `yaml:"profile,omitempty"`
	Regions       []string `yaml:"regions,omitempty"`
	Projects      []string `yaml:"projects,omitempty"`
	Subscriptions []string `yaml:"subscriptions,omitempty"`
	Contexts      []string `yaml:"contexts,omitempty"`

	// Problem says why this source must send nothing, if so.
	Problem string `yaml:"-"`
}

// Cluster is what the file says of one cluster.
type Cluster struct {
	Labels model.Labels `yaml:"labels,omitempty"`
}

// LabelsOf returns the source's labels, overridden by those of one of its clusters.
func (s Source) LabelsOf(cluster string) model.Labels {
	labels := model.Labels{}
	maps.Copy(labels, s.Labels)
	maps.Copy(labels, s.Clusters[cluster].Labels)
	return labels
}

// Notify is one webhook.
type Notify struct {
	// URLEnv names the variable that holds the URL, which is a secret.
	URLEnv string `yaml:"urlEnv"`
}

// Terraform is a root module, or a repository that holds some.
type Terraform struct {
	Dir string `yaml:"dir"`
	// VarFiles are relative to Dir.
	VarFiles  []string `yaml:"varFiles,omitempty"`
	Workspace string   `yaml:"workspace,omitempty"`
	// StateCommand prints the state. It runs in Dir, without a shell.
	StateCommand []string `yaml:"stateCommand,omitempty"`
}
