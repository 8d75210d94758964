package cloudkit

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/poolguard/poolguard/internal/transport"
)

const (
	largestReply = 64 << 20
	// renewEarly keeps a token from expiring on its way.
	renewEarly = time.Minute
)

// Token is a bearer token. A zero Expires means that it does not say.
type Token struct {
	Value   string
	Expires time.Time
}

// Tokens keeps a token until it expires or is refused.
type Tokens struct {
	// Fetch looks for credentials anew each time, so that a login takes effect.
	Fetch func(context.Context) (Token, error)
	cache Cache[struct{}, Token]
}

// Get fits Access.Token.
func (t *Tokens) Get(ctx context.Context, renew bool) (string, error) {
	fetch := func() (Token, error) { return t.Fetch(ctx) }
	token, err := t.cache.Get(ctx, struct{}{}, time.Hour, fetch)
	// Wall time, since the monotonic clock stops while a laptop sleeps.
	if err == nil && (renew || (!token.Expires.IsZero() && time.Until(token.Expires.Round(0)) < renewEarly)) {
		token, err = t.cache.Get(ctx, struct{}{}, time.Second, fetch)
	}
	return token.Value, err
}

// Client returns client with the token on every request.
func (t *Tokens) Client(client *http.Client) *http.Client {
	signed := *client
	signed.Transport = transport.Func(func(request *http.Request) (*http.Response, error) {
		token, err := t.Get(request.Context(), false)
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Transport.RoundTrip(request)
		if err == nil && response.StatusCode == http.StatusUnauthorized {
			t.cache.Forget(struct{}{})
		}
		return response, err
	})
	return &signed
}

// LoginError is the error for a login service's refusal. It leaves out the
// answer, which may quote what was sent.
func LoginError(status int, header http.Header) error {
	err := transport.StatusError(status, header, "the login service did not answer properly")
	switch {
	case status < http.StatusBadRequest, status == http.StatusNotFound:
		err.Class = transport.Unavailable
	case err.Class != transport.Unavailable && err.Class != transport.Throttled:
		err = transport.StatusError(status, header, "the login was refused")
		err.Class = transport.LoggedOut
	}
	return err
}

// REST calls a JSON API for which there is no SDK.
type REST struct {
	HTTP *http.Client
	// Refusal reads an answer that is not a success.
	Refusal func(status int, header http.Header, body []byte) error
}

// Call is one request. Body is sent as JSON unless it is nil.
type Call struct {
	Method, URL string
	Header      http.Header
	Body        any
}

// Get reads a URL.
func (r REST) Get(ctx context.Context, url string, into any) error {
	return r.Do(ctx, Call{Method: http.MethodGet, URL: url}, into)
}

// Do decodes the answer into into, which may also be nil or a *[]byte.
func (r REST) Do(ctx context.Context, call Call, into any) error {
	request, err := call.request(ctx)
	if err != nil {
		return Rejected("the request cannot be built; check the source's endpoint: %v", err)
	}
	response, err := r.HTTP.Do(request)
	if err != nil {
		return transport.Unanswered(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, largestReply))
	if err != nil {
		return transport.Unanswered(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return r.Refusal(response.StatusCode, response.Header, body)
	}
	if into == nil {
		return checkAcknowledgement(response.StatusCode, body)
	}
	if raw, wantsRaw := into.(*[]byte); wantsRaw {
		*raw = body
		return nil
	}
	return Decode(body, into)
}

func (c Call) request(ctx context.Context) (*http.Request, error) {
	var body []byte
	if c.Body != nil {
		var err error
		body, err = json.Marshal(c.Body)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, c.Method, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if c.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, c.Header)
	return request, nil
}
