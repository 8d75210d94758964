package sim

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Object is a JSON object on the wire.
type Object = map[string]any

// Reply is an answer. It must not point into the world, since it is encoded
// after the lock is released.
type Reply struct {
	Status int
	Header http.Header
	// Body is sent as it is if it is a []byte, and as JSON otherwise.
	Body any
	// Stream, if set, writes the body itself.
	Stream func(http.ResponseWriter)
}

// OK is a reply with status 200.
func OK(body any) Reply { return Reply{Status: http.StatusOK, Body: body} }

// Call is a request with its body read.
type Call struct {
	*http.Request
	Payload []byte
}

// Decode reads the JSON body, and refuses fields that into does not have.
func (c Call) Decode(into any) error {
	decoder := json.NewDecoder(bytes.NewReader(c.Payload))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Query returns one parameter of the URL.
func (c Call) Query(name string) string { return c.URL.Query().Get(name) }

// Bearer returns the bearer token, or "".
func (c Call) Bearer() string {
	token, _ := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
	return token
}

// Route is one operation of an API.
type Route struct {
	// Pattern is a method and a path, such as "POST /pools/{pool}:resize".
	Pattern string
	Name    string
	Write   bool
	// Needs lists the permissions that a call can need, separated by commas, as the cloud's policies spell them.
	Needs string
	// Public means that the route checks credentials itself, as a login does.
	Public bool
	// When, if set, tells apart routes that share a pattern.
	When func(Call) bool
	// Serve runs under the world's lock.
	Serve func(Call) Reply
}

// API serves routes behind a gate.
type API struct {
	Gate   *Gate
	Routes []Route
	// LoggedIn checks a request's credentials, under the world's lock.
	LoggedIn func(Call) bool
	// Refuse words an error as this API does. Refused credentials are a 401.
	Refuse func(call Call, status int, message string) Reply
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	payload, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	call := Call{Request: r, Payload: payload}
	route := a.Match(call)
	now := a.Gate.admit(route.Write)
	if !pause(r, now.latency) || now.down {
		panic(http.ErrAbortHandler)
	}
	var fault Fault
	if now.hook != nil {
		fault = now.hook(Request{Call: route.Name, Method: r.Method, Path: r.URL.Path, Write: route.Write})
	}
	if fault.Before != nil {
		fault.Before()
	}
	reply := a.answer(call, route, fault, now.expired)
	if now.hook != nil && !route.Write && reply.Status == http.StatusOK && reply.Stream == nil {
		reply = a.Gate.remember(r.URL.RequestURI()+string(payload), reply, fault.Stale)
	}
	if fault.After != nil {
		fault.After()
	}
	if fault.LoseReply {
		panic(http.ErrAbortHandler)
	}
	if fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(fault.RetryAfter.Seconds())))
	}
	reply.write(w)
}

func (a *API) answer(call Call, route Route, fault Fault, expired bool) (reply Reply) {
	a.Gate.World.Do(func() {
		switch {
		case fault.Status != 0:
			reply = a.Refuse(call, fault.Status, http.StatusText(fault.Status))
		case expired || (!route.Public && !a.LoggedIn(call)):
			reply = a.Refuse(call, http.StatusUnauthorized, "the credentials are not valid or have expired")
		case route.Serve == nil:
			reply = a.Refuse(call, http.StatusNotFound, "no such operation")
		default:
			reply = route.Serve(call)
		}
	})
	return reply
}

// Match returns the route that serves a call. Its Serve is nil if there is none.
func (a *API) Match(call Call) Route {
	for _, route := range a.Routes {
		method, path, _ := strings.Cut(route.Pattern, " ")
		if method == call.Method && matchPath(path, call.Request) && (route.When == nil || route.When(call)) {
			return route
		}
	}
	return Route{Write: call.Method != http.MethodGet}
}

// matchPath stands in for http.ServeMux, which cannot match "{name}:verb".
func matchPath(pattern string, r *http.Request) bool {
	path := r.URL.Path
	for {
		literal, rest, wild := strings.Cut(pattern, "{")
		var found bool
		path, found = strings.CutPrefix(path, literal)
		if !found || !wild {
			return found && path == ""
		}
		end := strings.IndexAny(path+"/", "/:")
		if end == 0 {
			return false
		}
		var name string
		name, pattern, _ = strings.Cut(rest, "}")
		r.SetPathValue(name, path[:end])
		path = path[end:]
	}
}

func (r Reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), r.Header)
	w.WriteHeader(r.Status)
	if r.Stream != nil {
		r.Stream(w)
	} else if raw, isRaw := r.Body.([]byte); isRaw {
		_, _ = w.Write(raw)
	} else if r.Body != nil {
		_ = json.NewEncoder(w).Encode(r.Body)
	}
}

func pause(r *http.Request, d time.Duration) bool {
	if d > 0 {
		select {
		case <-r.Context().Done():
		case <-time.After(d):
		}
	}
	return r.Context().Err() == nil
}

// Page returns the page of items that token names, and the next page's token.
// The page holds at most size items, or fewer if the account says so.
func Page[T any](a *Account, items []T, token string, size int) (page []T, next string) {
	if a.PageSize > 0 {
		size = min(size, a.PageSize)
	}
	start, _ := strconv.Atoi(token)
	start = min(max(start, 0), len(items))
	if end := start + size; end < len(items) {
		return items[start:end], strconv.Itoa(end)
	}
	return items[start:], ""
}

// Map returns f of each item. The result is never nil, so it encodes as [].
func Map[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}
