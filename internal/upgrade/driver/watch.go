package driver

import (
	"context"
	"log/slog"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// Watch polls a pool until a roll that someone else began has ended, or none has begun within timeout. It never writes.
func Watch(
	ctx context.Context, pool subject.Subject, reporter *progress.Reporter, refresh, timeout time.Duration,
) (*progress.Watch, error) {
	watch, poller := progress.NewWatch(reporter), subject.Poller{Subject: pool}
	deadline := time.Now().Add(timeout)
	ctx = WithWaitNotice(ctx, reporter)
	var lasting errorStreak
	var login LoginWait
	for polls := 0; ; polls++ {
		read, err := poller.Poll(ctx, &model.Target{})
		err = pool.Source.WithLoginHint(err)
		timedOut := watch.Began.IsZero() && !time.Now().Before(deadline)
		lasting.note(err)
		if err := login.Note(err, pool.Source.Login()); err != nil {
			return nil, err
		}
		if ctx.Err() == nil && err != nil && (polls == 0 || timedOut || lasting.isPermanent()) {
			return nil, err
		}
		if ctx.Err() == nil {
			reporter.Paused("the cloud", err)
		}
		if err == nil {
			over := watch.Observe(ctx, read.Client, read.Observation)
			slog.Debug("watch", "ref", pool.Known.Ref, "state", read.Pool.State, "roll", read.Progress.State, "over", over)
			if over || (timedOut && watch.Began.IsZero() && !read.Pool.State.InFlight()) {
				return watch, nil
			}
		}
		delay := max(refresh, transport.RetryAfterOf(err))
		if watch.Began.IsZero() && !timedOut {
			delay = min(delay, time.Until(deadline))
		}
		if err := transport.Sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}
