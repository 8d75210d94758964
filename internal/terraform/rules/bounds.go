package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// sendsBounds reports whether the configuration has bounds for the apply to send.
func (s *subject) sendsBounds() bool {
	d := s.d
	return d.Max.Set && (d.Autoscaling == model.On || d.Behaviour.EqualBoundsFix)
}

// boundsAfter are the pool's bounds once the next apply has run.
func (s *subject) boundsAfter() (low, high model.Count) {
	after := func(bound tfmodel.Number, live model.Count) model.Count {
		if bound.Ignored && !s.absent {
			return live
		}
		return s.totalOf(bound)
	}
	return after(s.d.Min, s.now.Min), after(s.d.Max, s.now.Max)
}

func differ(a, b model.Count) bool { return a.IsKnown() && b.IsKnown() && a != b }

// boundsDiffer reports whether the apply is known to change a bound.
func (s *subject) boundsDiffer() bool {
	low, high := s.boundsAfter()
	return differ(low, s.now.Min) || differ(high, s.now.Max)
}

func (s *subject) boundsExcludeSize() {
	d := s.d
	low, high := s.boundsAfter()
	size := s.sizeAfter()
	unchanged := low == s.now.Min && high == s.now.Max && size == s.now.Size
	startsEmpty := s.absent && d.Behaviour.StartsEmpty && size == model.Known(0)
	if !s.sendsBounds() || unchanged || startsEmpty {
		return
	}
	if !size.IsKnown() && !s.now.Size.IsKnown() && d.Count.PerZone && d.Max.PerZone && s.tracksCount() {
		// Sizes for one zone compare without the number of zones.
		low, high, size = d.Min.Value, d.Max.Value, d.Count.Value
	}
	switch {
	case size.Below(low):
		s.excluded(d.Min, "minimum", low, size, d.Behaviour.BelowMin)
	case high.Below(size):
		s.excluded(d.Max, "maximum", high, size, d.Behaviour.AboveMax)
	}
}

func (s *subject) excluded(bound tfmodel.Number, word string, limit, size model.Count, outcome tfmodel.BoundsEffect) {
	side, tooLarge := "above", limit.Below(size)
	if tooLarge {
		side = "below"
	}
	f := model.Finding{Rule: BoundsExcludeSize, Severity: model.SeverityWarning, Fix: s.exclusionFix(bound, limit, size)}
	f.Message = fmt.Sprintf("the %s of %s is %s the %s that the pool will have", word, limit, side, model.Plural(size.Or(0), "node"))
	switch {
	case outcome == tfmodel.BoundsFails:
		f.Severity = model.SeverityError
		f.Message += ", so the apply fails"
	case outcome == tfmodel.BoundsClamped:
		f.From, f.To, f.Shrinks = s.now.Size, limit, limit.Below(s.now.Size)
		f.Severity = errorIf(f.Shrinks)
		f.Message += ", so the apply resizes it to " + limit.String()
	case outcome == tfmodel.BoundsUndocumented:
		f.Message += "; the cloud may refuse the apply or resize the pool"
	case tooLarge:
		f.Message += "; the apply removes none itself, but the pool cannot grow and the autoscaler may shrink it"
	default:
		f.Message += "; the apply does not raise the pool to it"
	}
	s.add(bound.Setting, f)
}

func (s *subject) exclusionFix(bound tfmodel.Number, limit, size model.Count) string {
	if s.absent || size != s.now.Size || s.tracksCount() {
		count := s.d.Count
		if !count.Set {
			count = s.d.Initial
		}
		return s.assign(count.Setting, s.share(limit.Or(0), count))
	}
	keep := s.assign(bound.Setting, s.share(s.boundToKeep(limit, size), bound))
	command := s.scaleCommand() + " --desired " + limit.String()
	if limit.Below(size) {
		return keep + "\n# or, if the pool is meant to shrink, do that first:\n" + command + " --max " + limit.String() + " --allow-shrink"
	}
	command += " --min " + limit.String()
	if _, high := s.boundsAfter(); s.now.Max.Below(limit) {
		command += " --max " + cmp.Or(high, limit).String()
	}
	return "# grow the pool first:\n" + command + "\n# or keep the minimum within reach:\n" + keep
}

// boundToKeep is the live bound on the side that is wrong, as Advice has it, or else the size.
func (s *subject) boundToKeep(limit, size model.Count) int {
	live, fits := s.now.Min, !size.Below(s.now.Min)
	if limit.Below(size) {
		live, fits = s.now.Max, !s.now.Max.Below(size)
	}
	if s.pool == nil || s.frozen || !fits {
		return size.Or(0)
	}
	return live.Or(size.Or(0))
}

// boundsChange reports an apply that overwrites live bounds.
func (s *subject) boundsChange() {
	d := s.d
	low, high := s.boundsAfter()
	switch {
	case s.frozen:
		s.undoesFreeze()
	case d.Behaviour.BoundsElsewhere:
		return
	case s.now.Autoscaling == model.On && s.switchesOff():
		s.autoscalingRemoved()
	case s.pool == nil || !s.sendsBounds() || s.has(BoundsExcludeSize):
		return
	case s.boundsDiffer():
		s.add(s.driftingBound(), model.Finding{
			Rule: BoundsDrift, Severity: model.SeverityInfo,
			Fix:     "# to keep the live bounds:\n" + strings.Join(texts(s.boundLines()), "\n"),
			Message: fmt.Sprintf("the live bounds are %s..%s, and the next apply sets them to %s..%s", s.now.Min, s.now.Max, low, high),
		})
	case s.now.Autoscaling == model.Off && d.Autoscaling == model.On && !d.AutoscalingAt.Ignored && !d.Behaviour.EqualBoundsFix:
		s.add(d.AutoscalingAt, model.Finding{
			Rule: BoundsDrift, Severity: model.SeverityInfo,
			Message: fmt.Sprintf("autoscaling is off, and an apply switches it on with bounds %s..%s", low, high),
		})
	}
}

func (s *subject) switchesOff() bool {
	if low, high := s.boundsAfter(); s.d.Behaviour.EqualBoundsFix && low.IsKnown() && high.IsKnown() {
		return low == high && s.boundsDiffer()
	}
	return s.d.Autoscaling == model.Off && !s.d.AutoscalingAt.Ignored
}

func (s *subject) driftingBound() tfmodel.Setting {
	if low, _ := s.boundsAfter(); differ(low, s.now.Min) {
		return s.d.Min.Setting
	}
	return s.d.Max.Setting
}

func (s *subject) autoscalingRemoved() {
	from, to := s.now.Size, s.sizeAfter()
	shrinks := to.Below(from)
	s.add(s.d.AutoscalingAt, model.Finding{
		Rule: AutoscalingRemoved, Severity: errorIf(shrinks), From: from, To: to, Shrinks: shrinks,
		Message: fmt.Sprintf("the pool autoscales between %s and %s, and the next apply switches that off", s.now.Min, s.now.Max),
		Fix:     strings.Join(texts(s.boundLines()), "\n"),
	})
}

func (s *subject) undoesFreeze() {
	d := s.d
	f := model.Finding{Rule: ApplyUndoesFreeze, Severity: model.SeverityWarning}
	f.Fix = "Wait with the apply until the run has ended. If it is only a freeze, end that first:\n" + model.Program + " thaw " +
		model.ShellWord(s.pool.Ref)
	low, high := s.totalOf(d.Min), s.totalOf(d.Max)
	at := d.AutoscalingAt
	// The provider keeps bounds that the cloud has dropped, and sends them with any update.
	resent := d.Behaviour.BoundsOnEveryUpdate && d.Evidence != model.EvidencePlan
	switch {
	case d.BoundsWriter.File != "":
		at = tfmodel.Setting{Place: d.BoundsWriter}
		f.Message = "the pool is frozen, and an apply writes the autoscaler's ConfigMap, which holds its bounds"
	case d.Behaviour.BoundsElsewhere:
		return
	case s.sendsBounds() && (s.boundsDiffer() || (!s.now.Max.IsKnown() && (resent || !at.Ignored))):
		const consequence = "so that the autoscaler can remove nodes again"
		f.Message = fmt.Sprintf("the pool is frozen, and an apply puts the bounds %s..%s back, %s", low, high, consequence)
	case s.sendsBounds() && (d.Min.Doubt != nil || d.Max.Doubt != nil) && !at.Ignored:
		f.Message = "the pool is frozen, and an apply puts the configured bounds back"
	case s.now.Autoscaling == model.On && s.switchesOff():
		s.autoscalingRemoved()
		return
	default:
		return
	}
	s.add(at, f)
}

// line is a change to the configuration, and where it belongs.
type line struct {
	model.Place
	text string
}

func texts(lines []line) []string {
	all := make([]string, len(lines))
	for i, l := range lines {
		all[i] = l.text
	}
	return all
}

// boundLines are the lines that make the configuration agree with the live bounds.
func (s *subject) boundLines() []line {
	d := s.d
	liveMin, hasMin := s.now.Min.Get()
	liveMax, hasMax := s.now.Max.Get()
	if !hasMin || !hasMax {
		return nil
	}
	lowBound, highBound := d.Min, d.Max
	if zones := max(s.now.Zones, 1); d.Max.PerZone && (liveMin%zones != 0 || liveMax%zones != 0) {
		// Totals that do not divide by the zones need the other form of bounds.
		lowBound.Name, highBound.Name = "total_"+d.Min.Name, "total_"+d.Max.Name
		lowBound.PerZone, highBound.PerZone = false, false
		lowBound.Entry, highBound.Entry = nil, nil
	}
	low := s.assignment(lowBound.Setting, s.share(liveMin, lowBound))
	high := s.assignment(highBound.Setting, s.share(liveMax, highBound))
	at := d.AutoscalingAt
	switch {
	case d.Autoscaling == model.Off && strings.HasPrefix(d.Max.Path, at.Path+"["):
		return []line{{cmp.Or(at.Place, d.Place), at.Name + " {\n  " + low.text + "\n  " + high.text + "\n}"}}
	case d.Autoscaling == model.Off && !d.Behaviour.EqualBoundsFix:
		return []line{s.assignment(at, true), low, high}
	case lowBound.Name != d.Min.Name:
		low.text, high.text = low.text+"  # in place of "+d.Min.Name, high.text+"  # in place of "+d.Max.Name
		return []line{low, high}
	}
	var lines []line
	afterMin, afterMax := s.boundsAfter()
	if afterMin != s.now.Min {
		lines = append(lines, low)
	}
	if afterMax != s.now.Max {
		lines = append(lines, high)
	}
	return lines
}
