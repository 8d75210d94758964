package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	admission "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"
	batch "k8s.io/client-go/kubernetes/typed/batch/v1"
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
	// MayLeadElsewhere means that only clusterContexts ties Context to the cluster, since its server is not the cloud's.
	MayLeadElsewhere bool

	core          core.CoreV1Interface
	batch         batch.BatchV1Interface
	policy        policy.PolicyV1Interface
	coordination  coordination.CoordinationV1Interface
	authorization authorization.AuthorizationV1Interface
	admission     admission.AdmissionregistrationV1Interface
	metadata      metadata.Interface
	dynamic       dynamic.Interface
	readOnly      bool
	deniedAdvice  string
	// autoscalerStatus is the NAMESPACE/NAME of the autoscaler's ConfigMap, or empty for the default.
	autoscalerStatus string
	loggedOut        atomic.Bool
}

// routeKlog sends client-go's messages to our log. They would land on the terminal, over the dashboard.
var routeKlog = sync.OnceFunc(func() { klog.SetLogger(logr.FromSlogHandler(slog.Default().Handler())) })

// roundTripperFor puts the read-only guard under everything that config adds.
func roundTripperFor(config *rest.Config, options Options) (http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "poolguard"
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
		return nil, fmt.Errorf("cannot set up a connection to %s: %w", NormalAddress(config.Host), err)
	}
	if config.ExecProvider != nil {
		roundTripper = abandonOnTimeout(roundTripper)
	}
	return roundTripper, nil
}

func newClient(route route, options Options) (*Client, error) {
	routeKlog()
	roundTripper, err := roundTripperFor(route.config, options)
	if err != nil {
		return nil, err
	}
	if route.fallback != nil {
		roundTripper = &pluginOrCloud{plugin: roundTripper, openCloud: route.fallback}
	}
	config := rest.CopyConfig(route.config)
	config.UserAgent, config.QPS, config.WarningHandler = "poolguard", -1, rest.NoWarnings{}
	httpClient := &http.Client{Transport: roundTripper}
	client := &Client{
		Address: NormalAddress(config.Host), Context: route.context, readOnly: options.ReadOnly, deniedAdvice: route.deniedAdvice,
		MayLeadElsewhere: route.mayLeadElsewhere, autoscalerStatus: options.AutoscalerStatus,
	}
	var errs [8]error
	client.core, errs[0] = core.NewForConfigAndClient(config, httpClient)
	client.policy, errs[1] = policy.NewForConfigAndClient(config, httpClient)
	client.coordination, errs[2] = coordination.NewForConfigAndClient(config, httpClient)
	client.authorization, errs[3] = authorization.NewForConfigAndClient(config, httpClient)
	client.metadata, errs[4] = metadata.NewForConfigAndClient(config, httpClient)
	client.admission, errs[5] = admission.NewForConfigAndClient(config, httpClient)
	client.dynamic, errs[6] = dynamic.NewForConfigAndClient(config, httpClient)
	client.batch, errs[7] = batch.NewForConfigAndClient(config, httpClient)
	return client, errors.Join(errs[:]...)
}

// withoutRetryAfter hides the header that makes client-go repeat requests,
// writes too. The guard below has obeyed it for a read, and the error of a patch carries it.
func withoutRetryAfter(next http.RoundTripper) http.RoundTripper {
	return transport.Func(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if request.Method == http.MethodPatch && response.StatusCode == http.StatusTooManyRequests {
			_ = response.Body.Close()
			return nil, transport.StatusError(response.StatusCode, response.Header, "")
		}
		response.Header.Del("Retry-After")
		return response, nil
	})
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

var metricLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)

// RemovedAPIs lists the APIs that were used since this API server started and
// that the target version no longer serves.
func (c *Client) RemovedAPIs(ctx context.Context, target model.Version) ([]string, error) {
	metrics, err := c.getRaw(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	return removedAPIs(string(metrics), target), nil
}

func removedAPIs(metrics string, target model.Version) []string {
	var used []string
	for line := range strings.Lines(metrics) {
		if !strings.HasPrefix(line, "apiserver_requested_deprecated_apis{") || strings.HasSuffix(strings.TrimSpace(line), " 0") {
			continue
		}
		labels := map[string]string{}
		for _, pair := range metricLabel.FindAllStringSubmatch(line, -1) {
			labels[pair[1]] = pair[2]
		}
		if removed := model.Version(labels["removed_release"]); removed.Valid() && removed.Compare(target) <= 0 {
			api := strings.TrimPrefix(labels["group"]+"/"+labels["version"], "/")
			used = append(used, api+" "+labels["resource"]+" (removed in "+string(removed)+")")
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}
