package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	policy "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// Namespace holds the autoscaler's status, our records and our Leases.
	Namespace = "kube-system"
	// dialTimeout is short because a private cluster drops packets without a word.
	dialTimeout = 5 * time.Second
	callTimeout = 10 * time.Second
	pageTimeout = 30 * time.Second
	// pageSize keeps a page of nodes, with their images, to a few megabytes.
	pageSize = 250
)

// Client talks to one cluster. Its errors carry a transport.Class.
type Client struct {
	// Address is the API server's URL in the form of NormalAddress.
	Address string
	// Context is the kubeconfig context in use, or empty for the cloud's credentials.
	Context string

	core          core.CoreV1Interface
	policy        policy.PolicyV1Interface
	coordination  coordination.CoordinationV1Interface
	authorization authorization.AuthorizationV1Interface
	metadata      metadata.Interface
	loggedOut     atomic.Bool
}

// client-go logs to the terminal, over the dashboard; what matters comes back as errors.
var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func newClient(config *rest.Config, contextName string, options Options) (*Client, error) {
	silenceKlog()
	config.UserAgent = "poolguard"
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	if options.Base != nil {
		config.Transport, config.TLSClientConfig, config.Proxy = options.Base, rest.TLSClientConfig{}, nil
	} else {
		config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return withoutRetryAfter(transport.New(next, transport.Policy{ReadOnly: options.ReadOnly}))
	})
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot set up a connection to %s: %w", config.Host, err)
	}
	if config.ExecProvider != nil {
		roundTripper = abandonedOnTimeout(roundTripper)
	}
	httpClient := &http.Client{Transport: roundTripper}
	client := &Client{Address: NormalAddress(config.Host), Context: contextName}
	var errs [5]error
	client.core, errs[0] = core.NewForConfigAndClient(config, httpClient)
	client.policy, errs[1] = policy.NewForConfigAndClient(config, httpClient)
	client.coordination, errs[2] = coordination.NewForConfigAndClient(config, httpClient)
	client.authorization, errs[3] = authorization.NewForConfigAndClient(config, httpClient)
	client.metadata, errs[4] = metadata.NewForConfigAndClient(config, httpClient)
	return client, errors.Join(errs[:]...)
}

// withoutRetryAfter hides the header that makes client-go repeat requests,
// writes too. The guard below has already obeyed it.
func withoutRetryAfter(next http.RoundTripper) http.RoundTripper {
	return transport.Func(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil {
			response.Header.Del("Retry-After")
		}
		return response, err
	})
}

// abandonedOnTimeout stops waiting for a credential plugin, which client-go
// runs without a context.
func abandonedOnTimeout(next http.RoundTripper) http.RoundTripper {
	type answer struct {
		response *http.Response
		err      error
	}
	return transport.Func(func(request *http.Request) (*http.Response, error) {
		answered := make(chan answer)
		go func() {
			response, err := next.RoundTrip(request)
			select {
			case answered <- answer{response, err}:
			case <-request.Context().Done():
				if err == nil {
					_ = response.Body.Close()
				}
			}
		}()
		select {
		case got := <-answered:
			if got.err != nil && strings.Contains(got.err.Error(), "getting credentials") {
				return nil, transport.Errorf(transport.LoggedOut, "login needed: %v", got.err)
			}
			return got.response, got.err
		case <-request.Context().Done():
			return nil, fmt.Errorf("the cluster or its credential plugin is silent: %w", request.Context().Err())
		}
	})
}

// call runs one request under a timeout and classifies its error.
func call[T any](ctx context.Context, c *Client, timeout time.Duration, doing string, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := request(ctx)
	return result, c.classify(doing, err)
}

func (c *Client) classify(doing string, err error) error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		err = transport.StatusError(int(refused.ErrStatus.Code), nil, refused.ErrStatus.Message)
	} else {
		err = transport.Unanswered(err)
	}
	if transport.ClassOf(err) == transport.LoggedOut {
		c.loggedOut.Store(true)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func (c *Client) getRaw(ctx context.Context, path string) ([]byte, error) {
	return call(ctx, c, callTimeout, "reading "+path, func(ctx context.Context) ([]byte, error) {
		result := c.core.RESTClient().Get().AbsPath(path).Do(ctx)
		body, _ := result.Raw()
		return body, result.Error()
	})
}

// Version returns the API server's version.
func (c *Client) Version(ctx context.Context) (model.Version, error) {
	body, err := c.getRaw(ctx, "/version")
	if err != nil {
		return "", err
	}
	var info version.Info
	if err := json.Unmarshal(body, &info); err != nil {
		return "", transport.Errorf(transport.Unavailable, "%s does not answer like a Kubernetes API server", c.Address)
	}
	return model.Version(strings.TrimPrefix(info.GitVersion, "v")), nil
}

// MissingForHandover lists the permissions in kube-system that we lack to share
// a record and a Lease.
func (c *Client) MissingForHandover(ctx context.Context) ([]string, error) {
	var missing []string
	for _, need := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "configmaps"},
		{Verb: "update", Resource: "configmaps"},
		{Verb: "create", Resource: "leases", Group: "coordination.k8s.io"},
		{Verb: "update", Resource: "leases", Group: "coordination.k8s.io"},
	} {
		need.Namespace = Namespace
		question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}
		review, err := call(transport.Reading(ctx), c, callTimeout, "asking for our permissions", func(ctx context.Context) (*authorizationv1.SelfSubjectAccessReview, error) {
			return c.authorization.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		})
		if err != nil {
			return nil, err
		}
		if !review.Status.Allowed {
			missing = append(missing, need.Verb+" "+need.Resource)
		}
	}
	return missing, nil
}
