package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"regexp"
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
			return nil, k.loadError(err)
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

// Context is a kubeconfig's context, with its server in comparable form.
type Context struct{ Name, Address string }

// Servers is Contexts with each one's server.
func (k *Kubeconfig) Servers() (contexts []Context) {
	for _, name := range k.Contexts() {
		contexts = append(contexts, Context{Name: name, Address: k.address(name)})
	}
	return contexts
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
		return nil, contextError(loaded, context, err)
	}
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil {
		return nil, contextError(loaded, context, err)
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
		return "an address that is not a URL" // it may hold a password
	}
	return parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), ":443") + strings.TrimRight(parsed.Path, "/")
}

// client-go's errors about a kubeconfig have no types, and quote it: tokens, passwords and keys. So none is
// passed on. Each is recognized by a phrase, and replaced with words of our own.
var kubeconfigMistakes = []struct{ phrase, cause string }{
	{"duplicate name", "two of its users, clusters or contexts have the same name; rename or remove one"},
	{"illegal base64", "a field whose name ends in -data is not base64"},
	{"proxy-url", "its proxy-url is not a URL that begins with http://, https:// or socks5://"},
	{"host must be a URL", "its server is not a URL"},
	{"unable to read certificate-authority", "the file that certificate-authority names cannot be read"},
	{"unable to read client-cert", "the file that client-certificate names cannot be read"},
	{"unable to read client-key", "the file that client-key names cannot be read"},
	{"are both specified", "it gives a certificate or a key both as a file and as -data; keep one"},
	{"more than one authentication method", "its user has more than one way to log in; keep one"},
	{"client-key-data or client-key must be specified", "its user has a client certificate and no key"},
	{"exec authentication plugin", "its user's exec plugin needs a command, an apiVersion and an interactiveMode"},
	{"no server found", "its cluster has no server"},
	{"no configuration has been provided", "its cluster is missing, or has no server"},
	{"no such file", "the file that tokenFile names cannot be read"},
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

func kubeconfigMistake(err error) string {
	if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
		return match[1] + " is not valid YAML"
	}
	for _, known := range kubeconfigMistakes {
		if strings.Contains(err.Error(), known.phrase) {
			return known.cause
		}
	}
	return "it does not have the form of a kubeconfig; `kubectl config view` says more"
}

// loadError names the first of the files that cannot be used.
func (k *Kubeconfig) loadError(loadErr error) error {
	for _, path := range k.rules.GetLoadingPrecedence() {
		_, err := clientcmd.LoadFromFile(path)
		unreadable, isUnreadable := errors.AsType[*fs.PathError](err)
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist) && k.rules.ExplicitPath == "":
		case isUnreadable:
			return fmt.Errorf("cannot read the kubeconfig: %w", unreadable)
		default:
			return fmt.Errorf("cannot read the kubeconfig %s: %s", path, kubeconfigMistake(err))
		}
	}
	return fmt.Errorf("cannot read the kubeconfig: %s", kubeconfigMistake(loadErr))
}

func contextError(loaded *clientcmdapi.Config, context string, err error) error {
	file := cmp.Or(loaded.Contexts[context].LocationOfOrigin, "the kubeconfig")
	return fmt.Errorf("context %q in %s cannot be used: %s", context, file, kubeconfigMistake(err))
}
