package rules

import (
	"cmp"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// unreadable reports the first unknown that stands between the pool and a
// verdict. An unknown that decides nothing is left out.
func (s *subject) unreadable() {
	if at, message := s.decidingDoubt(); message != "" {
		s.add(at, model.Finding{Rule: Unresolved, Severity: model.SeverityWarning, Message: message, Fix: s.doubtFix(at)})
		return
	}
	if len(s.d.Unsure) == 0 {
		return
	}
	// Values from data sources and other resources seldom change, so only a
	// missing variable is worth failing a run for.
	change, severity := s.d.Unsure[0], model.SeverityInfo
	for _, other := range s.d.Unsure {
		if other.Doubt.Variable != "" {
			change, severity = other, model.SeverityWarning
			break
		}
	}
	s.add(change.Setting, model.Finding{
		Rule: Unresolved, Severity: severity, Fix: s.doubtFix(change.Setting),
		Message: "a change to " + change.Name + " would replace the pool, and its value is unknown: " + s.explain(change.Doubt),
	})
}

func (s *subject) decidingDoubt() (model.Setting, string) {
	d := s.d
	unknown := func(at model.Setting, consequence string) (model.Setting, string) {
		return at, at.Name + " is unknown, so " + consequence + ": " + s.explain(at.Doubt)
	}
	exists := s.pool != nil || (s.current && d.Recorded != nil)
	warned := s.has(CountResets)
	switch {
	case len(s.rivals) > 0:
		return model.Setting{}, "several live pools fit (" + refsOf(s.rivals) + "), so none is matched; pass --state to match by id"
	case s.pool == nil && s.possible && d.Recorded == nil && !s.absent && (d.NameDoubt != nil || d.PrefixGuessed):
		return s.namelessDoubt()
	case !warned && s.tracksCount() && d.Count.Doubt != nil && exists:
		return unknown(d.Count.Setting, "the next apply may resize the pool")
	case !warned && s.tracksCount() && s.pool != nil && !s.now.Size.IsKnown():
		return d.Count.Setting, "the pool's live size is unknown, so " + s.stated(d.Count) + " cannot be held against it; run poolguard doctor"
	case !warned && s.tracksCount() && d.AutoscalingAt.Doubt != nil && d.Autoscaling == model.SwitchUnknown:
		return unknown(d.AutoscalingAt, "this may be an autoscaled pool whose count every apply resets")
	case !exists:
	case d.AutoscalingAt.Doubt != nil && !d.AutoscalingAt.Ignored && !d.Behaviour.EqualBoundsFix && s.now.Autoscaling == model.On:
		return unknown(d.AutoscalingAt, "the next apply may switch autoscaling off")
	case s.sendsBounds() && d.Min.Doubt != nil && !d.Min.Ignored:
		return unknown(d.Min.Setting, "the bounds cannot be held against the pool's size")
	case s.sendsBounds() && d.Max.Doubt != nil && !d.Max.Ignored:
		return unknown(d.Max.Setting, "the bounds cannot be held against the pool's size")
	case d.VersionAt.Doubt != nil && d.VersionAt.Doubt.Variable != "" && !d.VersionAt.Ignored && s.now.Version.Valid():
		return unknown(d.VersionAt, "the next apply may ask for a downgrade")
	}
	return model.Setting{}, ""
}

func (s *subject) namelessDoubt() (model.Setting, string) {
	doubt := cmp.Or(s.d.NameDoubt, s.d.Keys)
	if doubt == nil {
		return model.Setting{}, "the provider makes up the pool's name, so it is not matched to a live pool; pass --state"
	}
	if doubt.Variable != "" {
		return model.Setting{Doubt: doubt}, "the pool's name is unknown, so it is not matched to a live pool: " + s.explain(doubt)
	}
	return model.Setting{}, "the pool's name is unknown, so it is not matched to a live pool: " + doubt.Reason + "; pass --state or --plan"
}

func (s *subject) doubtFix(at model.Setting) string {
	command := "poolguard check " + model.ShellWord(s.d.Root)
	switch {
	case s.d.Evidence == model.EvidencePlan:
	case at.Doubt != nil && at.Doubt.Variable != "":
		return command + " --var " + at.Doubt.Variable + "=VALUE"
	case at.Doubt != nil:
		return "terraform show -json PLANFILE | " + command + " --plan -"
	case at.Name == "":
		return "terraform state pull | " + command + " --state -"
	}
	return ""
}

func refsOf(pools []*model.Pool) string {
	refs := make([]string, len(pools))
	for i, pool := range pools {
		refs[i] = pool.Ref
	}
	return strings.Join(refs, ", ")
}
