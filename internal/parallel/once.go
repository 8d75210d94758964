package parallel

import (
	"sync"

	"golang.org/x/sync/singleflight"
)

// Once keeps the first successful result for each key. Callers that ask meanwhile share one call. Its zero value is ready.
type Once[V any] struct {
	flights singleflight.Group
	results sync.Map
}

// Do returns the result for a key, and calls read if there is none yet.
func (o *Once[V]) Do(key string, read func() (V, error)) (V, error) {
	result, err, _ := o.flights.Do(key, func() (any, error) {
		if known, isKnown := o.results.Load(key); isKnown {
			return known, nil
		}
		result, err := read()
		if err == nil {
			o.results.Store(key, result)
		}
		return result, err
	})
	return result.(V), err
}
