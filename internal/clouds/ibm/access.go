package ibm

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	largestBundledFile = 1 << 20
	rbacLooks          = 5
)

func (c *client) Access(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
	if c.env.ReadOnly {
		return clouds.Access{}, transport.Errorf(transport.ReadOnly,
			"read-only mode: IBM writes RBAC when it hands out a kubeconfig, so run `ibmcloud ks cluster config --cluster %s` yourself", model.ShellWord(cluster.Name))
	}
	return cloudkit.Reissuing(ctx, func(ctx context.Context) (cloudkit.Issued, error) { return c.kubeconfig(ctx, cluster) })
}

func (c *client) kubeconfig(ctx context.Context, cluster model.Cluster) (cloudkit.Issued, error) {
	var archive []byte
	body := struct {
		Cluster model.ClusterID `json:"cluster"`
		Format  string          `json:"format"`
	}{cluster.ID, "zip"}
	err := c.do(ctx, call{doing: "fetch the kubeconfig of " + cluster.Name, method: http.MethodPost, path: "/v2/applyRBACAndGetKubeconfig", cluster: cluster, body: body}, &archive)
	if err != nil {
		return cloudkit.Issued{}, err
	}
	text, files := unzip(archive)
	issued, err := cloudkit.ParseKubeconfig(text, files)
	if err != nil {
		return issued, err
	}
	if issued.Bearer == "" {
		return issued, transport.Errorf(transport.LoggedOut, "IBM's kubeconfig for %s holds no token: log in with `oc login`, and poolguard will use that context", cluster.Name)
	}
	return issued, c.awaitRBAC(ctx, cluster)
}

// unzip returns the kubeconfig and all files by name. It leaves out what is damaged.
func unzip(archive []byte) (kubeconfig []byte, files map[string][]byte) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, nil
	}
	files = map[string][]byte{}
	for _, file := range reader.File {
		opened, err := file.Open()
		if err != nil {
			continue
		}
		name := path.Base(file.Name)
		files[name], _ = io.ReadAll(io.LimitReader(opened, largestBundledFile))
		_ = opened.Close()
		if kind := path.Ext(name); kind == ".yaml" || kind == ".yml" {
			kubeconfig = files[name]
		}
	}
	return kubeconfig, files
}

// awaitRBAC gives the roles a moment to arrive. If they do not, the cluster
// itself will say what is missing.
func (c *client) awaitRBAC(ctx context.Context, cluster model.Cluster) error {
	for range rbacLooks {
		var status struct{ Synchronized, Error bool }
		if c.get(ctx, "read the RBAC status of", "/v2/getRBACStatus?", cluster, &status) != nil || status.Synchronized || status.Error {
			break
		}
		if err := transport.Sleep(ctx, time.Second); err != nil {
			return transport.Unanswered(err)
		}
	}
	return nil
}
