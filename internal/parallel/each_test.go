package parallel_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolguard/poolguard/internal/parallel"
)

func TestEachIsBoundedAndGoesOnAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, broken, done := time.Now(), errors.New("broken"), make([]bool, 40)
		err := parallel.Each(make([]int, len(done)), func(i, _ int) error {
			time.Sleep(time.Second)
			done[i] = true
			if i == 0 {
				return broken
			}
			return nil
		})
		if took := time.Since(start); !errors.Is(err, broken) || !done[len(done)-1] || took != 3*time.Second {
			t.Errorf("got %v after %s, last done: %t", err, took, done[len(done)-1])
		}
	})
}
