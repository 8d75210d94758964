// Package parallel runs a bounded number of calls at once.
package parallel

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// sideBySide is how many requests of one kind a source has open at once.
const sideBySide = 16

// Each calls f for all items, a few at a time. One failure does not stop the
// others; the first in the order of items is returned. A panic is passed to the
// caller, who may have a terminal to give back.
func Each[T any](items []T, f func(i int, item T) error) error {
	return EachOf(sideBySide, items, f)
}

// EachOf is Each for so many items at a time, which begin in their order.
func EachOf[T any](atOnce int, items []T, f func(i int, item T) error) error {
	if len(items) == 1 {
		return f(0, items[0])
	}
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() (panicked error) {
			defer func() {
				if cause := recover(); cause != nil {
					panicked = fmt.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			errs[i] = f(i, item)
			return nil
		})
	}
	if panicked := group.Wait(); panicked != nil {
		panic(panicked)
	}
	return cmp.Or(errs...)
}
