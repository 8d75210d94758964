package transport

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// script answers with its statuses in turn, and with the last one ever after. 0 drops the connection.
type script struct {
	statuses   []int
	retryAfter string
	bodies     []string
}

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	status := s.statuses[min(len(s.bodies), len(s.statuses)-1)]
	s.bodies = append(s.bodies, string(body))
	if status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {s.retryAfter}}, Body: http.NoBody}, nil
}

func send(ctx context.Context, client *http.Client, method string) (int, error) {
	request, _ := http.NewRequestWithContext(ctx, method, "https://api.test/pool?signature=s3cret", strings.NewReader("body"))
	response, err := client.Do(request)
	if err != nil {
		return 0, Unanswered(err)
	}
	return response.StatusCode, response.Body.Close()
}

func TestReadOnlyGoesByOperationAndFailsClosed(t *testing.T) {
	for _, c := range []struct {
		ctx    context.Context
		method string
		sent   bool
	}{
		{t.Context(), http.MethodGet, true},
		{t.Context(), http.MethodPost, false},
		{t.Context(), http.MethodDelete, false},
		{Reading(t.Context()), http.MethodPost, true},
	} {
		server := &script{statuses: []int{200}}
		_, err := send(c.ctx, NewClient(server, Policy{ReadOnly: true}), c.method)
		if sent := len(server.bodies) == 1; sent != c.sent || (ClassOf(err) == ReadOnly) == c.sent {
			t.Errorf("%s: sent %t, error %v", c.method, sent, err)
		}
	}
}

func TestAWriteIsSentOnceWhateverTheAnswer(t *testing.T) {
	for _, status := range []int{0, 307, 429, 503} {
		server := &script{statuses: []int{status, 200}}
		if got, _ := send(t.Context(), NewClient(server, Policy{}), http.MethodPut); got != status || len(server.bodies) != 1 {
			t.Errorf("after %d: got %d in %d requests", status, got, len(server.bodies))
		}
	}
}

func TestAReadIsRepeatedWithItsBodyAfterTheAskedPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &script{statuses: []int{429, 0, 200}, retryAfter: "3"}
		start := time.Now()
		status, err := send(Reading(t.Context()), NewClient(server, Policy{}), http.MethodPost)
		if status != 200 || strings.Join(server.bodies, " ") != "body body body" || time.Since(start) < 3*time.Second {
			t.Errorf("got %d, %v, bodies %q, after %s", status, err, server.bodies, time.Since(start))
		}
	})
}

func TestALongPauseHoldsBackEveryRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &script{statuses: []int{429, 200}, retryAfter: time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)}
		client := NewClient(server, Policy{})
		first, _ := send(t.Context(), client, http.MethodGet)
		_, err := send(t.Context(), client, http.MethodGet)
		if first != 429 || ClassOf(err) != Throttled || RetryAfterOf(err) != time.Minute || len(server.bodies) != 1 {
			t.Fatalf("got %d, then %v, in %d requests", first, err, len(server.bodies))
		}
		time.Sleep(time.Minute)
		if status, err := send(t.Context(), client, http.MethodGet); status != 200 {
			t.Errorf("after the pause: %d, %v", status, err)
		}
	})
}

func TestReadsKeepToTheRateAndAWriteDoesNotQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := NewClient(&script{statuses: []int{200}}, Policy{PerSecond: 2, Burst: 1})
		start := time.Now()
		for _, method := range []string{"GET", "GET", "GET", "GET", "GET", "PUT"} {
			if _, err := send(t.Context(), client, method); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("took %s on the fake clock, want 2s", took)
		}
	})
}

func TestAnErrorDoesNotShowASignedURL(t *testing.T) {
	err := Unanswered(&url.Error{Op: "Get", URL: "https://api.test/pool?signature=s3cret", Err: errors.New("refused")})
	if err.Error() != "no answer from api.test: refused" || ClassOf(err) != Unavailable {
		t.Errorf("got %v", err)
	}
}
