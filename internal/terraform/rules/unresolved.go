package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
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
	// missing variable or workspace is worth failing a run for.
	change, severity := s.d.Unsure[0], model.SeverityInfo
	for _, other := range s.d.Unsure {
		if other.Doubt.NeedsInput() {
			change, severity = other, model.SeverityWarning
			break
		}
	}
	s.add(change.Setting, model.Finding{
		Rule: Unresolved, Severity: severity, Fix: s.doubtFix(change.Setting),
		Message: "a change to " + change.Name + " would replace the pool, and its value is unknown: " + s.explain(change.Doubt),
	})
}

// decidingDoubt returns an argument and a message about it, or no message.
func (s *subject) decidingDoubt() (tfmodel.Setting, string) {
	for _, find := range []func() (tfmodel.Setting, string){s.workspaceDoubt, s.matchDoubt, s.countDoubt, s.boundsOrVersionDoubt} {
		if at, message := find(); message != "" {
			return at, message
		}
	}
	return tfmodel.Setting{}, ""
}

func (s *subject) unknown(at tfmodel.Setting, consequence string) (tfmodel.Setting, string) {
	return at, at.Name + " is unknown, so " + consequence + ": " + s.explain(at.Doubt)
}

func (s *subject) exists() bool { return s.pool != nil || (s.current && s.d.Recorded != nil) }

func (s *subject) workspaceDoubt() (tfmodel.Setting, string) {
	d := s.d
	if d.Keys != nil && d.Keys.Workspace {
		return tfmodel.Setting{Doubt: d.Keys}, "whether the pool exists depends on the workspace: " + s.explain(d.Keys)
	}
	unsure := d.Recorded == nil && !s.absent && (s.assumed || (s.pool == nil && s.possible))
	for _, doubt := range []*tfmodel.Doubt{d.NameDoubt, d.ClusterDoubt} {
		if unsure && doubt != nil && doubt.Workspace {
			return tfmodel.Setting{Doubt: doubt}, "which live pool this is depends on the workspace: " + s.explain(doubt)
		}
	}
	return tfmodel.Setting{}, ""
}

func (s *subject) matchDoubt() (tfmodel.Setting, string) {
	d := s.d
	unmatched := s.pool == nil && s.possible && d.Recorded == nil && !s.absent
	switch {
	case len(s.rivals) > 0:
		return tfmodel.Setting{}, "several live pools fit (" + refsOf(s.rivals) + "), so none is matched; pass --state to match by id"
	case unmatched && d.Behaviour.MatchedBy == tfmodel.ByNodePoolID:
		return tfmodel.Setting{}, "its nodes carry only the pool's id, so it is not matched to a live pool; pass --state"
	case unmatched && (d.NameDoubt != nil || d.PrefixGuessed):
		return s.namelessDoubt()
	}
	return tfmodel.Setting{}, ""
}

func (s *subject) countDoubt() (tfmodel.Setting, string) {
	d := s.d
	switch {
	case s.has(CountResets) || !s.tracksCount():
		return tfmodel.Setting{}, ""
	case d.Count.Doubt != nil && s.exists():
		return s.unknown(d.Count.Setting, "the next apply may resize the pool")
	case s.pool != nil && !s.now.Size.IsKnown():
		message := "the pool's live size is unknown, so %s cannot be compared with it; run " + model.Program + " doctor"
		return d.Count.Setting, fmt.Sprintf(message, s.stated(d.Count))
	case d.AutoscalingAt.Doubt != nil && d.Autoscaling == model.SwitchUnknown:
		return s.unknown(d.AutoscalingAt, "this may be an autoscaled pool whose count every apply resets")
	}
	return tfmodel.Setting{}, ""
}

func (s *subject) boundsOrVersionDoubt() (tfmodel.Setting, string) {
	const boundsUnknown = "the bounds cannot be compared with the pool's size"
	d := s.d
	sentUnknown := func(at tfmodel.Setting) bool { return at.Doubt != nil && !at.Ignored }
	switch {
	case !s.exists():
		return tfmodel.Setting{}, ""
	case sentUnknown(d.AutoscalingAt) && !d.Behaviour.EqualBoundsFix && s.now.Autoscaling == model.On:
		return s.unknown(d.AutoscalingAt, "the next apply may switch autoscaling off")
	case s.sendsBounds() && sentUnknown(d.Min.Setting):
		return s.unknown(d.Min.Setting, boundsUnknown)
	case s.sendsBounds() && sentUnknown(d.Max.Setting):
		return s.unknown(d.Max.Setting, boundsUnknown)
	case sentUnknown(d.VersionAt) && d.VersionAt.Doubt.NeedsInput() && s.now.Version.Valid():
		return s.unknown(d.VersionAt, "the next apply may ask for a downgrade")
	}
	return tfmodel.Setting{}, ""
}

func (s *subject) namelessDoubt() (tfmodel.Setting, string) {
	const unmatched = "the pool's name is unknown, so it is not matched to a live pool: "
	doubt := cmp.Or(s.d.NameDoubt, s.d.Keys)
	if doubt == nil {
		return tfmodel.Setting{}, "the provider makes up the pool's name, so it is not matched to a live pool; pass --state"
	}
	if doubt.Variable != "" {
		return tfmodel.Setting{Doubt: doubt}, unmatched + s.explain(doubt)
	}
	return tfmodel.Setting{}, unmatched + doubt.Reason + "; pass --state or --plan"
}

func (s *subject) doubtFix(at tfmodel.Setting) string {
	command := model.Program + " check " + model.ShellWord(s.d.Root)
	switch {
	case s.d.Evidence == model.EvidencePlan:
		return ""
	case at.Doubt != nil && at.Doubt.Workspace:
		return command + " --workspace NAME"
	case at.Doubt != nil && at.Doubt.Variable != "":
		return command + " --var " + at.Doubt.Variable + "=VALUE"
	case at.Doubt != nil:
		return s.planCommand()
	case at.Name == "":
		return "terraform state pull | " + command + " --state -"
	}
	return ""
}

func (s *subject) planCommand() string {
	return "terraform show -json PLANFILE | " + model.Program + " check " + model.ShellWord(s.d.Root) + " --plan -"
}

func refsOf(pools []*model.Pool) string {
	refs := make([]string, len(pools))
	for i, pool := range pools {
		refs[i] = pool.Ref
	}
	return strings.Join(refs, ", ")
}
