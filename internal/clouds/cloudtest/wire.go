package cloudtest

import (
	"bytes"
	"io"
	"net/http"
	"sync"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
)

// Exchange is one request to the simulated cloud, with its reply.
type Exchange struct {
	// Call is the API's own name for the operation.
	Call    string
	Write   bool
	Request *http.Request
	Payload []byte

	Status int
	Header http.Header
	Reply  []byte
}

// Intercept shows each exchange with the cloud to see, which may change the
// reply. It replaces the client.
func (b *Bench) Intercept(see func(*Exchange)) {
	b.T.Helper()
	network := b.Env.Base
	var oneAtATime sync.Mutex
	b.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		if !b.Account.Serves(request) {
			return network.RoundTrip(request)
		}
		exchange, response, err := b.exchange(network, request)
		if err != nil {
			return nil, err
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		see(exchange)
		response.StatusCode, response.Header = exchange.Status, exchange.Header
		response.Body = io.NopCloser(bytes.NewReader(exchange.Reply))
		response.ContentLength = int64(len(exchange.Reply))
		return response, nil
	})
	b.Reopen()
}

func (b *Bench) exchange(network http.RoundTripper, request *http.Request) (*Exchange, *http.Response, error) {
	request = request.Clone(request.Context())
	exchange := &Exchange{Request: request}
	if request.Body != nil {
		exchange.Payload, _ = io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(exchange.Payload))
	}
	route := b.Account.Handler.(*sim.API).Match(sim.Call{Request: request.Clone(request.Context()), Payload: exchange.Payload})
	exchange.Call, exchange.Write = route.Name, route.Write
	response, err := network.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	exchange.Status, exchange.Header = response.StatusCode, response.Header
	exchange.Reply, err = io.ReadAll(response.Body)
	return exchange, response, err
}

// Rewrite replaces text in every reply to one call.
func (b *Bench) Rewrite(call, old, replacement string) {
	b.T.Helper()
	b.Intercept(func(exchange *Exchange) {
		if exchange.Call == call {
			exchange.Reply = bytes.ReplaceAll(exchange.Reply, []byte(old), []byte(replacement))
		}
	})
}

// Answer gives every request of one call this reply.
func (b *Bench) Answer(call string, status int, body string) {
	b.T.Helper()
	b.Intercept(func(exchange *Exchange) {
		if exchange.Call == call {
			exchange.Status, exchange.Reply = status, []byte(body)
		}
	})
}
