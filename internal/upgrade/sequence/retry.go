package sequence

import (
	"context"
	"maps"
	"time"

	"github.com/poolguard/poolguard/internal/transport"
)

// Cause sorts the errors from before a step's first write by how they may pass.
type Cause int

// The causes.
const (
	Final    Cause = iota // no other attempt would end otherwise
	Busy                  // the cloud is working on the subject
	Outage                // something does not answer, or a colleague's Lease has yet to lapse
	Settling              // a check fails that a cluster also fails just after an upgrade
	Refusal               // one wrong reply could be behind it
	NotFound              // the same, for a subject that may have been deleted
)

// Limit ends the attempts for one cause. A zero field is no limit.
type Limit struct {
	Attempts int
	Time     time.Duration
}

// RetryPolicy says how long a step waits for an error to pass.
type RetryPolicy struct {
	// Pause is the least time between two attempts.
	Pause   time.Duration
	CauseOf func(error) Cause
	// Limits lacks the causes that are waited out for ever.
	Limits map[Cause]Limit
	// Waiting is called before each pause. An error from it ends the attempts.
	Waiting func(context.Context, error) error
}

// Do repeats attempt until it succeeds or its error has reached a limit, and returns the last error.
func (p RetryPolicy) Do(ctx context.Context, attempt func() error) error {
	spent := map[Cause]Limit{}
	for {
		began := time.Now()
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err
		}
		cause := p.CauseOf(err)
		// What has to be confirmed counts only in a row.
		maps.DeleteFunc(spent, func(earlier Cause, _ Limit) bool {
			return earlier != cause && (earlier == Refusal || earlier == NotFound)
		})
		used := Limit{Attempts: spent[cause].Attempts + 1, Time: spent[cause].Time}
		if cause == Final || used.reaches(p.Limits[cause]) {
			return err
		}
		if err := p.Waiting(ctx, err); err != nil {
			return err
		}
		if err := transport.Sleep(ctx, max(p.Pause, transport.RetryAfterOf(err))); err != nil {
			return err
		}
		used.Time += time.Since(began)
		spent[cause] = used
	}
}

func (l Limit) reaches(limit Limit) bool {
	return (limit.Attempts > 0 && l.Attempts >= limit.Attempts) || (limit.Time > 0 && l.Time > limit.Time)
}
