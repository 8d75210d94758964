package transport

import (
	"context"
	"net/http"
)

type readingKey struct{}

// Reading marks the requests made with ctx as changing nothing, whatever their
// method. Some clouds list with POST, and every login is one.
func Reading(ctx context.Context) context.Context {
	return context.WithValue(ctx, readingKey{}, true)
}

type unhurriedKey struct{}

// Unhurried marks requests that nobody is waiting for. They are spaced out, so
// that a large poll comes as no burst, to the API or to our own CPU.
func Unhurried(ctx context.Context) context.Context {
	return context.WithValue(ctx, unhurriedKey{}, true)
}

// isWrite fails closed: an unmarked request that is not a GET or HEAD is a write.
func isWrite(request *http.Request) bool {
	return request.Context().Value(readingKey{}) == nil && request.Method != http.MethodGet && request.Method != http.MethodHead
}

// Func adapts a function to http.RoundTripper.
type Func func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f Func) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// ReadsOnly returns a client whose requests all count as reads. It is for
// login libraries, which make their own contexts.
func ReadsOnly(client *http.Client) *http.Client {
	marked := *client
	marked.Transport = Func(func(request *http.Request) (*http.Response, error) {
		return client.Transport.RoundTrip(request.WithContext(Reading(request.Context())))
	})
	return &marked
}
