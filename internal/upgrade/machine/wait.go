package machine

import "time"

const (
	// RollStartTimeout is how long a cloud may take to show a roll that it accepted.
	RollStartTimeout    = 5 * time.Minute
	controlPlaneTimeout = 15 * time.Minute
	sizeReadTimeout     = 30 * time.Minute
	// NodesReadyTimeout is how long new nodes may take.
	NodesReadyTimeout = 30 * time.Minute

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
func (s *Step) noteWait(action Action) {
	current := &s.state.wait
	switch {
	case action.NeedsCluster:
		s.state.pauseWait()
	case current.what != action.Waiting:
		*current = wait{what: action.Waiting, polls: 1, lastPoll: s.Now}
	default:
		*current = wait{what: current.what, length: s.Waited(current.what), polls: current.polls + 1, lastPoll: s.Now}
	}
}

// Waited returns how long the run has waited for what, or 0 if it has not.
func (s *Step) Waited(what string) time.Duration {
	if s.state.wait.what != what {
		return 0
	}
	return s.state.wait.lengthAt(s.Now, s.refresh)
}

// Because adds the cause of a wait. It may change without the wait beginning again.
func (a Action) Because(cause string) Action {
	a.cause = cause
	return a
}

// WaitFor waits without a limit.
func WaitFor(what string) Action { return Action{Waiting: what} }

// WaitForCloud waits for an operation of the cloud's to end.
func WaitForCloud() Action { return WaitFor("the cloud to finish what it is doing") }

// WaitForCluster waits for the Kubernetes API, and pauses every timeout meanwhile.
func WaitForCluster(why string) Action {
	return Action{Waiting: "the cluster to answer, " + why, NeedsCluster: true}
}

// TimedOut reports whether the wait for what has outlasted timeout, over enough polls.
func (s *Step) TimedOut(what string, timeout time.Duration) bool {
	return s.Waited(what) > timeout && s.state.wait.polls >= minPolls
}

// WaitAtMost waits for what, and fails the run after timeout.
func (s *Step) WaitAtMost(timeout time.Duration, what, failure string) Action {
	if s.TimedOut(what, timeout) {
		return s.Fail("%s", failure)
	}
	return WaitFor(what)
}

// LateWindow is how long after its answer a write may still take effect.
func (s *Step) LateWindow() time.Duration { return min(max(2*s.refresh, minWindow), maxWindow) }
