package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// This file is the one place that handles a write's outcome, for pools, control
// planes and scaling. Whatever the answer was, the write stays pending until a
// poll shows its effect or the window for a late effect has passed.

const (
	// retryTimeout is how long a write may keep failing. Outages and the cloud's own operations do not count.
	retryTimeout = 30 * time.Minute
	maxBackoff   = 2 * time.Minute
	// maxRefusals allows for clouds that call a request invalid when the pool has only just changed.
	maxRefusals = 3
	// maxScaleAttempts is low because a scale leaves nothing frozen, and someone is waiting for it.
	maxScaleAttempts = 7
)

// writeTracker follows the pending write, and the attempts before it that had no effect.
type writeTracker struct {
	why        string
	answer     Answer
	answeredAt time.Time
	polls      int
	// missedOnce means that one poll after the window has not shown the write.
	missedOnce bool
	// newBounds means that the write added its bounds to the record's SentBounds.
	newBounds bool
	// sizeMeanwhile is the desired size as last seen before the write showed.
	sizeMeanwhile int
	// sawSize means that a poll has shown the size that the write set. The autoscaler may have moved it since.
	sawSize bool
	// sawOperation means that the control plane has been busy since the write.
	sawOperation bool

	// failed is the last attempt, if its answer was an error. A repeat keeps its token.
	failed             *model.Write
	attempts, refusals int
	backoff            backoff.ExponentialBackOff
	notBefore          time.Time
	failingFor         time.Duration
	lastPoll           time.Time
}

// countTime adds the time since the last poll to failingFor.
func (t *writeTracker) countTime(now time.Time) {
	if !t.lastPoll.IsZero() {
		t.failingFor += now.Sub(t.lastPoll)
	}
	t.lastPoll = now
}

// write records a write as pending and asks the driver to send it, unless it is too soon after a failed attempt.
func (s *step) write(why string, write model.Write) Action {
	tracker := &s.state.writes
	if tracker.why != why {
		*tracker = writeTracker{why: why, failed: tracker.failed, notBefore: tracker.notBefore}
	}
	tracker.countTime(s.now)
	if pause := tracker.notBefore.Sub(s.now); pause > 0 {
		action := waitFor("the next attempt to " + why)
		if pause < s.machine.Refresh {
			action.Pace = Soon
		}
		return action
	}
	if _, err := s.machine.Cloud.Describe(s.pool, write); err != nil {
		return s.fail("cannot %s: %v", why, err)
	}
	s.record.PendingWrite = &record.PendingWrite{
		Write: s.withToken(write), Before: s.bounds, Desired: s.pool.Desired, Machines: len(s.pool.Machines), Version: s.pool.Version,
	}
	tracker.answer, tracker.answeredAt = Answer{}, time.Time{}
	tracker.polls, tracker.sizeMeanwhile = 0, 0
	tracker.missedOnce, tracker.sawSize, tracker.sawOperation = false, false, false
	tracker.newBounds = write.Kind == model.WriteSize && !s.sentByUs(write.Bounds)
	if tracker.newBounds {
		s.record.SentBounds = append(slices.Clone(s.record.SentBounds), write.Bounds)
	}
	return Action{Write: &s.record.PendingWrite.Write, Why: why}
}

// withToken gives a write its idempotency token, so that a cloud that takes one can recognize a repeat.
func (s *step) withToken(write model.Write) model.Write {
	if failed := s.state.writes.failed; failed != nil {
		write.Token = failed.Token
		if write == *failed {
			return write
		}
	}
	s.record.Writes++
	write.Token = fmt.Sprintf("poolguard-%s-%d", s.record.Driver(), s.record.Writes)
	return write
}

// followPendingWrite looks for the effect of the last write. While it is unresolved, the step ends with the action.
func (s *step) followPendingWrite() (action Action, unresolved bool) {
	pending, tracker := s.record.PendingWrite, &s.state.writes
	if pending == nil {
		return Action{}, false
	}
	if tracker.answeredAt.IsZero() {
		tracker.answeredAt = s.now // an earlier process sent it
	}
	tracker.countTime(s.now)
	tracker.sawSize = tracker.sawSize || s.showsSize(*pending)
	s.trackLostNodes(*pending)
	if s.tookEffect(*pending) {
		s.markLanded(pending.Write.Kind)
		return Action{}, false
	}
	if s.locked() {
		tracker.lastPoll = time.Time{}
		return waitForCloud(), true
	}
	tracker.polls++
	waited := s.now.Sub(tracker.answeredAt)
	switch {
	case tracker.polls <= minPolls || waited <= s.machine.lateWindow():
		return Action{Waiting: "the last write to show", Pace: Soon}, true
	case pending.Accepted && waited <= acceptedTimeout(pending.Write.Kind):
		return waitFor("the last write to show"), true
	case !tracker.missedOnce:
		tracker.missedOnce = true // that read may be stale, and older than a late effect
		return Action{Waiting: "the last write to show", Pace: AtOnce}, true
	}
	s.record.PendingWrite = nil
	if failure := s.countFailure(*pending); failure != "" {
		return s.fail("%s", failure), true
	}
	return Action{}, false
}

// acceptedTimeout is how much longer a write that the cloud accepted may take to show.
func acceptedTimeout(kind model.WriteKind) time.Duration {
	switch kind {
	case model.WriteControlPlane:
		return controlPlaneTimeout
	case model.WriteReplace:
		return RollStartTimeout
	}
	return 0
}

// countFailure schedules the next attempt after a write that had no effect, or returns why there will be none.
func (s *step) countFailure(pending record.PendingWrite) (failure string) {
	tracker := &s.state.writes
	answer, why := tracker.answer, cmp.Or(tracker.why, "make the last change")
	if pending.Accepted {
		return s.countIgnored(pending, why)
	}
	tracker.failed = &pending.Write
	if answer.Kind == Refused {
		tracker.refusals++
	}
	switch {
	case answer.Kind == Refused && (answer.Final || tracker.refusals >= maxRefusals):
		return fmt.Sprintf("the request to %s was refused: %s", why, answer.Message)
	case tracker.failingFor >= retryTimeout, s.state.Scale != nil && tracker.attempts >= maxScaleAttempts:
		took := tracker.failingFor.Round(time.Second)
		return fmt.Sprintf("%d requests to %s failed in %s: %s", tracker.attempts, why, took, answer.Message)
	}
	if tracker.backoff.Multiplier == 0 {
		// No jitter, so that a seeded simulation replays exactly.
		tracker.backoff = backoff.ExponentialBackOff{InitialInterval: minWindow, Multiplier: 2, MaxInterval: maxBackoff}
	}
	tracker.notBefore = tracker.answeredAt.Add(max(tracker.backoff.NextBackOff(), answer.RetryAfter))
	if pause := tracker.notBefore.Sub(s.now).Round(time.Second); pause > 0 {
		s.notice("the request to %s did not take effect; trying again in %s", why, pause)
	} else {
		s.notice("the request to %s did not take effect", why)
	}
	return ""
}

// countIgnored is countFailure for a write that the cloud accepted.
func (s *step) countIgnored(pending record.PendingWrite, why string) (failure string) {
	tracker := &s.state.writes
	if s.record.Phase == model.PhaseRestore && pending.Write.Kind == model.WriteSize && s.bounds == pending.Write.Bounds {
		s.record.SizeToRestore = 0 // the nodes were added, and the autoscaler is free to remove them again
		return ""
	}
	tracker.failed = nil
	tracker.refusals++
	if pending.Write.Kind == model.WriteControlPlane {
		return s.controlPlaneState() + fmt.Sprintf(", %s after the cloud accepted the upgrade", controlPlaneTimeout)
	}
	if tracker.refusals >= maxRefusals {
		return fmt.Sprintf("the cloud accepted %d requests to %s, and none took effect", tracker.refusals, why)
	}
	return ""
}
