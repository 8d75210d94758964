// Package capi reads and changes the MachineDeployments of Cluster API, and reads
// its MachinePools, through a management cluster.
package capi

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Provider describes Cluster API.
var Provider = clouds.Provider{
	Cloud: "capi", Keys: []string{"contexts", "readAdminSecret"}, Sample: "{cloud: capi, contexts: [management]}",
	Open: func(source config.Source, env clouds.Env) (clouds.Source, error) {
		return &client{source: source, contexts: env.Contexts}, nil
	},
	// Finding a management cluster would take a request to every context.
	Detect: func(clouds.Env, bool) []config.Source { return nil },
	Roll:   rollOf,
	Checks: []model.CheckID{checkTemplate, checkStrategy, checkTopology, checkGitOps},
}

// versionAge is how long a server is taken to prefer the same API version.
const versionAge = 10 * time.Minute

type client struct {
	source   config.Source
	contexts clouds.Contexts
	versions cloudkit.Cache[[2]string, string]
}

// Login implements clouds.Source. kubectl runs the context's credential plugin, with a terminal.
func (c *client) Login() clouds.Login {
	if len(c.source.Contexts) == 0 {
		return clouds.Login{}
	}
	return cloudkit.Run("kubectl", "--context="+c.source.Contexts[0], "auth", "whoami")
}

func (c *client) explain(doing string, err error) error {
	advice := cloudkit.Advice{
		transport.LoggedOut: c.Login().Hint,
		transport.Denied:    "docs/policies has the roles for a management cluster",
	}
	return advice.Explain(doing, err)
}

// management is one management cluster.
type management struct {
	*client
	context string
	api     kubeobject.API
	// version is the one of cluster.x-k8s.io that the server prefers.
	version string
}

func (c *client) connect(ctx context.Context, name string) (*management, error) {
	if !slices.Contains(c.source.Contexts, name) {
		return nil, cloudkit.Rejected("context %q is not among the source's contexts", name)
	}
	api, err := c.contexts.Objects(ctx, name)
	if err != nil {
		return nil, cloudkit.Rejected("%v", err)
	}
	m := &management{client: c, context: name, api: api}
	m.version, err = m.preferredVersion(ctx, group)
	if err == nil && m.version != "v1beta1" && m.version != "v1beta2" {
		err = cloudkit.Unsupported("context %s serves %s/%s, and poolguard knows v1beta1 and v1beta2", name, group, m.version)
	}
	return m, err
}

func (m *management) preferredVersion(ctx context.Context, apiGroup string) (string, error) {
	return m.versions.Get(ctx, [2]string{m.context, apiGroup}, versionAge, func() (string, error) {
		version, err := m.api.PreferredVersion(ctx, apiGroup)
		if transport.ClassOf(err) == transport.NotFound {
			return "", transport.Errorf(transport.Unavailable, "context %s has no %s; is it a management cluster?", m.context, apiGroup)
		}
		return version, err
	})
}

func (m *management) resource(name string) kubeobject.Resource {
	return kubeobject.Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: m.version, Resource: name}}
}

// resourceOf finds the resource behind a reference to a provider's object.
func (m *management) resourceOf(ctx context.Context, ref reference) (kubeobject.Resource, error) {
	if ref.group() == "" || ref.Kind == "" || ref.Name == "" {
		return kubeobject.Resource{}, incomplete("a reference")
	}
	version, err := m.preferredVersion(ctx, ref.group())
	of := schema.GroupVersionResource{Group: ref.group(), Version: version, Resource: ref.resource()}
	return kubeobject.Resource{GroupVersionResource: of}, err
}

func incomplete(what string) error {
	return transport.Errorf(transport.Unavailable, "%s came without a field that it must have", what)
}

// notDeleted keeps a 404 for something else from passing for a deleted pool.
func notDeleted(err error) error {
	if transport.ClassOf(err) == transport.NotFound {
		return cloudkit.Reclassify(err, transport.Unavailable)
	}
	return err
}

func poolID(cluster model.Cluster, resource, name string) model.PoolID {
	return model.PoolID(fmt.Sprintf("%s/%s/%s", cluster.ID, resource, name))
}
