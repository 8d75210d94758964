// Package ibm reaches IBM Cloud Kubernetes Service and OpenShift, on VPC and on
// classic infrastructure. Sizes there are per zone, bounds live in a ConfigMap,
// and no call upgrades a pool.
package ibm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const cloud model.Cloud = "ibm"

// The kinds of cluster.
const (
	vpc     = "vpc-gen2"
	classic = "classic"
)

// Provider describes this cloud to the rest of poolguard.
var Provider = clouds.Provider{
	Cloud: cloud, Open: open, Detect: detect, Roll: rollOf,
	Keys:   []string{"endpoint", "authEndpoint", "apiKeyEnv", "credentialsFile"},
	Sample: "{cloud: ibm, apiKeyEnv: IC_API_KEY}",
	Checks: []model.CheckID{checkReturns, checkAddOn, checkSpecial, checkSkew},
}

type client struct {
	source   config.Source
	env      clouds.Env
	rest     cloudkit.REST
	endpoint string
	versions cloudkit.Catalog[string, offer]
	// unreachable maps a cluster's id to a recent failure to read its bounds.
	unreachable sync.Map
	// noKubeconfig maps a cluster's id to a recent failure that a new request would only repeat.
	noKubeconfig sync.Map
}

var (
	_ clouds.Writer        = (*client)(nil)
	_ clouds.ControlPlanes = (*client)(nil)
)

func open(source config.Source, env clouds.Env) (clouds.Source, error) {
	c := &client{source: source, env: env}
	const publicEndpoint = "https://containers.cloud.ibm.com/global"
	c.endpoint = strings.TrimRight(cmp.Or(source.Endpoint, env.Variable("IBMCLOUD_CS_API_ENDPOINT"), publicEndpoint), "/")
	// The limit is 200 requests in 10 seconds for each source address.
	guarded := transport.NewClient(env.Base, transport.Policy{ReadOnly: env.ReadOnly, PerSecond: 10, Burst: 90})
	c.rest = cloudkit.REST{HTTP: (&cloudkit.Tokens{Fetch: c.fetchToken}).Client(guarded), Refusal: refusal}
	return c, nil
}

func refusal(status int, header http.Header, body []byte) error {
	var answer struct{ Code, Description string }
	_ = json.Unmarshal(body, &answer)
	return cloudkit.Refusal(status, header, cloudkit.APIError{Code: answer.Code, Message: answer.Description})
}

// call is a request about a cluster, or with a zero cluster about the account.
type call struct {
	doing, method, path string
	cluster             model.Cluster
	body                any
	// ifDenied replaces the advice on platform roles.
	ifDenied string
}

func (c *client) do(ctx context.Context, request call, into any) error {
	header, role := http.Header{}, "Viewer"
	if request.cluster.Project != "" {
		header.Set("X-Auth-Resource-Group", request.cluster.Project)
	}
	if request.body != nil {
		role = "Operator"
	}
	method := cmp.Or(request.method, http.MethodGet)
	err := c.rest.Do(ctx, cloudkit.Call{Method: method, URL: c.endpoint + request.path, Header: header, Body: request.body}, into)
	if reply, checks := into.(checked); checks && err == nil {
		err = reply.check(request.cluster)
	}
	if err == nil {
		return nil
	}
	ifDenied := cmp.Or(request.ifDenied, "that needs the "+role+" platform role for Kubernetes Service")
	return cloudkit.Advice{transport.LoggedOut: c.Login().Hint, transport.Denied: ifDenied}.Explain(request.doing, err)
}

// get reads one of the v2 paths that take a cluster.
func (c *client) get(ctx context.Context, doing, path string, cluster model.Cluster, into any) error {
	path += "cluster=" + url.QueryEscape(string(cluster.ID))
	return c.do(ctx, call{doing: doing + " " + cluster.Name, path: path, cluster: cluster}, into)
}
