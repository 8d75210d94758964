// Package aks reaches Azure Kubernetes Service.
package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const cloud model.Cloud = "aks"

const (
	apiVersion     = "?api-version=2025-10-01"
	publicEndpoint = "https://management.azure.com"
	// clusterScope is the Entra application that every AKS API server trusts.
	clusterScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
	actions      = "Microsoft.ContainerService/managedClusters/"
)

// Provider is this cloud's entry in the wiring.
var Provider = clouds.Provider{
	Cloud: cloud, Open: open, Detect: detect,
	Keys:   []string{"endpoint", "authEndpoint", "tokenEnv", "instanceMetadata", "subscriptions"},
	Sample: "{cloud: aks, subscriptions: [00000000-0000-0000-0000-000000000000]}",
	Checks: []model.CheckID{checkStrategy},
}

type client struct {
	source   config.Source
	env      clouds.Env
	endpoint string
	// Azure counts listings apart from other calls, so each has its own limit.
	listing, rest cloudkit.REST
	clusterTokens *cloudkit.Tokens
	images        cloudkit.Catalog[imageKey, string]
}

var _ clouds.Writer = (*client)(nil)

func open(source config.Source, env clouds.Env) (clouds.Source, error) {
	c := &client{source: source, env: env, endpoint: strings.TrimRight(cmp.Or(source.Endpoint, publicEndpoint), "/")}
	tokens := c.tokens(c.endpoint + "/.default")
	limited := func(burst int) cloudkit.REST {
		policy := transport.Policy{ReadOnly: env.ReadOnly, PerSecond: 1, Burst: burst}
		return cloudkit.REST{HTTP: tokens.Client(transport.NewClient(env.Base, policy)), Refusal: refusal}
	}
	c.listing, c.rest, c.clusterTokens = limited(400), limited(55), c.tokens(clusterScope)
	return c, nil
}

// refusal reads both shapes of Azure's error body.
func refusal(status int, header http.Header, body []byte) error {
	type detail struct{ Code, Message string }
	var answer struct {
		detail
		Error detail
	}
	_ = json.Unmarshal(body, &answer)
	said := cmp.Or(answer.Error, answer.detail)
	err := cloudkit.Refusal(status, header, said.Message, said.Code != "")
	if status == http.StatusConflict && said.Code == "OperationNotAllowed" {
		err.Class = transport.Busy
	}
	return err
}

func (c *client) url(path string) string { return c.endpoint + path + apiVersion }

func (c *client) explain(doing, action string, err error) error {
	if err == nil {
		return nil
	}
	return cloudkit.Advice{transport.LoggedOut: c.Login().Hint, transport.Denied: "that needs " + actions + action}.Explain(doing, err)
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
		access.Token = c.clusterTokens.Get
	}
	return access, err
}
