package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/poolguard/poolguard/internal/transport"
)

// call runs one request under a timeout and classifies its error.
func call[T any](
	ctx context.Context, c *Client, timeout time.Duration, doing string, request func(context.Context) (T, error),
) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	transport.Await(ctx, "the cluster's Kubernetes API", func() { result, err = request(ctx) })
	return result, c.classify(doing, err)
}

// callOn is call for a request whose reply must be the named object.
func callOn[T metav1.Object](
	ctx context.Context, c *Client, timeout time.Duration, doing, name string, request func(context.Context) (T, error),
) (T, error) {
	object, err := call(ctx, c, timeout, doing, request)
	if err == nil && (object.GetName() != name || object.GetResourceVersion() == "") {
		err = transport.Errorf(transport.Unavailable, "%s: the reply from %s is not that object", doing, c.Address)
	}
	return object, err
}

// getObject reads one object. Only a second refusal makes it missing or forbidden, since a proxy may have sent the first.
func getObject[T metav1.Object](
	ctx context.Context, c *Client, timeout time.Duration, doing, name string,
	get func(context.Context, string, metav1.GetOptions) (T, error),
) (T, error) {
	request := func(ctx context.Context) (T, error) { return get(ctx, name, metav1.GetOptions{}) }
	object, first := callOn(ctx, c, timeout, doing, name, request)
	if first == nil || transport.IsOutage(first) {
		return object, first
	}
	object, second := callOn(ctx, c, timeout, doing, name, request)
	if second != nil && transport.ClassOf(second) != transport.ClassOf(first) && !transport.IsOutage(second) {
		return object, transport.Errorf(transport.Unavailable, "%v", second)
	}
	return object, second
}

func (c *Client) classify(doing string, err error) error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*apierrors.StatusError](err); ok {
		err = transport.StatusError(int(refused.ErrStatus.Code), nil, refused.ErrStatus.Message)
	} else {
		err = transport.Unanswered(err)
	}
	if transport.ClassOf(err) == transport.LoggedOut {
		c.loggedOut.Store(true)
	}
	if transport.ClassOf(err) == transport.Denied && c.deniedAdvice != "" {
		return fmt.Errorf("%s: %w; %s", doing, err, c.deniedAdvice)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// eachItem lists objects a page at a time, with one page buffered, and calls visit for each.
func eachItem[Item, List runtime.Object](
	ctx context.Context, c *Client, doing string, options metav1.ListOptions,
	list func(context.Context, metav1.ListOptions) (List, error), visit func(Item),
) error {
	sentTokens := map[string]bool{}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if sentTokens[options.Continue] {
			return nil, transport.Errorf(transport.Unavailable, "%s: %s repeats a page; check any proxy in front of it", doing, c.Address)
		}
		sentTokens[options.Continue] = true
		return call(ctx, c, pageTimeout, doing, func(ctx context.Context) (List, error) { return list(ctx, options) })
	})
	pages.PageSize = pageSize
	pages.PageBufferSize = 0 // the page that is being fetched is the buffer
	err := pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(Item))
		return nil
	})
	if err != nil && transport.ClassOf(err) == transport.Unclassified {
		return c.classify(doing, err) // the pager returns a context's error as it is
	}
	return err
}

// eachPage is for a list that is decoded by hand, which client-go's pager cannot read.
// It calls list with each continue token that the one before returned, until there is none.
func eachPage(options metav1.ListOptions, list func(metav1.ListOptions) (next string, err error)) error {
	options.Limit = pageSize
	seen := map[string]bool{}
	for {
		next, err := list(options)
		if err != nil || next == "" {
			return err
		}
		if seen[next] {
			return transport.Errorf(transport.Unavailable, "the API server repeats a continue token, so the list would never end")
		}
		seen[next] = true
		options.Continue, options.ResourceVersion = next, ""
	}
}
