package rollout

import (
	"fmt"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
)

// The dashboard and the commands lay rollouts out differently, and take their words from here.

// Summary counts a plan's steps.
func (p *Plan) Summary() string {
	var steps, failed, later, unread int
	for _, stage := range p.Stages {
		for _, step := range stage.Steps {
			steps++
			switch {
			case step.Error != "":
				unread++
			case !step.Checked:
				later++
			case !step.OK:
				failed++
			}
		}
	}
	if steps == 0 {
		return "No step is left."
	}
	text := fmt.Sprintf("%s: %d pass preflight and %d fail", model.Plural(steps, "step"), steps-failed-later-unread, failed)
	if unread > 0 {
		text += fmt.Sprintf("; %d could not be checked", unread)
	}
	if later > 0 {
		text += fmt.Sprintf("; %d can be checked only after an earlier step", later)
	}
	return text + ". Each is checked again at its turn."
}

// Summary says what gates a stage.
func (s StagePlan) Summary() string {
	parts := []string{model.Plural(len(s.Steps), "step")}
	if s.Parallel > 1 {
		parts = append(parts, fmt.Sprintf("%d clusters at once", s.Parallel))
	}
	if s.Approval {
		parts = append(parts, "needs an approval")
	}
	if s.Window != "" {
		parts = append(parts, "starts only "+s.Window)
	}
	if s.SoakSeconds > 0 {
		parts = append(parts, "then soaks for "+time.Duration(s.SoakSeconds*float64(time.Second)).String())
	}
	return strings.Join(parts, "; ")
}

// Verdict is what preflight says of a step, in a word or two.
func (s Step) Verdict() string {
	switch {
	case s.Error != "":
		return "not checked"
	case !s.Checked:
		return "later"
	case !s.OK:
		return "FAILED"
	}
	return "ready"
}

// Change is what a step does.
func (s Step) Change() string {
	switch {
	case s.Action == sequence.UpdateAddon:
		return fmt.Sprintf("add-on %s %s → %s", s.Target.Addon, s.From, s.Target.AddonVersion)
	case s.Action == sequence.PauseNodePool:
		return "pause drift"
	case s.Action == sequence.WatchNodePool:
		return "watch it follow to " + s.Target.String()
	case s.Action == sequence.ReleaseNodePool && (s.Nothing != "" || s.From == ""):
		return "release it on " + s.Target.String()
	case s.Nothing != "":
		return "nothing to do"
	case s.ControlPlane:
		return fmt.Sprintf("control plane %s → %s", s.From, s.Target)
	case s.Target.Version == "", s.From == "":
		return s.Target.String()
	}
	return fmt.Sprintf("%s → %s", s.From, s.Target)
}

// Summary counts a rollout's members.
func (s Status) Summary() string {
	var counts []string
	for _, standing := range []Standing{Done, Running, Waiting, Failed, Skipped, Unknown} {
		total := 0
		for _, stage := range s.Stages {
			total += stage.Count(standing)
		}
		if total > 0 {
			counts = append(counts, fmt.Sprint(total, " ", standing))
		}
	}
	headline := string(s.State)
	if s.Started.IsZero() && s.State != Done {
		headline = "not started"
	}
	if s.Pause != nil {
		headline = "paused"
	}
	return headline + " (" + strings.Join(counts, ", ") + ")"
}

// Name tells a control plane from a pool.
func (m MemberStatus) Name() string {
	if m.ControlPlane {
		return m.Ref + " (control plane)"
	}
	return m.Ref
}

// IsNews is true of an event that belongs in a short log, which leaves out the ordinary steps of each pool.
func (e Event) IsNews() bool {
	if e.Kind != EventProgress {
		return e.Kind != EventState
	}
	kind := e.Progress.Kind
	return kind == progress.EventNotice || kind == progress.EventStalled || kind == progress.EventPaused || kind == progress.EventPending
}

// Sentence is the event's message, with its ref.
func (e Event) Sentence() string {
	if strings.Contains(e.Message, e.Ref) {
		return e.Message
	}
	return e.Ref + ": " + e.Message
}
