package notify

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func notifierFor(t *testing.T, handler http.HandlerFunc) *Notifier {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	notifier, warnings := New([]string{"HOOK"}, func(string) string { return server.URL + "/secret-path" })
	if len(warnings) > 0 {
		t.Fatal(warnings)
	}
	return notifier
}

func TestNamesStayText(t *testing.T) {
	var got message
	notifier := notifierFor(t, func(_ http.ResponseWriter, request *http.Request) { _ = json.NewDecoder(request.Body).Decode(&got) })
	const failure = "<!channel> @here <https://example.com|click> [a](b)\x1b[2J"
	notifier.Send(model.Notice{Event: model.NoticeFailed, Action: "upgrade", Ref: "eks/prod/web", Message: failure, Reason: "CHG-1 @here"})
	if warnings := notifier.Flush(t.Context()); len(warnings) > 0 {
		t.Fatal(warnings)
	}
	for _, alive := range []string{"<", "@here", "https://", "](", "\x1b"} {
		if strings.Contains(got.Text, alive) {
			t.Errorf("the text %q holds %q", got.Text, alive)
		}
	}
	if !strings.Contains(got.Text, "eks/prod/web") || !strings.Contains(got.Text, "CHG-1") || got.Message != failure {
		t.Errorf("got %+v", got)
	}
}

func TestASilentReceiverHoldsNothingUp(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	notifier := notifierFor(t, func(http.ResponseWriter, *http.Request) { <-release })
	for range 2 * queueLength {
		notifier.Send(model.Notice{Event: model.NoticeStarted})
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	warnings := notifier.Flush(ended)
	if len(warnings) != 1 || !strings.Contains(warnings[0], "$HOOK") || strings.Contains(warnings[0], "secret-path") {
		t.Errorf("got %q", warnings)
	}
}

func TestAVariableWithoutAURLIsNamedAndNotQuoted(t *testing.T) {
	_, warnings := New([]string{"HOOK"}, func(string) string { return "secret" })
	if len(warnings) != 1 || !strings.Contains(warnings[0], "$HOOK") || strings.Contains(warnings[0], "secret") {
		t.Errorf("got %q", warnings)
	}
}
