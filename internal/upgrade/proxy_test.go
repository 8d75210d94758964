package upgrade_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/transport"
)

// passage is one request passing through a proxy.
type passage struct {
	*http.Request
	body    []byte
	toCloud bool
	network http.RoundTripper
}

// behindProxy returns the first operator again, with every request going through proxy.
func (r *rig) behindProxy(proxy func(passage) (*http.Response, error)) *rig {
	network := r.Env.Base
	r.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		p := passage{Request: request, toCloud: strings.HasSuffix(r.Account.Address, request.URL.Host), network: network}
		if request.Body != nil {
			p.body, _ = io.ReadAll(request.Body)
		}
		return proxy(p)
	})
	defer func() { r.Env.Base = network }()
	return newRig(r.Bench, "first")
}

func (p passage) forward() (*http.Response, error) {
	request := p.Clone(p.Context())
	request.Body = io.NopCloser(bytes.NewReader(p.body))
	return p.network.RoundTrip(request)
}

// deliver forwards the request and drops its reply.
func (p passage) deliver() {
	if response, err := p.forward(); err == nil {
		_ = response.Body.Close()
	}
}

func (p passage) answer(status int, body string) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: p.Request}, nil
}

// rewrite forwards the request, and replaces what pattern matches in the reply.
func (p passage) rewrite(pattern, replacement string) (*http.Response, error) {
	response, err := p.forward()
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return p.answer(response.StatusCode, regexp.MustCompile(pattern).ReplaceAllString(string(body), replacement))
}

var readsByPost = regexp.MustCompile(`^/?$|/token$|Kubeconfig$|/list\w+$|/insights$`)

// changesPool is true of a write to a pool or a control plane, whichever API takes it.
func (p passage) changesPool() bool {
	isWrite := p.Method != http.MethodGet && !readsByPost.MatchString(p.URL.Path)
	return isWrite && (p.toCloud || strings.HasSuffix(p.URL.Path, "/iks-ca-configmap"))
}

func (p passage) writesRecord() bool {
	return p.Method != http.MethodGet && strings.Contains(p.URL.Path, "/configmaps") && bytes.Contains(p.body, []byte("record.json"))
}

func (p passage) lists(resource string) bool { return p.URL.Path == "/api/v1/"+resource }

// within returns the rig with a limit on each run, on the fake clock.
func (r *rig) within(limit time.Duration) *rig {
	limited := *r
	ctx, cancel := context.WithTimeout(r.ctx(), limit)
	r.T.Cleanup(cancel)
	limited.context = ctx
	return &limited
}
