// Package aks reaches Azure Kubernetes Service.
package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const cloud model.Cloud = "aks"

const (
	// apiVersion must be one whose replies have an eTag.
	apiVersion     = "?api-version=2026-05-01"
	publicEndpoint = "https://management.azure.com"
	// clusterScope is the Entra application that every AKS API server trusts.
	clusterScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
	actions      = "Microsoft.ContainerService/managedClusters/"
)

// Provider describes this cloud to the rest of poolguard.
var Provider = clouds.Provider{
	Cloud: cloud, Open: open, Detect: detect, Roll: rollOf,
	Keys:   []string{"endpoint", "authEndpoint", "tokenEnv", "instanceMetadata", "subscriptions"},
	Sample: "{cloud: aks, subscriptions: [00000000-0000-0000-0000-000000000000]}",
	Checks: []model.CheckID{
		checkStrategy, checkImage, checkConditional, checkControlPlaneOnly, checkReconcile,
		model.CheckSurgeQuota, model.CheckSurgeAddresses,
	},
}

type client struct {
	source   config.Source
	env      clouds.Env
	endpoint string
	// Azure counts listings apart from other calls, so each has its own limit.
	listing, rest cloudkit.REST
	tokenCaches   sync.Map // tokenKey to *cloudkit.Tokens
	sendsETags    cloudkit.Cache[model.ClusterID, bool]
	sizes         cloudkit.Cache[string, map[string]machineSize]
	images        cloudkit.Catalog[imageKey, string]
}

var (
	_ clouds.Writer        = (*client)(nil)
	_ clouds.ControlPlanes = (*client)(nil)
)

func open(source config.Source, env clouds.Env) (clouds.Source, error) {
	c := &client{source: source, env: env, endpoint: strings.TrimRight(cmp.Or(source.Endpoint, publicEndpoint), "/")}
	limited := func(burst int) cloudkit.REST {
		policy := transport.Policy{ReadOnly: env.ReadOnly, PerSecond: 1, Burst: burst}
		return cloudkit.REST{HTTP: c.signed(transport.NewClient(env.Base, policy)), Refusal: refusal}
	}
	c.listing, c.rest = limited(400), limited(55)
	return c, nil
}

// signed puts the token of the subscription that a request names on it.
func (c *client) signed(plain *http.Client) *http.Client {
	signed := *plain
	signed.Transport = transport.Func(func(request *http.Request) (*http.Response, error) {
		_, rest, _ := strings.Cut(request.URL.Path, "/subscriptions/")
		subscription, _, _ := strings.Cut(rest, "/")
		return c.tokens(subscription, c.endpoint+"/.default").Client(plain).Transport.RoundTrip(request)
	})
	return &signed
}

// refusal reads both shapes of Azure's error body.
func refusal(status int, header http.Header, body []byte) error {
	var answer struct {
		cloudkit.APIError
		Error cloudkit.APIError
	}
	_ = json.Unmarshal(body, &answer)
	err := cloudkit.Refusal(status, header, cmp.Or(answer.Error, answer.APIError))
	if status == http.StatusConflict {
		err.Class = classOfConflict(err.Code)
	}
	return err
}

// classOfConflict tells the 409s that pass by themselves from those that do not, such as a lock.
func classOfConflict(code string) transport.Class {
	switch {
	case code == "OperationNotAllowed", strings.HasSuffix(code, "InProgress"):
		return transport.Busy
	case code == "", strings.EqualFold(code, "EtagMismatch"):
		return transport.Conflict
	}
	return transport.Rejected
}

func (c *client) url(path string) string { return c.endpoint + path + apiVersion }

func (c *client) explain(doing, action string, err error) error {
	if err == nil {
		return nil
	}
	advice := cloudkit.Advice{transport.LoggedOut: c.Login().Hint, transport.Denied: "that needs " + actions + action}
	if refused, ok := errors.AsType[*transport.Error](err); ok && refused.Code == "LinkedAuthorizationFailed" {
		advice[transport.Denied] = "grant the action that Azure names on the linked resource: Azure checks every link in a PUT"
	}
	return advice.Explain(doing, err)
}

func (c *client) Access(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
	access, err := cloudkit.Reissuing(ctx, func(ctx context.Context) (cloudkit.Issued, error) {
		var answer struct{ Kubeconfigs []struct{ Value []byte } }
		call := cloudkit.Call{Method: http.MethodPost, URL: c.url(string(cluster.ID) + "/listClusterUserCredential")}
		if err := c.rest.Do(transport.Reading(ctx), call, &answer); err != nil {
			return cloudkit.Issued{}, c.explain("fetch the kubeconfig of "+cluster.Name, "listClusterUserCredential/action", err)
		}
		if len(answer.Kubeconfigs) == 0 {
			return cloudkit.ParseKubeconfig(nil, nil)
		}
		return cloudkit.ParseKubeconfig(answer.Kubeconfigs[0].Value, nil)
	})
	// An Entra cluster's kubeconfig names a plugin, whose job we do ourselves.
	if err == nil && access.Token == nil && access.ClientCert == nil {
		access.Token = c.tokens(cluster.Project, clusterScope).Get
	}
	return access, err
}
