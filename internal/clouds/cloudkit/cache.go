package cloudkit

import (
	"context"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/transport"
)

// Cache keeps values for a while. Callers who want the same key share one
// fetch, and a failure is not kept. The zero value is ready to use.
type Cache[K comparable, V any] struct {
	entries sync.Map // K to *cacheEntry[V]
}

type cacheEntry[V any] struct {
	// turn is a lock whose waiters can give up.
	turn    chan struct{}
	value   V
	fetched time.Time
}

// Get returns the value of key, and fetches it if it is older than maxAge.
func (c *Cache[K, V]) Get(ctx context.Context, key K, maxAge time.Duration, fetch func() (V, error)) (V, error) {
	var none V
	if ctx.Err() != nil {
		return none, transport.Unanswered(ctx.Err())
	}
	stored, _ := c.entries.LoadOrStore(key, &cacheEntry[V]{turn: make(chan struct{}, 1)})
	entry := stored.(*cacheEntry[V])
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return none, transport.Unanswered(ctx.Err())
	}
	if entry.fetched.IsZero() || time.Since(entry.fetched) >= maxAge {
		value, err := fetch()
		if err != nil {
			return none, err
		}
		entry.value, entry.fetched = value, time.Now()
	}
	return entry.value, nil
}

// Forget drops the value of key.
func (c *Cache[K, V]) Forget(key K) { c.entries.Delete(key) }
