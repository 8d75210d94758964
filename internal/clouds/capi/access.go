package capi

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

var secrets = kubeobject.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("secrets")}

// Access implements clouds.Source. Unless the source may read the admin Secret, it tells only
// the address, by which a context can be found, and a login that sends nothing.
func (c *client) Access(ctx context.Context, known model.Cluster) (clouds.Access, error) {
	m, err := c.connect(ctx, known.Management)
	if err != nil {
		return clouds.Access{}, err
	}
	if c.source.ReadAdminSecret {
		access, err := m.adminAccess(ctx, known)
		return access, c.explain("read the admin login of cluster "+known.Name, err)
	}
	_, described, err := m.readCluster(ctx, known)
	noLogin := func(context.Context, bool) (string, error) {
		return "", transport.Errorf(transport.Denied,
			"no kubeconfig context leads to cluster %s; name one under clusterContexts, or set `readAdminSecret: true`", known.Name)
	}
	return clouds.Access{Address: described.Address, Token: noLogin}, err
}

// adminAccess takes only what the kubeconfig holds inline. It never runs a plugin or opens a file that a Secret names.
func (m *management) adminAccess(ctx context.Context, known model.Cluster) (clouds.Access, error) {
	name := known.Name + "-kubeconfig"
	found, err := kubeobject.Get[secret](ctx, m.api, secrets.In(known.Project), name)
	if err != nil {
		return clouds.Access{}, err
	}
	unusable := cloudkit.Rejected("Secret %s has no kubeconfig with a certificate or a token; name a context under clusterContexts", name)
	file, err := clientcmd.Load(found.Data.Value)
	if err != nil || file.Contexts[file.CurrentContext] == nil {
		return clouds.Access{}, unusable
	}
	current := file.Contexts[file.CurrentContext]
	server, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	if server == nil || user == nil || (user.Token == "" && user.ClientKeyData == nil) {
		return clouds.Access{}, unusable
	}
	access := clouds.Access{
		Address: server.Server, CA: server.CertificateAuthorityData, ClientCert: user.ClientCertificateData, ClientKey: user.ClientKeyData,
	}
	if user.Token != "" {
		access.Token = func(context.Context, bool) (string, error) { return user.Token, nil }
	}
	return access, nil
}
