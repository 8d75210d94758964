package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"

	"golang.org/x/sync/singleflight"
)

type sharedReadsKey struct{}

// sharedReads holds the successful replies to reads.
type sharedReads struct {
	flights singleflight.Group
	replies sync.Map
}

type sharedReply struct {
	response http.Response
	body     []byte
}

// WithSharedReads makes each read go out once, however many callers ask. It spares a rate limit in a check of
// many pools. Nothing that leads to a write may use it, since reading again would confirm nothing.
func WithSharedReads(ctx context.Context) context.Context {
	return context.WithValue(ctx, sharedReadsKey{}, &sharedReads{})
}

func (s *sharedReads) get(request *http.Request, read func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	key, err := keyOf(request)
	if err != nil {
		return nil, err
	}
	found, err, _ := s.flights.Do(key, func() (any, error) {
		if known, ok := s.replies.Load(key); ok {
			return known, nil
		}
		response, err := read(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		reply := sharedReply{response: *response, body: body}
		if err == nil && response.StatusCode == http.StatusOK {
			s.replies.Store(key, reply)
		}
		return reply, err
	})
	if err != nil {
		return nil, err
	}
	reply := found.(sharedReply)
	response := reply.response
	response.Header, response.Request = response.Header.Clone(), request
	response.Body = io.NopCloser(bytes.NewReader(reply.body))
	return &response, nil
}

// keyOf includes the body, and AWS's name for the call, since some reads are POST requests.
func keyOf(request *http.Request) (string, error) {
	key := fmt.Sprintln(request.Method, request.URL, request.Header.Get("Accept"), request.Header.Get("X-Amz-Target"))
	if request.Body == nil || request.Body == http.NoBody {
		return key, nil
	}
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	return key + string(body), err
}
