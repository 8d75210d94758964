package ibm

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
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
	// kubeconfigRetry spaces out requests that gave no login, since each one writes RBAC.
	kubeconfigRetry = 10 * time.Minute
	rbacPolls       = 5
)

func (c *client) Access(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
	if c.env.ReadOnly {
		const why = "read-only mode: IBM writes RBAC when it hands out a kubeconfig"
		command := "ibmcloud ks cluster config --cluster " + model.ShellWord(cluster.Name)
		return clouds.Access{}, transport.Errorf(transport.ReadOnly, "%s, so run `%s` yourself", why, command)
	}
	if last, failed := c.noKubeconfig.Load(cluster.ID); failed && time.Since(last.(failure).at) < kubeconfigRetry {
		return clouds.Access{}, last.(failure).err
	}
	return cloudkit.Reissuing(ctx, func(ctx context.Context) (cloudkit.Issued, error) { return c.kubeconfig(ctx, cluster) })
}

func (c *client) kubeconfig(ctx context.Context, cluster model.Cluster) (cloudkit.Issued, error) {
	var archive []byte
	body := struct {
		Cluster model.ClusterID `json:"cluster"`
		Format  string          `json:"format"`
	}{cluster.ID, "zip"}
	err := c.do(ctx, call{
		doing: "fetch the kubeconfig of " + cluster.Name, method: http.MethodPost, path: "/v2/applyRBACAndGetKubeconfig",
		cluster: cluster, body: body,
		ifDenied: "name a context of your own under clusterContexts, or ask for the Operator platform role and a service access role",
	}, &archive)
	if err != nil {
		return cloudkit.Issued{}, err
	}
	text, files := unzip(archive)
	issued, err := cloudkit.ParseKubeconfig(text, files)
	if errors.Is(err, cloudkit.ErrNoUser) || (err == nil && issued.Bearer == "") {
		const advice = "log in with `oc login`, and poolguard will use that context"
		err = cloudkit.LoggedOut("IBM's kubeconfig for %s holds no token: %s", cluster.Name, advice)
		c.noKubeconfig.Store(cluster.ID, failure{err: err, at: time.Now()})
	}
	if err != nil {
		return issued, err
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
	for range rbacPolls {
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
