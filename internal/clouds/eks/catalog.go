package eks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// catalog is the versions that a region supports, or why they are not known.
type catalog struct {
	supported []model.Version
	err       error
}

func (c catalog) outOfSupport(v model.Version) bool {
	return len(c.supported) > 0 && v.Valid() && !clouds.Supported(v, c.supported)
}

// lasting passes on only an error that may go away, so that a cache keeps the
// others and a missing permission does not cost a request each poll.
func lasting(err error) error {
	if untold(err) || transport.ClassOf(err) == transport.Rejected {
		return nil
	}
	return err
}

func (r *region) catalog(ctx context.Context) catalog {
	found, err := r.versions.Get(ctx, r.name, clouds.CatalogAge, func() (found catalog, _ error) {
		pager := sdk.NewDescribeClusterVersionsPaginator(r.eks, &sdk.DescribeClusterVersionsInput{})
		all, err := collect(ctx, pager, func(page *sdk.DescribeClusterVersionsOutput) []types.ClusterVersionInformation {
			return page.ClusterVersions
		})
		for _, info := range all {
			if err == nil && info.VersionStatus != types.VersionStatusUnsupported {
				found.supported = append(found.supported, model.Version(aws.ToString(info.ClusterVersion)))
			}
		}
		found.err = r.explain("list EKS versions", "eks:DescribeClusterVersions", err)
		return found, lasting(found.err)
	})
	found.err = cmp.Or(err, found.err)
	return found
}

// release is the newest release of an image, or why it is not known.
type release struct {
	name string
	err  error
}

// releaseParameter is the public SSM parameter that names an image's newest release.
func releaseParameter(imageType string, version model.Version) string {
	family, flavour, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(imageType), "arm_64", "arm64"), "_")
	arch := "x86_64"
	if strings.HasPrefix(flavour, "arm64") {
		arch = "arm64"
	}
	flavour = strings.TrimPrefix(strings.TrimPrefix(flavour, arch), "_")
	optimized := "/aws/service/eks/optimized-ami/" + string(version) + "/amazon-linux-"
	switch family {
	case "al2023":
		return optimized + "2023/" + arch + "/" + flavour + "/recommended/release_version"
	case "al2":
		return optimized + strings.TrimRight("2-"+flavour+strings.TrimPrefix(arch, "x86_64"), "-") + "/recommended/release_version"
	case "bottlerocket":
		return "/aws/service/bottlerocket/aws-k8s-" + strings.TrimRight(string(version)+"-"+strings.ReplaceAll(flavour, "_", "-"), "-") + "/" + arch + "/latest/image_version"
	}
	return ""
}

func (r *region) latestImage(ctx context.Context, imageType string, version model.Version) (string, error) {
	parameter := releaseParameter(imageType, version)
	if parameter == "" {
		return "", clouds.Unsupported("AWS does not publish the newest release of %s images", imageType)
	}
	found, err := r.releases.Get(ctx, [2]string{r.name, parameter}, clouds.CatalogAge, func() (release, error) {
		name, err := r.parameter(ctx, parameter)
		err = clouds.Advice{transport.Denied: "allow ssm:GetParameter"}.Explain("look up the newest node image", err)
		return release{name: name, err: err}, lasting(err)
	})
	return found.name, cmp.Or(err, found.err)
}

// newerImage is empty if there is none, or if that is not known.
func (r *region) newerImage(ctx context.Context, pool model.Pool) string {
	latest, _ := r.latestImage(ctx, pool.ImageType, pool.Version)
	order := model.Version(latest).Compare(model.Version(pool.Image))
	if pool.Image == "" || order < 0 || (order == 0 && latest <= pool.Image) {
		return ""
	}
	return latest
}

// parameter makes the one SSM call that we need, without that service's large SDK.
func (r *region) parameter(ctx context.Context, name string) (string, error) {
	host := "https://ssm." + r.name + ".amazonaws.com"
	if strings.HasPrefix(r.name, "cn-") {
		host += ".cn"
	}
	host = *r.endpoint("SSM", cmp.Or(r.settings.BaseEndpoint, &host))
	body := struct{ Name string }{name}
	payload, _ := json.Marshal(body)
	signed, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(host, "/")+"/", bytes.NewReader(payload))
	if err != nil {
		return "", err
	}
	signed.Header.Set("Content-Type", "application/x-amz-json-1.1")
	signed.Header.Set("X-Amz-Target", "AmazonSSM.GetParameter")
	keys, err := r.settings.Credentials.Retrieve(ctx)
	if err != nil {
		return "", errNoCredentials
	}
	digest := sha256.Sum256(payload)
	if err := v4.NewSigner().SignHTTP(ctx, keys, signed, hex.EncodeToString(digest[:]), "ssm", r.name, time.Now()); err != nil {
		return "", err
	}
	var answer struct{ Parameter struct{ Value string } }
	call := clouds.Call{Method: signed.Method, URL: signed.URL.String(), Header: signed.Header, Body: body}
	err = clouds.REST{HTTP: r.http, Refusal: parameterRefusal}.Do(transport.Reading(ctx), call, &answer)
	return answer.Parameter.Value, err
}

func parameterRefusal(status int, header http.Header, body []byte) error {
	var refusal struct {
		Code string `json:"__type"`
	}
	_ = json.Unmarshal(body, &refusal)
	return byCode(transport.StatusError(status, header, refusal.Code), refusal.Code)
}
