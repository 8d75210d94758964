package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

// Class sorts the errors of all clouds by what the caller should do next.
type Class string

// The classes of error. Of a write, only Unavailable and Unclassified leave it
// open whether the request took effect.
const (
	Unclassified Class = ""
	LoggedOut    Class = "logged-out"  // no credentials, or they were refused
	Denied       Class = "denied"      // a permission is missing
	NotFound     Class = "not-found"   // the object does not exist
	Throttled    Class = "throttled"   // wait, then try again
	Unavailable  Class = "unavailable" // no answer, or a 5xx
	Busy         Class = "busy"        // another operation is running
	Conflict     Class = "conflict"    // the object changed since it was read
	Rejected     Class = "rejected"    // the request is not valid
	Unsupported  Class = "unsupported" // this cloud cannot do that; nothing was sent
	ReadOnly     Class = "read-only"   // the guard stopped a write; nothing was sent
)

// Error is a failed request. Its message is fit to show and holds no secret.
type Error struct {
	Class   Class
	Message string
	// Status is that of the HTTP reply, or 0 if there was none.
	Status int
	// Code is the API's own name for the error, if it gave one.
	Code string
	// RetryAfter is how long the server asked us to wait.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error of the given class.
func Errorf(class Class, format string, args ...any) error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

// StatusError returns the error for an HTTP answer; header may be nil.
func StatusError(status int, header http.Header, message string) *Error {
	if message == "" {
		message = http.StatusText(status)
	}
	return &Error{
		Class:      classOfStatus(status),
		Message:    fmt.Sprintf("%s (HTTP %d)", redacted(message), status),
		Status:     status,
		RetryAfter: retryAfter(header),
	}
}

// Unanswered returns the error for a request that got no HTTP answer. It drops
// the URL's path and query, which may be signed.
func Unanswered(err error) error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	from := ""
	if request, ok := errors.AsType[*url.Error](err); ok {
		if address, parseErr := url.Parse(request.URL); parseErr == nil {
			from = " from " + address.Host
		}
		err = request.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Errorf(Unavailable, "no answer%s in time", from)
	}
	return Errorf(Unavailable, "no answer%s: %v", from, err)
}

// ClassOf returns the class of err or of what it wraps.
func ClassOf(err error) Class {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Class
	}
	// A bare Errno, such as that of a full disk, passes for a net.Error too.
	ofNetwork, found := errors.AsType[net.Error](err)
	if _, isErrno := ofNetwork.(syscall.Errno); found && !isErrno {
		return Unavailable
	}
	return Unclassified
}

// RetryAfterOf returns how long the server behind err asked us to wait, or 0.
func RetryAfterOf(err error) time.Duration {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.RetryAfter
	}
	return 0
}

func classOfStatus(status int) Class {
	switch {
	case status == http.StatusUnauthorized:
		return LoggedOut
	case status == http.StatusForbidden:
		return Denied
	case status == http.StatusNotFound:
		return NotFound
	case status == http.StatusTooManyRequests:
		return Throttled
	case status == http.StatusConflict, status == http.StatusPreconditionFailed:
		return Conflict
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return Unavailable
	}
	return Rejected
}

// longestRetryAfter keeps one bad header from silencing a source for days.
const longestRetryAfter = time.Hour

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	var wait time.Duration
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), longestRetryAfter)
}
