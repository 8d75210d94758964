package faultsim

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
)

// earlierReply is a true reply, kept so that it can be given to another request.
type earlierReply struct {
	key string
	outcome
}

var (
	xmlLeaf    = regexp.MustCompile(`<\w+>[^<]*</\w+>`)
	xmlMembers = regexp.MustCompile(`(?s)<member>.*</member>`)
)

// reply turns the simulator's outcome into what the client gets.
func (w *world) reply(x *exchange, got outcome) outcome {
	m := x.mishap
	if got.err != nil {
		return got
	}
	if m.misleads() {
		x.from.misled[x.subject()], w.misled = true, w.misled || m.reply != staleReply
	}
	switch m.reply {
	case trueReply, staleReply:
		w.noteTrueReply(x, got)
		return got
	case errorStatus:
		x.forced = new(m.refusal())
		return w.deliver(x)
	case cutConnection:
		return outcome{err: io.ErrUnexpectedEOF}
	case htmlPage:
		status := oneOf(w.dice, http.StatusOK, http.StatusNotFound, http.StatusForbidden)
		page := []byte("<html><body>Please sign in</body></html>")
		return outcome{status: status, header: http.Header{"Content-Type": {"text/html"}}, body: page}
	case otherObject:
		if i := slices.IndexFunc(w.replies[x.Call], func(r earlierReply) bool { return r.key != x.key }); i >= 0 {
			other := w.replies[x.Call][i].outcome
			other.header = other.header.Clone()
			return other
		}
	case emptyList, missingField, repeatedToken:
		got.body = w.garble(x, got.body)
		return got
	}
	return outcome{status: http.StatusOK, header: http.Header{"Content-Type": {"application/json"}}, body: []byte("{}")}
}

func (w *world) noteTrueReply(x *exchange, got outcome) {
	if x.mishap.reply == trueReply {
		delete(x.from.misled, x.subject())
	}
	if got.status >= http.StatusMultipleChoices {
		return
	}
	if !x.Write {
		w.noteAnswer(x)
	}
	w.keepReply(x.Call, x.key, got)
}

// keepReply keeps the newest replies to two different requests for each call.
func (w *world) keepReply(call, key string, got outcome) {
	others := slices.DeleteFunc(w.replies[call], func(r earlierReply) bool { return r.key == key })
	w.replies[call] = append(others[max(0, len(others)-1):], earlierReply{key: key, outcome: got})
}

func (w *world) garble(x *exchange, body []byte) []byte {
	var document any
	if err := json.Unmarshal(body, &document); err != nil {
		return w.garbleXML(x.mishap.reply, body)
	}
	switch x.mishap.reply {
	case emptyList:
		document = withoutItems(document)
	case missingField:
		if fields := fieldsOf(document); len(fields) > 0 {
			chosen := oneOf(w.dice, fields...)
			w.log("** the field %s is missing", chosen.name)
			delete(chosen.object, chosen.name)
		}
	default:
		addPageToken(document, x.request.URL.String())
	}
	text, _ := json.Marshal(document)
	return text
}

func (w *world) garbleXML(kind reply, body []byte) []byte {
	leaves := xmlLeaf.FindAllIndex(body, -1)
	if kind != missingField || len(leaves) == 0 {
		return xmlMembers.ReplaceAll(body, nil)
	}
	leaf := oneOf(w.dice, leaves...)
	w.log("** %s is missing", body[leaf[0]:leaf[1]])
	return slices.Concat(body[:leaf[0]], body[leaf[1]:])
}

// withoutItems empties the outermost lists.
func withoutItems(value any) any {
	switch value := value.(type) {
	case []any:
		return []any{}
	case map[string]any:
		for name, inner := range value {
			value[name] = withoutItems(inner)
		}
	}
	return value
}

type field struct {
	object map[string]any
	name   string
}

// fieldsOf lists every field at any depth, in a fixed order.
func fieldsOf(value any) (fields []field) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			fields = append(fields, fieldsOf(item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			fields = append(append(fields, field{value, name}), fieldsOf(value[name])...)
		}
	}
	return fields
}

// addPageToken makes a list lead back to its own first page, in the spelling of each API.
func addPageToken(document any, address string) {
	object, isObject := document.(map[string]any)
	if !isObject {
		return
	}
	object["nextToken"], object["nextPageToken"], object["nextLink"] = "0", "0", address
	if metadata, isList := object["metadata"].(map[string]any); isList && object["items"] != nil {
		metadata["continue"] = "1-0"
	}
}

// learnTwinsReplies reads the twin cluster once, so that its replies can be given in place of the true ones.
func (w *world) learnTwinsReplies(ctx context.Context, twin model.Pool) error {
	var mu sync.Mutex
	calls := map[string]string{}
	name := func(request sim.Request) sim.Fault {
		mu.Lock()
		defer mu.Unlock()
		calls[request.Path] = request.Call
		return sim.Fault{}
	}
	w.Account.SetHook(name)
	w.twin.SetHook(name)
	fixture := *w.Fixture
	fixture.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		response, err := w.Env.Base.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(body))
		mu.Lock()
		defer mu.Unlock()
		// Requests run side by side, so the reply that is kept must not depend on their order.
		call, key := calls[request.URL.Path], "twin "+request.URL.RequestURI()
		if kept := w.replies[call]; len(kept) == 0 || key < kept[0].key {
			w.replies[call] = []earlierReply{{key: key, outcome: outcome{status: response.StatusCode, header: response.Header, body: body}}}
		}
		return response, err
	})
	client, err := fixture.Open()
	if err != nil {
		return err
	}
	if _, err := client.ReadPool(ctx, twin); err != nil {
		return err
	}
	cluster, err := client.Kube.Client(ctx, twin.Cluster)
	if err != nil {
		return err
	}
	_, _, err = cluster.Nodes(ctx)
	return err
}
