// Package kube is all that poolguard asks of a Kubernetes API: nodes, pending
// pods, the autoscaler's status, disruption budgets, drains, and the ConfigMaps
// and Leases that operators share.
package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/rest"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Options says how one source's clusters are reached.
type Options struct {
	// Base replaces the network, TLS included. Nil means the network.
	Base     http.RoundTripper
	ReadOnly bool
	// Kubeconfig may be nil.
	Kubeconfig *Kubeconfig
	// ClusterContexts maps a cluster's name to the context that reaches it.
	ClusterContexts map[string]string
	// AutoscalerStatus is the NAMESPACE/NAME of the autoscaler's ConfigMap, or empty for the default.
	AutoscalerStatus string
	// Access returns the cloud's own way in.
	Access func(context.Context, model.Cluster) (clouds.Access, error)
}

// Connector hands out one Client for each cluster of a source.
type Connector struct {
	options Options
	opening singleflight.Group
	clients sync.Map // model.ClusterID to *Client
}

// NewConnector sends no request.
func NewConnector(options Options) *Connector { return &Connector{options: options} }

// Client reaches the cluster through the context that the configuration names,
// else through a context with its address, else with the cloud's credentials.
func (c *Connector) Client(ctx context.Context, cluster model.Cluster) (*Client, error) {
	if cached, ok := c.clients.Load(cluster.ID); ok {
		if client := cached.(*Client); !client.loggedOut.Load() {
			return client, nil
		}
		c.options.Kubeconfig.forget()
	}
	opened, err, _ := c.opening.Do(string(cluster.ID), func() (any, error) {
		route, err := c.route(ctx, cluster)
		if err != nil {
			return nil, err
		}
		client, err := newClient(route, c.options)
		if err == nil {
			c.clients.Store(cluster.ID, client)
		}
		return client, err
	})
	if err != nil {
		return nil, err
	}
	return opened.(*Client), nil
}

// RecordsClient reaches the cluster that keeps a cluster's records and Leases: its management cluster, or else itself.
func (c *Connector) RecordsClient(ctx context.Context, cluster model.Cluster) (*Client, error) {
	if cluster.Management != "" {
		cluster = contextCluster(cluster.Management)
	}
	return c.Client(ctx, cluster)
}

// Objects implements clouds.Contexts.
func (c *Connector) Objects(ctx context.Context, name string) (kubeobject.API, error) {
	client, err := c.Client(ctx, contextCluster(name))
	if err != nil {
		return nil, err
	}
	return Objects(client), nil
}

func contextCluster(name string) model.Cluster {
	return model.Cluster{ID: contextID(name), Name: name, Kind: contextKind}
}

// route is a way into a cluster.
type route struct {
	config *rest.Config
	// context is empty for the cloud's own address and credentials.
	context          string
	mayLeadElsewhere bool
	// deniedAdvice is the cloud's, for a 403 from its own address.
	deniedAdvice string
	// fallback, if set, logs in when the context's credential plugin fails.
	fallback func(context.Context) (http.RoundTripper, error)
}

func (c *Connector) route(ctx context.Context, cluster model.Cluster) (route, error) {
	if cluster.Kind == contextKind {
		return c.routeThrough(cluster.Name)
	}
	if named := c.options.ClusterContexts[cluster.Name]; named != "" {
		found, err := c.routeThrough(named)
		found.mayLeadElsewhere = err == nil && !hasServer(found.config, cluster.Address)
		return found, err
	}
	name := c.options.Kubeconfig.contextAt(cluster.Address)
	if name == "" {
		access, err := c.options.Access(ctx, cluster)
		if err != nil {
			return route{}, fmt.Errorf("no way into cluster %s: %w", cluster.Name, err)
		}
		// Some clouds tell the address only together with their credentials.
		name = c.options.Kubeconfig.contextAt(access.Address)
		if name == "" {
			config := &rest.Config{Host: NormalAddress(access.Address), TLSClientConfig: rest.TLSClientConfig{CAData: access.CA}}
			return route{config: withCredentials(config, access), deniedAdvice: access.DeniedAdvice}, nil
		}
	}
	found, err := c.routeThrough(name)
	if err != nil || found.config.ExecProvider == nil {
		return found, err
	}
	return c.backUpPlugin(ctx, cluster, found), nil
}

// hasServer reports whether config talks to the server at address, directly or through a tunnel that checks its name.
func hasServer(config *rest.Config, address string) bool {
	server, err := url.Parse(NormalAddress(address))
	if err != nil || server.Host == "" {
		return false
	}
	checksName := !config.Insecure && strings.EqualFold(config.ServerName, server.Hostname())
	return checksName || NormalAddress(config.Host) == NormalAddress(address)
}

func (c *Connector) routeThrough(name string) (route, error) {
	config, err := c.options.Kubeconfig.restConfig(name)
	if err != nil {
		c.options.Kubeconfig.forget()
	}
	return route{config: config, context: name}, err
}

// backUpPlugin lets the cloud's credentials stand in for the plugin of a context
// that nobody asked for by name. The context's address and proxy stay.
func (c *Connector) backUpPlugin(ctx context.Context, cluster model.Cluster, found route) route {
	if promptsForLogin(found.config.ExecProvider) {
		if access, err := c.options.Access(ctx, cluster); err == nil {
			return route{config: withCredentials(found.config, access), context: found.context}
		}
	}
	found.fallback = func(ctx context.Context) (http.RoundTripper, error) {
		access, err := c.options.Access(ctx, cluster)
		if err != nil {
			return nil, err
		}
		return roundTripperFor(withCredentials(found.config, access), c.options)
	}
	return found
}

// withCredentials replaces the login of config with the cloud's.
func withCredentials(config *rest.Config, access clouds.Access) *rest.Config {
	config = rest.AnonymousClientConfig(config)
	config.CertData, config.KeyData = access.ClientCert, access.ClientKey
	if access.Token != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &bearer{token: access.Token, next: next} })
	}
	return config
}

// bearer adds the cloud's token, and asks for a new one after a refusal.
type bearer struct {
	token func(ctx context.Context, renew bool) (string, error)
	next  http.RoundTripper
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.send(request.Clone(request.Context()), false)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	if request.Method != http.MethodGet {
		// Even a 401 does not prove that a write had no effect, so only the token is renewed.
		_, _ = b.token(request.Context(), true)
		return response, nil
	}
	_ = response.Body.Close()
	return b.send(request.Clone(request.Context()), true)
}

func (b *bearer) send(request *http.Request, renew bool) (*http.Response, error) {
	token, err := b.token(request.Context(), renew)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return b.next.RoundTrip(request)
}

// ConfigMap implements clouds.ConfigMaps.
func (c *Connector) ConfigMap(ctx context.Context, cluster model.Cluster, name string) (clouds.ConfigMap, error) {
	client, err := c.Client(ctx, cluster)
	if err != nil {
		return clouds.ConfigMap{}, err
	}
	return client.ConfigMap(ctx, name)
}

// SetConfigMapKey implements clouds.ConfigMaps.
func (c *Connector) SetConfigMapKey(ctx context.Context, cluster model.Cluster, read clouds.ConfigMap, key, value string) error {
	if c.options.ReadOnly {
		return transport.Errorf(transport.ReadOnly, "read-only mode: ConfigMap %s was not written", read.Name)
	}
	client, err := c.Client(ctx, cluster)
	if err != nil {
		return err
	}
	return client.SetConfigMapKey(ctx, read, key, value)
}
