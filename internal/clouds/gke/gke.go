// Package gke reaches Google Kubernetes Engine, and the instance groups that
// hold its pools' true sizes.
package gke

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const cloud model.Cloud = "gke"

// Provider describes this cloud to the rest of poolguard.
var Provider = clouds.Provider{
	Cloud: cloud, Open: open, Detect: detect, Roll: rollOf,
	Keys:   []string{"endpoint", "authEndpoint", "tokenEnv", "credentialsFile", "instanceMetadata", "projects"},
	Sample: "{cloud: gke, projects: [acme], clusterContexts: {shop: shop-via-bastion}}",
	Checks: []model.CheckID{checkStrategy, checkSoak, model.CheckSurgeQuota, model.CheckSurgeAddresses},
}

type client struct {
	source config.Source
	env    clouds.Env
	login  *login

	locations *container.ProjectsLocationsService
	// compute is plain REST: the generated client is very large, and we need few calls.
	compute    cloudkit.REST
	computeURL string
	versions   cloudkit.Catalog[string, *container.ServerConfig]
}

var (
	_ clouds.Writer        = (*client)(nil)
	_ clouds.ControlPlanes = (*client)(nil)
)

func open(source config.Source, env clouds.Env) (clouds.Source, error) {
	c := &client{source: source, env: env, login: newLogin(source, env)}
	// A project may make 3000 requests a minute, and others need most of them.
	signed := c.login.client(transport.NewClient(env.Base, transport.Policy{ReadOnly: env.ReadOnly, PerSecond: 20, Burst: 200}))
	endpoint := strings.TrimRight(source.Endpoint, "/")
	universe := universeDomain(source, env)
	noLog := option.WithLogger(slog.New(slog.DiscardHandler))
	service, err := container.NewService(context.Background(), option.WithHTTPClient(signed), noLog,
		option.WithEndpoint(cmp.Or(endpoint, "https://container."+universe)+"/"))
	if err != nil {
		return nil, cloudkit.Rejected("cannot build the GKE client; check the source's endpoint: %v", err)
	}
	c.locations = service.Projects.Locations
	c.compute = cloudkit.REST{HTTP: signed, Refusal: refusal}
	c.computeURL = cmp.Or(endpoint, "https://compute."+universe) + "/compute/v1/"
	return c, nil
}

var (
	busyWords      = regexp.MustCompile(`CLUSTER_ALREADY_HAS_OPERATION|incompatible operation|[Pp]lease wait and try again`)
	throttledWords = regexp.MustCompile(`[rR]ateLimitExceeded|RATE_LIMIT_EXCEEDED`)
)

// refusal reads Google's error body. Busy is a 400 here, and throttled can be a 403.
func refusal(status int, header http.Header, body []byte) error {
	var answer struct {
		Error struct{ Status, Message string }
	}
	_ = json.Unmarshal(body, &answer)
	err := cloudkit.Refusal(status, header, cloudkit.APIError{Code: answer.Error.Status, Message: answer.Error.Message})
	switch {
	case status == http.StatusBadRequest && busyWords.Match(body):
		err.Class = transport.Busy
	case throttledWords.Match(body):
		err.Class = transport.Throttled
	}
	return err
}

func (c *client) explain(doing, permission string, err error) error {
	if answer, refused := errors.AsType[*googleapi.Error](err); refused {
		err = refusal(answer.Code, answer.Header, []byte(answer.Body))
	}
	if err == nil {
		return nil
	}
	if undecodable(err) {
		err = cloudkit.ErrNotTheAPI
	}
	return cloudkit.Advice{transport.LoggedOut: c.Login().Hint, transport.Denied: "grant " + permission}.Explain(doing, err)
}

func (c *client) getCluster(ctx context.Context, known model.Cluster) (*container.Cluster, error) {
	found, err := present(c.locations.Clusters.Get(string(known.ID)).Context(ctx).Do())
	if err == nil {
		err = cmp.Or(checkCluster(found), cloudkit.SameObject(known.Region+"/"+known.Name, found.Location+"/"+found.Name))
	}
	return found, c.explain("read cluster "+known.Name, "container.clusters.get", err)
}

func (c *client) Access(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
	found, err := c.getCluster(ctx, cluster)
	if err != nil {
		return clouds.Access{}, err
	}
	access := clouds.Access{Address: "https://" + found.Endpoint, Token: c.login.tokens.Get}
	// The DNS endpoint has a public certificate, and reaches a private cluster too.
	if endpoints := found.ControlPlaneEndpointsConfig; endpoints != nil && endpoints.DnsEndpointConfig != nil {
		if dns := endpoints.DnsEndpointConfig; dns.Endpoint != "" && (dns.AllowExternalTraffic || dns.Endpoint == found.Endpoint) {
			access.Address = "https://" + dns.Endpoint
			access.DeniedAdvice = "the cluster's DNS endpoint also needs container.clusters.connect"
			return access, nil
		}
	}
	if found.Endpoint == "" || found.MasterAuth == nil {
		return clouds.Access{}, transport.Errorf(transport.Unavailable, "cluster %s has no endpoint yet", cluster.Name)
	}
	access.CA, err = base64.StdEncoding.DecodeString(found.MasterAuth.ClusterCaCertificate)
	if err != nil {
		return clouds.Access{}, cloudkit.UnreadableCertificate(cluster.Name)
	}
	return access, nil
}
