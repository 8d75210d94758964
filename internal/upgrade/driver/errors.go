package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// permanentAfter is how many polls in a row must be refused before a run gives up.
const permanentAfter = 5

// errorStreak counts the polls in a row that ended in an error which waiting does not fix.
type errorStreak int

func (s *errorStreak) note(err error) {
	if !transport.IsPermanent(err) && !errors.Is(err, model.ErrWrongCluster) {
		*s = 0
		return
	}
	*s++
}

func (s errorStreak) isPermanent() bool { return s >= permanentAfter }

// loginTimeout is how long a run waits for someone to log in again. Under a scheduler, nobody will.
const loginTimeout = 30 * time.Minute

// ErrLoginLost ends a run whose login is refused, and is not going to come back.
var ErrLoginLost = errors.New("the login stays refused")

// LoginWait follows the polls in a row at which a login was refused.
type LoginWait struct {
	since time.Time
	polls int
}

// Note returns an error once there is no point in waiting.
func (w *LoginWait) Note(err error, login clouds.Login) error {
	if transport.ClassOf(err) != transport.LoggedOut {
		*w = LoginWait{}
		return nil
	}
	w.since = cmp.Or(w.since, time.Now())
	w.polls++
	waited := time.Since(w.since)
	switch {
	case w.polls < permanentAfter:
	case login.NeedsRestart && waited >= time.Minute:
		return fmt.Errorf("%w, and a new one in the environment reaches only a new process: %w", ErrLoginLost, err)
	case waited >= loginTimeout:
		return fmt.Errorf("%w after %s: %w", ErrLoginLost, model.Age(loginTimeout), err)
	}
	return nil
}

// handleReadError waits out an outage or an expired login. An error that stays, such as a deleted pool, fails the run.
func (d *Driver) handleReadError(ctx context.Context, err error) (time.Duration, error) {
	slog.Debug("poll failed", "ref", d.subject.Known.Ref, "class", transport.ClassOf(err))
	if !d.isStored() && !d.HasWritten() {
		return 0, err // nothing has been changed, and someone is waiting
	}
	d.blocked.note(err)
	if d.blocked.isPermanent() {
		reason := "it can no longer be read: "
		if transport.ClassOf(err) == transport.NotFound {
			reason = "it no longer exists: "
		}
		d.Fail(reason + err.Error())
		return 0, d.Save(ctx)
	}
	hinted := d.subject.Source.WithLoginHint(err)
	if err := d.login.Note(hinted, d.subject.Source.Login()); err != nil {
		return 0, err
	}
	d.state.MissedPoll()
	d.Reporter.Paused("the cloud", hinted)
	d.RepairCopies(ctx)
	return d.delay(err), nil
}

// OrDeleted replaces an outage of the cluster with the cloud's answer, if that is that it no longer exists.
func (d *Driver) OrDeleted(ctx context.Context, err error) error {
	if !transport.IsOutage(err) {
		return err
	}
	_, readErr := d.subject.Read(ctx)
	if transport.ClassOf(readErr) == transport.NotFound {
		return fmt.Errorf("it no longer exists: %w", readErr)
	}
	return err
}

// FailedChecks is an error of Config.BeforeWrite that waiting does not cure, and so fails the run.
type FailedChecks struct{ Err error }

func (e FailedChecks) Error() string { return e.Err.Error() }
