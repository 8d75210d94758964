package cloudkit

import (
	"context"
	"sync"
	"time"
)

const (
	catalogAge = 30 * time.Minute
	// What is merely nice to know is waited for only so long, and after a
	// failure it is left alone for a while.
	bestEffortTimeout = 3 * time.Second
	bestEffortPause   = 2 * time.Minute
)

// Catalog keeps what a cloud offers, such as versions and images, which
// changes rarely. The zero value is ready to use.
type Catalog[K comparable, V any] struct {
	cache  Cache[K, V]
	failed sync.Map // K to the time.Time of the last failed best-effort lookup
}

// Lookup is a key and the way to fetch its value.
type Lookup[K comparable, V any] struct {
	Key   K
	Fetch func(context.Context) (V, error)
}

// Get returns the value, or why it cannot be had.
func (c *Catalog[K, V]) Get(ctx context.Context, lookup Lookup[K, V]) (V, error) {
	return c.cache.Get(ctx, lookup.Key, catalogAge, func() (V, error) { return lookup.Fetch(ctx) })
}

// GetBestEffort returns the value, or the zero value if it cannot be had soon. A poll
// uses it, so that a catalog that is slow or denied does not hold up the sizes.
func (c *Catalog[K, V]) GetBestEffort(ctx context.Context, lookup Lookup[K, V]) V {
	limited, cancel := context.WithTimeout(ctx, bestEffortTimeout)
	defer cancel()
	value, _ := c.cache.Get(limited, lookup.Key, catalogAge, func() (value V, err error) {
		if at, failed := c.failed.Load(lookup.Key); failed && time.Since(at.(time.Time)) < bestEffortPause {
			return value, context.DeadlineExceeded
		}
		value, err = lookup.Fetch(limited)
		if err != nil && ctx.Err() == nil {
			c.failed.Store(lookup.Key, time.Now())
		}
		return value, err
	})
	return value
}

// Forget drops the value of key.
func (c *Catalog[K, V]) Forget(key K) { c.cache.Forget(key) }
