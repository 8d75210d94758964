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
	// sawOperation means that the subject has been busy since the write.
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

// Write records a write as pending and asks the driver to send it, unless it is too soon after a failed attempt.
func (s *Step) Write(why string, write model.Write) Action {
	tracker := &s.state.writes
	if tracker.why != why {
		*tracker = writeTracker{why: why, failed: tracker.failed, notBefore: tracker.notBefore}
	}
	tracker.countTime(s.Now)
	if pause := tracker.notBefore.Sub(s.Now); pause > 0 {
		action := WaitFor("the next attempt to " + why)
		if pause < s.refresh {
			action.Pace = Soon
		}
		return action
	}
	if _, err := s.Cloud.Describe(s.Pool, write); err != nil {
		return s.Fail("cannot %s: %v", why, err)
	}
	s.Record.PendingWrite = &record.PendingWrite{
		Write: s.withToken(write), Before: s.Bounds, Desired: s.Pool.Desired, Machines: len(s.Pool.Machines), Version: s.Pool.Version,
	}
	tracker.answer, tracker.answeredAt = Answer{}, time.Time{}
	tracker.polls, tracker.sizeMeanwhile = 0, 0
	tracker.missedOnce, tracker.sawSize, tracker.sawOperation = false, false, false
	tracker.newBounds = write.Kind == model.WriteSize && !s.sentByUs(write.Bounds)
	if tracker.newBounds {
		s.Record.SentBounds = append(slices.Clone(s.Record.SentBounds), write.Bounds)
	}
	return Action{Write: &s.Record.PendingWrite.Write, Why: why}
}

// withToken gives a write its idempotency token, so that a cloud that takes one can recognize a repeat.
func (s *Step) withToken(write model.Write) model.Write {
	if failed := s.state.writes.failed; failed != nil {
		write.Token = failed.Token
		if write == *failed {
			return write
		}
	}
	s.Record.Writes++
	write.Token = fmt.Sprintf("poolguard-%s-%d", s.Record.Driver(), s.Record.Writes)
	return write
}

// FollowPendingWrite looks for the effect of the last write. While it is unresolved, the step ends with the action.
func (s *Step) FollowPendingWrite() (action Action, unresolved bool) {
	pending, tracker := s.Record.PendingWrite, &s.state.writes
	if pending == nil {
		return Action{}, false
	}
	if tracker.answeredAt.IsZero() {
		tracker.answeredAt = s.Now // an earlier process sent it
	}
	tracker.countTime(s.Now)
	tracker.sawSize = tracker.sawSize || s.showsSize(*pending)
	s.trackLostNodes(*pending)
	if s.tookEffect(*pending) {
		s.markLanded(pending.Write)
		return Action{}, false
	}
	if s.Locked() {
		tracker.lastPoll = time.Time{}
		return WaitForCloud(), true
	}
	tracker.polls++
	waited := s.Now.Sub(tracker.answeredAt)
	switch {
	case tracker.polls <= minPolls || waited <= s.LateWindow():
		return Action{Waiting: "the last write to show", Pace: Soon}, true
	case pending.Accepted && waited <= acceptedTimeout(pending.Write.Kind):
		return WaitFor("the last write to show"), true
	case !tracker.missedOnce:
		tracker.missedOnce = true // that read may be stale, and older than a late effect
		return Action{Waiting: "the last write to show", Pace: AtOnce}, true
	}
	s.Record.PendingWrite = nil
	if failure := s.countFailure(*pending); failure != "" {
		return s.Fail("%s", failure), true
	}
	return Action{}, false
}

// acceptedTimeout is how much longer a write that the cloud accepted may take to show.
func acceptedTimeout(kind model.WriteKind) time.Duration {
	switch kind {
	case model.WriteControlPlane:
		return controlPlaneTimeout
	case model.WriteReplace, model.WriteRemove, model.WriteAddon:
		return RollStartTimeout
	}
	return 0
}

// countFailure schedules the next attempt after a write that had no effect, or returns why there will be none.
func (s *Step) countFailure(pending record.PendingWrite) (failure string) {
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
	case tracker.failingFor >= retryTimeout, s.MaxAttempts > 0 && tracker.attempts >= s.MaxAttempts:
		took := tracker.failingFor.Round(time.Second)
		return fmt.Sprintf("%d requests to %s failed in %s: %s", tracker.attempts, why, took, answer.Message)
	}
	if tracker.backoff.Multiplier == 0 {
		// No jitter, so that a seeded simulation replays exactly.
		tracker.backoff = backoff.ExponentialBackOff{InitialInterval: minWindow, Multiplier: 2, MaxInterval: maxBackoff}
	}
	tracker.notBefore = tracker.answeredAt.Add(max(tracker.backoff.NextBackOff(), answer.RetryAfter))
	if pause := tracker.notBefore.Sub(s.Now).Round(time.Second); pause > 0 {
		s.notice("the request to %s did not take effect; trying again in %s", why, pause)
	} else {
		s.notice("the request to %s did not take effect", why)
	}
	return ""
}

// countIgnored is countFailure for a write that the cloud accepted.
func (s *Step) countIgnored(pending record.PendingWrite, why string) (failure string) {
	tracker := &s.state.writes
	if s.Record.Phase == model.PhaseRestore && pending.Write.Kind == model.WriteSize && s.Bounds == pending.Write.Bounds {
		s.Record.SizeToRestore = 0 // the nodes were added, and the autoscaler is free to remove them again
		return ""
	}
	tracker.failed = nil
	tracker.refusals++
	if pending.Write.Kind == model.WriteControlPlane {
		return s.Pool.Cluster.DescribeState() + fmt.Sprintf(", %s after the cloud accepted the request", controlPlaneTimeout)
	}
	if tracker.refusals >= maxRefusals {
		return fmt.Sprintf("the cloud accepted %d requests to %s, and none took effect", tracker.refusals, why)
	}
	return ""
}

// WaitForOperation waits while the subject is busy, which may be with the pending write.
func (s *Step) WaitForOperation(what string) Action {
	s.state.writes.lastPoll = time.Time{}
	s.state.writes.sawOperation = true
	return WaitFor(what)
}

// WriteHadItsTurn reports whether the subject has been busy since the pending write, or has had time to begin it.
func (s *Step) WriteHadItsTurn() bool {
	tracker := s.state.writes
	hadTime := s.Record.PendingWrite.Accepted && tracker.polls >= minPolls && s.Now.Sub(tracker.answeredAt) > s.LateWindow()
	return tracker.sawOperation || hadTime
}
