// Package transport is the http.RoundTripper under every client. It enforces
// read-only mode, keeps to rate limits, retries reads, and never repeats a write.
package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
)

const (
	readAttempts = 3
	// longestPause is the longest Retry-After that a request sits out itself.
	// A longer one goes up to the caller, which can tell the operator.
	longestPause   = 5 * time.Second
	requestTimeout = 30 * time.Second
	unhurriedGap   = 30 * time.Millisecond
	// longestQueue leaves a request that has queued the time to be answered.
	longestQueue = 25 * time.Second
	// longestUrgentWait is how long a read that a write waits for may queue.
	longestUrgentWait = 3 * time.Second
	// mostSetAside is the part of a burst that is kept for writes and their reads, which cannot wait their turn.
	mostSetAside = 20
)

// Policy is what one client may send.
type Policy struct {
	ReadOnly bool
	// PerSecond and Burst limit requests. Zero means no limit.
	PerSecond float64
	Burst     int
}

// Guard is a RoundTripper that applies a Policy.
type Guard struct {
	base            http.RoundTripper
	readOnly        bool
	limiter, spacer *rate.Limiter
	// quietUntil holds back all reads after a 429, in Unix nanoseconds.
	quietUntil atomic.Int64
}

// New wraps base, or the network if base is nil.
func New(base http.RoundTripper, policy Policy) *Guard {
	if base == nil {
		base = sharedNetwork()
	}
	limiter := rate.NewLimiter(rate.Inf, 0)
	if policy.PerSecond > 0 {
		limiter = rate.NewLimiter(rate.Limit(policy.PerSecond), max(policy.Burst-min(policy.Burst/4, mostSetAside), 1))
	}
	return &Guard{base: base, readOnly: policy.ReadOnly, limiter: limiter, spacer: rate.NewLimiter(rate.Every(unhurriedGap), 1)}
}

// NewClient returns a client over New that times out and follows no redirect,
// since a redirect would repeat a write or carry a token elsewhere.
func NewClient(base http.RoundTripper, policy Policy) *http.Client {
	return &http.Client{
		Transport:     New(base, policy),
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// RoundTrip sends a write once, and a read until it is answered or out of attempts.
func (g *Guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if shared, ok := request.Context().Value(sharedReadsKey{}).(*sharedReads); ok && !isWrite(request) {
		return shared.get(request, g.read)
	}
	if !isWrite(request) {
		return g.read(request)
	}
	if g.readOnly {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, Errorf(ReadOnly, "read-only mode: %s %s was not sent", request.Method, request.URL.Path)
	}
	// A write never queues: the size that it carries would go stale.
	g.limiter.Reserve()
	return g.send(request)
}

func (g *Guard) read(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	pauses := backoff.NewExponentialBackOff()
	// Polls are jittered already, and a seeded run must replay exactly.
	pauses.InitialInterval, pauses.RandomizationFactor = 200*time.Millisecond, 0
	for attempt := 1; ; attempt++ {
		if err := g.waitForTurn(ctx); err != nil {
			return nil, err
		}
		response, err := g.send(request)
		pause, again := pauses.NextBackOff(), worthRepeating(response, err)
		if err == nil && again {
			asked := retryAfter(response.Header)
			pause = max(pause, asked)
			if response.StatusCode == http.StatusTooManyRequests && asked > 0 {
				g.quietUntil.Store(time.Now().Add(asked).UnixNano())
			}
		}
		replayable := request.Body == nil || request.Body == http.NoBody || request.GetBody != nil
		if !again || !replayable || attempt == readAttempts || pause > longestPause || ctx.Err() != nil {
			return response, err
		}
		if response != nil {
			_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<16))
			_ = response.Body.Close()
		}
		if err := Sleep(ctx, pause); err != nil {
			return nil, err
		}
		if request.GetBody != nil {
			request = request.Clone(ctx)
			request.Body, err = request.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

func (g *Guard) waitForTurn(ctx context.Context) error {
	quiet := time.Until(time.Unix(0, g.quietUntil.Load()))
	if quiet > longestPause {
		message := "throttled: the server asked for a pause, " + quiet.Round(time.Second).String() + " are left"
		return &Error{Class: Throttled, RetryAfter: quiet, Message: message}
	}
	if ctx.Value(unhurriedKey{}) != nil {
		quiet = max(quiet, g.spacer.Reserve().Delay())
	}
	if err := Sleep(ctx, quiet); err != nil {
		return err
	}
	if ctx.Value(urgentKey{}) != nil {
		return Sleep(ctx, min(g.limiter.Reserve().Delay(), longestUrgentWait))
	}
	queue, cancel := context.WithTimeout(ctx, longestQueue)
	defer cancel()
	if err := g.limiter.Wait(queue); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return Errorf(Throttled, "held back to stay within the API's rate limit")
	}
	return nil
}

type urgentKey struct{}

// Urgent marks the last reads before a write. They pass the queue, since the size and the Lease would both go stale in it.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func worthRepeating(response *http.Response, err error) bool {
	if err != nil {
		_, classified := errors.AsType[*Error](err)
		network, _ := errors.AsType[net.Error](err)
		return !classified && (network == nil || !network.Timeout())
	}
	class := classOfStatus(response.StatusCode)
	return class == Throttled || (class == Unavailable && response.StatusCode != http.StatusNotImplemented)
}

// Sleep waits for d, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return context.Cause(ctx)
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
