package kube

import (
	"context"
	"errors"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

// Cloud is the kind of source that is only a set of kubeconfig contexts.
const Cloud model.Cloud = "kube"

const contextKind = "kubeconfig-context"

// Contexts is a read-only source. It lists clusters without pools: the rows
// come from their nodes, as for any node outside a cloud's pools.
type Contexts struct {
	Connector *Connector
	// Names are the contexts; none means the current one.
	Names []string
}

// List implements clouds.Source.
func (s Contexts) List(ctx context.Context, yield func(clouds.Listing)) error {
	kubeconfig := s.Connector.options.Kubeconfig
	names := s.Names
	if len(names) == 0 {
		if err := kubeconfig.Check(); err != nil {
			return err
		}
		names = []string{kubeconfig.Current()}
		if names[0] == "" {
			return errors.New("the kubeconfig has no current context; list some under `contexts`, or pass --context")
		}
	}
	return parallel.Each(names, func(_ int, name string) error {
		yield(s.read(ctx, name))
		return nil
	})
}

func (s Contexts) read(ctx context.Context, name string) clouds.Listing {
	cluster := model.Cluster{
		ID: contextID(name), Name: name, Kind: contextKind,
		Address: s.Connector.options.Kubeconfig.address(name), State: model.StateUnknown,
	}
	client, err := s.Connector.Client(ctx, cluster)
	if err == nil {
		cluster.Version, err = client.Version(ctx)
	}
	if err == nil {
		cluster.State = model.StateReady
	}
	return clouds.Listing{Cluster: cluster, Err: err}
}

// Access implements clouds.Source. The connector never needs it for a context.
func (Contexts) Access(context.Context, model.Cluster) (clouds.Access, error) {
	return clouds.Access{}, errors.New("a context has no credentials but the kubeconfig's")
}

// Login implements clouds.Source. kubectl runs the plugin of the first context
// that is logged out, with a terminal.
func (s Contexts) Login() clouds.Login {
	kubeconfig := s.Connector.options.Kubeconfig
	name := kubeconfig.Current()
	for _, listed := range slices.Backward(s.Names) {
		if client, ok := s.Connector.clients.Load(contextID(listed)); ok && client.(*Client).loggedOut.Load() {
			name = listed
		}
	}
	command := []string{"kubectl", "--context=" + name, "auth", "whoami"}
	if path := kubeconfig.rules.ExplicitPath; path != "" {
		command = append(command, "--kubeconfig="+path)
	}
	return clouds.Login{Command: command, Hint: "log in so that kubectl works with context " + name}
}

func contextID(name string) model.ClusterID { return model.ClusterID("context/" + name) }
