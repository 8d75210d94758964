package cloudkit

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestACallerThatHasGivenUpStartsNoFetch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var cache Cache[string, int]
	// A select picks among its ready cases at random, so one try would prove little.
	for range 100 {
		_, err := cache.Get(ctx, "key", time.Hour, func() (int, error) { return 1, nil })
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want the context's error", err)
		}
	}
}
