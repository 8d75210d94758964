package clouds

import (
	"cmp"

	"golang.org/x/sync/errgroup"
)

// sideBySide is how many requests of one kind a source has open at once.
const sideBySide = 16

// Each calls f for all items, a few at a time. One failure does not stop the
// others; the first in the order of items is returned.
func Each[T any](items []T, f func(i int, item T) error) error {
	if len(items) == 1 {
		return f(0, items[0])
	}
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = f(i, item)
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}
