// Package eks reaches Amazon EKS and the Auto Scaling groups behind its managed
// node groups.
package eks

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const cloud model.Cloud = "eks"

// Provider describes this cloud to the rest of poolguard.
var Provider = clouds.Provider{
	Cloud: cloud, Open: open, Detect: detect, Roll: rollOf,
	Keys:   []string{"endpoint", "profile", "credentialsFile", "instanceMetadata", "regions"},
	Sample: "{cloud: eks, profile: prod, regions: [eu-west-1], readOnly: true}",
	Checks: []model.CheckID{
		checkImage, checkHealth, checkStrategy, checkGroupsBehind, checkInsights, model.CheckSurgeQuota, model.CheckSurgeAddresses,
	},
}

type client struct {
	source config.Source
	env    clouds.Env

	logins        cloudkit.Cache[struct{}, aws.Config]
	guards        sync.Map // region to *http.Client, so that a rate limit outlives a login
	versions      cloudkit.Catalog[string, supportedVersions]
	releases      cloudkit.Catalog[string, string]
	addonVersions cloudkit.Catalog[string, []types.AddonVersionInfo]
	instances     cloudkit.Cache[string, []instance]
	// updatesAllowed lets the groups of one preflight share the test of that permission.
	updatesAllowed cloudkit.Cache[model.ClusterID, []types.Update]
	finished       sync.Map // updateKey to types.Update; an update that has ended never changes
}

var (
	_ clouds.Writer        = (*client)(nil)
	_ clouds.ControlPlanes = (*client)(nil)
	_ clouds.Addons        = (*client)(nil)
	_ clouds.Rollbacks     = (*client)(nil)
)

func open(source config.Source, env clouds.Env) (clouds.Source, error) {
	return &client{source: source, env: env}, nil
}

// region is the services of one region, under one login.
type region struct {
	*client
	name     string
	settings aws.Config
	http     *http.Client
	eks      *sdk.Client
}

func (c *client) region(ctx context.Context, name string) (*region, error) {
	settings, err := c.logIn(ctx)
	if err != nil {
		return nil, err
	}
	// AWS publishes no limit for these calls, and the cluster autoscaler shares
	// the account's allowance.
	policy := transport.Policy{ReadOnly: c.env.ReadOnly, PerSecond: 10, Burst: 200}
	guard, _ := c.guards.LoadOrStore(name, transport.NewClient(c.network(settings), policy))
	r := &region{client: c, name: name, settings: settings, http: guard.(*http.Client)}
	r.settings.Region, r.settings.HTTPClient = name, r.http
	r.settings.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	r.settings.RetryMaxAttempts = 0
	r.eks = sdk.NewFromConfig(r.settings, func(o *sdk.Options) { o.BaseEndpoint = c.endpoint("EKS", o.BaseEndpoint) })
	return r, nil
}

func (r *region) autoscaling() *autoscaling.Client {
	setEndpoint := func(o *autoscaling.Options) { o.BaseEndpoint = r.endpoint("AUTO_SCALING", o.BaseEndpoint) }
	return autoscaling.NewFromConfig(r.settings, setEndpoint)
}

// endpoint puts the source's endpoint before the environment's and the profile's.
func (c *client) endpoint(service string, configured *string) *string {
	url := c.source.Endpoint
	if c.env.Variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") != "true" {
		url = cmp.Or(url, c.env.Variable("AWS_ENDPOINT_URL_"+service, "AWS_ENDPOINT_URL"))
	}
	if url == "" {
		return configured
	}
	return &url
}

// explain classifies the error of the call that needs the IAM action.
func (c *client) explain(doing, action string, err error) error {
	if err == nil {
		return nil
	}
	err = classify(err)
	if transport.ClassOf(err) == transport.LoggedOut {
		c.logins.Forget(struct{}{})
	}
	if strings.Contains(err.Error(), "not authorized to launch instances") {
		err = cloudkit.Reclassify(err, transport.Denied)
		action = "ec2:RunInstances and ec2:CreateTags, which the launch template needs of the caller"
	}
	return cloudkit.Advice{transport.LoggedOut: c.Login().Hint, transport.Denied: "allow " + action}.Explain(doing, err)
}

func classify(err error) error {
	answer, answered := errors.AsType[*smithyhttp.ResponseError](err)
	_, undecodable := errors.AsType[*smithy.DeserializationError](err)
	switch {
	case answered && answer.HTTPStatusCode() >= http.StatusMultipleChoices:
		var said cloudkit.APIError
		if refusal, refused := errors.AsType[smithy.APIError](err); refused && refusal.ErrorCode() != "UnknownError" {
			said = cloudkit.APIError{Code: refusal.ErrorCode(), Message: refusal.ErrorMessage()}
		}
		return byCode(cloudkit.Refusal(answer.HTTPStatusCode(), answer.Response.Header, said))
	case undecodable:
		return cloudkit.ErrNotTheAPI
	}
	return transport.Unanswered(err)
}

// byCode corrects the class, for which AWS's status codes are too coarse.
func byCode(known *transport.Error) error {
	switch known.Code {
	case "ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException",
		"InvalidSignatureException", "SignatureDoesNotMatch":
		// The message about a bad signature quotes the session token.
		known.Class = transport.LoggedOut
		known.Message = "AWS refused the credentials (" + known.Code + ")"
	case "AccessDenied", "AccessDeniedException", "UnauthorizedOperation":
		known.Class = transport.Denied
	case "Throttling", "ThrottlingException", "TooManyRequestsException", "RequestLimitExceeded":
		known.Class = transport.Throttled
	case "ResourceInUseException":
		known.Class = transport.Busy
	}
	return known
}

func (c *client) Access(ctx context.Context, cluster model.Cluster) (clouds.Access, error) {
	r, err := c.region(ctx, cluster.Region)
	if err != nil {
		return clouds.Access{}, err
	}
	found, err := r.describeCluster(ctx, cluster.Name)
	if err != nil {
		return clouds.Access{}, err
	}
	if found.Endpoint == nil || found.CertificateAuthority == nil {
		return clouds.Access{}, transport.Errorf(transport.Unavailable, "cluster %s has no endpoint yet", cluster.Name)
	}
	ca, err := base64.StdEncoding.DecodeString(aws.ToString(found.CertificateAuthority.Data))
	if err != nil {
		return clouds.Access{}, cloudkit.UnreadableCertificate(cluster.Name)
	}
	tokens := &cloudkit.Tokens{Fetch: func(ctx context.Context) (cloudkit.Token, error) { return c.clusterToken(ctx, cluster) }}
	return clouds.Access{Address: *found.Endpoint, CA: ca, Token: tokens.Get}, nil
}

// clusterToken signs, without sending it, a request that proves who we are.
func (c *client) clusterToken(ctx context.Context, cluster model.Cluster) (cloudkit.Token, error) {
	r, err := c.region(ctx, cluster.Region)
	if err != nil {
		return cloudkit.Token{}, err
	}
	signer := sts.NewPresignClient(sts.NewFromConfig(r.settings, func(o *sts.Options) {
		o.BaseEndpoint = c.endpoint("STS", o.BaseEndpoint)
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster.Name))
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))
	}))
	signed, err := signer.PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return cloudkit.Token{}, c.explain("sign a token for "+cluster.Name, "sts:GetCallerIdentity", err)
	}
	token := "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL))
	return cloudkit.Token{Value: token, Expires: time.Now().Add(15 * time.Minute)}, nil
}
