package transport

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
)

const secret = "s3cret/+=token"

func echoing(spell func(string) string) http.RoundTripper {
	return Func(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader("bad " + spell(secret) + "."))}, nil
	})
}

func TestASecretThatTheServerEchoesIsRedacted(t *testing.T) {
	carriers := map[string]func(*http.Request){
		"bearer token":  func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+secret) },
		"password":      func(r *http.Request) { r.SetBasicAuth("user", secret) },
		"session token": func(r *http.Request) { r.Header.Set("X-Amz-Security-Token", secret) },
		"login form":    func(r *http.Request) { r.Header.Set("Content-Type", "application/x-www-form-urlencoded") },
	}
	for name, carry := range carriers {
		for _, spell := range []func(string) string{strings.Clone, url.QueryEscape, strings.NewReplacer("/", `\/`).Replace} {
			request, _ := http.NewRequest(http.MethodPost, "https://api.test", strings.NewReader("apikey="+url.QueryEscape(secret)))
			carry(request)
			response, err := New(echoing(spell), Policy{}).RoundTrip(request)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			got := StatusError(response.StatusCode, nil, string(body)).Message
			if got != "bad [redacted]. (HTTP 400)" || len(body) != len("bad "+spell(secret)+".") {
				t.Errorf("%s: got %q from %q", name, got, body)
			}
		}
	}
}

func TestAConnectionErrorThatQuotesTheTokenIsRedacted(t *testing.T) {
	garbling := Func(func(*http.Request) (*http.Response, error) {
		return nil, fmt.Errorf("malformed HTTP response %q", secret)
	})
	request, _ := http.NewRequest(http.MethodPut, "https://api.test", nil)
	request.Header.Set("Authorization", "Bearer "+secret)
	_, err := New(garbling, Policy{}).RoundTrip(request) //nolint:bodyclose // there is no response
	if got := Unanswered(err).Error(); got != `no answer: malformed HTTP response "[redacted]"` {
		t.Errorf("got %q", got)
	}
}

func TestTheDebugLogHasEachAttemptAndNoQueryOrBody(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	synctest.Test(t, func(t *testing.T) {
		if _, err := send(t.Context(), NewClient(&script{statuses: []int{0, 200}}, Policy{}), http.MethodGet); err != nil {
			t.Fatal(err)
		}
	})
	got := regexp.MustCompile(`time=\S+ `).ReplaceAllString(log.String(), "")
	want := "level=DEBUG msg=request method=GET host=api.test path=/pool status=0 duration=0s\n" +
		"level=DEBUG msg=request method=GET host=api.test path=/pool status=200 duration=0s\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
