package cloudkit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// mostPages ends a listing whose server makes up a new token for every page.
const mostPages = 2000

// Unexpected is the error for a reply that cannot be believed. Its class is
// Unavailable: nothing is known, and a write may have taken effect.
func Unexpected(format string, args ...any) error {
	why := model.Printable(fmt.Sprintf(format, args...))
	return transport.Errorf(transport.Unavailable, "unexpected reply: %s; check the source's endpoint and any proxy", why)
}

// ErrNotTheAPI is the error for a body that is not in the API's format at all.
var ErrNotTheAPI = Unexpected("it is not the API's")

// Fields says, by wire name, whether a reply has each field that a decision rests on.
type Fields map[string]bool

// Require returns an error that names the missing fields of an object.
func (f Fields) Require(object string) error {
	var missing []string
	for name, present := range f {
		if !present {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	slices.Sort(missing)
	return Unexpected("%s lacks %s", strings.TrimSpace(object), strings.Join(missing, ", "))
}

// SameObject returns an error unless a reply names the object that was asked for.
func SameObject(asked, got string) error {
	switch {
	case got == "":
		return Unexpected("it does not name %s", asked)
	case !strings.EqualFold(asked, got):
		return Unexpected("it is about %s, not %s", got, asked)
	}
	return nil
}

// APIError is what the body of a refusal says. It is zero if the body is not in the API's error format.
type APIError struct{ Code, Message string }

// Refusal is the error for a reply that is not a success. Only the API's own 404
// is NotFound: a proxy's is no evidence that anything is gone.
func Refusal(status int, header http.Header, said APIError) *transport.Error {
	message := said.Message
	if said.Code != "" {
		message = strings.TrimSpace(message + " [" + said.Code + "]")
	}
	err := transport.StatusError(status, header, message)
	err.Code = said.Code
	if said == (APIError{}) && (status == http.StatusNotFound || status < http.StatusBadRequest) {
		err.Class = transport.Unavailable
		err.Message = Unexpected("HTTP %d, and not from the API", status).Error()
	}
	return err
}

// Pages calls fetch with each page's token, from an empty one until it returns none.
func Pages(fetch func(token string) (next string, err error)) error {
	seen := map[string]bool{}
	for token := ""; len(seen) < mostPages; {
		next, err := fetch(token)
		if err != nil || next == "" {
			return err
		}
		if seen[next] {
			return Unexpected("a page token came twice")
		}
		seen[next], token = true, next
	}
	return Unexpected("the list has more than %d pages", mostPages)
}

// ReadTwice is for an object that a write sends back whole, where a field that
// one reply lacked would be wiped. It fails with Conflict unless two reads agree.
func ReadTwice[T any](ctx context.Context, name string, read func(context.Context) (T, error)) (T, error) {
	first, err := read(ctx)
	if err != nil {
		return first, err
	}
	second, err := read(ctx)
	if err == nil && !reflect.DeepEqual(first, second) {
		err = transport.Errorf(transport.Conflict, "%s changed between two reads", name)
	}
	return second, err
}

// Decode reads a JSON reply. Its error does not quote the body.
func Decode(body []byte, into any) error {
	if string(bytes.TrimSpace(body)) == "null" || json.Unmarshal(body, into) != nil {
		return ErrNotTheAPI
	}
	return nil
}

// checkAcknowledgement is for a write that is answered with a status alone.
func checkAcknowledgement(status int, body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 || (status != http.StatusOK && json.Valid(body)) {
		return nil
	}
	return ErrNotTheAPI
}
