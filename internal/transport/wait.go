package transport

import (
	"context"
	"time"
)

// slowCall is how long a call may take before the operator is told what it waits for.
const slowCall = 3 * time.Second

type waitNoticeKey struct{}

// WithWaitNotice has notify called, from another goroutine, whenever an Await under ctx takes long.
func WithWaitNotice(ctx context.Context, notify func(what string)) context.Context {
	return context.WithValue(ctx, waitNoticeKey{}, notify)
}

// Await runs call, which waits for what to answer. Any notice of that has been given by the time it returns.
func Await(ctx context.Context, what string, call func()) {
	notify, _ := ctx.Value(waitNoticeKey{}).(func(string))
	if notify == nil {
		call()
		return
	}
	notified := make(chan struct{})
	timer := time.AfterFunc(slowCall, func() {
		notify(what)
		close(notified)
	})
	call()
	if stopped := timer.Stop(); !stopped {
		<-notified
	}
}
