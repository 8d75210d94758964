package conformance

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

// falseReply is something that a proxy or a failing server could send in place of the API's reply.
type falseReply struct {
	name   string
	status int
	body   []byte
}

const htmlPage = "<html><body><h1>nginx</h1></body></html>"

var emptyReplies = []falseReply{
	{"{}", http.StatusOK, []byte("{}")},
	{"[]", http.StatusOK, []byte("[]")},
	{"null", http.StatusOK, []byte("null")},
	{"no body", http.StatusOK, nil},
	{"HTML", http.StatusOK, []byte(htmlPage)},
	{"an HTML 404", http.StatusNotFound, []byte(htmlPage)},
	{"an empty 404", http.StatusNotFound, []byte("{}")},
}

// spoiler records the first reply to each call, and can replace the next one.
type spoiler struct {
	seen map[string]cloudtest.Exchange

	call  string
	spoil func(truth []byte) falseReply
}

func newSpoiler(t *trial) *spoiler {
	s := &spoiler{seen: map[string]cloudtest.Exchange{}}
	t.Intercept(func(exchange *cloudtest.Exchange) {
		if _, seen := s.seen[exchange.Call]; !seen {
			s.seen[exchange.Call] = *exchange
		}
		if s.spoil != nil && exchange.Call == s.call {
			reply := s.spoil(exchange.Reply)
			exchange.Status, exchange.Header, exchange.Reply = reply.status, http.Header{}, reply.body
			s.spoil = nil
		}
	})
	return s
}

// record returns the calls that do makes, with their true replies.
func (s *spoiler) record(do func()) map[string]cloudtest.Exchange {
	clear(s.seen)
	do()
	return maps.Clone(s.seen)
}

// onceChanged makes the next reply to a call from the true one.
func (s *spoiler) onceChanged(call string, spoil func(truth []byte) falseReply) {
	s.call, s.spoil = call, spoil
}

func (s *spoiler) once(call string, reply falseReply) {
	s.onceChanged(call, func([]byte) falseReply { return reply })
}

// onceWithout leaves the nth field out of the next reply, which is otherwise true.
func (s *spoiler) onceWithout(call string, nth int) {
	s.onceChanged(call, func(truth []byte) falseReply {
		replies := withoutEachField(truth)
		return replies[nth%len(replies)]
	})
}

var xmlLeaf = regexp.MustCompile(`<([A-Z]\w+)>[^<]*</\w+>`)

// withoutEachField returns the reply once for each of its fields, with that field left out.
func withoutEachField(body []byte) (replies []falseReply) {
	var document any
	if json.Unmarshal(body, &document) != nil {
		for _, leaf := range xmlLeaf.FindAllSubmatch(body, -1) {
			replies = append(replies, falseReply{"no " + string(leaf[1]), http.StatusOK, bytes.Replace(body, leaf[0], nil, 1)})
		}
		return replies
	}
	var visit func(value any)
	visit = func(value any) {
		switch value := value.(type) {
		case []any:
			if len(value) > 0 {
				visit(value[0])
			}
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				field := value[name]
				delete(value, name)
				text, _ := json.Marshal(document)
				replies = append(replies, falseReply{"no " + name, http.StatusOK, text})
				value[name] = field
				visit(field)
			}
		}
	}
	visit(document)
	return replies
}
