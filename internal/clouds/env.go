package clouds

import (
	"context"
	"net/http"
	"strings"

	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/transport"
)

// Env is what a cloud is given of the world around it.
type Env struct {
	Getenv func(string) string
	// Home and ConfigDir are the user's home and configuration folders.
	Home, ConfigDir string
	// Base replaces the network, TLS included, in tests. It is nil in production.
	// Wrap it with transport.NewClient.
	Base     http.RoundTripper
	ReadOnly bool
	// ConfigMaps reaches this source's clusters, for a cloud that keeps bounds there.
	ConfigMaps ConfigMaps
	// Contexts reaches the kubeconfig's clusters, for a cloud whose API is one of them.
	Contexts Contexts
}

// Contexts opens the Kubernetes API behind a kubeconfig context.
type Contexts interface {
	Objects(ctx context.Context, name string) (kubeobject.API, error)
}

// Variable returns the first of these environment variables that is set,
// without the line end that a file may have left on it.
func (e Env) Variable(names ...string) string {
	for _, name := range names {
		if name == "" {
			continue
		}
		if value := strings.TrimSpace(e.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// NamedSecret returns the variable that a source's key names.
func (e Env) NamedSecret(key, name string) (string, error) {
	if value := e.Variable(name); value != "" {
		return value, nil
	}
	return "", transport.Errorf(transport.LoggedOut, "%s, which %s names, is empty", ShownName(name), key)
}

// ShownName returns a variable's name, unless it may be a secret pasted in place of one.
func ShownName(name string) string {
	if name != strings.ToUpper(name) || len(name) > 64 {
		return "the variable"
	}
	return name
}
