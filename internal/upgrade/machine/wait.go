package machine

import "time"

const (
	// RollStartTimeout is how long a cloud may take to show a roll that it accepted.
	RollStartTimeout    = 5 * time.Minute
	controlPlaneTimeout = 15 * time.Minute
	nodesReadyTimeout   = 30 * time.Minute
	sizeReadTimeout     = 30 * time.Minute
	replacementTimeout  = 2 * time.Hour
	// zoneShrinkTimeout outlasts a count that only dips while a machine is replaced.
	zoneShrinkTimeout = 2 * time.Minute

	// minPolls must pass before anything counts as missing, since one read can be stale.
	minPolls = 3
	// A write may take effect up to two polls late. These limit that window.
	minWindow, maxWindow = 2 * time.Second, time.Minute
)

// wait is what the run has been waiting for, how long, and over how many polls.
type wait struct {
	what     string
	length   time.Duration
	polls    int
	lastPoll time.Time
	// isPaused means that a poll has been missed since lastPoll. Silence is no evidence that something is late.
	isPaused bool
}

// lengthAt counts an outage as one poll, so that a wait neither runs out in it nor begins again after it.
func (w wait) lengthAt(now time.Time, refresh time.Duration) time.Duration {
	gap := now.Sub(w.lastPoll)
	if w.isPaused {
		gap = min(gap, refresh)
	}
	return w.length + gap
}

// noteWait counts a poll towards the wait that an action is part of.
func (s *step) noteWait(action Action) {
	current := &s.state.wait
	switch {
	case action.NeedsCluster:
		s.state.pauseWait()
	case current.what != action.Waiting:
		*current = wait{what: action.Waiting, polls: 1, lastPoll: s.now}
	default:
		*current = wait{what: current.what, length: s.waited(current.what), polls: current.polls + 1, lastPoll: s.now}
	}
}

// waited returns how long the run has waited for what, or 0 if it has not.
func (s *step) waited(what string) time.Duration {
	if s.state.wait.what != what {
		return 0
	}
	return s.state.wait.lengthAt(s.now, s.machine.Refresh)
}

// because adds the cause of a wait. It may change without the wait beginning again.
func (a Action) because(cause string) Action {
	a.cause = cause
	return a
}

func waitFor(what string) Action { return Action{Waiting: what} }

func waitForCloud() Action { return waitFor("the cloud to finish what it is doing") }

func waitForCluster(why string) Action {
	return Action{Waiting: "the cluster to answer, " + why, NeedsCluster: true}
}

// timedOut reports whether the wait for what has outlasted timeout, over enough polls.
func (s *step) timedOut(what string, timeout time.Duration) bool {
	return s.waited(what) > timeout && s.state.wait.polls >= minPolls
}

// waitAtMost waits for what, and fails the run after timeout.
func (s *step) waitAtMost(timeout time.Duration, what, failure string) Action {
	if s.timedOut(what, timeout) {
		return s.fail("%s", failure)
	}
	return waitFor(what)
}

// lateWindow is how long after its answer a write may still take effect.
func (m Machine) lateWindow() time.Duration {
	return min(max(2*m.Refresh, minWindow), maxWindow)
}
