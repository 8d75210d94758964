package witness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest/conformance"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// module is what `go mod download` says of a module in the cache.
type module struct{ Dir, Sum string }

// download takes a module's path, with a version unless go.mod has one.
func download(t *testing.T, path string) module {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", path).Output()
	if err != nil {
		t.Fatalf("cannot download %s: %v\n%s", path, err, out)
	}
	var found module
	must(t, json.Unmarshal(out, &found))
	return found
}

// mistake is text to replace in the path, the request and the reply of one call, as if client and simulator shared a typo.
type mistake struct{ call, right, wrong string }

func (m mistake) plantIn(exchange cloudtest.Exchange) cloudtest.Exchange {
	exchange.Request = exchange.Request.Clone(exchange.Request.Context())
	url := exchange.Request.URL
	url.Path = strings.ReplaceAll(url.Path, m.right, m.wrong)
	url.RawQuery = strings.ReplaceAll(url.RawQuery, m.right, m.wrong)
	exchange.Payload = bytes.ReplaceAll(exchange.Payload, []byte(m.right), []byte(m.wrong))
	exchange.Reply = bytes.ReplaceAll(exchange.Reply, []byte(m.right), []byte(m.wrong))
	return exchange
}

// runSuite passes the conformance suite through a witness. It also tests the witness, which must object to each mistake.
func runSuite(t *testing.T, cloud string, witness conformance.Witness, mistakes ...mistake) {
	caught := map[mistake]bool{}
	plant := func(exchange cloudtest.Exchange) []error {
		for _, m := range mistakes {
			if m.call == exchange.Call && !caught[m] {
				caught[m] = len(witness(m.plantIn(exchange))) > len(witness(exchange))
			}
		}
		return nil
	}
	conformance.Run(t, cloud, witness, plant)
	for _, m := range mistakes {
		if !caught[m] {
			t.Errorf("the witness does not notice %q in place of %q in %s", m.wrong, m.right, m.call)
		}
	}
}

func succeeded(exchange cloudtest.Exchange) bool { return exchange.Status < http.StatusMultipleChoices }

// fieldsLost names the fields of body that are missing once a vendor's type has decoded and encoded it.
// Unlike DisallowUnknownFields, this sees wrong letter case, and works with generated decoders.
func fieldsLost(body []byte, decoded any) []error {
	encoded, err := json.Marshal(decoded)
	var before, after any
	if err = errors.Join(err, json.Unmarshal(body, &before), json.Unmarshal(encoded, &after)); err != nil {
		return []error{err}
	}
	return missingFields("", before, after)
}

// newerField is in the simulator's replies on purpose: a client must send back what it does not know.
const newerField = "fieldOfANewerAPI"

func missingFields(path string, before, after any) (problems []error) {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for name, value := range before {
			kept, found := after[name]
			switch {
			case found:
				problems = append(problems, missingFields(path+"."+name, value, kept)...)
			case name != newerField && !reflect.DeepEqual(value, []any{}): // an encoder may leave out an empty list
				problems = append(problems, fmt.Errorf("the vendor has no field %s.%s", path, name))
			}
		}
	case []any:
		after, _ := after.([]any)
		for i := range min(len(before), len(after)) {
			problems = append(problems, missingFields(path+"[]", before[i], after[i])...)
		}
	}
	return problems
}

// decodeStrictly names what in body does not fit T.
func decodeStrictly[T any](body []byte) []error {
	var decoded T
	if err := json.Unmarshal(body, &decoded); err != nil {
		return []error{err}
	}
	return fieldsLost(body, decoded)
}

// replay is a network for a vendor's client. It keeps the client's request, and answers with the simulator's reply.
type replay struct {
	exchange cloudtest.Exchange
	request  *http.Request
	payload  []byte
}

func (r *replay) RoundTrip(request *http.Request) (*http.Response, error) {
	r.request = request
	if request.Body != nil {
		r.payload, _ = io.ReadAll(request.Body)
	}
	return respond(request, r.exchange.Status, r.exchange.Header, r.exchange.Reply), nil
}

func respond(request *http.Request, status int, header http.Header, body []byte) *http.Response {
	return &http.Response{
		StatusCode: status, Header: header.Clone(), Request: request,
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// compareRequests names the ways in which our request differs from the one that the vendor's client made.
func (r *replay) compareRequests() []error {
	ours, theirs := r.exchange.Request, r.request
	if theirs == nil {
		return []error{errors.New("the vendor's client made no request")}
	}
	var problems []error
	if ours.Method != theirs.Method || ours.URL.Path != theirs.URL.Path {
		const format = "we send %s %s, and the vendor %s %s"
		problems = append(problems, fmt.Errorf(format, ours.Method, ours.URL.Path, theirs.Method, theirs.URL.Path))
	}
	ourKeys := slices.Sorted(maps.Keys(ours.URL.Query()))
	theirKeys := slices.Sorted(maps.Keys(theirs.URL.Query()))
	if !slices.Equal(ourKeys, theirKeys) {
		problems = append(problems, fmt.Errorf("our query has %v, and the vendor's %v", ourKeys, theirKeys))
	}
	if len(r.exchange.Payload) > 0 {
		problems = append(problems, fieldsLost(r.exchange.Payload, json.RawMessage(r.payload))...)
	}
	return problems
}

// compareCalls also checks what the vendor's client made of a successful reply. result is nil if it has no body.
func (r *replay) compareCalls(result any, err error) []error {
	problems := r.compareRequests()
	switch {
	case !succeeded(r.exchange):
		return problems
	case err != nil:
		return append(problems, fmt.Errorf("the vendor's client fails: %w", err))
	case result != nil:
		return append(problems, fieldsLost(r.exchange.Reply, result)...)
	}
	return problems
}

func unknownCall(exchange cloudtest.Exchange) []error {
	return []error{fmt.Errorf("the witness has no entry for %s %s", exchange.Request.Method, exchange.Request.URL.Path)}
}

// pathPart returns the nth part of a request's path, counted from 1.
func pathPart(exchange cloudtest.Exchange, n int) string {
	parts := strings.Split(exchange.Request.URL.Path, "/")
	if n >= len(parts) {
		return "missing"
	}
	return parts[n]
}
