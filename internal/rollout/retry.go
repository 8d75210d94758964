package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/driver"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

const (
	// maxAttempts is how many polls an outage, or a cluster that is settling, may hold up a pool's start.
	maxAttempts = 20
	// confirmingAttempts is how often an answer such as "not found" must come before it is believed.
	confirmingAttempts = 3
)

var errBusy = errors.New("the cloud is working on it")

// notRead is an error from reading the subject itself.
type notRead struct{ error }

func (e notRead) Unwrap() error { return e.error }

// runFailed is the error of a run that began and did not succeed.
type runFailed struct {
	error
	// left says how the run has left its pool.
	left string
}

// refusedPlan is a plan that preflight stopped.
type refusedPlan struct {
	error
	cause sequence.Cause
}

var stepLimits = map[sequence.Cause]sequence.Limit{
	sequence.Outage:   {Attempts: maxAttempts},
	sequence.Settling: {Attempts: maxAttempts},
	sequence.Refusal:  {Attempts: confirmingAttempts},
	sequence.NotFound: {Attempts: confirmingAttempts},
}

func (w *worker) retryPolicy(ref string) sequence.RetryPolicy {
	var told string
	waiting := func(_ context.Context, err error) error {
		if message := "waiting: " + err.Error(); message != told {
			told = message
			w.run.emit(Event{Kind: EventWaiting, Stage: w.stage.Name, Ref: ref, Message: message})
		}
		return nil
	}
	return sequence.RetryPolicy{Pause: w.run.rollout.Refresh, CauseOf: w.causeOf, Limits: stepLimits, Waiting: waiting}
}

func (w *worker) causeOf(err error) sequence.Cause {
	refused, isRefused := errors.AsType[refusedPlan](err)
	_, isNotRead := errors.AsType[notRead](err)
	_, hasRun := errors.AsType[runFailed](err)
	_, isUnreadable := errors.AsType[unreadableRecord](err)
	_, needsAnswer := errors.AsType[*FailedError](err)
	switch {
	case errors.Is(err, errBusy):
		return sequence.Busy
	case isNotRead && transport.ClassOf(err) == transport.NotFound:
		return sequence.NotFound
	case hasRun, needsAnswer, isAnyOf(err, errHalted, ErrNotFinished, store.ErrUnwritable, driver.ErrLoginLost):
		return sequence.Final
	case isRefused && (w.hasUpgraded || refused.cause == sequence.Final):
		return refused.cause
	case isRefused, isUnreadable:
		return sequence.Refusal
	}
	return cmp.Or(upgrade.CauseOf(err), sequence.Refusal)
}

// unreadableRecord means that a colleague's unfinished run would not be seen.
type unreadableRecord struct{ cause error }

func (e unreadableRecord) Error() string {
	return "its record in the cluster cannot be read: " + e.cause.Error() + "; restore access, or accept cluster-unreachable in the file"
}

// Unwrap makes it an outage, whatever the cause.
func (e unreadableRecord) Unwrap() error {
	return transport.Errorf(transport.Unavailable, "%v", e.cause)
}

// isFailure reports whether an error is the pool's own, and so stops later runs too. An outage or a colleague's Lease is not.
func isFailure(err error) bool {
	_, isHeld := errors.AsType[*store.HeldError](err)
	_, isNotRead := errors.AsType[notRead](err)
	_, isAnswerable := errors.AsType[*FailedError](err)
	passes := isHeld || isAnswerable || isNotRead || transport.IsOutage(err) || transport.ClassOf(err) == transport.Conflict
	return !passes && !isAnyOf(err,
		errHalted, ErrNotFinished, store.ErrTakenOver, store.ErrLocked, store.ErrUnwritable, model.ErrWrongCluster, subject.ErrTryAgain)
}

func isAnyOf(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
