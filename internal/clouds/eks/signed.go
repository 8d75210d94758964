package eks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/transport"
)

// service is one of which we make too few calls to carry its large SDK.
type service struct {
	// name is in its host name and its signatures, and variable ends the name of its AWS_ENDPOINT_URL_ variable.
	name, variable string
}

var (
	ssm           = service{"ssm", "SSM"}
	ec2           = service{"ec2", "EC2"}
	serviceQuotas = service{"servicequotas", "SERVICE_QUOTAS"}
)

// hostOf takes the domain of the region's partition from EKS's own endpoint.
func (r *region) hostOf(ctx context.Context, to service) (string, error) {
	own, err := sdk.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sdk.EndpointParameters{Region: &r.name})
	if err != nil {
		return "", err
	}
	name := to.name
	// In GovCloud the plain hosts are the FIPS ones.
	if r.eks.Options().EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled && !strings.HasPrefix(r.name, "us-gov-") {
		name += "-fips"
	}
	return "https://" + name + strings.TrimPrefix(own.URI.Host, "eks"), nil
}

// readSigned signs a call that changes nothing, and sends it. Its URL is only the query, if it has one.
func (r *region) readSigned(ctx context.Context, to service, call cloudkit.Call, into any) error {
	host, err := r.hostOf(ctx, to)
	if err != nil {
		return err
	}
	host = *r.endpoint(to.variable, cmp.Or(r.settings.BaseEndpoint, &host))
	var payload []byte
	if call.Body != nil {
		payload, _ = json.Marshal(call.Body)
	}
	signed, err := http.NewRequestWithContext(ctx, call.Method, strings.TrimRight(host, "/")+"/"+call.URL, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	if call.Header != nil {
		signed.Header = call.Header
	}
	keys, err := r.settings.Credentials.Retrieve(ctx)
	if err != nil {
		return errNoCredentials
	}
	digest := sha256.Sum256(payload)
	if err := v4.NewSigner().SignHTTP(ctx, keys, signed, hex.EncodeToString(digest[:]), to.name, r.name, time.Now()); err != nil {
		return err
	}
	call.URL, call.Header = signed.URL.String(), signed.Header
	return cloudkit.REST{HTTP: r.http, Refusal: signedRefusal}.Do(transport.Reading(ctx), call, into)
}

// readJSON calls a service that speaks AWS's JSON protocol.
func (r *region) readJSON(ctx context.Context, to service, target string, body, into any) error {
	header := http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {target}}
	return r.readSigned(ctx, to, cloudkit.Call{Method: http.MethodPost, Header: header, Body: body}, into)
}

// readEC2 calls an action of EC2, which takes a query and answers in XML.
func (r *region) readEC2(ctx context.Context, action string, query url.Values, into any) error {
	query.Set("Action", action)
	query.Set("Version", "2016-11-15")
	var text []byte
	if err := r.readSigned(ctx, ec2, cloudkit.Call{Method: http.MethodGet, URL: "?" + query.Encode()}, &text); err != nil {
		return err
	}
	if xml.Unmarshal(text, into) != nil {
		return cloudkit.ErrNotTheAPI
	}
	return nil
}

func signedRefusal(status int, header http.Header, body []byte) error {
	var refusal struct {
		Code string `json:"__type" xml:"Errors>Error>Code"`
	}
	if json.Unmarshal(body, &refusal) != nil {
		_ = xml.Unmarshal(body, &refusal) // without a code, the status has to do
	}
	return byCode(cloudkit.Refusal(status, header, cloudkit.APIError{Code: refusal.Code}))
}
