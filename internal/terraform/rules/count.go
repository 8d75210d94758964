package rules

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// suppressed reports whether the provider ignores a change to the count.
func (s *subject) suppressed() bool {
	autoscaling := s.now.Autoscaling
	if autoscaling == model.SwitchUnknown && s.d.Recorded != nil {
		autoscaling = s.d.Recorded.Autoscaling
	}
	return s.d.Behaviour.SuppressesCount && autoscaling == model.On
}

// refused reports whether the provider fails on a changed count.
func (s *subject) refused() bool { return s.d.Behaviour.RefusesCount && s.d.Autoscaling == model.On }

// tracksCount reports whether a fresh plan would steer the pool to the count.
func (s *subject) tracksCount() bool {
	return s.hasCount() && !s.suppressed()
}

// hasCount reports whether the configuration has a count that an update can send.
func (s *subject) hasCount() bool {
	// A pool that is known to have a fixed size gets its count even so.
	unsent := s.d.CountOnlyIfFixed && s.now.Autoscaling != model.Off
	return s.d.Count.Tracked() && !s.d.Behaviour.CountAtCreationOnly && !unsent
}

// sizeAfter is the pool's size once the next apply has run.
func (s *subject) sizeAfter() model.Count {
	d := s.d
	configured := s.totalOf(d.Count)
	applyFails := s.refused() && d.Count.Tracked() && configured != s.reads && s.now.Size.IsKnown()
	switch {
	case s.absent:
		return s.startingSize()
	case applyFails && d.Evidence != model.EvidencePlan:
		return s.now.Size
	case d.PlanSends.IsKnown() && !s.planRefused():
		return s.total(d.PlanSends, d.Count.PerZone)
	case s.resendsStaleCount():
		return s.reads
	case d.Evidence == model.EvidencePlan && d.Count.Value.IsKnown(), !s.tracksCount():
		return s.now.Size
	case configured.IsKnown() && configured == s.reads:
		// With no diff, nothing is sent.
		return s.now.Size
	}
	return configured
}

// resendsStaleCount reports whether a count with no diff is sent all the same,
// as Terraform reads it, and that is below the true size.
func (s *subject) resendsStaleCount() bool {
	d := s.d
	if d.Evidence == model.EvidencePlan || !s.reads.Below(s.now.Size) || (s.tracksCount() && s.totalOf(d.Count) != s.reads) {
		return false
	}
	return d.Behaviour.Resend == tfmodel.ResendAlways || (d.Behaviour.Resend == tfmodel.ResendWithBounds && s.boundsDiffer())
}

func (s *subject) planRefused() bool {
	return s.refused() && s.d.Recorded != nil && s.d.PlanSends != s.d.Recorded.Size
}

// startingSize is the size at which the pool would be created.
func (s *subject) startingSize() model.Count {
	switch d := s.d; {
	case d.Count.Set:
		return s.totalOf(d.Count)
	case d.Initial.Set:
		return s.totalOf(d.Initial)
	case d.Behaviour.StartsEmpty:
		return model.Known(0)
	case d.Behaviour.BelowMin == tfmodel.BoundsClamped:
		return s.totalOf(d.Min)
	}
	return model.Count{}
}

func (s *subject) countResets() {
	d := s.d
	from, to := s.now.Size, s.sizeAfter()
	f := model.Finding{Rule: CountResets, Severity: model.SeverityWarning, From: from, To: s.finalSize()}
	switch {
	case s.stalePlan(to):
		f.Severity, f.Shrinks = model.SeverityError, true
		const stale = "the saved plan shows no change of size, but sends %s as it read it, %s, and %s now"
		f.Message = fmt.Sprintf(stale, d.Count.Name, to, s.sizeNow())
		f.Fix = "Discard this plan. Plan again, check the new plan, and apply it at once."
		s.add(d.Count.Setting, f)
		return
	case s.resendsStaleCount():
		f.Severity, f.Shrinks = model.SeverityError, true
		f.Message = fmt.Sprintf("%s, but Terraform reads %s, and the next update sends that as %s", s.sizeNow(), s.reads, d.Count.Name)
		command := model.Program + " scale " + model.ShellWord(s.pool.Ref) + " --desired " + from.String()
		f.Fix = "# bring the cloud's own figure up to date first:\n" + command
		s.add(d.Count.Setting, f)
		return
	case !s.hasCount():
		return
	case !d.PlanSends.IsKnown() && s.countSuppressed():
		return
	case s.refused():
		f.Message = s.refusalMessage()
	case to.Below(from) && f.To.Below(from):
		f.Severity, f.Shrinks = model.SeverityError, true
		f.Message = fmt.Sprintf("%s, and the next apply sends %s", s.sizeNow(), s.stated(d.Count))
		if s.pool != nil && s.stated(d.Count) == d.Count.Name+" = "+f.To.String() {
			f.Sizes = f.Message
		}
	case s.autoscaled():
		f.Message = s.hazardMessage(from, to)
	case s.surgeMayHide(to):
		const running = "a roll is running, so the pool's own size is between %s and %s, and the next apply sends %s"
		message := fmt.Sprintf(running, from, s.pool.Desired, s.stated(d.Count)) + "; check again after the roll"
		s.add(d.Count.Setting, model.Finding{Rule: Unresolved, Severity: model.SeverityInfo, Message: message})
		return
	default:
		return
	}
	f.Fix, f.Edit = s.countFix()
	s.weighEdit(&f)
	s.add(d.Count.Setting, f)
}

// surgeMayHide reports whether nodes that were taken for a roll's may be ones that the count would remove.
func (s *subject) surgeMayHide(to model.Count) bool {
	return s.pool != nil && s.pool.Surge > 0 && s.pool.FrozenSize == 0 && to.Below(s.pool.Desired)
}

// stalePlan reports whether a plan that leaves the count alone would still cut
// a pool that has grown since.
func (s *subject) stalePlan(to model.Count) bool {
	return s.d.PlanSends.IsKnown() && s.d.Recorded != nil && to == s.d.Recorded.Size && to.Below(s.now.Size)
}

func (s *subject) refusalMessage() string {
	if configured := s.totalOf(s.d.Count); configured.IsKnown() && s.now.Size.IsKnown() && configured != s.now.Size {
		const fails = "the next apply fails: %s, and the provider refuses %s while autoscaling is on"
		return fmt.Sprintf(fails, s.sizeNow(), s.stated(s.d.Count))
	}
	const reason = "the provider refuses a changed count while autoscaling is on"
	return "the apply fails whenever the pool's size differs from " + s.stated(s.d.Count) + ": " + reason
}

func (s *subject) hazardMessage(from, to model.Count) string {
	count := s.d.Count
	stated, size := s.stated(count), s.sizeNow()
	switch {
	case count.Doubt != nil && s.d.Behaviour.CountOptional:
		why := s.explain(count.Doubt)
		return fmt.Sprintf("unless %s is null, every apply resets this autoscaled pool to it; its value is unknown: %s", count.Name, why)
	case count.Doubt != nil:
		return fmt.Sprintf("every apply resets this autoscaled pool to %s, whose value is unknown: %s", count.Name, s.explain(count.Doubt))
	case from.IsKnown() && from == to:
		return fmt.Sprintf("%s resizes nothing while %s, but once the autoscaler adds one, an apply takes it away again", stated, size)
	case from.Below(to):
		return fmt.Sprintf("%s, and the next apply raises it to %s; after a scale-up, an apply would cut it back", size, stated)
	}
	return "every apply resets this autoscaled pool to " + stated + ", whatever size it has by then"
}

func (s *subject) countFix() (string, *model.Edit) {
	d := s.d
	if size, known := s.now.Size.Get(); known && !s.autoscaled() {
		return "# unless the pool is meant to shrink:\n" + s.assign(d.Count.Setting, s.share(size, d.Count)), nil
	}
	switch {
	case d.Vendor != "" && d.Behaviour.CountOptional:
		return s.assign(d.Count.Setting, "null"), nil
	case d.Vendor != "":
		advice := "# " + d.Vendor + " does not ignore the count; use an input that does, or add to the resource in its source:\n"
		return advice + s.ignoreLines(d.Count.Path), nil
	case d.Resource == model.Resource{}:
		return s.ignoreLines(d.Count.Path), nil
	}
	edit := &model.Edit{Resource: d.Resource, Add: d.Count.Path}
	if len(d.Misses) > 0 {
		edit.Replace = d.Misses[0].Path
	}
	return s.ignoreLines(d.Count.Path), edit
}

// countSuppressed reports a count that is, or may be, ignored while the pool autoscales.
func (s *subject) countSuppressed() bool {
	d := s.d
	f := model.Finding{Rule: CountSuppressed, Severity: model.SeverityInfo, Fix: s.ignoreLines(d.Count.Path)}
	ignores := "the provider ignores " + s.stated(d.Count)
	switch {
	case s.suppressed():
		f.Message = ignores + " only while autoscaling stays on; once anything switches it off, the next apply sends the count"
	case !d.Behaviour.SuppressesCount || s.now.Autoscaling != model.SwitchUnknown:
		return false
	case s.sizeAfter().Below(s.now.Size):
		f.Rule, f.Severity = CountResets, model.SeverityWarning
		f.From, f.To, f.Shrinks = s.now.Size, s.sizeAfter(), true
		f.Message = s.sizeNow() + ", and the next apply sends " + s.stated(d.Count) + " unless autoscaling is on, which could not be read"
	default:
		f.Message = ignores + " only while the pool autoscales, which the configuration does not tell; otherwise an apply sends the count"
	}
	s.add(d.Count.Setting, f)
	return true
}

func (s *subject) ignoreIneffective() {
	if len(s.d.Misses) == 0 || s.d.Behaviour.CountAtCreationOnly {
		return
	}
	miss := s.d.Misses[0]
	f := model.Finding{
		Rule: IgnoreIneffective, Severity: model.SeverityWarning, Fix: s.ignoreLines(s.d.Count.Path),
		Message: "ignore_changes lists " + miss.Path + ", which does not reach this pool's count, " + s.d.Count.Path,
	}
	if s.d.Resource != (model.Resource{}) {
		f.Edit = &model.Edit{Resource: s.d.Resource, Add: s.d.Count.Path, Replace: miss.Path}
	}
	s.weighEdit(&f)
	s.add(tfmodel.Setting{Place: miss.Place, SourceLine: miss.SourceLine}, f)
}

func (s *subject) startsEmpty() {
	d := s.d
	exists := (s.pool != nil || d.Recorded != nil || len(s.rivals) > 0) && d.Fate != tfmodel.FateReplaced
	hasMinimum := d.Autoscaling == model.On && d.Min.Value.Or(0) > 0
	if exists || !d.Behaviour.StartsEmpty || !hasMinimum || s.startingSize() != model.Known(0) {
		return
	}
	message := "the pool would be created with no nodes, and the autoscaler does not raise it to its minimum"
	if !s.absent && d.Fate != tfmodel.FateReplaced {
		message = "if it does not exist yet, " + message
	}
	start := d.Min.Value.Or(1)
	if zones := s.zonesAfter(); !d.Min.PerZone {
		start = (start + cmp.Or(zones, start) - 1) / cmp.Or(zones, start)
	}
	fix := s.assign(d.Initial.Setting, start)
	if d.Count.Set {
		fix = "# in place of " + d.Count.Name + ":\n" + fix
	}
	if !d.Initial.Ignored {
		fix += "\n" + s.ignoreLines(d.Initial.Path)
	}
	s.add(tfmodel.Setting{}, model.Finding{Rule: StartsEmpty, Severity: model.SeverityWarning, Message: message, Fix: fix})
}
