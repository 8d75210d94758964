// Package ionos reaches IONOS Managed Kubernetes.
package ionos

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const cloud model.Cloud = "ionos"

// Provider describes this cloud to the rest of poolguard.
var Provider = clouds.Provider{
	Cloud: cloud, Open: open, Detect: detect, Roll: rollOf,
	Keys:   []string{"endpoint", "tokenEnv", "profile", "credentialsFile"},
	Sample: "{cloud: ionos, name: prod, tokenEnv: IONOS_PROD_TOKEN}",
	Checks: []model.CheckID{checkSpareAddress, checkMaintenance, model.CheckSurgeQuota},
}

type service = sdk.KubernetesApiService

type client struct {
	source config.Source
	env    clouds.Env
	http   *http.Client
	nodes  cloudkit.Cache[model.PoolID, nodeList]
}

var (
	_ clouds.Writer        = (*client)(nil)
	_ clouds.ControlPlanes = (*client)(nil)
)

func open(source config.Source, env clouds.Env) (clouds.Source, error) {
	base := env.Base
	if fingerprint := env.Variable(sdk.IonosPinnedCertEnvVar); fingerprint != "" && base == nil {
		base = transport.Network(pinnedTo(fingerprint))
	}
	// A contract may make 600 reads a minute with bursts of 300, Terraform's included.
	policy := transport.Policy{ReadOnly: env.ReadOnly, PerSecond: 8, Burst: 250}
	return &client{source: source, env: env, http: transport.NewClient(base, policy)}, nil
}

// sdkClient builds the SDK's client anew each time, so that a new login takes effect.
func (c *client) sdkClient() (*sdk.APIClient, error) {
	login, err := findLogin(c.source, c.env)
	if err != nil {
		return nil, err
	}
	endpoint := strings.TrimRight(cmp.Or(c.source.Endpoint, c.env.Variable(sdk.IonosApiUrlEnvVar), login.endpoint), "/")
	settings := sdk.NewConfiguration(login.Username, login.Password, login.Token, endpoint)
	settings.SetDepth(1)
	settings.MaxRetries, settings.LogLevel = 1, sdk.Off
	// With IONOS_PINNED_CERT the SDK replaces the transport of the client that
	// it is built with, which would remove the read-only guard.
	settings.HTTPClient = &http.Client{}
	api := sdk.NewAPIClient(settings)
	settings.HTTPClient = c.http
	return api, nil
}

// operation is one call through the SDK.
type operation func(*service) (*sdk.APIResponse, error)

// raw drops the SDK's decoded result. Its enums are closed, so one new server
// type would make a whole list unreadable.
func raw[T any](_ T, response *sdk.APIResponse, err error) (*sdk.APIResponse, error) {
	return response, err
}

func (c *client) call(doing string, op operation) ([]byte, error) {
	api, err := c.sdkClient()
	if err != nil {
		return nil, c.explain(doing, err)
	}
	response, err := op(api.KubernetesApi)
	switch {
	case response == nil || response.Response == nil:
		return nil, c.explain(doing, err)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, c.explain(doing, refusal(response))
	}
	return response.Payload, nil
}

func (c *client) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	return cloudkit.Advice{
		transport.LoggedOut: c.Login().Hint,
		transport.Denied:    `the user's group needs the "Create Kubernetes Clusters" privilege and access to this cluster`,
	}.Explain(doing, err)
}

// read decodes a reply, and has check decide whether to believe it.
func read[T any](c *client, doing string, check func(T) error, op operation) (T, error) {
	var value, none T
	payload, err := c.call(doing, op)
	if err != nil {
		return none, err
	}
	if err = cloudkit.Decode(payload, &value); err != nil {
		return none, c.explain(doing, err)
	}
	if err = check(value); err != nil {
		return none, c.explain(doing, err)
	}
	return value, nil
}

func refusal(response *sdk.APIResponse) error {
	var body struct {
		Messages []struct{ ErrorCode, Message string }
	}
	var said cloudkit.APIError
	if json.Unmarshal(response.Payload, &body) == nil && len(body.Messages) > 0 {
		said = cloudkit.APIError{Code: body.Messages[0].ErrorCode, Message: body.Messages[0].Message}
	}
	// A code that only repeats the status tells nothing.
	if said.Code == strconv.Itoa(response.StatusCode) && said.Message != "" {
		said.Code = ""
	}
	return cloudkit.Refusal(response.StatusCode, response.Header, said)
}

func (c *client) Access(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
	return cloudkit.Reissuing(ctx, func(ctx context.Context) (cloudkit.Issued, error) {
		text, err := c.call("fetch the kubeconfig of "+cluster.Name, func(api *service) (*sdk.APIResponse, error) {
			return raw(api.K8sKubeconfigGet(ctx, string(cluster.ID)).Execute())
		})
		if err != nil {
			return cloudkit.Issued{}, err
		}
		return cloudkit.ParseKubeconfig(text, nil)
	})
}
