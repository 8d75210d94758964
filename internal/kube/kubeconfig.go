package kube

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs from several vendors use it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/poolguard/poolguard/internal/model"
)

// Kubeconfig is the user's kubeconfig, found as kubectl finds it. A nil
// Kubeconfig has no contexts.
type Kubeconfig struct {
	rules   *clientcmd.ClientConfigLoadingRules
	context string
	// text, if set, stands in for the files.
	text []byte

	mu     sync.Mutex
	loaded *clientcmdapi.Config
}

// NewKubeconfig takes the values of --kubeconfig and --context, which may be empty.
func NewKubeconfig(path, context string) *Kubeconfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	rules.MigrationRules = nil // reading must not copy files about
	rules.WarnIfAllMissing = false
	return &Kubeconfig{rules: rules, context: context}
}

// KubeconfigOf returns a kubeconfig that is not in a file.
func KubeconfigOf(text []byte) *Kubeconfig {
	return &Kubeconfig{rules: &clientcmd.ClientConfigLoadingRules{}, text: text}
}

// Check returns an error if the file cannot be read or lacks the context asked for.
func (k *Kubeconfig) Check() error {
	loaded, err := k.load()
	if err != nil {
		return err
	}
	if k.context != "" && loaded.Contexts[k.context] == nil {
		return k.unknownContext(k.context)
	}
	return nil
}

// Current is the context that kubectl would use, or empty.
func (k *Kubeconfig) Current() string {
	loaded, err := k.load()
	if err != nil {
		return ""
	}
	if k != nil && k.context != "" {
		return k.context
	}
	return loaded.CurrentContext
}

// Contexts lists the names of all contexts, sorted.
func (k *Kubeconfig) Contexts() []string {
	loaded, err := k.load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(loaded.Contexts))
}

func (k *Kubeconfig) load() (*clientcmdapi.Config, error) {
	if k == nil {
		return clientcmdapi.NewConfig(), nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.loaded == nil {
		read := k.rules.Load
		if k.text != nil {
			read = func() (*clientcmdapi.Config, error) { return clientcmd.Load(k.text) }
		}
		loaded, err := read()
		if err != nil {
			return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
		}
		k.loaded = loaded
	}
	return k.loaded, nil
}

// forget makes the next use read the file again, since a login may rewrite it.
func (k *Kubeconfig) forget() {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.loaded = nil
}

// address returns the server of a context in comparable form, or empty.
func (k *Kubeconfig) address(context string) string {
	loaded, err := k.load()
	if err != nil || loaded.Contexts[context] == nil {
		return ""
	}
	if cluster := loaded.Clusters[loaded.Contexts[context].Cluster]; cluster != nil {
		return NormalAddress(cluster.Server)
	}
	return ""
}

// contextAt returns a context for the address, the current one first.
func (k *Kubeconfig) contextAt(address string) string {
	if address == "" {
		return ""
	}
	address = NormalAddress(address)
	for _, name := range append([]string{k.Current()}, k.Contexts()...) {
		if k.address(name) == address {
			return name
		}
	}
	return ""
}

func (k *Kubeconfig) restConfig(context string) (*rest.Config, error) {
	loaded, err := k.load()
	if err != nil {
		return nil, err
	}
	if loaded.Contexts[context] == nil {
		return nil, k.unknownContext(context)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, context, &clientcmd.ConfigOverrides{}, k.rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig context %q: %w", context, err)
	}
	if config.ExecProvider != nil {
		// A plugin that read the terminal would steal the dashboard's keys.
		config.ExecProvider.StdinUnavailable = true
		config.ExecProvider.StdinUnavailableMessage = "log in with kubectl first"
	}
	return config, nil
}

func (k *Kubeconfig) unknownContext(name string) error {
	advice := model.Suggest(name, k.Contexts(), "`kubectl config get-contexts` lists them")
	return fmt.Errorf("the kubeconfig has no context %q; %s", name, advice)
}

// NormalAddress spells an API server's URL so that equal servers compare equal.
func NormalAddress(address string) string {
	if address == "" {
		return ""
	}
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), ":443") + strings.TrimRight(parsed.Path, "/")
}
