// Package kube is all that poolguard asks of a Kubernetes API: nodes, pending
// pods, the autoscaler's status, disruption budgets, drains, and the ConfigMaps
// and Leases that operators share.
package kube

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"golang.org/x/sync/singleflight"
	"k8s.io/client-go/rest"

	"github.com/poolguard/poolguard/internal/clouds"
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
		config, route, err := c.route(ctx, cluster)
		if err != nil {
			return nil, err
		}
		client, err := newClient(config, route, c.options)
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

func (c *Connector) route(ctx context.Context, cluster model.Cluster) (*rest.Config, string, error) {
	kubeconfig := c.options.Kubeconfig
	name := c.options.ClusterContexts[cluster.Name]
	if cluster.Kind == contextKind {
		name = cluster.Name
	}
	if name == "" {
		name = kubeconfig.contextAt(cluster.Address)
	}
	if name == "" {
		access, err := c.options.Access(ctx, cluster)
		if err != nil {
			return nil, "", fmt.Errorf("no way into cluster %s: %w", cluster.Name, err)
		}
		// Some clouds tell the address only together with their credentials.
		if name = kubeconfig.contextAt(access.Address); name == "" {
			return accessConfig(access), "", nil
		}
	}
	config, err := kubeconfig.restConfig(name)
	if err != nil {
		kubeconfig.forget()
	}
	return config, name, err
}

func accessConfig(access clouds.Access) *rest.Config {
	config := &rest.Config{
		Host:            NormalAddress(access.Address),
		TLSClientConfig: rest.TLSClientConfig{CAData: access.CA, CertData: access.ClientCert, KeyData: access.ClientKey},
	}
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
	response, err := b.send(request, false)
	replayable := request.Body == nil || request.GetBody != nil
	if err != nil || response.StatusCode != http.StatusUnauthorized || !replayable {
		return response, err
	}
	// A request that was not authenticated changed nothing, so this is no retry of a write.
	_ = response.Body.Close()
	return b.send(request, true)
}

func (b *bearer) send(request *http.Request, renew bool) (*http.Response, error) {
	token, err := b.token(request.Context(), renew)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	if renew && request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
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
