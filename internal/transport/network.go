package transport

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

// idleConnections is enough for a source's requests side by side.
const idleConnections = 16

var sharedNetwork = sync.OnceValue(func() *http.Transport { return Network(nil) })

// Network returns a transport that follows the environment's proxy settings.
// With a nil trust it accepts the system's certificate authorities.
func Network(trust *tls.Config) *http.Transport {
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.MaxIdleConnsPerHost = idleConnections
	if trust != nil {
		network.TLSClientConfig = trust
	}
	return network
}

// send is the one place where a request leaves.
func (g *Guard) send(request *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := g.base.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = maskErrorBody(request, response)
	}
	if err != nil {
		logRequest(request, 0, start)
		return nil, maskError(request, err)
	}
	logRequest(request, response.StatusCode, start)
	return response, nil
}

// logRequest leaves out headers, query and body, which may hold secrets. A status of 0 means no answer.
func logRequest(request *http.Request, status int, start time.Time) {
	slog.LogAttrs(request.Context(), slog.LevelDebug, "request",
		slog.String("method", request.Method), slog.String("host", request.URL.Host), slog.String("path", request.URL.Path),
		slog.Int("status", status), slog.Duration("duration", time.Since(start)))
}
