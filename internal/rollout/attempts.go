package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
)

const (
	// maxAttempts is how many polls an outage, or a cluster that is settling, may hold up a pool's start.
	maxAttempts = 20
	// confirmingAttempts is how often an answer such as "not found" must come before it is believed.
	confirmingAttempts = 3
	// maxSteps is more upgrades than any pool needs to reach one version.
	maxSteps = 10
)

var errBusy = errors.New("the cloud is working on it")

// notRead is an error from reading the subject itself.
type notRead struct{ error }

func (e notRead) Unwrap() error { return e.error }

// runFailed is the error of a run that began and did not succeed.
type runFailed struct{ error }

// refusedPlan is a plan that preflight stopped.
type refusedPlan struct {
	error
	failed []model.Check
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
	others := []error{
		errHalted, ErrNotFinished, store.ErrTakenOver, store.ErrLocked, store.ErrUnwritable, model.ErrWrongCluster, upgrade.ErrTryAgain,
	}
	stops := slices.ContainsFunc(others,
		func(known error) bool { return errors.Is(err, known) })
	return !passes && !stops
}

// attempts decides whether to try a subject again after an error.
type attempts struct {
	worker *worker
	ref    string
	count  int
	// notFound counts such answers in a row.
	notFound int
	told     string
}

func (w *worker) newAttempts(ref string) *attempts { return &attempts{worker: w, ref: ref} }

// wait returns nil when it is time for the next attempt, and else the error to give up with.
func (a *attempts) wait(ctx context.Context, err error) error {
	w := a.worker
	_, isNotRead := errors.AsType[notRead](err)
	if isNotRead && transport.ClassOf(err) == transport.NotFound {
		a.notFound++
	} else {
		a.notFound = 0
	}
	if !errors.Is(err, errBusy) && !errors.Is(err, errGateClosed) {
		a.count++
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errGateClosed):
		return nil // the next attempt waits for the window
	case a.notFound >= confirmingAttempts:
		return errGone
	case !errors.Is(err, errBusy) && a.notFound == 0 && a.count >= a.allowedFor(err):
		return err
	}
	if message := "waiting: " + err.Error(); message != a.told {
		a.told = message
		w.emit(Event{Kind: EventWaiting, Stage: w.stage.Name, Ref: a.ref, Message: message})
	}
	return transport.Sleep(ctx, max(w.Refresh, transport.RetryAfterOf(err)))
}

func (a *attempts) allowedFor(err error) int {
	refused, isRefused := errors.AsType[refusedPlan](err)
	_, hasRun := errors.AsType[runFailed](err)
	_, isUnreadable := errors.AsType[unreadableRecord](err)
	_, needsAnswer := errors.AsType[*FailedError](err)
	cannotPass := errors.Is(err, store.ErrUnwritable) || errors.Is(err, upgrade.ErrLoginLost) || errors.Is(err, ErrNotFinished)
	switch {
	case hasRun, needsAnswer, cannotPass, isRefused && !refused.mayPass():
		return 1
	case isRefused && a.worker.hasUpgraded:
		return maxAttempts
	case !isRefused && !isUnreadable && !transport.IsPermanent(err) && upgrade.IsTemporary(err):
		return maxAttempts
	}
	return confirmingAttempts
}

// mayPass reports whether every failed check is one that a cluster fails while it settles.
func (e refusedPlan) mayPass() bool { return !slices.ContainsFunc(e.failed, upgrade.NeedsAPerson) }
