package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/poolguard/poolguard/internal/transport"
)

// pluginFailure is how client-go begins the error of a credential plugin. It has no type for it.
const pluginFailure = "getting credentials"

// abandonOnTimeout stops waiting for a credential plugin, which client-go runs without a context.
func abandonOnTimeout(next http.RoundTripper) http.RoundTripper {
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
			if got.err != nil && strings.Contains(got.err.Error(), pluginFailure) {
				return nil, transport.Errorf(transport.LoggedOut, "login needed: %s", pluginCause(got.err))
			}
			return got.response, got.err
		case <-request.Context().Done():
			return nil, fmt.Errorf("the cluster or its credential plugin is silent: %w", request.Context().Err())
		}
	})
}

// promptsForLogin reports whether a plugin is Azure's kubelogin in a mode that waits for a person.
func promptsForLogin(plugin *clientcmdapi.ExecConfig) bool {
	if strings.TrimSuffix(filepath.Base(plugin.Command), ".exe") != "kubelogin" {
		return false
	}
	flags := pflag.NewFlagSet("kubelogin", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	mode := flags.StringP("login", "l", "devicecode", "")
	server := flags.String("server-id", "", "")
	if err := flags.Parse(plugin.Args); err != nil {
		return false
	}
	return *server != "" && (*mode == "devicecode" || *mode == "interactive")
}

// pluginOrCloud logs in with a context's credential plugin until that fails, and then with the cloud's credentials.
type pluginOrCloud struct {
	plugin http.RoundTripper
	// openCloud returns the same route with the cloud's credentials.
	openCloud func(context.Context) (http.RoundTripper, error)
	cloud     atomic.Pointer[http.RoundTripper]
}

func (p *pluginOrCloud) RoundTrip(request *http.Request) (*http.Response, error) {
	if cloud := p.cloud.Load(); cloud != nil {
		return (*cloud).RoundTrip(request)
	}
	response, pluginErr := p.plugin.RoundTrip(request)
	if transport.ClassOf(pluginErr) != transport.LoggedOut {
		return response, pluginErr
	}
	cloud, err := p.openCloud(request.Context())
	if err != nil {
		return nil, pluginErr
	}
	p.cloud.Store(&cloud)
	// The plugin failed before anything was sent, so this repeats no write.
	again, err := rewind(request)
	if err != nil {
		return nil, err
	}
	return cloud.RoundTrip(again)
}

// rewind returns a copy of the request with its body unread.
func rewind(request *http.Request) (*http.Request, error) {
	again := request.Clone(request.Context())
	if request.GetBody == nil {
		return again, nil
	}
	var err error
	again.Body, err = request.GetBody()
	return again, err
}

// pluginCause leaves out what the plugin printed, which client-go quotes when it cannot decode that.
func pluginCause(err error) string {
	cause, _, quotesOutput := strings.Cut(err.Error(), "decoding stdout")
	if quotesOutput {
		return cause + "the exec plugin did not print an ExecCredential"
	}
	return cause
}
