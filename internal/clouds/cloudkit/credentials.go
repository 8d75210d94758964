package cloudkit

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/textfile"
	"github.com/poolguard/poolguard/internal/transport"
)

// ReadFirst returns the first of the files that exists, without a byte order
// mark and with Unix line ends. The path is empty if none exists.
func ReadFirst(paths ...string) (path string, text []byte, err error) {
	for _, path := range paths {
		text, err := textfile.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return path, nil, transport.Errorf(transport.LoggedOut, "cannot read credentials: %v", err)
		}
		return path, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
	}
	return "", nil, nil
}

// Malformed is the error for a credentials file that does not parse. It leaves
// out the parser's words, which may quote a secret.
func Malformed(path, remedy string) error {
	return transport.Errorf(transport.LoggedOut, "%s is damaged or is not a credentials file: %s", path, remedy)
}

// IsContent reports whether what should be a path looks like the file itself, which no error may quote.
func IsContent(path string) bool {
	const longestPath = 255
	return len(path) > longestPath || strings.ContainsAny(path, "{\n") || strings.Contains(path, "-----BEGIN")
}

// NotAPath is the error for a setting of which IsContent is true.
func NotAPath(setting string) error {
	return transport.Errorf(transport.LoggedOut, "%s must name a file, but seems to hold its content", setting)
}

// UnreadableCertificate is the error for a cluster whose CA the cloud sends damaged.
func UnreadableCertificate(cluster string) error {
	return Rejected("the certificate of cluster %s cannot be read: name a context under clusterContexts", cluster)
}

// ErrNoUser is the error for a cloud's kubeconfig that says where a cluster is, but not how to log in.
var ErrNoUser = transport.Errorf(transport.LoggedOut, "the cloud's kubeconfig has no user: name a context under clusterContexts")

// Issued is the login in a kubeconfig that a cloud handed out.
type Issued struct {
	clouds.Access
	// Bearer is empty where a certificate or a plugin logs in.
	Bearer string
}

// ParseKubeconfig takes the address and the inline credentials from a cloud's
// kubeconfig. It runs no plugin, and reads the files that it names from
// bundled, never from disk.
func ParseKubeconfig(text []byte, bundled map[string][]byte) (Issued, error) {
	file, err := clientcmd.Load(text)
	if err != nil || file.Contexts[file.CurrentContext] == nil {
		return Issued{}, Unexpected("it is not a kubeconfig")
	}
	current := file.Contexts[file.CurrentContext]
	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]
	if cluster == nil {
		return Issued{}, Rejected("the cloud's kubeconfig cannot be used: name a context of your own under clusterContexts")
	}
	if user == nil {
		return Issued{}, ErrNoUser
	}
	issued := Issued{Bearer: user.Token, Access: clouds.Access{
		Address: cluster.Server, CA: cluster.CertificateAuthorityData,
		ClientCert: user.ClientCertificateData, ClientKey: user.ClientKeyData,
	}}
	if issued.CA == nil {
		issued.CA = bundled[cluster.CertificateAuthority]
	}
	if user.AuthProvider != nil {
		issued.Bearer = user.AuthProvider.Config["id-token"]
	}
	return issued, nil
}

// Reissuing returns the access that fetch gives, with a token that is fetched
// again once the cluster has refused it.
func Reissuing(ctx context.Context, fetch func(context.Context) (Issued, error)) (clouds.Access, error) {
	var cache Cache[struct{}, Issued]
	get := func(ctx context.Context, renew bool) (Issued, error) {
		maxAge := 24 * time.Hour
		if renew {
			maxAge = 10 * time.Second // so that refusals in a row cost one fetch
		}
		return cache.Get(ctx, struct{}{}, maxAge, func() (Issued, error) { return fetch(ctx) })
	}
	first, err := get(ctx, false)
	if first.Bearer != "" {
		first.Token = func(ctx context.Context, renew bool) (string, error) {
			issued, err := get(ctx, renew)
			return issued.Bearer, err
		}
	}
	return first.Access, err
}
