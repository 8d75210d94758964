package sim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
)

// Network gives handlers an address.
type Network interface {
	// Serve returns the URL at which handler now answers. With private set it
	// is served over TLS, under Certificate.
	Serve(handler http.Handler, private bool) (string, error)
}

// Memory is a Network without sockets, and the http.RoundTripper that reaches
// it. It works under testing/synctest.
type Memory struct {
	mu    sync.RWMutex
	hosts map[string]http.Handler
}

// Serve gives the handler a host name that no resolver knows.
func (n *Memory) Serve(handler http.Handler, _ bool) (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts == nil {
		n.hosts = map[string]http.Handler{}
	}
	host := fmt.Sprintf("host%d.sim.invalid", len(n.hosts))
	n.hosts[host] = handler
	return "https://" + host, nil
}

// RoundTrip hands the request to the handler of its host.
func (n *Memory) RoundTrip(request *http.Request) (*http.Response, error) {
	n.mu.RLock()
	handler := n.hosts[request.URL.Hostname()]
	n.mu.RUnlock()
	ctx, cancel := context.WithCancel(request.Context())
	served := request.Clone(ctx)
	served.Header = canonicalKeys(request.Header)
	if served.Body == nil {
		served.Body = http.NoBody
	}
	defer served.Body.Close()
	if handler == nil {
		cancel()
		return nil, fmt.Errorf("%s is not a simulated host", request.URL.Host)
	}
	if request.URL.Query().Get("watch") == "true" {
		return stream(handler, served, cancel)
	}
	defer cancel()
	var body bytes.Buffer
	w := newResponder(served, &body, io.NopCloser(&body))
	if err := serve(handler, w, served); err != nil {
		return nil, err
	}
	w.response.ContentLength = int64(body.Len())
	return w.response, nil
}

// canonicalKeys spells a header's keys as a server on a socket would get them.
func canonicalKeys(sent http.Header) http.Header {
	received := make(http.Header, len(sent))
	for key, values := range sent {
		received[http.CanonicalHeaderKey(key)] = slices.Clone(values)
	}
	return received
}

// stream returns as soon as the handler has sent its header.
func stream(handler http.Handler, request *http.Request, cancel func()) (*http.Response, error) {
	reader, writer := io.Pipe()
	w := newResponder(request, writer, streamBody{Reader: reader, cancel: cancel})
	context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
	failed := make(chan error, 1)
	go func() {
		defer cancel()
		err := serve(handler, w, request)
		writer.CloseWithError(err)
		if w.response.StatusCode == 0 {
			failed <- err
		}
	}()
	select {
	case <-w.started:
		return w.response, nil
	case err := <-failed:
		return nil, err
	}
}

// serve turns an aborted handler into the error of a dropped connection.
func serve(handler http.Handler, w *responder, request *http.Request) (err error) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			if err = request.Context().Err(); err == nil {
				err = io.ErrUnexpectedEOF
			}
		default:
			panic(cause)
		}
	}()
	handler.ServeHTTP(w, request)
	w.WriteHeader(http.StatusOK)
	return nil
}

type streamBody struct {
	io.Reader
	cancel func()
}

func (b streamBody) Close() error {
	b.cancel()
	return nil
}

// responder is an http.ResponseWriter that fills in a response.
type responder struct {
	response *http.Response
	out      io.Writer
	started  chan struct{}
}

func newResponder(request *http.Request, out io.Writer, body io.ReadCloser) *responder {
	response := &http.Response{
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Body: body, ContentLength: -1, Request: request,
	}
	return &responder{response: response, out: out, started: make(chan struct{})}
}

func (w *responder) Header() http.Header { return w.response.Header }
func (w *responder) Flush()              {}

func (w *responder) WriteHeader(status int) {
	if w.response.StatusCode == 0 {
		w.response.StatusCode = status
		w.response.Status = fmt.Sprint(status, " ", http.StatusText(status))
		close(w.started)
	}
}

func (w *responder) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.out.Write(data)
}
